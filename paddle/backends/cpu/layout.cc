#include "paddle/backends/cpu/layout.h"

#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/tiles.h"

namespace paddle::cpu {
namespace {

constexpr int64_t kCopyBlockElements = 2048;

}  // namespace

void copy(const Tensor& source, const Tensor& target) {
  if (target.is_empty()) return;
  const BlockCopy copy_block = block_copy(target.dtype(), source.dtype());
  const int64_t count = target.numel();
  if (count <= kGrain && is_flat(target, count) &&
      (source.numel() == 1 || is_flat(source, count))) {
    return copy_block({target.bytes(), 0, 1}, {source.physical().bytes(), 0, source.numel() > 1}, 1,
                      count);
  }
  StridedLoop({target, source}, kCopyBlockElements)
      .run(0.5, [=](const Block* blocks, int64_t rows, int64_t cols) {
        copy_block(blocks[0], blocks[1], rows, cols);
      });
}

void fill(const Tensor& target, const Scalar& value) { copy(Tensor::literal(value), target); }

Tensor row_major(const Tensor& x) { return x ? row_major(x, x.dtype()) : x; }

Tensor row_major(const Tensor& x, DType dtype) {
  if (Tensor physical = x.physical(); physical.is_contiguous() && x.dtype() == dtype)
    return physical;
  Tensor result = Tensor::empty(x.shape(), dtype);
  copy(x, result);
  return result;
}

Tensor channels_last(const Tensor& x) {
  Tensor physical = x.physical();
  Geometry moved = physical.geometry();
  std::rotate(moved.shape.begin() + 1, moved.shape.begin() + 2, moved.shape.end());
  std::rotate(moved.strides.begin() + 1, moved.strides.begin() + 2, moved.strides.end());
  if (moved.is_contiguous()) return physical;
  Tensor result = Tensor::empty(x.shape(), x.dtype()).allocate_channels_last();
  copy(physical, result);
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

}  // namespace paddle::cpu
