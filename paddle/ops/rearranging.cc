#include "paddle/ops/rearranging.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {
namespace {

// `wrap_axes`, in the order given.
Ints distinct_axes(const Ints& axes, int rank) {
  Ints wrapped;
  for (int64_t axis : axes) {
    const int position = wrap_axis(axis, rank);
    check(std::ranges::find(wrapped, position) == wrapped.end(), "axes must differ, but got {}",
          axes);
    wrapped.push_back(position);
  }
  return wrapped;
}

void check_has_planes(const Tensor& x) {
  check(x.rank() >= 2, "the rank of x must be at least 2, but its shape is {}", x.shape());
}

// A diagonal of each matrix in the last two axes.
class Diagonal {
 public:
  Diagonal(const Shape& matrices, int64_t offset)
      : batch_(axes_of(matrices, 0, matrices.size() - 2)),
        height_(matrices[batch_.size()]),
        width_(matrices.back()),
        row_(max(0 - Dim(offset), Dim(0))),
        column_(max(Dim(offset), Dim(0))),
        length_(max(min(height_ - row_, width_ - column_), Dim(0))) {}

  Shape shape() const { return with_last(length_); }

  // The step of a slice must be known. Failing that, the diagonal is looked up.
  bool is_slice() const { return width_.is_known(); }
  Shape flat_shape() const { return with_last(height_ * width_); }
  Ranges ranges() const {
    Ranges ranges = whole_ranges(batch_);
    ranges.push_back({row_ * width_ + column_, length_, width_.value() + 1});
    return ranges;
  }

  Tensors indices(Place place) const {
    const Tensor steps = iota(length_, DType::kInt64, place);
    return {steps + number(row_), steps + number(column_)};
  }
  Lookup lookup() const { return {.axis = static_cast<int>(batch_.size())}; }

 private:
  Shape with_last(Dim size) const {
    Shape shape = batch_;
    shape.push_back(size);
    return shape;
  }

  Shape batch_;
  Dim height_, width_, row_, column_, length_;
};

Tensor triangle(const Tensor& x, Dim offset, bool upper) {
  check_has_planes(x);
  const Tensor columns = iota(x.dim(-1), DType::kInt64, x.place());
  Tensor rows = positions_along({x.dim(-2), 1}, 0, x.place());
  if (offset != 0) rows = rows + number(offset);
  return where(upper ? less_equal(rows, columns) : less_equal(columns, rows), x, false);
}

}  // namespace

Tensor move_axes(const Tensor& x, const Ints& sources, const Ints& destinations) {
  const Ints from = distinct_axes(sources, x.rank());
  const Ints to = distinct_axes(destinations, x.rank());
  check(from.size() == to.size(),
        "the lists must have one length, but got source={}, destination={}", from, to);
  Ints order;
  for (int64_t axis = 0, next = 0; axis < x.rank(); ++axis) {
    if (const auto* moved = std::ranges::find(to, axis); moved != to.end()) {
      order.push_back(from[moved - to.begin()]);
      continue;
    }
    while (std::ranges::find(from, next) != from.end()) ++next;
    order.push_back(next++);
  }
  return apply1(kTranspose, {x}, order);
}

Tensor unflatten(const Tensor& x, int64_t axis, const Shape& sizes) {
  check_min_rank(x, 1, "x");
  const int along = wrap_axis(axis, x.rank());
  const Tensor line = broadcast_to(Tensor::literal(0), {x.dim(along)});
  Shape shape = axes_of(x.shape(), 0, along);
  shape.append(reshape(line, sizes).shape());
  shape.append(x.shape().begin() + along + 1, x.shape().end());
  return view_as(x, shape);
}

Tensor reversed(const Tensor& x, const Ints& axes) {
  Ranges ranges = whole_ranges(x.shape());
  for (int64_t axis : distinct_axes(axes, x.rank())) {
    if (x.rank() > 0) ranges[axis] = {x.shape()[axis] - 1, x.shape()[axis], -1};
  }
  return slice(x, ranges);
}

Tensor roll(const Tensor& x, const Shape& shifts, const Ints& axes) {
  if (axes.empty() || x.rank() == 0)
    return view_as(roll(flatten(x, 0, -1), shifts, axes.empty() ? Ints{0} : axes), x.shape());
  check(shifts.size() == axes.size(), "the lists must have one length, but got shifts={}, axis={}",
        shifts, axes);
  Tensor y = x;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = wrap_axis(axes[i], x.rank());
    const Dim period = max(x.dim(axis), Dim(1));
    const Dim moved = shifts[i] - shifts[i] / period * period;
    const Tensors parts = split_into(y, {x.dim(axis) - moved, moved}, axis);
    y = concat({parts[1], parts[0]}, axis);
  }
  return y;
}

Tensor diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  check_has_planes(x);
  Ints axes = distinct_axes({axis1, axis2}, x.rank());
  const bool is_turned = modes().tracer || !x.has_data()
                             ? axes[0] > axes[1]
                             : std::abs(x.strides()[axes[0]]) < std::abs(x.strides()[axes[1]]);
  if (is_turned) std::swap(axes[0], axes[1]);
  const bool is_last = axes[0] == x.rank() - 2 && axes[1] == x.rank() - 1;
  const Tensor planes = is_last ? x : move_axes(x, axes, {-2, -1});
  const Diagonal line(planes.shape(), is_turned ? (0 - Dim(offset)).value() : offset);
  if (!line.is_slice()) return take(planes, line.indices(x.place()), line.lookup());
  return slice(view_as(planes, line.flat_shape()), line.ranges());
}

Tensor diagonal_scatter(const Tensor& x, const Tensor& values, int64_t offset, int64_t axis1,
                        int64_t axis2) {
  check_has_planes(x);
  const Tensor planes = move_axes(x, {axis1, axis2}, {-2, -1});
  const Diagonal line(planes.shape(), offset);
  check(may_equal(values.shape(), line.shape()), "y must have shape {}, but got {}", line.shape(),
        values.shape());
  const Tensor y =
      line.is_slice()
          ? view_as(slice_update(view_as(planes, line.flat_shape()), values, line.ranges()),
                    planes.shape())
          : put(planes, values, line.indices(x.place()), line.lookup());
  return move_axes(y, {-2, -1}, {axis1, axis2});
}

Tensor diagonal_matrices(const Tensor& vectors, int64_t offset, const Scalar& padding) {
  check_min_rank(vectors, 1, "input");
  Shape shape = vectors.shape();
  shape.back() = shape.back() + max(Dim(offset), 0 - Dim(offset));
  shape.push_back(Dim(shape.back()));
  const Diagonal line(shape, offset);
  if (line.is_slice())
    return view_as(unslice(vectors, line.flat_shape(), line.ranges(), padding), shape);
  return put(full(shape, padding, vectors.dtype(), vectors.place()), vectors,
             line.indices(vectors.place()), line.lookup());
}

Tensor tril(const Tensor& x, Dim offset) { return triangle(x, offset, false); }

Tensor triu(const Tensor& x, Dim offset) { return triangle(x, offset, true); }

}  // namespace paddle::ops
