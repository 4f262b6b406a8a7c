#pragma once

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/rearranging.h"
#include "paddle/ops/views.h"

// The notation in which the rules for batches of matrices are written.
namespace paddle::ops {

inline void check_matrices(const Tensor& x) {
  check_min_rank(x, 2, "x");
  check_dtype(x, kInexact, "x");
}

inline void check_square(const Tensor& x) {
  check_matrices(x);
  check(may_equal(x.dim(-2), x.dim(-1)), "matrices must be square, but got the shape {}",
        x.shape());
}

// The leading axes of x, and then `sizes`.
inline Shape batch_with(const Tensor& x, const Shape& sizes) {
  Shape shape = axes_of(x.shape(), 0, x.rank() - 2);
  shape.append(sizes);
  return shape;
}

inline Dim diagonal_length(const Tensor& x) { return min(x.dim(-2), x.dim(-1)); }

inline Tensor conjugate(const Tensor& x) { return kComplexes.contains(x.dtype()) ? conj(x) : x; }
inline Tensor adjoint(const Tensor& x) { return matrix_transpose(conjugate(x)); }

// Rows or columns [first, last).
inline Tensor rows(const Tensor& x, Dim first, Dim last) {
  return narrow(x, x.rank() - 2, {first, last - first});
}
inline Tensor columns(const Tensor& x, Dim first, Dim last) {
  return narrow(x, x.rank() - 1, {first, last - first});
}

// Vectors, ready to broadcast against matrices.
inline Tensor as_row(const Tensor& vectors) { return unsqueeze(vectors, {-2}); }
inline Tensor as_column(const Tensor& vectors) { return unsqueeze(vectors, {-1}); }

inline Tensor on_diagonal(const Tensor& x) {
  return equal(iota(x.dim(-1), DType::kInt64, x.place()),
               as_column(iota(x.dim(-2), DType::kInt64, x.place())));
}

// The Hermitian matrices that have this triangle. The other one must hold zeros.
inline Tensor mirrored(const Tensor& triangle) {
  const Tensor both = triangle + adjoint(triangle);
  return where(on_diagonal(both), both / 2, both);
}

}  // namespace paddle::ops
