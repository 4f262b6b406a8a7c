#include "paddle/backends/layout.h"

namespace paddle {

Tensor row_major(const Tensor& x) { return x ? row_major(x, x.dtype()) : x; }

Tensor row_major(const Tensor& x, DType dtype) {
  if (Tensor physical = x.physical(); physical.is_contiguous() && x.dtype() == dtype) {
    // An axis of size 1 may have any stride, which a kernel could take for the pitch of its rows.
    if (std::ranges::find(x.shape(), Dim(1)) == x.shape().end()) return physical;
    Ints strides = row_major_strides(x.shape());
    if (strides == physical.strides()) return physical;
    return physical.alias({x.shape(), std::move(strides), physical.geometry().offset});
  }
  Tensor result = Tensor::empty(x.shape(), dtype, x.place());
  copy_elements(x, result);
  return result;
}

Tensor repeated_to(const Tensor& x, const Shape& shape) {
  if (x.numel() == product(shape).value()) return row_major(x);
  Tensor result = Tensor::empty(shape, x.dtype(), x.place());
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

Ref<Storage> packed(const Tensor& weight, Storage::CopyKey layout, size_t bytes,
                    const std::function<void(std::byte*)>& pack) {
  layout.push_back(weight.geometry().offset);
  for (Dim size : weight.shape()) layout.push_back(size.value());
  layout.append(weight.strides());
  Ref<Storage> copy = weight.storage().find_copy(layout);
  if (copy) return copy;
  const uint32_t version = weight.version();
  copy = Ref<Storage>::make(weight.place(), bytes);
  pack(copy->data());
  weight.storage().keep_copy(layout, version, copy);
  return copy;
}

Tensor as_real(const Tensor& x) {
  const Tensor physical = x.physical();
  return physical.alias(physical.geometry().parts(), real_dtype(x.dtype()));
}

}  // namespace paddle
