#pragma once

#include "paddle/dispatch/apply.h"

// Gaussian elimination on batches of matrices: triangular factors, and the systems they solve.
namespace paddle::ops {

struct Triangle {
  bool upper;
  bool unit;  // the diagonal counts as ones

  Fields fields() { return {{"upper", &upper}, {"unit", &unit}}; }
};

struct RowCount {
  Dim rows;

  Fields fields() { return {{"rows", &rows}}; }
};

extern const Primitive kCholesky;         // reads the lower triangle, and gives the lower factor
extern const Primitive kLu;               // gives both factors in one matrix, and LAPACK's pivots
extern const Primitive kRowOrder;         // the row that pivots bring to each position
extern const Primitive kTriangularSolve;  // a and b, with the same leading axes
extern const Primitive kSolve;            // the same
extern const Primitive kDet;

Tensor cholesky(const Tensor& x);
Tensors lu(const Tensor& x);
Tensor row_order(const Tensor& pivots, Dim rows);
Tensor det(const Tensor& x);

// The x for which a x = b. Leading axes broadcast.
Tensor triangular_solve(const Tensor& a, const Tensor& b, bool upper, bool unit);
Tensor solve(const Tensor& a, const Tensor& b);

// b times the inverse of the adjoint of the upper triangle of a.
Tensor divide_by_adjoint(const Tensor& b, const Tensor& a);

}  // namespace paddle::ops
