#include <cudnn.h>

#include <algorithm>
#include <array>
#include <span>

#include "paddle/backends/cuda/runtime/plans.h"

#define DNN(function) PADDLE_IMPORT(kCudnn, function)

namespace paddle::cuda {
namespace {

using enum Conv::Form;

constexpr size_t kWorkspaceBytes = size_t{1} << 30;

bool is_unsupported(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
}

void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  fail(Failure::kExternal, std::string("cuDNN reports: ") + DNN(cudnnGetErrorString)(status));
}

cudnnHandle_t handle() {
  static cudnnHandle_t made = nullptr;
  if (!made) check(DNN(cudnnCreate)(&made));
  return made;
}

template <class Handle>
Owned<Handle> create(cudnnStatus_t (*make)(Handle*), cudnnStatus_t (*destroy)(Handle)) {
  Handle made = nullptr;
  check(make(&made));
  return {made, destroy};
}

template <size_t kCount>
std::array<int, kCount> ints(const int64_t (&values)[kCount]) {
  std::array<int, kCount> narrow{};
  std::copy_n(values, kCount, narrow.begin());
  return narrow;
}

class Plan {
 public:
  explicit Plan(const Conv& conv) : conv_(conv), x_(image(conv.x)), y_(image(conv.y)) {
    const int axes = static_cast<int>(conv.axes);
    check(DNN(cudnnSetFilterNdDescriptor)(weight_.get(), type(), CUDNN_TENSOR_NHWC, axes + 2,
                                          ints(conv.weight).data()));
    check(DNN(cudnnSetConvolutionNdDescriptor)(
        window_.get(), axes, ints(conv.padding).data(), ints(conv.strides).data(),
        ints(conv.dilations).data(), CUDNN_CROSS_CORRELATION,
        conv.element == Element::kFloat64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT));
    check(DNN(cudnnSetConvolutionGroupCount)(window_.get(), static_cast<int>(conv.groups)));
    if (conv.form == kForward) {
      choose(DNN(cudnnGetConvolutionForwardAlgorithm_v7),
             DNN(cudnnGetConvolutionForwardWorkspaceSize), x_.get(), weight_.get(), y_.get());
    } else if (conv.form == kInputGrad) {
      choose(DNN(cudnnGetConvolutionBackwardDataAlgorithm_v7),
             DNN(cudnnGetConvolutionBackwardDataWorkspaceSize), weight_.get(), y_.get(), x_.get());
    } else {
      choose(DNN(cudnnGetConvolutionBackwardFilterAlgorithm_v7),
             DNN(cudnnGetConvolutionBackwardFilterWorkspaceSize), x_.get(), y_.get(),
             weight_.get());
    }
  }

  bool run(void* x, void* weight, void* y, Allocator& allocator) const {
    if (algorithm_ < 0) return false;
    const Workspace workspace(allocator, workspace_bytes_);
    const auto convolve = [&]<class T>(T one) {
      const T zero = 0;
      if (conv_.form == kForward) {
        return DNN(cudnnConvolutionForward)(handle(), &one, x_.get(), x, weight_.get(), weight,
                                            window_.get(), cudnnConvolutionFwdAlgo_t(algorithm_),
                                            workspace.data(), workspace_bytes_, &zero, y_.get(), y);
      }
      if (conv_.form == kInputGrad) {
        return DNN(cudnnConvolutionBackwardData)(
            handle(), &one, weight_.get(), weight, y_.get(), y, window_.get(),
            cudnnConvolutionBwdDataAlgo_t(algorithm_), workspace.data(), workspace_bytes_, &zero,
            x_.get(), x);
      }
      return DNN(cudnnConvolutionBackwardFilter)(
          handle(), &one, x_.get(), x, y_.get(), y, window_.get(),
          cudnnConvolutionBwdFilterAlgo_t(algorithm_), workspace.data(), workspace_bytes_, &zero,
          weight_.get(), weight);
    };
    const cudnnStatus_t status =
        conv_.element == Element::kFloat64 ? convolve(1.0) : convolve(1.0F);
    if (is_unsupported(status)) return false;
    check(status);
    return true;
  }

 private:
  cudnnDataType_t type() const {
    constexpr std::array kTypes = {CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT,
                                   CUDNN_DATA_DOUBLE};
    return kTypes[static_cast<int>(conv_.element)];
  }

  Owned<cudnnTensorDescriptor_t> image(const int64_t (&sizes)[5]) const {
    auto made = create(DNN(cudnnCreateTensorDescriptor), DNN(cudnnDestroyTensorDescriptor));
    check(DNN(cudnnSetTensorNdDescriptorEx)(made.get(), CUDNN_TENSOR_NHWC, type(),
                                            static_cast<int>(conv_.axes) + 2, ints(sizes).data()));
    return made;
  }

  // Takes the first of cuDNN's suggestions that is precise, repeatable and small enough.
  template <class A, class B, class C, class Suggestion, class Measure>
  void choose(cudnnStatus_t (*suggest)(cudnnHandle_t, A, B, cudnnConvolutionDescriptor_t, C, int,
                                       int*, Suggestion*),
              Measure measure, A a, B b, C result) {
    const bool exact = conv_.element == Element::kFloat32 && !conv_.allows_tf32;
    const auto fast = conv_.element < Element::kFloat32 ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH;
    const cudnnMathType_t math = exact ? CUDNN_FMA_MATH : fast;
    check(DNN(cudnnSetConvolutionMathType)(window_.get(), math));
    std::array<Suggestion, 16> suggestions{};
    int count = 0;
    const cudnnStatus_t status = suggest(handle(), a, b, window_.get(), result, suggestions.size(),
                                         &count, suggestions.data());
    if (is_unsupported(status)) return;
    check(status);
    for (const Suggestion& suggestion : std::span(suggestions).first(count)) {
      if (suggestion.status != CUDNN_STATUS_SUCCESS || !is_direct(suggestion.algo)) continue;
      if (conv_.deterministic && suggestion.determinism != CUDNN_DETERMINISTIC) continue;
      if (measure(handle(), a, b, window_.get(), result, suggestion.algo, &workspace_bytes_) ==
              CUDNN_STATUS_SUCCESS &&
          workspace_bytes_ <= kWorkspaceBytes) {
        algorithm_ = suggestion.algo;
        return;
      }
    }
  }

  // FFT and Winograd lose digits, and spread a NaN over the image.
  static bool is_direct(cudnnConvolutionFwdAlgo_t algorithm) {
    return algorithm <= CUDNN_CONVOLUTION_FWD_ALGO_DIRECT;
  }
  static bool is_direct(cudnnConvolutionBwdDataAlgo_t algorithm) {
    return algorithm <= CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
  }
  static bool is_direct(cudnnConvolutionBwdFilterAlgo_t algorithm) {
    return algorithm <= CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1 ||
           algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3;
  }

  Conv conv_;
  Owned<cudnnTensorDescriptor_t> x_, y_;
  Owned<cudnnFilterDescriptor_t> weight_ =
      create(DNN(cudnnCreateFilterDescriptor), DNN(cudnnDestroyFilterDescriptor));
  Owned<cudnnConvolutionDescriptor_t> window_ =
      create(DNN(cudnnCreateConvolutionDescriptor), DNN(cudnnDestroyConvolutionDescriptor));
  int algorithm_ = -1;
  size_t workspace_bytes_ = 0;
};

}  // namespace

bool run_convolution(const Conv& conv, void* x, void* weight, void* y, Allocator& allocator) {
  return cached_plan<Plan>(conv).run(x, weight, y, allocator);
}

int cudnn_version() { return static_cast<int>(DNN(cudnnGetVersion)()); }

}  // namespace paddle::cuda
