#include "paddle/ops/indexing.h"

#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/search.h"
#include "paddle/ops/sizes.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

using enum ErrorKind;

// 1 if the position counts from the end, and 0 if not. Only a tensor's element may do either.
Dim counts_from_end(Dim position) {
  if (position.is_known()) return position.value() < 0;
  return position.has_signed_symbol() ? is_less(position, 0) : Dim(!presume_nonnegative(position));
}

Range resolve(const Slice& slice, Dim size) {
  check(slice.step != 0, "the step of a slice cannot be 0");
  const int64_t step = slice.step;
  const Dim lowest = step > 0 ? 0 : -1;
  const Dim highest = size + lowest;
  const auto place = [&](std::optional<Dim> bound, Dim missing) {
    if (!bound) return missing;
    // Programs write a huge number for "to the end", and the size should stay recognisable.
    if (!size.is_known() && bound->is_known() && bound->value() >= INT32_MAX) {
      presume_nonnegative(*bound - size);
      return highest;
    }
    const Dim from_end = counts_from_end(*bound);
    Dim position = *bound + from_end * size;
    if (from_end != 0) position = max(position, lowest);
    return from_end == 1 ? position : min(position, highest);
  };
  const Dim start = place(slice.start, step > 0 ? lowest : highest);
  const Dim stop = place(slice.stop, step > 0 ? highest : lowest);
  Dim distance = step > 0 ? stop - start : start - stop;
  if (slice.start && slice.stop) distance = max(distance, Dim(0));
  return {start, (distance + (std::abs(step) - 1)) / std::abs(step), step};
}

bool is_mask(const Tensor& index) { return index.dtype() == DType::kBool; }

int axes_used_by(const IndexItem& item) {
  if (const auto* index = std::get_if<Tensor>(&item)) return is_mask(*index) ? index->rank() : 1;
  return std::holds_alternative<Dim>(item) || std::holds_alternative<Slice>(item);
}

// An index, split into a view and a lookup in that view.
class Selection {
 public:
  Selection(const Tensor& x, const Index& index) : x_(x) {
    int used = 0;
    int ellipses = 0;
    for (const IndexItem& item : index) {
      used += axes_used_by(item);
      ellipses += std::holds_alternative<Ellipsis>(item);
      has_tensor_ |= std::holds_alternative<Tensor>(item);
    }
    check<kOutOfRange>(used <= x.rank(), "{} indices are too many for the shape {}", used,
                       x.shape());
    check(ellipses <= 1, "an index may hold one ellipsis, but got {}", ellipses);
    skipped_ = x.rank() - used;
    for (const IndexItem& item : index) std::visit([&](const auto& each) { add(each); }, item);
    add(Ellipsis{});

    view = slice(x, ranges_);
    if (view.shape() != shape_) view = view_as(view, shape_);
    if (has_tensor_) gather_indexed_axes();
  }

  Tensor view;
  Tensors indices;
  Lookup lookup;

 private:
  Dim next_size() const { return x_.shape()[ranges_.size()]; }

  void keep(const Range& range) {
    ranges_.push_back(range);
    shape_.push_back(range.count);
  }

  // Looks up along the axis that was added last.
  void look_up(const Tensor& index) {
    separated_ |= after_ellipsis_;
    indexed_axes_.push_back(std::ssize(shape_) - 1);
    indices.push_back(transfer(index, x_.place()));
  }

  void add(Dim position) {
    const Dim size = next_size();
    check<kOutOfRange>(may_be_at_most(0 - size, position) && may_be_at_most(position, size - 1),
                       "the index {} is outside axis {} of the shape {}", position, ranges_.size(),
                       x_.shape());
    ranges_.push_back({position + counts_from_end(position) * size, 1});
    // Beside a tensor, a number counts as one in deciding where the picked axes go.
    if (has_tensor_) {
      shape_.push_back(1);
      look_up(full({}, 0, DType::kInt64, x_.place()));
    }
  }
  void add(const Slice& slice) { keep(resolve(slice, next_size())); }
  void add(NewAxis /*item*/) { shape_.push_back(1); }
  void add(Ellipsis /*item*/) {
    after_ellipsis_ = !indices.empty();  // it parts indices even when it covers no axis

    for (; skipped_ > 0; --skipped_) keep({0, next_size()});
  }
  void add(const Tensor& index) {
    if (!is_mask(index)) {
      keep({0, next_size()});
      return look_up(index);
    }
    if (index.rank() == 0) {
      shape_.push_back(1);
      return look_up(flatten(nonzero(view_as(index, {1})), 0, 1));
    }
    const Shape covered = axes_of(x_.shape(), ranges_.size(), ranges_.size() + index.rank());
    check<kOutOfRange>(may_equal(index.shape(), covered),
                       "a mask of shape {} does not match the sizes {} of the shape {}",
                       index.shape(), covered, x_.shape());
    for (const Tensor& positions : unbind(nonzero(index), 1)) add(positions);
  }

  // Adjacent indices pick in place. Others move their axes to the front.
  void gather_indexed_axes() {
    if (!separated_ && indexed_axes_.back() - indexed_axes_[0] + 1 == std::ssize(indexed_axes_)) {
      lookup.axis = static_cast<int>(indexed_axes_[0]);
      return;
    }
    Ints order = indexed_axes_;
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (!std::ranges::binary_search(indexed_axes_, axis)) order.push_back(axis);
    }
    view = transpose(view, order);
  }

  const Tensor& x_;
  bool has_tensor_ = false;
  bool after_ellipsis_ = false;
  bool separated_ = false;
  int skipped_ = 0;
  Ranges ranges_;
  Shape shape_;
  Ints indexed_axes_;
};

}  // namespace

Tensor get_item(const Tensor& x, const Index& index) {
  const Selection selection(x, index);
  if (selection.indices.empty()) return selection.view;
  return take(selection.view, selection.indices, selection.lookup);
}

void set_item(const Tensor& x, const Index& index, Tensor value) {
  if (value.rank() > 0) value = transfer(value, x.place());
  // A mask and one value need no positions.
  const Tensor* mask = index.size() == 1 ? std::get_if<Tensor>(&index[0]) : nullptr;
  if (mask && is_mask(*mask) && mask->shape() == x.shape() && value.rank() == 0) {
    return apply_into({x}, kElementwise, {transfer(*mask, x.place()), cast(value, x.dtype()), x},
                      ElementwiseAttributes{&where, x.dtype(), x.dtype()});
  }
  const Selection selection(x, index);
  while (value.rank() > 0 && value.dim(0) == 1) value = squeeze(value, {0});
  if (selection.indices.empty()) {
    assign(selection.view, value);
  } else {
    put_in_place(selection.view, cast(value, x.dtype()), selection.indices, selection.lookup);
  }
}

}  // namespace paddle::ops
