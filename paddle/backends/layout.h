#pragma once

#include <functional>

#include "paddle/core/tensor.h"

// How kernels get operands into the layout that they need. None of this touches the tape.
namespace paddle {

// These copy only if they must, and pass an undefined tensor through.
Tensor row_major(const Tensor& x);
Tensor row_major(const Tensor& x, DType dtype);
// The elements of an image, stored as [batch, spatial..., channels]. The shape stays as it is.
Tensor channels_last(const Tensor& x);

// The elements of x broadcast to `shape`, in order. The result may lack axes of size 1.
Tensor repeated_to(const Tensor& x, const Shape& shape);

// Null for an undefined tensor.
template <class T>
T* data_or_null(const Tensor& x) {
  return x ? x.data<T>() : nullptr;
}

// Complex numbers as a last axis of two reals.
Tensor as_real(const Tensor& x);

// Registers the kernels that are only copies, and so are the same on every device.
void implement_movement(DeviceKind device);

// The weight in a layout of `bytes` bytes that `pack(target)` makes and `layout` names. It is made
// once for as long as the weight stays the same.
Ref<Storage> packed(const Tensor& weight, Storage::CopyKey layout, size_t bytes,
                    const std::function<void(std::byte*)>& pack);

}  // namespace paddle
