#include "paddle/ops/gather.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

Shape picked_shape(const Tensor& x, TensorList indices, int axis) {
  check(!indices.empty() && axis >= 0 && axis + indices.size() <= x.shape().size(),
        "{} indices from axis {} do not fit the shape {}", indices.size(), axis, x.shape());
  for (const Tensor& index : indices) {
    check(kIntegers.contains(index.dtype()), "an index must hold integers, but got {}",
          index.dtype());
  }
  Shape shape = axes_of(x.shape(), 0, axis);
  shape.append(index_shape(indices));
  shape.append(x.shape().begin() + axis + indices.size(), x.shape().end());
  return shape;
}

// Whether each value survived the put, rather than being overwritten through an equal index.
Tensor survivors(const Shape& target, const Shape& picked, TensorList indices, Lookup lookup,
                 Place place) {
  // Only the indexed axes matter.
  const Shape indexed = axes_of(target, lookup.axis, lookup.axis + indices.size());
  const Shape positions = index_shape(indices);
  const size_t trailing = picked.size() - lookup.axis - positions.size();
  lookup.axis = 0;
  const Tensor order = view_as(iota(product(positions), DType::kInt64, place), positions);
  const Tensor winners = put(zeros({indexed, DType::kInt64, place}), order, indices, lookup);
  return unsqueeze(equal(take(winners, indices, lookup), order), Ints(trailing, -1));
}

Tensors put_gradient(const Backward& b) {
  const auto& lookup = b.attributes.as<Lookup>();
  const TensorList indices = b.inputs.subspan(2);
  const Tensor& grad = b.grad();
  Tensors grads(2);
  if (b.wanted.has(0)) {
    grads[0] = lookup.accumulate ? grad : put(grad, zero_for(grad), indices, lookup);
  }
  if (b.wanted.has(1)) {
    grads[1] = take(grad, indices, lookup);
    if (!lookup.accumulate) {
      grads[1] = where(survivors(grad.shape(), grads[1].shape(), indices, lookup, grad.place()),
                       grads[1], 0);
    }
  }
  return grads;
}

}  // namespace

const Primitive kTake{
    .name = "take",
    .operands = "xxx*",
    .attributes = &kAttributes<Lookup>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      return {{picked_shape(inputs[0], inputs.subspan(1), attributes.as<Lookup>().axis),
               inputs[0].dtype()}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      Lookup lookup = b.attributes.as<Lookup>();
      lookup.accumulate = true;
      const Tensor nothing = broadcast_to(zero_for(b.grad()), b.input_shape());
      return {put(nothing, b.grad(), b.inputs.subspan(1), lookup)};
    },
    .saves = {.inputs = Slots::from(1)},
};

const Primitive kPut{
    .name = "put",
    .operands = "xxxx*",
    .attributes = &kAttributes<Lookup>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const auto& lookup = attributes.as<Lookup>();
      const Shape picked = picked_shape(inputs[0], inputs.subspan(2), lookup.axis);
      // No kernel runs for an empty result, so none would look at the indices.
      if (inputs[0].is_empty() && is_known(picked) && product(picked) != 0) {
        throw Error(lookup.bad_index,
                    format("every index is outside the empty shape {}", inputs[0].shape()));
      }
      check_same_dtype(inputs.first(2));
      check(broadcasts_to(inputs[1].shape(), picked),
            "values of shape {} do not broadcast to the indexed shape {}", inputs[1].shape(),
            picked);
      return {inputs[0].spec()};
    },
    .gradient = put_gradient,
    .saves = {.inputs = Slots::from(2)},
    .traits = kUpdatesInputs,
};

Shape index_shape(TensorList indices) {
  Shape shape;
  for (const Tensor& index : indices) shape = broadcast_shapes(shape, index.shape());
  return shape;
}

Tensor take(const Tensor& x, TensorList indices, const Lookup& lookup) {
  return apply1(kTake, joined({x}, indices), lookup);
}

Tensor put(const Tensor& x, const Tensor& values, TensorList indices, const Lookup& lookup) {
  return apply1(kPut, joined({x, values}, indices), lookup);
}

void put_in_place(const Tensor& x, const Tensor& values, TensorList indices, const Lookup& lookup) {
  apply_into({x}, kPut, joined({x, values}, indices), lookup);
}

}  // namespace paddle::ops
