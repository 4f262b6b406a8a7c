#include "paddle/ops/along_axis.h"

#include "paddle/dispatch/modes.h"
#include "paddle/dispatch/tape.h"
#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

// `index` for its own axis, and each element's own position for the others.
Tensors indices_along(const Tensor& x, const Tensor& index, int64_t axis) {
  check(index.rank() == x.rank(), "the index {} must have as many axes as the input {}",
        index.shape(), x.shape());
  const int along = wrap_axis(axis, x.rank());
  Tensors indices;
  for (int other = 0; other < x.rank(); ++other) {
    check(other == along || may_be_at_most(index.dim(other), x.dim(other)),
          "the index {} is larger than the input {} in axis {}", index.shape(), x.shape(), other);
    indices.push_back(other == along ? index : positions_along(index.shape(), other, x.place()));
  }
  return indices;
}

bool spans(const Tensor& x, const Tensor& index, int axis) {
  if (index.dtype() != DType::kInt64 || index.rank() != x.rank()) return false;
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis && index.shape()[other] != x.shape()[other]) return false;
  }
  return 0 <= axis && axis < x.rank();
}

bool has_kernel(const Tensor& x, const Tensor& index, int axis) {
  return !modes().tracer && x.has_data() && x.place() == Place() && spans(x, index, axis);
}

void check_index(TensorList inputs, int axis) {
  check(spans(inputs[0], inputs[1], axis),
        "the index must be int64 and match {} on every axis but {}, but is {} of shape {}",
        inputs[0].shape(), axis, inputs[1].dtype(), inputs[1].shape());
}

Specs infer_put(TensorList inputs, Attributes attributes) {
  const auto& [axis, combine] = attributes.as<AlongAxis>();
  check_index(inputs, axis);
  check(combine == "assign" || combine == "add" || combine == "multiply" || combine == "maximum" ||
            combine == "minimum",
        "values cannot be combined by '{}'", combine);
  check_shape(inputs[2], inputs[1].shape(), "values");
  check_same_dtype({inputs[0], inputs[2]});
  return {inputs[0].spec()};
}

Tensors put_in_steps(TensorList inputs, Attributes attributes) {
  const auto& [axis, combine] = attributes.as<AlongAxis>();
  Tensor x = inputs[0];
  if (combine == "assign" || combine == "add")
    return {put(x, inputs[2], indices_along(x, inputs[1], axis), {.accumulate = combine == "add"})};
  const Elementwise& op = combine == "multiply"  ? multiply
                          : combine == "maximum" ? maximum
                                                 : minimum;
  for (int64_t i = 0; !inputs[1].is_empty() && i < inputs[1].size(axis); ++i) {
    const Tensors places = indices_along(x, narrow(inputs[1], axis, {i, 1}), axis);
    x = put(x, op(take(x, places, {}), narrow(inputs[2], axis, {i, 1})), places, {});
  }
  return {x.is(inputs[0]) ? clone(x) : x};
}

}  // namespace

const Primitive kTakeAlong{
    .name = "take_along",
    .operands = "xx",
    .attributes = &kAttributes<AlongAxis>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      check_index(inputs, attributes.as<AlongAxis>().axis);
      return {{inputs[1].shape(), inputs[0].dtype()}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      const Tensor nothing = broadcast_to(zero_for(b.grad()), b.input_shape());
      return {
          put_along_axis(nothing, b.inputs[1], b.grad(), b.attributes.as<AlongAxis>().axis, true)};
    },
    .saves = {.inputs = Slots::from(1)},
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const int axis = attributes.as<AlongAxis>().axis;
      return {take(inputs[0], indices_along(inputs[0], inputs[1], axis), {})};
    },
};

const Primitive kPutAlong{
    .name = "put_along",
    .operands = "xxx",
    .attributes = &kAttributes<AlongAxis>,
    .infer = infer_put,
    .definition = put_in_steps,
};

Tensor take_along_axis(const Tensor& x, const Tensor& index, int64_t axis) {
  const int along = wrap_axis(axis, x.rank());
  if (x.rank() == 0 && index.rank() == 0) return take(view_as(x, {1}), {index}, {along});
  if (has_kernel(x, index, along)) return apply1(kTakeAlong, {x, index}, AlongAxis{along});
  return take(x, indices_along(x, index, axis), {});
}

Tensor put_along_axis(const Tensor& x, const Tensor& index, const Tensor& values, int64_t axis,
                      bool accumulate) {
  const int along = wrap_axis(axis, x.rank());
  if (x.rank() == 0 && index.rank() == 0)
    return view_as(put(view_as(x, {1}), values, {index}, {along, accumulate}), {});
  // `put` has the quicker gradient.
  const bool records = modes().grad && (tape::requires_grad(x) || tape::requires_grad(values));
  if (has_kernel(x, index, along) && !records && values.shape() == index.shape())
    return combine_along_axis(x, index, values, along, accumulate ? "add" : "assign");
  return put(x, values, indices_along(x, index, axis), {.accumulate = accumulate});
}

Tensor combine_along_axis(const Tensor& x, const Tensor& index, const Tensor& values, int64_t axis,
                          std::string_view combine) {
  return apply1(kPutAlong, {x, index, values},
                AlongAxis{wrap_axis(axis, x.rank()), std::string(combine)});
}

}  // namespace paddle::ops
