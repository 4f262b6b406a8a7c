#pragma once

#include "paddle/core/tensor.h"

// Argument checks that many shape rules share.
namespace paddle::ops {

inline void check_dtype(const Tensor& x, DTypeSet allowed, std::string_view role) {
  check<ErrorKind::kNotFound>(allowed.contains(x.dtype()), "{} cannot have the dtype {}", role,
                              x.dtype());
}

// Undefined tensors, which stand for absent arguments, pass.
inline void check_same_dtype(TensorList tensors) {
  for (const Tensor& tensor : tensors) {
    if (!tensor) continue;
    check(tensor.dtype() == tensors[0].dtype(), "dtypes must match, but got {} and {}",
          tensors[0].dtype(), tensor.dtype());
  }
}

inline void check_shape(const Tensor& x, const Shape& expected, std::string_view role) {
  if (!x) return;
  check(may_equal(x.shape(), expected), "{} must have the shape {}, but got {}", role, expected,
        x.shape());
}

inline void check_min_rank(const Tensor& x, int rank, std::string_view role) {
  check(x.rank() >= rank, "{} must have at least {} axes, but got the shape {}", role, rank,
        x.shape());
}

inline void check_axis(const Tensor& x, int64_t axis) {
  check(0 <= axis && axis < x.rank(), "the shape {} has no axis {}", x.shape(), axis);
}

// The shape that `ranges` pick out of `shape`, within which they must lie.
inline Shape checked_counts(const Ranges& ranges, const Shape& shape) {
  check(ranges.size() == shape.size(), "{} ranges do not fit the shape {}", ranges.size(), shape);
  Shape counts;
  for (const auto& [start, count, step] : ranges) {
    const Dim size = shape[counts.size()];
    if (count.is_known() && count != 0 && start.is_known() && size.is_known()) {
      const int64_t last = (start + (count - 1) * step).value();
      check<ErrorKind::kOutOfRange>(
          count.value() > 0 && step != 0 && std::min(start.value(), last) >= 0 &&
              std::max(start.value(), last) < size.value(),
          "an index is outside axis {} of the shape {}", counts.size(), shape);
    }
    counts.push_back(count);
  }
  return counts;
}

// One value for each spatial axis, none below `lowest`.
inline void check_per_axis(const Ints& values, int axes, int64_t lowest, std::string_view role) {
  check(std::cmp_equal(values.size(), axes), "{} needs {} values, but got {}", role, axes, values);
  for (int64_t value : values) {
    check(lowest <= value && value <= INT32_MAX, "{} must be in [{}, 2^31), but got {}", role,
          lowest, values);
  }
}

}  // namespace paddle::ops
