#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// All take the TensorSpec of their result. kFull's input is the value.
extern const Primitive kFull;
extern const Primitive kIota;
extern const Primitive kTransfer;

Tensor full(const Shape& shape, const Scalar& value, DType dtype, Place place);
inline Tensor zeros(const TensorSpec& spec) { return full(spec.shape, 0, spec.dtype, spec.place); }
// One zero that can stand beside x.
inline Tensor zero_for(const Tensor& x) { return full({}, 0, x.dtype(), x.place()); }
// The gradient of output i, which is zeros if none arrived.
inline Tensor grad_or_zeros(const Backward& b, size_t i) {
  return b.grads[i] ? b.grads[i] : zeros(b.output_specs[i]);
}
// 0, 1, ..., count - 1.
Tensor iota(Dim count, DType dtype, Place place);
// The int64 positions along one axis of a shape, ready to broadcast against it.
Tensor positions_along(const Shape& shape, int axis, Place place);

// A copy on another place, or x itself if it is there.
Tensor transfer(const Tensor& x, Place place);

}  // namespace paddle::ops
