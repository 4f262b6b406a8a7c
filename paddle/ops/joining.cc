#include "paddle/ops/joining.h"

#include "paddle/ops/checks.h"

namespace paddle::ops {

const Primitive kConcat{
    .name = "concat",
    .infer = [](TensorList pieces, Attributes attributes) -> Specs {
      const int axis = attributes.as<Concatenation>().axis;
      check_same_dtype(pieces);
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
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      return {{attributes.as<Placement>().shape, inputs[0].dtype()}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {slice(b.grad(), b.attributes.as<Placement>().ranges)};
    },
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

Tensor pad(const Tensor& x, const Ints& before, const Ints& after, const Scalar& fill) {
  check_per_axis(before, x.rank(), INT32_MIN, "the padding");
  check_per_axis(after, x.rank(), INT32_MIN, "the padding");
  Shape shape;
  Ranges kept;
  Ranges placed;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim first = std::max<int64_t>(-before[axis], 0);
    const Dim count = x.dim(axis) - first + std::min<int64_t>(after[axis], 0);
    check(may_be_at_most(0, count), "the padding {} and {} crops more than the shape {} has",
          before, after, x.shape());
    shape.push_back(x.dim(axis) + before[axis] + after[axis]);
    kept.push_back({first, count});
    placed.push_back({first + before[axis], count});
  }
  return unslice(slice(x, kept), shape, placed, fill);
}

}  // namespace paddle::ops
