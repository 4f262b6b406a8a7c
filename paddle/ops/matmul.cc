#include "paddle/ops/matmul.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/complex.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

Shape batch_of(const Tensor& x) { return axes_of(x.shape(), 0, x.rank() - 2); }

Specs infer(TensorList inputs, Attributes /*attributes*/) {
  const Tensor& x = inputs[0];
  const Tensor& y = inputs[1];
  check_min_rank(x, 2, "x");
  check_min_rank(y, 2, "y");
  check(may_equal(x.dim(-1), y.dim(-2)), "inner sizes must match, but x is {} and y is {}",
        x.shape(), y.shape());
  check_same_dtype(inputs);
  check_shape(inputs[2], {y.dim(-1)}, "the bias");
  for (int back = 3; back <= std::min(x.rank(), y.rank()); ++back) {
    check(x.dim(-back) == 1 || y.dim(-back) == 1 || may_equal(x.dim(-back), y.dim(-back)),
          "leading sizes must broadcast, but x is {} and y is {}", x.shape(), y.shape());
  }
  Shape shape = y.rank() == 2 ? batch_of(x) : broadcast_shapes(batch_of(x), batch_of(y));
  shape.push_back(x.dim(-2));
  shape.push_back(y.dim(-1));
  return {{shape, x.dtype()}};
}

Tensor multiply_matrices(const Tensor& x, const Tensor& y) {
  return apply1(kMatmul, {x, y, Tensor()});
}

Tensors gradient(const Backward& b) {
  const Tensor& grad = b.grad();
  Tensors grads = {Tensor(), Tensor(), grad};
  if (b.wanted.has(0)) grads[0] = multiply_matrices(grad, matrix_transpose(b.inputs[1]));
  if (b.wanted.has(1)) {
    // One matrix for the whole batch gets one long product, instead of a sum of short ones.
    const bool fold = b.input_shape(1).size() == 2 && grad.rank() > 2;
    const auto rows = [&](const Tensor& t) { return fold ? flatten(t, 0, -2) : t; };
    grads[1] = multiply_matrices(matrix_transpose(rows(b.inputs[0])), rows(grad));
  }
  return grads;
}

Tensor complex_product(const Tensor& x, const Tensor& y) {
  const Tensor a = real(x);
  const Tensor b = imag(x);
  const Tensor c = real(y);
  const Tensor d = imag(y);
  return complex(matmul(a, c) - matmul(b, d), matmul(a, d) + matmul(b, c));
}

}  // namespace

Saves saves_of_product(Slots wanted, Attributes /*attributes*/) {
  Saves saves;
  if (wanted.has(0)) saves.inputs.add(1);
  if (wanted.has(1)) saves.inputs.add(0);
  return saves;
}

const Primitive kMatmul{.name = "matmul",
                        .operands = "xx?",
                        .infer = infer,
                        .gradient = gradient,
                        .saves_for = saves_of_product};

Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y) {
  check_min_rank(x, 1, "x");
  check_min_rank(y, 1, "y");
  if (x.dtype() != y.dtype() && kInexact.contains(x.dtype()) && kInexact.contains(y.dtype())) {
    const DType dtype = promote(x.dtype(), y.dtype());
    return matmul(cast(x, dtype), cast(y, dtype), transpose_x, transpose_y);
  }
  // A vector is a row on the left and a column on the right, and that axis is dropped again.
  const Tensor left = x.rank() == 1 ? unsqueeze(x, {0}) : transpose_x ? matrix_transpose(x) : x;
  const Tensor right = y.rank() == 1 ? unsqueeze(y, {1}) : transpose_y ? matrix_transpose(y) : y;
  Tensor product = kComplexes.contains(x.dtype()) ? complex_product(left, right)
                                                  : multiply_matrices(left, right);
  if (x.rank() == 1) product = squeeze(product, {-2});
  return y.rank() == 1 ? squeeze(product, {-1}) : product;
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  const bool fusable = x.rank() >= 2 && weight.rank() == 2 && kFloats.contains(x.dtype()) &&
                       (!bias || (bias.rank() == 1 && bias.dim(0) == weight.dim(1)));
  if (fusable) return apply1(kMatmul, {x, weight, bias});
  return bias ? matmul(x, weight) + bias : matmul(x, weight);
}

}  // namespace paddle::ops
