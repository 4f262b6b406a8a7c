#pragma once

#include "paddle/core/tensor.h"

// Views of raw storage. A program has none, so these cannot be captured.
namespace paddle::autograd {

// How far into its storage x begins.
int64_t byte_offset(const Tensor& x);

// Any elements of the storage of x. If the dtype stays, gradients follow the view, provided that
// no two of its positions share an element, except by a stride of 0.
Tensor reinterpret(const Tensor& x, DType dtype, const Shape& shape, const Ints& strides,
                   int64_t byte_offset);

}  // namespace paddle::autograd
