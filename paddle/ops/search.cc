#include "paddle/ops/search.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {
namespace {

// The first in sorted order, except that NaN wins in both directions, as it does in max and min.
Tensor arg_extreme(const Tensor& x, int64_t axis, bool keepdim, bool largest) {
  const bool negate = !largest && kFloats.contains(x.dtype());
  const Tensor position = argsort(negate ? neg(x) : x, axis, largest || negate, 1);
  return keepdim ? position : squeeze(position, {axis});
}

Specs infer_insertion(TensorList inputs, Attributes /*attributes*/) {
  for (const Tensor& input : inputs) check_min_rank(input, 1, "each operand");
  check_same_dtype(inputs);
  check_dtype(inputs[0], kReals, "sorted_sequence");
  Shape shape = inputs[0].shape();
  shape.back() = inputs[1].dim(-1);
  check(may_equal(inputs[1].shape(), shape), "all sizes but the last must match, but got {} and {}",
        inputs[0].shape(), inputs[1].shape());
  return {{inputs[1].shape(), DType::kInt64}};
}

// A binary search of all values at once. Each answer lies in [count, count + span].
Tensors by_halving(TensorList inputs, Attributes attributes) {
  constexpr int64_t kLongestRow = int64_t{1} << 40;  // where its length is not known
  const Tensor& values = inputs[1];
  const Dim length = inputs[0].dim(-1);
  // With an item in front, position i holds the i-th, and a step of 0 has something to read.
  Shape before(values.rank(), 0);
  before.back() = 1;
  const Tensor rows = pad(inputs[0], before, Shape(values.rank(), 0), 0);
  const Tensor is_nan = isnan(values);
  Tensor count = zeros({values.shape(), DType::kInt64, values.place()});
  for (int64_t parts = 1; parts <= (length.is_known() ? length.value() : kLongestRow); parts *= 2) {
    const Tensor trial = count + number((length / parts + 1) / 2);
    const Tensor probe = take_along_axis(rows, trial, -1);
    const Tensor is_before =
        attributes.as<Insertion>().right
            ? logical_or(less_equal(probe, values), is_nan)
            : logical_or(less_than(probe, values), bitwise_and(is_nan, equal(probe, probe)));
    count = where(is_before, trial, count);
  }
  return {count};
}

}  // namespace

const Primitive kArgsort{
    .name = "argsort",
    .attributes = &kAttributes<Ordering>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      check_min_rank(inputs[0], 1, "x");
      const Dim count = attributes.as<Ordering>().count;
      Shape shape = inputs[0].shape();
      check(may_be_at_most(0, count) && may_be_at_most(count, shape.back()),
            "cannot pick {} of {} elements", count, shape.back());
      shape.back() = count;
      return {{shape, DType::kInt64}};
    },
};

const Primitive kNonzero{
    .name = "nonzero",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      check_dtype(inputs[0], {DType::kBool}, "x");
      return {{{Dim::fresh(), inputs[0].rank()}, DType::kInt64}};
    },
    .traits = kDataDependentShape,
};

const Primitive kSearchSorted{
    .name = "searchsorted",
    .operands = "xx",
    .attributes = &kAttributes<Insertion>,
    .infer = infer_insertion,
    .definition = by_halving,
};

Tensor argsort(const Tensor& x, int64_t axis, bool descending, Dim count) {
  if (x.rank() == 0) return view_as(argsort(view_as(x, {1}), axis, descending, count), {});
  const Tensor rows = swap_axes(x, axis, -1);
  const Ordering ordering{descending, count == -1 ? rows.dim(-1) : count};
  return contiguous(swap_axes(apply1(kArgsort, {rows}, ordering), axis, -1));
}

Tensor argmax(const Tensor& x, int64_t axis, bool keepdim) {
  return arg_extreme(x, axis, keepdim, true);
}

Tensor argmin(const Tensor& x, int64_t axis, bool keepdim) {
  return arg_extreme(x, axis, keepdim, false);
}

Tensor nonzero(const Tensor& x) { return apply1(kNonzero, {cast(x, DType::kBool)}); }

Tensor searchsorted(const Tensor& rows, const Tensor& values, bool right) {
  return apply1(kSearchSorted, {rows, values}, Insertion{right});
}

}  // namespace paddle::ops
