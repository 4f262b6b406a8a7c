#include "paddle/core/tensor.h"

#include <array>

namespace paddle {
namespace {

// The geometry that picks the same elements out of the channels-last layout. There is one when
// every axis walks just one of batch, channels and pixels, and never carries into the next.
std::optional<Geometry> remap(const Geometry& visible, const Storage::ChannelsLast& layout) {
  const std::array sizes = {layout.batch, layout.channels, layout.pixels};
  const std::array<int64_t, 3> from = {layout.channels * layout.pixels, layout.pixels, 1};
  const std::array<int64_t, 3> to = {from[0], 1, layout.channels};

  Geometry mapped{visible.shape, visible.strides};
  std::array<int64_t, 3> low{};
  for (int part = 0; part < 3; ++part) {
    low[part] = visible.offset / from[part] % sizes[part];
    mapped.offset += low[part] * to[part];
  }
  std::array high = low;
  for (size_t axis = 0; axis < visible.shape.size(); ++axis) {
    const int64_t stride = visible.strides[axis];
    int part = 0;
    while (stride % from[part] != 0) ++part;
    const int64_t step = stride / from[part];
    (step < 0 ? low : high)[part] += step * (visible.shape[axis].value() - 1);
    if (low[part] < 0 || high[part] >= sizes[part]) return std::nullopt;
    mapped.strides[axis] = step * to[part];
  }
  return mapped;
}

}  // namespace

bool Geometry::is_contiguous() const {
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return product(shape) == 0;
    expected *= shape[axis].value();
  }
  return true;
}

bool Geometry::repeats_elements() const {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] == 0 && shape[axis].typical() > 1) return product(shape) != 0;
  }
  return false;
}

std::pair<int64_t, int64_t> Geometry::extent() const {
  if (product(shape) == 0) return {offset, offset};
  Dim low = offset;
  Dim high = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Dim& end = strides[axis] < 0 ? low : high;
    end = end + (shape[axis] - 1) * strides[axis];
  }
  return {low.value(), (high + 1).value()};
}

Geometry Geometry::parts() const {
  Geometry pairs{shape, strides, 2 * offset};
  for (int64_t& stride : pairs.strides) stride *= 2;
  pairs.shape.push_back(2);
  pairs.strides.push_back(1);
  return pairs;
}

std::pair<int64_t, int64_t> TensorImpl::byte_extent() const {
  const auto [low, high] = geometry.extent();
  return {low * item_size(dtype), high * item_size(dtype)};
}

TensorImpl::TensorImpl(Ref<Storage> storage, DType dtype, Geometry&& geometry)
    : dtype(dtype),
      numel(product(geometry.shape)),
      storage(std::move(storage)),
      geometry(std::move(geometry)) {
  const size_t rank = this->geometry.shape.size();
  check(rank <= kMaxRank, "a tensor may have {} axes, but this one has {}", kMaxRank, rank);
  contiguous = !this->storage || this->geometry.is_contiguous();
}

Tensor Tensor::empty(Shape shape, DType dtype, Place place) {
  int64_t bytes = item_size(dtype);
  for (Dim size : shape) {
    check(size.value() >= 0, "sizes must not be negative, but got the shape {}", shape);
    check(!__builtin_mul_overflow(bytes, size.value(), &bytes), "the shape {} is too big", shape);
  }
  Ints strides = row_major_strides(shape);
  return Tensor(Ref<TensorImpl>::make(Ref<Storage>::make(place, bytes), dtype,
                                      Geometry{std::move(shape), std::move(strides)}));
}

Tensor Tensor::dataless(Shape shape, DType dtype) { return {{}, dtype, {std::move(shape)}}; }

Tensor Tensor::literal(const Scalar& value) {
  // A number that fits in 32 bits doesn't force narrow integers through 64-bit arithmetic.
  const bool narrow = value.dtype() == DType::kInt64 && value.to<int64_t>() == value.to<int32_t>();
  Tensor tensor = empty({}, narrow ? DType::kInt32 : value.dtype());
  visit_dtype(tensor.dtype(), [&]<class T>() { *tensor.data<T>() = value.to<T>(); });
  tensor.impl_->literal = true;
  return tensor;
}

bool Tensor::is_sole_owner() const {
  if (trace()) return impl_->unique() && trace()->unique() && !trace()->parent && is_contiguous();
  return impl_->unique() && has_data() && storage().unique() && !storage().is_borrowed() &&
         is_contiguous() && std::cmp_equal(numel() * item_size(dtype()), storage().bytes());
}

Scalar Tensor::item() const {
  check<ErrorKind::kUncapturable>(has_data(), "the value is not known until the program runs");
  check(numel() == 1, "only a tensor of one element is a number, but the shape is {}", shape());
  if (!place().is_host()) return copy_as(dtype(), Place()).item();
  return visit_dtype(dtype(), [&]<class T>() -> Scalar {
    if constexpr (kComplexes.contains(kDTypeOf<T>)) {
      return convert<Complex128>(*data<T>());
    } else if constexpr (kFloats.contains(kDTypeOf<T>)) {
      return convert<double>(*data<T>());
    } else {
      return *data<T>();
    }
  });
}

Tensor Tensor::copy_as(DType dtype, Place place) const {
  Tensor copy = empty(shape(), dtype, place);
  copy_elements(*this, copy);
  return copy;
}

Tensor Tensor::alias() const {
  Tensor copy = alias(geometry());
  copy.impl_->trace = impl_->trace;
  copy.impl_->contiguous = impl_->contiguous;
  copy.impl_->literal = impl_->literal;
  copy.impl_->placeless = impl_->placeless;
  return copy;
}

Tensor Tensor::alias(Geometry geometry, DType dtype) const {
  if (dtype != this->dtype()) storage().data();  // a hidden layout counts in the old elements
  return {impl_->storage, dtype, std::move(geometry)};
}

Tensor Tensor::physical() const {
  if (const auto layout = storage().channels_last(); layout && !is_empty()) {
    if (auto mapped = remap(geometry(), *layout)) {
      return {layout->elements, dtype(), *std::move(mapped)};
    }
  }
  return *this;
}

bool Tensor::is_channels_last() const {
  const auto layout = storage().channels_last();
  return layout && rank() > 2 && is_contiguous() && dim(0) == layout->batch &&
         dim(1) == layout->channels && numel() == layout->batch * layout->channels * layout->pixels;
}

Tensor Tensor::allocate_channels_last() const {
  const int64_t pixels = product(std::span(shape()).subspan(2)).value();
  if (size(1) > 1 && pixels > 1) {  // otherwise the two layouts are the same
    auto elements = Ref<Storage>::make(place(), storage().bytes());
    elements->expose();  // writes count on the visible storage
    storage().set_channels_last({std::move(elements), dtype(), size(0), size(1), pixels});
  }
  return physical();
}

}  // namespace paddle
