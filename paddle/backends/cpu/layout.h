#pragma once

#include "paddle/backends/layout.h"

namespace paddle::cpu {

// Whether x is `count` elements that lie in order. Such small operands skip the walk over strides.
inline bool is_flat(const Tensor& x, int64_t count) {
  return x.numel() == count && x.is_contiguous() &&
         (x.storage().is_row_major() || !x.storage().channels_last());
}

// Broadcasts and casts. The tensors must not overlap.
void copy(const Tensor& source, const Tensor& target);
void fill(const Tensor& target, const Scalar& value);

}  // namespace paddle::cpu
