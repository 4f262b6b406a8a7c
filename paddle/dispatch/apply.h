#pragma once

#include "paddle/dispatch/modes.h"
#include "paddle/dispatch/primitive.h"

namespace paddle {

// Below this many elements, handing the interpreter's lock over costs more than it gives.
inline constexpr int64_t kLongKernelElements = int64_t{1} << 16;

// The one door through which every op passes: inference, then the kernel and the tape. While
// a program is captured, a node takes the place of the kernel, and the outputs have no data.
Tensors apply(const Primitive& primitive, TensorList inputs, Attributes attributes = {});

inline Tensor apply1(const Primitive& primitive, TensorList inputs, Attributes attributes = {}) {
  return std::move(apply(primitive, inputs, attributes)[0]);
}

// The same, with the results written into existing tensors. Primitives are pure: this is the only
// way to change a tensor's elements.
void apply_into(TensorList targets, const Primitive& primitive, TensorList inputs,
                Attributes attributes = {});

}  // namespace paddle
