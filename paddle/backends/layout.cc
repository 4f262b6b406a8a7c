#include "paddle/backends/layout.h"

namespace paddle {

Tensor row_major(const Tensor& x) { return x ? row_major(x, x.dtype()) : x; }

Tensor row_major(const Tensor& x, DType dtype) {
  if (Tensor physical = x.physical(); physical.is_contiguous() && x.dtype() == dtype)
    return physical;
  Tensor result = Tensor::empty(x.shape(), dtype, x.place());
  copy_elements(x, result);
  return result;
}

Tensor channels_last(const Tensor& x) {
  Tensor physical = x.physical();
  Geometry moved = physical.geometry();
  std::rotate(moved.shape.begin() + 1, moved.shape.begin() + 2, moved.shape.end());
  std::rotate(moved.strides.begin() + 1, moved.strides.begin() + 2, moved.strides.end());
  if (moved.is_contiguous()) return physical;
  Tensor result = Tensor::empty(x.shape(), x.dtype(), x.place()).allocate_channels_last();
  copy_elements(physical, result);
  return result;
}

Tensor as_real(const Tensor& x) {
  const Tensor physical = x.physical();
  Geometry geometry = physical.geometry();
  for (int64_t& stride : geometry.strides) stride *= 2;
  geometry.offset *= 2;
  geometry.shape.push_back(2);
  geometry.strides.push_back(1);
  physical.storage().data();  // a hidden layout counts in whole complex numbers, so settle it
  return {physical.impl().storage, real_dtype(x.dtype()), std::move(geometry)};
}

}  // namespace paddle
