#pragma once

#include "paddle/dispatch/apply.h"

// Compositions of views and copies, for which Python's own time would exceed that of the work.
namespace paddle::ops {

Tensor move_axes(const Tensor& x, const Ints& sources, const Ints& destinations);
// One of the sizes may be -1.
Tensor unflatten(const Tensor& x, int64_t axis, const Shape& sizes);
// A view with these axes reversed.
Tensor reversed(const Tensor& x, const Ints& axes);
Tensor roll(const Tensor& x, const Shape& shifts, const Ints& axes);

// A diagonal of the plane of two axes, as the last axis. It is a view if the two are neighbours in
// memory.
Tensor diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2);
Tensor diagonal_scatter(const Tensor& x, const Tensor& values, int64_t offset, int64_t axis1,
                        int64_t axis2);
// Square matrices with the last axis on a diagonal.
Tensor diagonal_matrices(const Tensor& vectors, int64_t offset, const Scalar& padding);
// Each matrix with zeros above, or below, a diagonal.
Tensor tril(const Tensor& x, Dim offset = 0);
Tensor triu(const Tensor& x, Dim offset = 0);

}  // namespace paddle::ops
