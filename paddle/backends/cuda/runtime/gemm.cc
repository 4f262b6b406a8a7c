#include <cublasLt.h>

#include <algorithm>
#include <array>

#include "paddle/backends/cuda/runtime/plans.h"

#define LT(function) PADDLE_IMPORT(kCublasLt, function)

namespace paddle::cuda {
namespace {

constexpr size_t kWorkspaceBytes = size_t{32} << 20;

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Failure::kOutOfMemory : Failure::kExternal,
       std::string("cuBLASLt reports: ") + LT(cublasLtGetStatusString)(status));
}

cublasLtHandle_t handle() {
  static cublasLtHandle_t made = nullptr;
  if (!made) check(LT(cublasLtCreate)(&made));
  return made;
}

// The choice of a kernel also depends on how the operands are aligned.
struct Problem {
  Gemm product;
  uint32_t a_alignment, b_alignment, c_alignment, has_bias;
};

// Of every matrix of a batch, up to the 16 bytes that matter.
uint32_t alignment_of(const void* data, int64_t batch_stride, Element element) {
  const int64_t size = element == Element::kFloat64 ? 8 : element == Element::kFloat32 ? 4 : 2;
  const uintptr_t bits = reinterpret_cast<uintptr_t>(data) | batch_stride * size | 16;
  return bits & -bits;
}

// cuBLASLt is column-major, so it is asked for the transpose: c' = b' a'.
class Plan {
 public:
  explicit Plan(const Problem& problem) : product_(problem.product) {
    const bool wide = product_.element == Element::kFloat64;
    const bool tf32 = product_.element == Element::kFloat32 && product_.allows_tf32;
    const auto narrow = tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    cublasLtMatmulDesc_t operation = nullptr;
    check(LT(cublasLtMatmulDescCreate)(&operation, wide ? CUBLAS_COMPUTE_64F : narrow,
                                       wide ? CUDA_R_64F : CUDA_R_32F));
    operation_.reset(operation, LT(cublasLtMatmulDescDestroy));
    set(CUBLASLT_MATMUL_DESC_TRANSA, product_.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product_.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (problem.has_bias) set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    a_ = layout(product_.m, product_.k, product_.a);
    b_ = layout(product_.k, product_.n, product_.b);
    c_ = layout(product_.m, product_.n, {false, product_.n, product_.m * product_.n});
    choose_kernel(problem);
  }

  bool run(const void* a, const void* b, const void* bias, void* c, Allocator& allocator) const {
    if (found_ == 0) return false;
    if (bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    const Workspace workspace(allocator, choice_.workspaceSize);
    const auto multiply = [&]<class T>(T alpha) {
      const T beta = product_.accumulates ? 1 : 0;
      check(LT(cublasLtMatmul)(handle(), operation_.get(), &alpha, b, b_.get(), a, a_.get(), &beta,
                               c, c_.get(), c, c_.get(), &choice_.algo, workspace.data(),
                               choice_.workspaceSize, nullptr));
    };
    product_.element == Element::kFloat64 ? multiply(1.0) : multiply(1.0F);
    return true;
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, const T& value) const {
    check(LT(cublasLtMatmulDescSetAttribute)(operation_.get(), attribute, &value, sizeof(value)));
  }

  Owned<cublasLtMatrixLayout_t> layout(int64_t rows, int64_t cols, Gemm::Operand operand) const {
    constexpr std::array kTypes = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F};
    if (operand.transposed) std::swap(rows, cols);
    cublasLtMatrixLayout_t made = nullptr;
    check(LT(cublasLtMatrixLayoutCreate)(&made, kTypes[static_cast<int>(product_.element)], cols,
                                         rows, operand.leading));
    Owned<cublasLtMatrixLayout_t> owned(made, LT(cublasLtMatrixLayoutDestroy));
    const auto describe = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      check(LT(cublasLtMatrixLayoutSetAttribute)(made, attribute, &value, sizeof(value)));
    };
    if (product_.batch > 1) {
      describe(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(product_.batch));
      describe(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, operand.batch_stride);
    }
    return owned;
  }

  void choose_kernel(const Problem& problem) {
    cublasLtMatmulPreference_t wishes = nullptr;
    check(LT(cublasLtMatmulPreferenceCreate)(&wishes));
    const Owned<cublasLtMatmulPreference_t> owner(wishes, LT(cublasLtMatmulPreferenceDestroy));
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(LT(cublasLtMatmulPreferenceSetAttribute)(wishes, attribute, &value, sizeof(value)));
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    // Partial sums stay in the compute type, rather than being rounded to a half type.
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.b_alignment);
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.a_alignment);
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, problem.c_alignment);
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, problem.c_alignment);
    const cublasStatus_t status =
        LT(cublasLtMatmulAlgoGetHeuristic)(handle(), operation_.get(), b_.get(), a_.get(), c_.get(),
                                           c_.get(), wishes, 1, &choice_, &found_);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
  }

  Gemm product_;
  Owned<cublasLtMatmulDesc_t> operation_;
  Owned<cublasLtMatrixLayout_t> a_, b_, c_;
  cublasLtMatmulHeuristicResult_t choice_{};
  int found_ = 0;
};

}  // namespace

bool run_gemm(const Gemm& product, const void* a, const void* b, const void* bias, void* c,
              Allocator& allocator) {
  const int64_t largest = std::max(
      {product.batch, product.m, product.n, product.k, product.a.leading, product.b.leading});
  if (largest > INT32_MAX || alignment_of(bias, 0, product.element) < 16) return false;
  const Problem problem{
      product, alignment_of(a, product.a.batch_stride, product.element),
      alignment_of(b, product.b.batch_stride, product.element),
      alignment_of(c, product.batch > 1 ? product.m * product.n : 0, product.element),
      bias != nullptr};
  return cached_plan<Plan>(problem).run(a, b, bias, c, allocator);
}

}  // namespace paddle::cuda
