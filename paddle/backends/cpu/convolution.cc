// Offers a float32 convolution to our own methods, then to oneDNN, and last to its definition.

#include "paddle/ops/convolution.h"

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/onednn/onednn.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/definition.h"
#include "paddle/ops/views.h"

namespace paddle::cpu {
namespace {

using enum onednn::Form;

const ops::Convolution& settings_of(const Call& call) {
  return call.attributes.as<ops::Convolution>();
}

void convolve(const Primitive& primitive, const Call& call, const ops::FusedConvolution& fused) {
  const auto operand = [&](size_t i) { return i < call.inputs.size() ? call.inputs[i] : Tensor(); };
  Tensor x = operand(0).physical();
  const Tensor weight = row_major(operand(1));
  const Tensor bias = row_major(operand(2));
  const Tensor addend = operand(3) ? channels_last(operand(3)) : Tensor();
  const Tensor factor = row_major(operand(4));
  const Tensor shift = row_major(operand(5));
  const Tensor y = call.outputs[0].allocate_channels_last();
  const ConvProblem problem{x,
                            weight,
                            y,
                            data_or_null<float>(bias),
                            fused.conv,
                            {data_or_null<float>(addend), fused.activation,
                             data_or_null<float>(factor), data_or_null<float>(shift)},
                            fused.steady && weight.shares_storage(call.inputs[1])};
  if (windows::forward(problem)) return;
  x = channels_last(x);
  if (winograd::forward(problem) || depthwise::forward(problem) || patches::forward(problem))
    return;

  if (!onednn::try_convolution(kForward, problem)) return run_definition(primitive, call);
  const int64_t channels = y.size(1);
  parallel_for(y.numel() / channels, channels, [&](int64_t begin, int64_t end) {
    finish_pixels(problem, begin, end - begin, 0, channels);
  });
}

void forward(const Call& call) { convolve(ops::kConv, call, {settings_of(call)}); }

void fused_forward(const Call& call) {
  convolve(ops::kFusedConv, call, call.attributes.as<ops::FusedConvolution>());
}

void input_grad(const Call& call) {
  const Tensor y = channels_last(call.inputs[0]);
  const Tensor weight = row_major(call.inputs[1]);
  const Tensor x = call.outputs[0].allocate_channels_last();
  const ConvProblem problem{x, weight, y, nullptr, settings_of(call)};
  if (winograd::input_grad(problem) || depthwise::input_grad(problem) ||
      patches::input_grad(problem) || onednn::try_convolution(kInputGrad, problem))
    return;
  run_definition(ops::kConvInputGrad, call);
}

// A strided window of one pixel only reads some pixels. oneDNN would gather them itself, but where
// the channels don't fill its vectors, it writes past the scratch memory that it asks for.
Tensor pixels_read(const Tensor& x, const Shape& weight, ops::Convolution& conv) {
  const auto is_zero = [](int64_t count) { return count == 0; };
  if (product(axes_of(weight, 2, weight.size())) != 1 || weight[1].value() % 16 == 0 ||
      !std::ranges::all_of(conv.pad_before, is_zero) ||
      !std::ranges::all_of(conv.pad_after, is_zero))
    return x;
  Ranges ranges = ops::whole_ranges(x.shape());
  for (int axis = 2; axis < x.rank(); ++axis) {
    const int64_t step = std::exchange(conv.strides[axis - 2], 1);
    ranges[axis] = {0, ceil_div(x.size(axis), step), step};
  }
  const Tensor physical = x.physical();
  return physical.alias(ops::sliced(physical.geometry(), ranges));
}

void weight_grad(const Call& call) {
  ops::Convolution conv = settings_of(call);
  Tensor x = pixels_read(call.inputs[0], call.outputs[0].shape(), conv).physical();
  const Tensor y = channels_last(call.inputs[1]);
  const Tensor& weight = call.outputs[0];
  const ConvProblem problem{x, weight, y, nullptr, conv};
  if (windows::weight_grad(problem)) return;
  x = channels_last(x);
  if (winograd::weight_grad(problem) || depthwise::weight_grad(problem) ||
      patches::weight_grad(problem) || onednn::try_convolution(kWeightGrad, problem))
    return;
  run_definition(ops::kConvWeightGrad, call);
}

bool takes(TensorList /*inputs*/, Attributes attributes) {
  return is_ordinary(attributes.as<ops::Convolution>());
}

const KernelFile file([] {
  ops::kFusedConv.implement(DeviceKind::kCpu, {DType::kFloat32}, fused_forward,
                            [](TensorList inputs, Attributes attributes) {
                              return inputs[0].dtype() == DType::kFloat32 &&
                                     is_ordinary(attributes.as<ops::FusedConvolution>().conv);
                            });
  ops::kConv.implement(DeviceKind::kCpu, {DType::kFloat32}, forward, takes);
  ops::kConvInputGrad.implement(DeviceKind::kCpu, {DType::kFloat32}, input_grad, takes);
  ops::kConvWeightGrad.implement(DeviceKind::kCpu, {DType::kFloat32}, weight_grad, takes);
});

}  // namespace
}  // namespace paddle::cpu
