#include "paddle/ops/creation.h"

#include "paddle/ops/views.h"

namespace paddle::ops {

const Primitive kFull{.name = "full", .infer = infer_as_given, .traits = kCreates};
const Primitive kIota{.name = "iota", .infer = infer_as_given, .traits = kCreates};

Tensor full(const Shape& shape, const Scalar& value, DType dtype) {
  return apply1(kFull, {Tensor::literal(value)}, TensorSpec{shape, dtype});
}

Tensor iota(Dim count, DType dtype) { return apply1(kIota, {}, TensorSpec{{count}, dtype}); }

Tensor positions_along(const Shape& shape, int axis) {
  Shape column(shape.size(), 1);
  column[axis] = shape[axis];
  return view_as(iota(shape[axis], DType::kInt64), column);
}

}  // namespace paddle::ops
