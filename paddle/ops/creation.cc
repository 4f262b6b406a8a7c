#include "paddle/ops/creation.h"

#include "paddle/ops/views.h"

namespace paddle::ops {

const Primitive kFull{.name = "full", .infer = infer_as_given, .traits = kCreates};
const Primitive kIota{.name = "iota", .infer = infer_as_given, .traits = kCreates};

const Primitive kTransfer{
    .name = "transfer",
    .infer = infer_as_given,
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
  if (x.place() == place || !x.has_data()) return x;
  return apply1(kTransfer, {x}, TensorSpec{x.shape(), x.dtype(), place});
}

}  // namespace paddle::ops
