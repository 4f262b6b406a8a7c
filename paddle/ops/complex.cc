#include "paddle/ops/complex.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"

namespace paddle::ops {

const Primitive kComplex{
    .name = "complex",
    .operands = "xx",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      check_dtype(inputs[0], kWideFloats, "real");
      check_same_dtype(inputs);
      return {{broadcast_shapes(inputs[0].shape(), inputs[1].shape()),
               promote(inputs[0].dtype(), DType::kComplex64)}};
    },
    .gradient = [](const Backward& b) -> Tensors { return {real(b.grad()), imag(b.grad())}; },
};

const Primitive kImag{
    .name = "imag",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      check_dtype(inputs[0], kComplexes, "x");
      return {{inputs[0].shape(), real_dtype(inputs[0].dtype())}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {complex(zero_for(b.grad()), b.grad())};
    },
};

Tensor complex(const Tensor& real, const Tensor& imag) { return apply1(kComplex, {real, imag}); }

Tensor real(const Tensor& x) { return cast(x, real_dtype(x.dtype())); }

Tensor imag(const Tensor& x) {
  return kComplexes.contains(x.dtype()) ? apply1(kImag, {x}) : zeros(x.spec());
}

}  // namespace paddle::ops
