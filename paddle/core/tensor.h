#pragma once

#include <span>

#include "paddle/core/scalar.h"
#include "paddle/core/shape.h"
#include "paddle/core/storage.h"

namespace paddle {

// What a shape rule says of a result. Only a primitive that creates tensors has a say in the place.
struct TensorSpec {
  Shape shape;
  DType dtype;
  Place place{};
};

// Where the elements of a tensor lie in its storage, in elements.
struct Geometry {
  Shape shape;
  Ints strides;
  int64_t offset = 0;

  bool operator==(const Geometry&) const = default;
  bool is_contiguous() const;
  // Whether a stride of 0 makes several positions share an element.
  bool repeats_elements() const;
  // The lowest and one past the highest offset in use.
  std::pair<int64_t, int64_t> extent() const;
  // Of the real and imaginary parts, along a new last axis, if the elements are complex.
  Geometry parts() const;
};

struct TensorImpl;

// A tensor's place on the tape. Only autograd/ looks inside.
struct History {
  Ref<RefCounted> node;
  uint32_t slot = 0;
  bool requires_grad = false;
  // A view follows its base: when an in-place op gives the base a new history, `rewrites` differ.
  Ref<TensorImpl> base;
  uint64_t rewrites = 0;
  // Of what `grad_of` hands out: the kept gradient, which follows it to other elements.
  Ref<TensorImpl> kept;
};

// What a captured tensor has in place of storage. Only ir/ knows the rest.
struct Trace : RefCounted {
  Ref<Trace> parent;  // of a view
  Trace* root = this;
  Place place;
  uint32_t version = 0;
  // A region read this view through its base, so gradients from there pass it by.
  bool bypassed = false;

  bool is_within(const Trace* other) const {
    const Trace* view = other == root ? root : this;
    while (view && view != other) view = view->parent.get();
    return view != nullptr;
  }
};

struct TensorImpl final : RefCounted, Recycled<TensorImpl> {
  TensorImpl(Ref<Storage> storage, DType dtype, Geometry&& geometry);

  // Tensors of different dtypes may share a storage.
  std::pair<int64_t, int64_t> byte_extent() const;

  DType dtype;
  bool contiguous;
  bool literal = false;
  bool placeless = false;  // an array or a random key, which may meet tensors of any device
  Dim numel;
  Ref<Storage> storage;
  Ref<Trace> trace;
  Geometry geometry;
  History history;
  void* binding = nullptr;  // the one Python object, which owns us
};

// A handle: copies name the same tensor. Without storage, a tensor stands for a value in a
// program that is being captured, and its sizes may be symbolic. Its strides are then
// those for typical sizes, and only tell which reshapes are views.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(Ref<TensorImpl> impl) : impl_(std::move(impl)) {}
  Tensor(Ref<Storage> storage, DType dtype, Geometry geometry)
      : impl_(Ref<TensorImpl>::make(std::move(storage), dtype, std::move(geometry))) {}

  static Tensor empty(Shape shape, DType dtype, Place place = {});
  // For shape rules alone: no op takes it.
  static Tensor dataless(Shape shape, DType dtype);
  // A Python number as an operand: a 0-D host tensor that yields in type promotion.
  static Tensor literal(const Scalar& value);

  explicit operator bool() const { return static_cast<bool>(impl_); }
  bool is(const Tensor& other) const { return impl_ == other.impl_; }
  TensorImpl& impl() const { return *impl_; }

  DType dtype() const { return impl_->dtype; }
  const Geometry& geometry() const { return impl_->geometry; }
  const Shape& shape() const { return geometry().shape; }
  const Ints& strides() const { return geometry().strides; }
  TensorSpec spec() const { return {shape(), dtype(), place()}; }
  int rank() const { return static_cast<int>(shape().size()); }
  // These three count a negative axis from the end.
  Dim dim(int axis) const { return shape()[axis < 0 ? axis + rank() : axis]; }
  int64_t size(int axis) const { return dim(axis).value(); }
  int64_t stride(int axis) const { return strides()[axis < 0 ? axis + rank() : axis]; }
  int64_t numel() const { return impl_->numel.value(); }
  bool is_empty() const { return impl_->numel == 0; }
  bool is_contiguous() const { return impl_->contiguous; }
  bool is_literal() const { return impl_->literal; }
  // Whether a host tensor may be an operand of an op that runs elsewhere.
  bool can_visit() const { return rank() == 0 || impl_->literal || impl_->placeless; }

  bool has_data() const { return static_cast<bool>(impl_->storage); }
  Storage& storage() const { return *impl_->storage; }
  Trace* trace() const { return impl_->trace.get(); }
  Place place() const {
    return has_data() ? storage().place() : trace() ? trace()->place : Place();
  }
  // Equal for tensors that share their storage, or would when their program runs.
  const RefCounted* elements() const {
    return trace() ? static_cast<RefCounted*>(trace()->root) : impl_->storage.get();
  }
  bool shares_storage(const Tensor& other) const { return elements() == other.elements(); }
  uint32_t version() const { return trace() ? trace()->root->version : storage().version(); }
  // Whether no other tensor can see these elements, so they may be reused.
  bool is_sole_owner() const;

  std::byte* bytes() const { return storage().data() + geometry().offset * item_size(dtype()); }
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(storage().data()) + geometry().offset;
  }
  Scalar item() const;
  // A row-major copy, made at once and without history.
  Tensor copy_as(DType dtype, Place place) const;

  // The same elements, or others of the same storage, without history.
  Tensor alias() const;
  Tensor alias(Geometry geometry) const { return {impl_->storage, dtype(), std::move(geometry)}; }
  Tensor alias(Geometry geometry, DType dtype) const;

  // The same elements with the strides that they really have; see Storage.
  Tensor physical() const;
  bool is_channels_last() const;
  // Lays out a kernel's new result channels-last, and returns its physical form.
  Tensor allocate_channels_last() const;

 private:
  Ref<TensorImpl> impl_;
};

using Tensors = SmallVector<Tensor, 4>;

// A borrowed list of tensors, in which an optional argument may be undefined.
class TensorList : public std::span<const Tensor> {
 public:
  using std::span<const Tensor>::span;
  TensorList(std::span<const Tensor> items) : span(items) {}
  TensorList(std::initializer_list<Tensor> items) : span(items.begin(), items.size()) {}
};

inline Tensors joined(TensorList first, TensorList second) {
  Tensors all(first.begin(), first.end());
  all.append(second);
  return all;
}

}  // namespace paddle
