#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// Both take the TensorSpec of their result. kFull's input is the value.
extern const Primitive kFull;
extern const Primitive kIota;

// The shape rule of a primitive whose attributes are, or begin with, the spec of its result.
template <class Attrs = TensorSpec>
Specs infer_as_given(TensorList /*inputs*/, Attributes attributes) {
  return {static_cast<const TensorSpec&>(attributes.as<Attrs>())};
}

Tensor full(const Shape& shape, const Scalar& value, DType dtype);
inline Tensor zeros(const TensorSpec& spec) { return full(spec.shape, 0, spec.dtype); }
// 0, 1, ..., count - 1.
Tensor iota(Dim count, DType dtype);
// The int64 positions along one axis of a shape, ready to broadcast against it.
Tensor positions_along(const Shape& shape, int axis);

}  // namespace paddle::ops
