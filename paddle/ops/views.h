#pragma once

#include "paddle/dispatch/apply.h"

// Ops that only change metadata, and so are written once for all devices.
namespace paddle::ops {

struct Sections {
  Shape sizes;
  int axis;

  Fields fields() { return {{"sizes", &sizes}, {"axis", &axis}}; }
};

extern const Primitive kReshape;    // takes a Shape
extern const Primitive kTranspose;  // takes Ints
extern const Primitive kBroadcast;  // takes a Shape
extern const Primitive kSlice;      // takes Ranges
extern const Primitive kSplit;

// What x holds after `value` is written into output `slot` of a view primitive.
Tensor write_through(const Primitive& view, Attributes attributes, size_t slot, const Tensor& x,
                     const Tensor& value);

Ranges whole_ranges(const Shape& shape);
Geometry sliced(const Geometry& geometry, const Ranges& ranges);

// Exactly this shape. Copies only where strides cannot express it.
Tensor view_as(const Tensor& x, const Shape& shape);
// The public form: -1 is inferred, and 0 copies the size at the same position.
Tensor reshape(const Tensor& x, const Shape& sizes);
Tensor squeeze(const Tensor& x, const Ints& axes);
Tensor unsqueeze(const Tensor& x, const Ints& axes);
Tensor flatten(const Tensor& x, int64_t start_axis, int64_t stop_axis);

Tensor transpose(const Tensor& x, const Ints& permutation);
Tensor swap_axes(const Tensor& x, int64_t a, int64_t b);
inline Tensor matrix_transpose(const Tensor& x) { return swap_axes(x, -1, -2); }

Tensor broadcast_to(const Tensor& x, const Shape& shape);
// The public form: -1 keeps a size.
Tensor expand(const Tensor& x, const Shape& sizes);

Tensor slice(const Tensor& x, const Ranges& ranges);
Tensor narrow(const Tensor& x, int axis, const Range& range);
Tensor flip(const Tensor& x, int axis);
Tensors split_into(const Tensor& x, const Shape& sections, int axis);
// The public form: one section may be -1.
Tensors split(const Tensor& x, const Shape& sections, int64_t axis);
Tensors unbind(const Tensor& x, int64_t axis);

}  // namespace paddle::ops
