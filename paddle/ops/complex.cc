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

const Primitive kAsReal{
    .name = "as_real",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      check_dtype(inputs[0], kComplexes, "x");
      Shape shape = inputs[0].shape();
      shape.push_back(2);
      return {{shape, real_dtype(inputs[0].dtype())}};
    },
    .view =
        [](const Geometry& input, Attributes, std::span<Geometry> outputs) {
          outputs[0] = input.parts();
          return true;
        },
    .gradient = [](const Backward& b) -> Tensors { return {view_as_complex(b.grad())}; },
};

const Primitive kAsComplex{
    .name = "as_complex",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      const Tensor& x = inputs[0];
      check_dtype(x, kWideFloats, "x");
      check(x.rank() > 0 && may_equal(x.dim(-1), 2), "the last size must be 2, but got {}",
            x.shape());
      return {{axes_of(x.shape(), 0, x.rank() - 1), promote(x.dtype(), DType::kComplex64)}};
    },
    .view =
        [](const Geometry& input, Attributes, std::span<Geometry> outputs) {
          Geometry& output = outputs[0];
          output.offset = input.offset / 2;
          output.strides.resize(output.shape.size());
          for (size_t axis = 0; axis < output.shape.size(); ++axis)
            output.strides[axis] = input.strides[axis] / 2;
          return output.parts() == input || product(input.shape) == 0;
        },
    .gradient = [](const Backward& b) -> Tensors { return {view_as_real(b.grad())}; },
};

Tensor view_as_real(const Tensor& x) { return apply1(kAsReal, {x}); }

Tensor view_as_complex(const Tensor& x) { return apply1(kAsComplex, {x}); }

Tensor complex(const Tensor& real, const Tensor& imag) { return apply1(kComplex, {real, imag}); }

Tensor real(const Tensor& x) { return cast(x, real_dtype(x.dtype())); }

Tensor imag(const Tensor& x) {
  return kComplexes.contains(x.dtype()) ? apply1(kImag, {x}) : zeros(x.spec());
}

}  // namespace paddle::ops
