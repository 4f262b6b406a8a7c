#include "paddle/ops/pooling.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

Shape pooled_shape(const Tensor& x, const Pooling& pool) {
  const int axes = static_cast<int>(pool.window.size());
  check(1 <= axes && axes <= 3 && x.rank() == axes + 2,
        "the input must have {} axes, but got the shape {}", axes + 2, x.shape());
  check_dtype(x, kFloats, "the input");
  const Dim pixels = product(axes_of(x.shape(), 2, x.rank()));
  check(pixels != 0 && may_be_at_most(pixels, INT32_MAX),
        "an image must have from 1 to 2^31 - 1 pixels, but got the shape {}", x.shape());
  Shape shape = axes_of(x.shape(), 0, 2);
  if (pool.adaptive) {
    check_per_axis(pool.window, axes, 0, "the output size");
    shape.append(pool.window);
    return shape;
  }
  check_per_axis(pool.window, axes, 1, "the kernel size");
  check_per_axis(pool.strides, axes, 1, "the stride");
  check_per_axis(pool.pad_before, axes, 0, "the padding");
  check_per_axis(pool.pad_after, axes, 0, "the padding");
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t stride = pool.strides[axis];
    const Dim room = x.dim(axis + 2) + pool.pad_before[axis] + pool.pad_after[axis] -
                     pool.window[axis] + (pool.ceil_mode ? stride - 1 : 0);
    // The reference rounds towards zero, so a window may overhang by less than a stride.
    check(may_be_at_most(1 - stride, room), "the kernel size {} is larger than the padded input {}",
          pool.window, x.shape());
    shape.push_back((room.is_known() ? max(room, Dim(0)) : room) / stride + 1);
  }
  return shape;
}

Specs infer_gradient(TensorList inputs, Attributes attributes) {
  const auto& pool = attributes.as<Pooling>();
  const Tensor image = Tensor::dataless(pool.image, inputs[0].dtype());
  const Shape pooled = pooled_shape(image, pool);
  for (const Tensor& input : inputs) check_shape(input, pooled, "the gradient");
  if (inputs.size() > 1) check_dtype(inputs[1], {DType::kInt32}, "the positions");
  return {image.spec()};
}

Pooling with_image(const Backward& b) {
  Pooling pool = b.attributes.as<Pooling>();
  pool.image = b.input_shape();
  return pool;
}

}  // namespace

const Primitive kMaxPool{
    .name = "max_pool",
    .attributes = &kAttributes<Pooling>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const Shape shape = pooled_shape(inputs[0], attributes.as<Pooling>());
      return {{shape, inputs[0].dtype()}, {shape, DType::kInt32}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {apply1(kMaxPoolGrad, {b.grad(), b.outputs[1]}, with_image(b))};
    },
    .saves = {.outputs = {1}},
};

const Primitive kMaxPoolGrad{
    .name = "max_pool_grad",
    .operands = "xx",
    .attributes = &kAttributes<Pooling>,
    .infer = infer_gradient,
    .gradient = [](const Backward& b) -> Tensors {
      const Tensor& positions = b.inputs[1];
      const Tensor picked = take_along_axis(flatten(b.grad(), 2, -1), flatten(positions, 2, -1), 2);
      return {where(less_than(positions, 0), 0, view_as(picked, positions.shape()))};
    },
    .saves = {.inputs = {1}},
};

const Primitive kAvgPool{
    .name = "avg_pool",
    .attributes = &kAttributes<Pooling>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const auto& pool = attributes.as<Pooling>();
      check(pool.divisor >= 0, "the divisor must be positive, but got {}", pool.divisor);
      return {{pooled_shape(inputs[0], pool), inputs[0].dtype()}};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {apply1(kAvgPoolGrad, {b.grad()}, with_image(b))};
    },
};

const Primitive kAvgPoolGrad{
    .name = "avg_pool_grad",
    .attributes = &kAttributes<Pooling>,
    .infer = infer_gradient,
    .gradient = [](const Backward& b) -> Tensors {
      return {apply1(kAvgPool, {b.grad()}, b.attributes)};
    },
};

Tensors max_pool(const Tensor& x, const Ints& window, const Ints& strides, const Ints& pad_before,
                 const Ints& pad_after, bool ceil_mode) {
  return apply(kMaxPool, {x}, Pooling{window, strides, pad_before, pad_after, false, ceil_mode});
}

Tensor avg_pool(const Tensor& x, const Ints& window, const Ints& strides, const Ints& pad_before,
                const Ints& pad_after, bool ceil_mode, bool exclusive, int64_t divisor) {
  return apply1(
      kAvgPool, {x},
      Pooling{window, strides, pad_before, pad_after, false, ceil_mode, exclusive, divisor});
}

Tensors adaptive_max_pool(const Tensor& x, const Ints& output_size) {
  return apply(kMaxPool, {x}, Pooling{.window = output_size, .adaptive = true});
}

Tensor adaptive_avg_pool(const Tensor& x, const Ints& output_size) {
  const Pooling pool{.window = output_size, .adaptive = true};
  const Shape shape = pooled_shape(x, pool);
  // A mean takes any layout as it is.
  if (product(axes_of(shape, 2, shape.size())) == 1) return mean(x, axis_range(2, x.rank()), true);
  return apply1(kAvgPool, {x}, pool);
}

}  // namespace paddle::ops
