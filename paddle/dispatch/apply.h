#pragma once

#include "paddle/dispatch/modes.h"
#include "paddle/dispatch/primitive.h"

namespace paddle {

// The one door through which every op passes: inference, then the kernel and the tape. With
// dataless inputs only inference runs, and the outputs are dataless too.
Tensors apply(const Primitive& primitive, TensorList inputs, Attributes attributes = {});

inline Tensor apply1(const Primitive& primitive, TensorList inputs, Attributes attributes = {}) {
  return std::move(apply(primitive, inputs, attributes)[0]);
}

// The same, with the results written into existing tensors. Primitives are pure: this is the only
// way to change a tensor's elements.
void apply_into(TensorList targets, const Primitive& primitive, TensorList inputs,
                Attributes attributes = {});

}  // namespace paddle
