#include "paddle/core/shape.h"

#include <algorithm>

namespace paddle {

Shape substituted(Shape shape, Substitution& sizes) {
  for (Dim& size : shape) size = sizes(size);
  return shape;
}

bool may_equal(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](Dim x, Dim y) { return may_equal(x, y); });
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](Dim x, Dim y) { return x == 1 || may_equal(x, y); });
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  Dim* merged = result.end() - shorter.size();
  for (Dim size : shorter) {
    check(size == 1 || *merged == 1 || may_equal(size, *merged),
          "Broadcast dimension mismatch: the shapes {} and {} differ in {} against {}", a, b,
          *merged, size);
    // Of two unknown sizes, one such as min(1, n) is the one that stretches.
    if (size != 1 && (size.is_known() || merged->typical() == 1 ||
                      (!merged->is_known() && merged->typical() < 1)))
      *merged = size;
    ++merged;
  }
  return result;
}

Ints row_major_strides(const Shape& shape) {
  Ints strides(shape.size());
  Dim stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride.value();
    stride = stride * shape[axis];
  }
  return strides;
}

int wrap_axis(int64_t axis, int rank) {
  const int bound = std::max(rank, 1);
  check(-bound <= axis && axis < bound, "the axis must be in [{}, {}), but got {}", -bound, bound,
        axis);
  return static_cast<int>(axis < 0 ? axis + bound : axis);
}

Ints wrap_axes(const Ints& axes, int rank) {
  Ints wrapped;
  for (int64_t axis : axes) wrapped.push_back(wrap_axis(axis, rank));
  std::ranges::sort(wrapped);
  check(std::ranges::adjacent_find(wrapped) == wrapped.end(),
        "no axis may appear twice, but got {}", axes);
  return wrapped;
}

Ints axis_range(int first, int last) {
  Ints axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

Ints inverse_permutation(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

}  // namespace paddle
