#pragma once

#include "paddle/dispatch/apply.h"

// Orthogonal and spectral decompositions of batches of matrices.
namespace paddle::ops {

struct Basis {
  bool wanted;    // if not, the first output is the only one
  bool complete;  // square, where fewer vectors would span the matrix

  Fields fields() { return {{"wanted", &wanted}, {"complete", &complete}}; }
};

// These four take a Basis.
extern const Primitive kQr;    // gives R, which has no more rows than columns, then Q
extern const Primitive kSvd;   // gives the falling singular values, then U, then the adjoint of V
extern const Primitive kEigh;  // reads the lower triangle; gives the rising values, then vectors
extern const Primitive kEig;   // gives complex values, then vectors of length 1

// x, and the 0-D share of the largest singular value up to which others count as 0.
extern const Primitive kPinv;

Tensors qr(const Tensor& x, bool basis, bool complete);
Tensors svd(const Tensor& x, bool basis, bool complete);
Tensors eigh(const Tensor& x, bool basis);
Tensors eig(const Tensor& x, bool basis);
Tensor pinv(const Tensor& x, const Tensor& cutoff);

}  // namespace paddle::ops
