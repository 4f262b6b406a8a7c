#pragma once

#include "paddle/dispatch/primitive.h"

// What `apply` tells the tape. autograd/ implements it.
namespace paddle::tape {

inline bool requires_grad(const Tensor& tensor) {
  const History& history = tensor.impl().history;
  return history.requires_grad || (history.base && history.base->history.requires_grad &&
                                   history.base->history.rewrites != history.rewrites);
}

// Gives the outputs their history. `wanted` holds the inputs that require a gradient.
void record(const Primitive& primitive, TensorList inputs, Attributes attributes,
            TensorList outputs, Slots wanted);

// Lets later in-place writes to either tensor reach the history of the other.
void link_view(const Tensor& view, const Tensor& source);

// Raises unless the tape can follow a write into `target`.
void check_writable(const Tensor& target);

// Notes that `target` now holds `value`, which has the same shape and dtype or broadcasts to it.
void record_write(const Tensor& target, const Tensor& value);

}  // namespace paddle::tape
