#include "paddle/ops/joining.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {

const Primitive kConcat{
    .name = "concat",
    .operands = "xx*",
    .attributes = &kAttributes<Concatenation>,
    .infer = [](TensorList pieces, Attributes attributes) -> Specs {
      const int axis = attributes.as<Concatenation>().axis;
      const size_t sizes = attributes.as<Concatenation>().sizes.size();
      check(sizes == pieces.size(), "{} tensors need as many sizes, but got {}", pieces.size(),
            sizes);
      check_same_dtype(pieces);
      check_axis(pieces[0], axis);
      TensorSpec spec = pieces[0].spec();
      for (const Tensor& piece : pieces.subspan(1)) {
        Shape expected = spec.shape;
        if (piece.rank() == pieces[0].rank()) expected[axis] = piece.dim(axis);
        check(may_equal(piece.shape(), expected),
              "shapes may differ in axis {} alone, but got {} and {}", axis, pieces[0].shape(),
              piece.shape());
        spec.shape[axis] = spec.shape[axis] + piece.dim(axis);
      }
      return {spec};
    },
    .gradient =
        [](const Backward& b) {
          const auto& [axis, sizes] = b.attributes.as<Concatenation>();
          return split_into(b.grad(), sizes, axis);
        },
};

const Primitive kUnslice{
    .name = "unslice",
    .operands = "xx",
    .attributes = &kAttributes<Placement>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const auto& [shape, ranges] = attributes.as<Placement>();
      check_shape(inputs[0], checked_counts(ranges, shape), "the piece");
      check_shape(inputs[1], {}, "the value around it");
      return {{shape, inputs[0].dtype()}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {slice(b.grad(), b.attributes.as<Placement>().ranges)};
    },
};

const Primitive kSliceUpdate{
    .name = "slice_update",
    .operands = "xx",
    .attributes = &kAttributes<Ranges>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      check_same_dtype(inputs);
      check_shape(inputs[1], checked_counts(attributes.as<Ranges>(), inputs[0].shape()),
                  "the values");
      return {inputs[0].spec()};
    },
    .gradient = [](const Backward& b) -> Tensors {
      const auto& ranges = b.attributes.as<Ranges>();
      const Tensor inside = slice(b.grad(), ranges);
      if (!b.wanted.has(0)) return {Tensor(), inside};
      return {slice_update(b.grad(), broadcast_to(zero_for(inside), inside.shape()), ranges),
              inside};
    },
    .traits = kUpdatesInputs,
};

Tensor concat(TensorList pieces, int64_t axis) {
  check(!pieces.empty(), "needs at least one tensor, but got an empty list");
  // An empty vector joins anything: programs start an accumulation with one.
  const auto is_seed = [](const Tensor& piece) { return piece.rank() == 1 && piece.is_empty(); };
  const bool all_seeds = std::ranges::all_of(pieces, is_seed);
  Tensors kept;
  for (const Tensor& piece : pieces) {
    check_min_rank(piece, 1, "each tensor");
    if (all_seeds || !is_seed(piece)) kept.push_back(piece);
  }
  Concatenation attributes{wrap_axis(axis, kept[0].rank())};
  for (const Tensor& piece : kept) {
    attributes.sizes.push_back(attributes.axis < piece.rank() ? piece.dim(attributes.axis) : 0);
  }
  return apply1(kConcat, kept, attributes);
}

Tensor stack(TensorList pieces, int64_t axis) {
  Tensors layers;
  for (const Tensor& piece : pieces) {
    check_shape(piece, pieces[0].shape(), "each tensor");
    layers.push_back(unsqueeze(piece, {axis}));
  }
  return concat(layers, axis);
}

Tensor unslice(const Tensor& x, const Shape& shape, const Ranges& ranges, const Scalar& fill) {
  return apply1(kUnslice, {x, Tensor::literal(fill)}, Placement{shape, ranges});
}

Tensor slice_update(const Tensor& x, const Tensor& values, const Ranges& ranges) {
  return apply1(kSliceUpdate, {x, values}, ranges);
}

Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Scalar& fill) {
  for (const Shape* counts : {&before, &after}) {
    Ints known;
    for (Dim count : *counts) known.push_back(count.is_known() ? count.value() : 0);
    check_per_axis(known, x.rank(), INT32_MIN, "the padding");
  }
  const auto cropped = [](Dim count) {
    if (count.has_signed_symbol()) return max(0 - count, Dim(0));
    return presume_nonnegative(count) ? 0 : 0 - count;
  };
  Shape shape;
  Ranges kept;
  Ranges placed;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim first = cropped(before[axis]);
    const Dim count = x.dim(axis) - first - cropped(after[axis]);
    check(may_be_at_most(0, count), "the padding {} and {} crops more than the shape {} has",
          before, after, x.shape());
    shape.push_back(x.dim(axis) + before[axis] + after[axis]);
    kept.push_back({first, count});
    placed.push_back({first + before[axis], count});
  }
  return unslice(slice(x, kept), shape, placed, fill);
}

}  // namespace paddle::ops
