#include "paddle/ops/search.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

// The first in sorted order, except that NaN wins in both directions, as it does in max and min.
Tensor arg_extreme(const Tensor& x, int64_t axis, bool keepdim, bool largest) {
  const bool negate = !largest && kFloats.contains(x.dtype());
  const Tensor position = argsort(negate ? neg(x) : x, axis, largest || negate, 1);
  return keepdim ? position : squeeze(position, {axis});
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

}  // namespace paddle::ops
