#pragma once

#include "paddle/core/tensor.h"

// How kernels get operands into the layout that they need. None of this touches the tape.
namespace paddle::cpu {

// Whether x is `count` elements that lie in order. Such small operands skip the walk over strides.
inline bool is_flat(const Tensor& x, int64_t count) {
  return x.numel() == count && x.is_contiguous() &&
         (x.storage().is_row_major() || !x.storage().channels_last());
}

// Broadcasts and casts. The tensors must not overlap.
void copy(const Tensor& source, const Tensor& target);
void fill(const Tensor& target, const Scalar& value);

// These copy only if they must, and pass an undefined tensor through.
Tensor row_major(const Tensor& x);
Tensor row_major(const Tensor& x, DType dtype);
// The elements of an image, stored as [batch, spatial..., channels]. The shape stays as it is.
Tensor channels_last(const Tensor& x);

// Null for an undefined tensor.
template <class T>
T* data_or_null(const Tensor& x) {
  return x ? x.data<T>() : nullptr;
}

// Complex numbers as a last axis of two reals.
Tensor as_real(const Tensor& x);

}  // namespace paddle::cpu
