#include "paddle/ops/matmul.h"

#include "paddle/backends/cuda/kernels.h"
#include "paddle/core/flags.h"

namespace paddle::cuda {
namespace {

// A factor as BLAS wants it: dense along one axis, and evenly spaced over the whole batch.
std::optional<Gemm::Operand> describe(const Tensor& x, const Tensor& output) {
  int64_t batch_stride = 0;
  for (int64_t back = 3, span = 1; back <= output.rank(); ++back) {
    const int axis = static_cast<int>(-back);
    if (output.size(axis) == 1) continue;
    const int64_t stride = back <= x.rank() && x.size(axis) > 1 ? x.stride(axis) : 0;
    if (span == 1) batch_stride = stride;
    if (stride < 0 || stride != batch_stride * span) return std::nullopt;
    span *= output.size(axis);
  }
  for (const bool transposed : {false, true}) {
    const int dense = transposed ? -2 : -1;
    const int other = transposed ? -1 : -2;
    const int64_t leading = x.size(other) == 1 ? x.size(dense) : x.stride(other);
    if ((x.size(dense) == 1 || x.stride(dense) == 1) && leading >= x.size(dense)) {
      return Gemm::Operand{transposed, leading, batch_stride};
    }
  }
  return std::nullopt;
}

struct Factor {
  Factor(const Tensor& x, const Tensor& output) : elements(x.physical()) {
    std::optional<Gemm::Operand> found = describe(elements, output);
    if (!found) {
      Shape shape = output.shape();
      *(shape.end() - 2) = x.dim(-2);
      shape.back() = x.dim(-1);
      copy(x, elements = scratch(shape, x.dtype()));
      found = describe(elements, output);
    }
    layout = found.value_or(layout);
  }

  int64_t row_stride() const { return layout.transposed ? 1 : layout.leading; }
  int64_t col_stride() const { return layout.transposed ? layout.leading : 1; }

  Tensor elements;
  Gemm::Operand layout{};
};

void matmul(const Call& call) {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.inputs[1];
  const Tensor bias = row_major(call.inputs[2]);
  const Tensor& output = call.outputs[0];
  if (x.is_empty()) return copy(bias ? bias : Tensor::literal(0), output);
  if (x.rank() == 2 || y.rank() > 2) return multiply(x, y, bias, output, false);
  // One matrix for the whole batch makes one tall product.
  const int64_t rows = x.numel() / x.size(-1);
  multiply(window(row_major(x), {rows, x.dim(-1)}), y, bias, window(output, {rows, y.dim(-1)}),
           false);
}

const KernelFile file([] {
  implement<matmul>(ops::kMatmul, kFloats | DTypeSet{DType::kInt32, DType::kInt64});
});

}  // namespace

Element element_of(DType dtype) {
  return static_cast<Element>(static_cast<int>(dtype) - static_cast<int>(DType::kFloat16));
}

void multiply(const Tensor& x, const Tensor& y, const Tensor& bias, const Tensor& output,
              bool accumulates) {
  const Factor a(x, output);
  const Factor b(y, output);
  const int64_t m = output.size(-2);
  const int64_t n = output.size(-1);
  const Gemm product{
      element_of(x.dtype()), output.numel() / (m * n), m, n, x.size(-1), a.layout, b.layout,
      accumulates,           FLAGS_cublas_allow_tf32};
  if (kFloats.contains(x.dtype()) &&
      runtime().gemm(product, a.elements.bytes(), b.elements.bytes(), bias ? bias.bytes() : nullptr,
                     output.bytes())) {
    return;
  }
  if (bias) {
    copy(bias, output);
    return multiply(x, y, {}, output, true);
  }
  Function("matmul", "plain_product", {x.dtype()})(
      flat_grid(output.numel()), output, a.elements, b.elements, output.numel(), m, n, product.k,
      a.layout.batch_stride, a.row_stride(), a.col_stride(), b.layout.batch_stride, b.row_stride(),
      b.col_stride(), accumulates);
}

}  // namespace paddle::cuda
