#include "paddle/ops/decompositions.h"

#include "paddle/ops/complex.h"
#include "paddle/ops/elimination.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/matrices.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {
namespace {

// The first of `all`, unless the basis is wanted.
Specs wanted_of(Specs all, Attributes attributes) {
  if (attributes.as<Basis>().wanted) return all;
  return {all[0]};
}

Dim basis_size(const Tensor& x, int axis, Attributes attributes) {
  return attributes.as<Basis>().complete ? x.dim(axis) : diagonal_length(x);
}

// Gradients need the basis. If the forward pass did without, it is computed from the input.
Saves saves_of_basis(Slots /*wanted*/, Attributes attributes) {
  return attributes.as<Basis>().wanted ? Saves{.outputs = Slots::from(0)} : Saves{.inputs = {0}};
}

Tensors with_basis(const Primitive& primitive, const Backward& b) {
  if (b.attributes.as<Basis>().wanted) return {b.outputs.begin(), b.outputs.end()};
  return apply(primitive, b.inputs, Basis{true, false});
}

bool reaches_basis(const Backward& b) {
  return std::ranges::any_of(b.grads.subspan(1), [](const Tensor& grad) { return bool(grad); });
}

// The first k columns of a basis, and their gradient. The others may be any basis of the
// complement, so they are taken to turn no more than they must.
std::pair<Tensor, Tensor> leading(const Tensor& basis, const Tensor& grad, Dim k) {
  const Dim count = basis.dim(-1);
  if (count == k) return {basis, grad};
  const Tensor first = columns(basis, 0, k);
  const Tensor turn = matmul(adjoint(columns(grad, k, count)), first);
  return {first, columns(grad, 0, k) - matmul(columns(basis, k, count), turn)};
}

Tensor skew_part(const Tensor& x) { return (x - adjoint(x)) / 2; }

// Takes 0 / 0 as 0: a singular value of 0 does no harm if its vectors have no gradient.
Tensor quotient(const Tensor& x, const Tensor& divisor) {
  return x / where(bitwise_and(equal(x, 0), equal(divisor, 0)), 1, divisor);
}

// x[i, j] / (values[j] - values[i]), and `diagonal` where i = j.
Tensor over_gaps(const Tensor& x, const Tensor& values, const Tensor& diagonal) {
  const Tensor same = on_diagonal(x);
  return where(same, as_row(diagonal), x / where(same, 1, as_row(values) - as_column(values)));
}

// The leading columns decide Q, and the rest of R follows from that.
Tensors qr_gradient(const Backward& b) {
  const Tensors factors = with_basis(kQr, b);
  const Tensor& r = factors[0];
  const Dim k = r.dim(-2);
  const Dim n = r.dim(-1);
  const Tensor grad_r = triu(grad_or_zeros(b, 0));
  const auto [q, grad_q] =
      leading(factors[1], reaches_basis(b) ? b.grads[1] : zeros(factors[1].spec()), k);

  const Tensor square = columns(r, 0, k);
  const Tensor pull = grad_q + matmul(q, matmul(columns(r, k, n), adjoint(columns(grad_r, k, n))));
  const Tensor upper =
      triu(matmul(columns(grad_r, 0, k), adjoint(square)) - matmul(adjoint(q), pull));
  const Tensor first = divide_by_adjoint(pull + matmul(q, mirrored(upper)), square);
  return {concat({first, matmul(q, columns(grad_r, k, n))}, -1)};
}

Tensors svd_gradient(const Backward& b) {
  const Tensors factors = with_basis(kSvd, b);
  const Tensor& s = factors[0];
  const Dim k = s.dim(-1);
  if (!reaches_basis(b)) {
    return {matmul(columns(factors[1], 0, k) * as_row(b.grad()), rows(factors[2], 0, k))};
  }
  const auto [u, grad_u] = leading(factors[1], grad_or_zeros(b, 1), k);
  const auto [v, grad_v] = leading(adjoint(factors[2]), adjoint(grad_or_zeros(b, 2)), k);
  const Tensor within_u = matmul(adjoint(u), grad_u);
  const Tensor within_v = matmul(adjoint(v), grad_v);
  const Tensor inner = over_gaps(skew_part(within_u + within_v), s, grad_or_zeros(b, 0)) +
                       quotient(skew_part(within_u - within_v), as_row(s) + as_column(s));
  Tensor grad = matmul(matmul(u, inner), adjoint(v));
  // What leaves the span of a basis. For a square one, that is only rounding error.
  const auto outside = [&](const Tensor& basis, const Tensor& pull, const Tensor& within) {
    const Tensor is_tall = less_than(number(k), number(basis.dim(-2)));
    return quotient(where(is_tall, pull - matmul(basis, within), 0), as_row(s));
  };
  if (u.dim(-2) != k) grad = grad + matmul(outside(u, grad_u, within_u), adjoint(v));
  if (v.dim(-2) != k) grad = grad + matmul(u, adjoint(outside(v, grad_v, within_v)));
  return {grad};
}

Tensors eigh_gradient(const Backward& b) {
  const Tensors factors = with_basis(kEigh, b);
  const Tensor& v = factors[1];
  if (!reaches_basis(b)) return {matmul(v * as_row(b.grad()), adjoint(v))};
  const Tensor inner =
      over_gaps(skew_part(matmul(adjoint(v), b.grads[1])), factors[0], grad_or_zeros(b, 0));
  return {matmul(matmul(v, inner), adjoint(v))};
}

Tensors eig_gradient(const Backward& b) {
  const Tensors factors = with_basis(kEig, b);
  const Tensor& v = factors[1];
  const Tensor vh = adjoint(v);
  if (!reaches_basis(b)) return {solve(vh, as_column(b.grad()) * vh)};
  // The vectors keep their length, so the part of the gradient along each has no effect.
  const Tensor across = b.grads[1] - v * real(sum(conj(v) * b.grads[1], {-2}, true));
  const Tensor inner = over_gaps(matmul(vh, across), conj(factors[0]), grad_or_zeros(b, 0));
  return {solve(vh, matmul(inner, vh))};
}

Tensors define_pinv(TensorList inputs, Attributes /*attributes*/) {
  const Tensors factors = svd(inputs[0], true, false);
  const Tensor& s = factors[0];
  const Tensor largest = narrow(s, s.rank() - 1, {0, min(s.dim(-1), Dim(1))});
  const Tensor kept = greater_than(s, largest * inputs[1]);
  return {matmul(adjoint(factors[2]) * as_row(where(kept, 1 / s, 0)), adjoint(factors[1]))};
}

// Golub and Pereyra's derivative at a constant rank. Unlike that of the SVD, it also holds where
// singular values repeat. If x is tall, no product is larger than x.
Tensor pinv_gradient(const Tensor& x, const Tensor& inverse, const Tensor& grad) {
  const Tensor back = adjoint(inverse);
  const Tensor left = matmul(adjoint(grad), matmul(inverse, back));
  const Tensor right = matmul(back, matmul(inverse, adjoint(grad)));
  return left - matmul(x, matmul(inverse, left)) + right - matmul(right, matmul(inverse, x)) -
         matmul(back, matmul(grad, back));
}

}  // namespace

const Primitive kQr{
    .name = "qr",
    .attributes = &kAttributes<Basis>,
    .infer =
        [](TensorList inputs, Attributes attributes) {
          const Tensor& x = inputs[0];
          check_matrices(x);
          return wanted_of({{batch_with(x, {diagonal_length(x), x.dim(-1)}), x.dtype()},
                            {batch_with(x, {x.dim(-2), basis_size(x, -2, attributes)}), x.dtype()}},
                           attributes);
        },
    .gradient = qr_gradient,
    .saves_for = saves_of_basis,
};

const Primitive kSvd{
    .name = "svd",
    .attributes = &kAttributes<Basis>,
    .infer =
        [](TensorList inputs, Attributes attributes) {
          const Tensor& x = inputs[0];
          check_matrices(x);
          return wanted_of({{batch_with(x, {diagonal_length(x)}), real_dtype(x.dtype())},
                            {batch_with(x, {x.dim(-2), basis_size(x, -2, attributes)}), x.dtype()},
                            {batch_with(x, {basis_size(x, -1, attributes), x.dim(-1)}), x.dtype()}},
                           attributes);
        },
    .gradient = svd_gradient,
    .saves_for = saves_of_basis,
};

const Primitive kEigh{
    .name = "eigh",
    .attributes = &kAttributes<Basis>,
    .infer =
        [](TensorList inputs, Attributes attributes) {
          const Tensor& x = inputs[0];
          check_square(x);
          return wanted_of(
              {{batch_with(x, {x.dim(-1)}), real_dtype(x.dtype())}, {x.shape(), x.dtype()}},
              attributes);
        },
    .gradient = eigh_gradient,
    .saves_for = saves_of_basis,
};

const Primitive kEig{
    .name = "eig",
    .attributes = &kAttributes<Basis>,
    .infer =
        [](TensorList inputs, Attributes attributes) {
          const Tensor& x = inputs[0];
          check_square(x);
          const DType dtype = promote(x.dtype(), DType::kComplex64);
          return wanted_of({{batch_with(x, {x.dim(-1)}), dtype}, {x.shape(), dtype}}, attributes);
        },
    .gradient = eig_gradient,
    .saves_for = saves_of_basis,
};

const Primitive kPinv{
    .name = "pinv",
    .operands = "xx",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      const Tensor& x = inputs[0];
      check_matrices(x);
      check_shape(inputs[1], {}, "rcond");
      check_dtype(inputs[1], kReals, "rcond");
      return {{batch_with(x, {x.dim(-1), x.dim(-2)}), x.dtype(), x.place()}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      const Tensor& x = b.inputs[0];
      if (x.dim(-2).typical() >= x.dim(-1).typical())
        return {pinv_gradient(x, b.outputs[0], b.grad()), Tensor()};
      return {adjoint(pinv_gradient(adjoint(x), adjoint(b.outputs[0]), adjoint(b.grad()))),
              Tensor()};
    },
    .saves = {.inputs = {0}, .outputs = {0}},
    .definition = define_pinv,
    .traits = kOpaque,
};

Tensors qr(const Tensor& x, bool basis, bool complete) {
  return apply(kQr, {x}, Basis{basis, complete});
}

Tensors svd(const Tensor& x, bool basis, bool complete) {
  return apply(kSvd, {x}, Basis{basis, complete});
}

Tensors eigh(const Tensor& x, bool basis) { return apply(kEigh, {x}, Basis{basis, true}); }

Tensors eig(const Tensor& x, bool basis) { return apply(kEig, {x}, Basis{basis, true}); }

Tensor pinv(const Tensor& x, const Tensor& cutoff) { return apply1(kPinv, {x, cutoff}); }

}  // namespace paddle::ops
