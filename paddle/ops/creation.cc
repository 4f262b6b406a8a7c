#include "paddle/ops/creation.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

Specs infer_copy(TensorList inputs, Attributes attributes) {
  const auto& spec = attributes.as<TensorSpec>();
  if (inputs[0].rank() > 0) check_shape(inputs[0], spec.shape, "the source");
  return {spec};
}

}  // namespace

const Primitive kFull{.name = "full",
                      .attributes = &kAttributes<TensorSpec>,
                      .infer = infer_copy,
                      .traits = kCreates};
const Primitive kIota{.name = "iota",
                      .operands = "",
                      .attributes = &kAttributes<TensorSpec>,
                      .infer = [](TensorList, Attributes attributes) -> Specs {
                        return {attributes.as<TensorSpec>()};
                      },
                      .traits = kCreates};

const Primitive kTransfer{
    .name = "transfer",
    .attributes = &kAttributes<TensorSpec>,
    .infer = infer_copy,
    .gradient = [](const Backward& b) -> Tensors { return {b.grad()}; },
    .traits = kCreates,
};

Tensor full(const Shape& shape, const Scalar& value, DType dtype, Place place) {
  return apply1(kFull, {Tensor::literal(value)}, TensorSpec{shape, dtype, place});
}

Tensor iota(Dim count, DType dtype, Place place) {
  return apply1(kIota, {}, TensorSpec{{count}, dtype, place});
}

Tensor positions_along(const Shape& shape, int axis, Place place) {
  Shape column(shape.size(), 1);
  column[axis] = shape[axis];
  return view_as(iota(shape[axis], DType::kInt64, place), column);
}

Tensor transfer(const Tensor& x, Place place) {
  if (x.place() == place) return x;
  return apply1(kTransfer, {x}, TensorSpec{x.shape(), x.dtype(), place});
}

}  // namespace paddle::ops
