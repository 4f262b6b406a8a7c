#pragma once

#include "paddle/ops/views.h"

// Ops that copy tensors into a larger one.
namespace paddle::ops {

struct Concatenation {
  int axis;
  Shape sizes;  // of the pieces along it

  Fields fields() { return {{"axis", &axis}, {"sizes", &sizes}}; }
};

struct Placement {
  Shape shape;
  Ranges ranges;

  Fields fields() { return {{"shape", &shape}, {"ranges", &ranges}}; }
};

extern const Primitive kConcat;
extern const Primitive kUnslice;      // x, the value around it
extern const Primitive kSliceUpdate;  // x, the values for its Ranges

Tensor concat(TensorList pieces, int64_t axis);
Tensor stack(TensorList pieces, int64_t axis);
// A tensor of `shape` whose `ranges` hold x, and whose other elements are `fill`.
Tensor unslice(const Tensor& x, const Shape& shape, const Ranges& ranges, const Scalar& fill);
Tensor slice_update(const Tensor& x, const Tensor& values, const Ranges& ranges);
// A negative count crops.
Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Scalar& fill);

}  // namespace paddle::ops
