#include "paddle/ops/reduction.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {
namespace {

Shape reduced_shape(Shape shape, const Ints& axes, bool keepdim) {
  for (size_t i = axes.size(); i-- > 0;) {
    shape[axes[i]] = 1;
    if (!keepdim) shape.erase(axes[i]);
  }
  return shape;
}

Specs infer_reduction(TensorList inputs, Attributes attributes) {
  const auto& [axes, keepdim] = attributes.as<Reduction>();
  for (int64_t axis : axes) check_axis(inputs[0], axis);
  check(std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end(),
        "the axes {} must ascend", axes);
  return {{reduced_shape(inputs[0].shape(), axes, keepdim), inputs[0].dtype()}};
}

Specs infer_extreme(TensorList inputs, Attributes attributes) {
  Specs specs = infer_reduction(inputs, attributes);
  for (int64_t axis : attributes.as<Reduction>().axes) {
    check(inputs[0].shape()[axis] != 0, "axis {} of the shape {} has no element to pick", axis,
          inputs[0].shape());
  }
  return specs;
}

// A result, or its gradient, ready to broadcast against the input.
Tensor with_kept_axes(const Tensor& reduced, const Backward& b) {
  const auto& [axes, keepdim] = b.attributes.as<Reduction>();
  return keepdim ? reduced : view_as(reduced, reduced_shape(b.input_shape(), axes, true));
}

Tensors mean_gradient(const Backward& b) {
  Dim count = 1;
  for (int64_t axis : b.attributes.as<Reduction>().axes) count = count * b.input_shape()[axis];
  return {broadcast_to(with_kept_axes(b.grad() / number(count), b), b.input_shape())};
}

// The two halves of the last axis, made equally long with a factor of 1.
Tensors halves(const Tensor& x) {
  const int last = x.rank() - 1;
  const int64_t half = std::max<int64_t>((x.size(last) + 1) / 2, 1);
  Shape after(x.rank(), 0);
  after.back() = 2 * half - x.size(last);
  return split_into(pad(x, Shape(x.rank(), 0), after, 1), {half, half}, last);
}

// For each element, the product of all others along the last axis. Dividing it out of the whole
// product would fail on zeros, infinities and overflow.
Tensor products_of_others(const Tensor& x) {
  if (x.size(-1) <= 1) return full(x.shape(), 1, x.dtype(), x.place());
  const Tensors pair = halves(x);
  const Tensor rest = products_of_others(pair[0] * pair[1]);
  return narrow(concat({rest * pair[1], rest * pair[0]}, -1), x.rank() - 1, {0, x.dim(-1)});
}

// Moves the reduced axes to the end, as one.
class Rows {
 public:
  Rows(const Shape& shape, const Ints& axes) : rows_(reduced_shape(shape, axes, false)) {
    for (int64_t axis : axis_range(0, static_cast<int>(shape.size()))) {
      if (!std::ranges::binary_search(axes, axis)) order_.push_back(axis);
    }
    order_.append(axes);
    for (int64_t axis : order_) moved_.push_back(shape[axis]);
    rows_.push_back(product(axes_of(moved_, rows_.size(), moved_.size())));
  }

  Tensor gather(const Tensor& x) const { return view_as(transpose(x, order_), rows_); }
  Tensor restore(const Tensor& rows) const {
    return transpose(view_as(rows, moved_), inverse_permutation(order_));
  }

 private:
  Shape rows_, moved_;
  Ints order_;
};

Tensors prod_gradient(const Backward& b) {
  const Rows rows(b.input_shape(), b.attributes.as<Reduction>().axes);
  const Tensor others = rows.restore(products_of_others(rows.gather(b.inputs[0])));
  return {with_kept_axes(b.grad(), b) * conj(others)};
}

Tensors prod_definition(TensorList inputs, Attributes attributes) {
  Tensor x = Rows(inputs[0].shape(), attributes.as<Reduction>().axes).gather(inputs[0]);
  do {
    const Tensors pair = halves(x);
    x = pair[0] * pair[1];
  } while (x.size(-1) > 1);
  return {view_as(x, infer_reduction(inputs, attributes)[0].shape)};
}

Tensors extreme_gradient(const Backward& b) {
  const Tensor& x = b.inputs[0];
  const Tensor chosen = logical_or(equal(x, with_kept_axes(b.outputs[0], b)), isnan(x));
  const DType wide = widened(x.dtype());
  const Tensor ties =
      apply1(kSum, {cast(chosen, wide)}, Reduction{b.attributes.as<Reduction>().axes, true});
  return {where(chosen, with_kept_axes(b.grad(), b) / ties, 0)};
}

Tensor reduce(const Primitive& primitive, const Tensor& x, const Ints& axes, bool keepdim) {
  Ints wrapped = wrap_axes(axes, x.rank());
  if (axes.empty() || x.rank() == 0) wrapped = axis_range(0, x.rank());
  return apply1(primitive, {x}, Reduction{wrapped, keepdim});
}

}  // namespace

const Primitive kSum{
    .name = "sum",
    .attributes = &kAttributes<Reduction>,
    .infer = infer_reduction,
    .gradient = [](const Backward& b) -> Tensors {
      return {broadcast_to(with_kept_axes(b.grad(), b), b.input_shape())};
    },
};

const Primitive kMean{.name = "mean",
                      .attributes = &kAttributes<Reduction>,
                      .infer = infer_reduction,
                      .gradient = mean_gradient};

const Primitive kProd{
    .name = "prod",
    .attributes = &kAttributes<Reduction>,
    .infer = infer_reduction,
    .gradient = prod_gradient,
    .saves = {.inputs = {0}},
    .definition = prod_definition,
    .traits = kGradientNeedsSizes,
};

const Primitive kMax{.name = "max",
                     .attributes = &kAttributes<Reduction>,
                     .infer = infer_extreme,
                     .gradient = extreme_gradient,
                     .saves = {{0}, {0}}};

const Primitive kMin{.name = "min",
                     .attributes = &kAttributes<Reduction>,
                     .infer = infer_extreme,
                     .gradient = extreme_gradient,
                     .saves = {{0}, {0}}};

const Primitive kCumsum{
    .name = "cumsum",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      check_min_rank(inputs[0], 1, "x");
      return {inputs[0].spec()};
    },
    .gradient = [](const Backward& b) -> Tensors {
      const int last = b.grad().rank() - 1;
      return {flip(cumsum(flip(b.grad(), last), last), last)};
    },
};

// Where sizes are unknown, so is which axes were broadcast.
const Primitive kSumTo{
    .name = "sum_to",
    .attributes = &kAttributes<Shape>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      return {{attributes.as<Shape>(), inputs[0].dtype(), inputs[0].place()}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {broadcast_to(b.grad(), b.input_shape())};
    },
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      return {sum_to(inputs[0], attributes.as<Shape>())};
    },
    .traits = kOpaque,
};

Tensor sum(const Tensor& x, const Ints& axes, bool keepdim) {
  return reduce(kSum, x, axes, keepdim);
}
Tensor mean(const Tensor& x, const Ints& axes, bool keepdim) {
  return reduce(kMean, x, axes, keepdim);
}
Tensor prod(const Tensor& x, const Ints& axes, bool keepdim) {
  return reduce(kProd, x, axes, keepdim);
}
Tensor max(const Tensor& x, const Ints& axes, bool keepdim) {
  return reduce(kMax, x, axes, keepdim);
}
Tensor min(const Tensor& x, const Ints& axes, bool keepdim) {
  return reduce(kMin, x, axes, keepdim);
}

Tensor cumsum(const Tensor& x, int64_t axis) {
  const Tensor rows = swap_axes(x, axis, -1);
  return x.rank() == 0 ? clone(x) : contiguous(swap_axes(apply1(kCumsum, {rows}), axis, -1));
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  check(broadcasts_to(shape, x.shape()), "a gradient of shape {} does not fit the shape {}",
        x.shape(), shape);
  const int added = x.rank() - static_cast<int>(shape.size());
  Ints axes = axis_range(0, added);
  for (int axis = added; axis < x.rank(); ++axis) {
    const Dim size = shape[axis - added];
    if (size == 1) axes.push_back(axis);
    if (!size.is_known() && size != x.dim(axis)) return apply1(kSumTo, {x}, shape);
  }
  const Tensor summed = apply1(kSum, {x}, Reduction{axes, added == 0});
  return summed.shape() == shape ? summed : view_as(summed, shape);
}

}  // namespace paddle::ops
