#pragma once

#include <span>

#include "paddle/core/dim.h"
#include "paddle/core/error.h"
#include "paddle/core/small_vector.h"

namespace paddle {

using Shape = SmallVector<Dim, 6>;

inline constexpr int kMaxRank = 32;

// `count` positions along an axis.
struct Range {
  Dim start;
  Dim count;
  int64_t step = 1;

  bool operator==(const Range&) const = default;
};
using Ranges = SmallVector<Range, 6>;  // one for each axis

inline bool is_known(const Shape& shape) { return std::ranges::all_of(shape, &Dim::is_known); }
Shape substituted(Shape shape, Substitution& sizes);

inline Dim product(std::span<const Dim> dims) {
  Dim count = 1;
  for (const Dim& dim : dims) count = count * dim;
  return count;
}

// Axes [first, last) of a shape.
inline Shape axes_of(const Shape& shape, size_t first, size_t last) {
  return {shape.begin() + first, shape.begin() + last};
}

bool may_equal(const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);
Shape broadcast_shapes(const Shape& a, const Shape& b);
Ints row_major_strides(const Shape& shape);

// Maps [-rank, rank) onto [0, rank). A 0-D tensor accepts 0 and -1.
int wrap_axis(int64_t axis, int rank);
// The same for a list, which comes back sorted and may hold no axis twice.
Ints wrap_axes(const Ints& axes, int rank);
// first, first + 1, ..., last - 1.
Ints axis_range(int first, int last);
Ints inverse_permutation(const Ints& permutation);

}  // namespace paddle
