#include "paddle/ops/elimination.h"

#include <limits>

#include "paddle/ops/gather.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/matrices.h"
#include "paddle/ops/reduction.h"

namespace paddle::ops {
namespace {

Specs infer_system(TensorList inputs, Attributes /*attributes*/) {
  const Tensor& a = inputs[0];
  const Tensor& b = inputs[1];
  check_square(a);
  check_min_rank(b, 2, "y");
  check_same_dtype(inputs);
  check_shape(b, batch_with(a, {a.dim(-1), b.dim(-1)}), "y");
  return {{b.shape(), b.dtype()}};
}

Tensor apply_to_system(const Primitive& primitive, const Tensor& a, const Tensor& b,
                       Attributes attributes = {}) {
  check_square(a);
  check_min_rank(b, 2, "y");
  const Shape batch = broadcast_shapes(batch_with(a, {}), batch_with(b, {}));
  const auto spread = [&](const Tensor& x) {
    Shape shape = batch;
    shape.push_back(x.dim(-2));
    shape.push_back(x.dim(-1));
    return shape == x.shape() ? x : broadcast_to(x, shape);
  };
  return apply1(primitive, {spread(a), spread(b)}, attributes);
}

// The inverse of the adjoint of the unit lower triangle of a, times b.
Tensor undo_lower_adjoint(const Tensor& a, const Tensor& b) {
  return triangular_solve(adjoint(a), b, true, true);
}

// Returns each row to where it was before pivoting.
Tensor unpivot(const Tensor& x, const Tensor& pivots) {
  const Tensor order = broadcast_to(as_column(row_order(pivots, x.dim(-2))), x.shape());
  return put_along_axis(zeros(x.spec()), order, x, -2, false);
}

Tensors cholesky_gradient(const Backward& b) {
  const Tensor upper = adjoint(b.outputs[0]);
  const Tensor symmetric = mirrored(tril(matmul(upper, tril(b.grad())))) / 2;
  return {divide_by_adjoint(triangular_solve(upper, symmetric, true, false), upper)};
}

// The leading square is factored alone. What lies below it or beside it follows by substitution.
Tensors lu_gradient(const Backward& b) {
  const Tensor& factors = b.outputs[0];
  const Dim m = factors.dim(-2);
  const Dim n = factors.dim(-1);
  const Dim k = min(m, n);
  const auto corner = [&](const Tensor& x) { return columns(rows(x, 0, k), 0, k); };
  const auto below = [&](const Tensor& x) { return columns(rows(x, k, m), 0, k); };
  const auto beside = [&](const Tensor& x) { return columns(rows(x, 0, k), k, n); };

  const Tensor square = corner(factors);
  const Tensor grad_below = divide_by_adjoint(below(b.grad()), square);
  const Tensor grad_beside = undo_lower_adjoint(square, beside(b.grad()));
  const Tensor grad_l = tril(corner(b.grad()) - matmul(grad_beside, adjoint(beside(factors))), -1);
  const Tensor grad_u = triu(corner(b.grad()) - matmul(adjoint(below(factors)), grad_below));
  const Tensor inner = tril(grad_l + matmul(adjoint(tril(square, -1)), grad_l), -1) +
                       triu(matmul(grad_u, adjoint(triu(square))));
  const Tensor grad_square = divide_by_adjoint(undo_lower_adjoint(square, inner), square);

  const Tensor nothing =
      zeros({batch_with(factors, {m - k, n - k}), square.dtype(), square.place()});
  const Tensor left = concat({grad_square, grad_below}, -2);
  return {unpivot(concat({left, concat({grad_beside, nothing}, -2)}, -1), b.outputs[1])};
}

// The cofactors are the determinant times the transposed inverse. That stays accurate however
// small a pivot is, so a pivot of 0 becomes one that is as good as 0.
Tensors det_gradient(const Backward& b) {
  if (b.inputs[0].is_empty()) return {zeros(*b.input_specs[0])};
  const Tensors factored = lu(b.inputs[0]);
  const Tensor& pivots = factored[1];
  const Tensor diagonal = on_diagonal(factored[0]);
  const double epsilon = real_dtype(factored[0].dtype()) == DType::kFloat64
                             ? std::numeric_limits<double>::epsilon()
                             : std::numeric_limits<float>::epsilon();
  const Tensor scale = max(abs(factored[0]), {-2, -1}, true);
  const Tensor negligible = where(equal(scale, 0), epsilon * epsilon, scale * epsilon);
  const Tensor factors =
      factored[0] + where(bitwise_and(diagonal, equal(factored[0], 0)), negligible, 0);

  const Tensor entries = sum(where(diagonal, factors, 0), {-1}, false);
  const Tensor stays = equal(pivots, iota(pivots.dim(-1), pivots.dtype(), pivots.place()) + 1);
  const Tensor determinant = prod(where(stays, entries, neg(entries)), {-1}, false);
  const Tensor scaled = where(diagonal, as_row(as_column(b.grad() * conjugate(determinant))), 0);
  return {unpivot(divide_by_adjoint(undo_lower_adjoint(factors, scaled), factors), pivots)};
}

}  // namespace

const Primitive kCholesky{
    .name = "cholesky",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      check_square(inputs[0]);
      return {{inputs[0].shape(), inputs[0].dtype()}};
    },
    .gradient = cholesky_gradient,
    .saves = {.outputs = {0}},
};

const Primitive kLu{
    .name = "lu",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      const Tensor& x = inputs[0];
      check_matrices(x);
      check(may_be_at_most(x.dim(-2), INT32_MAX), "int32 pivots cannot count {} rows", x.dim(-2));
      return {{x.shape(), x.dtype()}, {batch_with(x, {diagonal_length(x)}), DType::kInt32}};
    },
    .gradient = lu_gradient,
    .saves = {.outputs = {0, 1}},
    .differentiable_outputs = 1,
};

const Primitive kRowOrder{
    .name = "row_order",
    .attributes = &kAttributes<RowCount>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const Tensor& pivots = inputs[0];
      const Dim count = attributes.as<RowCount>().rows;
      check_min_rank(pivots, 1, "the pivots");
      check_dtype(pivots, {DType::kInt32, DType::kInt64}, "the pivots");
      check(may_be_at_most(pivots.dim(-1), count), "{} rows cannot have {} pivots", count,
            pivots.dim(-1));
      Shape shape = pivots.shape();
      shape.back() = count;
      return {{shape, DType::kInt64}};
    },
};

const Primitive kTriangularSolve{
    .name = "triangular_solve",
    .operands = "xx",
    .attributes = &kAttributes<Triangle>,
    .infer = infer_system,
    .gradient = [](const Backward& b) -> Tensors {
      const auto [upper, unit] = b.attributes.as<Triangle>();
      const Tensor grad = triangular_solve(adjoint(b.inputs[0]), b.grad(), !upper, unit);
      if (!b.wanted.has(0)) return {Tensor(), grad};
      const Tensor whole = matmul(neg(grad), adjoint(b.outputs[0]));
      return {upper ? triu(whole, unit ? 1 : 0) : tril(whole, unit ? -1 : 0), grad};
    },
    .saves = {.inputs = {0}, .outputs = {0}},
};

const Primitive kSolve{
    .name = "solve",
    .operands = "xx",
    .infer = infer_system,
    .gradient = [](const Backward& b) -> Tensors {
      const Tensor grad = solve(adjoint(b.inputs[0]), b.grad());
      return {b.wanted.has(0) ? matmul(neg(grad), adjoint(b.outputs[0])) : Tensor(), grad};
    },
    .saves = {.inputs = {0}, .outputs = {0}},
};

const Primitive kDet{
    .name = "det",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      check_square(inputs[0]);
      return {{batch_with(inputs[0], {}), inputs[0].dtype()}};
    },
    .gradient = det_gradient,
    .saves = {.inputs = {0}},
};

Tensor cholesky(const Tensor& x) { return apply1(kCholesky, {x}); }

Tensors lu(const Tensor& x) { return apply(kLu, {x}); }

Tensor row_order(const Tensor& pivots, Dim rows) {
  return apply1(kRowOrder, {pivots}, RowCount{rows});
}

Tensor det(const Tensor& x) { return apply1(kDet, {x}); }

Tensor triangular_solve(const Tensor& a, const Tensor& b, bool upper, bool unit) {
  return apply_to_system(kTriangularSolve, a, b, Triangle{upper, unit});
}

Tensor solve(const Tensor& a, const Tensor& b) { return apply_to_system(kSolve, a, b); }

Tensor divide_by_adjoint(const Tensor& b, const Tensor& a) {
  return adjoint(triangular_solve(a, adjoint(b), true, false));
}

}  // namespace paddle::ops
