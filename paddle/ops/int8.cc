#include "paddle/ops/int8.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/normalization.h"
#include "paddle/ops/quantization.h"

namespace paddle::ops {
namespace {

using enum Int8Product::Operand;

Tensor shape_only(const Tensor& levels) {
  return Tensor::dataless(levels.shape(), DType::kFloat32);
}

Tensor values_of(const Tensor& x, const Tensor& step) { return step ? dequantize(x, step) : x; }

Specs infer_product(TensorList inputs, Attributes attributes) {
  const auto& product = attributes.as<Int8Product>();
  const Tensors factors = {shape_only(inputs[kX]), shape_only(inputs[kWeight]), inputs[kBias]};
  Specs specs =
      product.is_matmul() ? kMatmul.infer(factors, {}) : kConv.infer(factors, product.conv);
  check_shape(inputs[kAddend], specs[0].shape, "the addend");
  if (product.keeps_values) specs.push_back(TensorSpec(specs[0]));
  if (inputs[kStep]) specs[0].dtype = DType::kInt8;
  return specs;
}

Tensors define_product(TensorList inputs, Attributes attributes) {
  const auto& product = attributes.as<Int8Product>();
  const Tensors factors = {cast(inputs[kX], DType::kFloat32),
                           cast(inputs[kWeight], DType::kFloat32), Tensor()};
  Tensor y = product.is_matmul() ? apply1(kMatmul, factors) : apply1(kConv, factors, product.conv);
  const int rank = product.is_matmul() ? 2 : y.rank();
  y = y * per_channel(inputs[kFactor], rank) + per_channel(inputs[kBias], rank);
  if (inputs[kAddend]) y = y + values_of(inputs[kAddend], inputs[kAddendStep]);
  y = (*product.activation)(y);
  if (!inputs[kStep]) return {y};
  const Tensor levels = quantize(y, inputs[kStep], product.levels.low, product.levels.high);
  return product.keeps_values ? Tensors{levels, y} : Tensors{levels};
}

}  // namespace

const Primitive kRequantize{
    .name = "requantize",
    .operands = "x?x",
    .attributes = &kAttributes<Levels>,
    .infer = [](TensorList inputs, Attributes) -> Specs {
      return {{inputs[0].shape(), DType::kInt8}};
    },
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const auto [low, high] = attributes.as<Levels>();
      return {quantize(values_of(inputs[0], inputs[1]), inputs[2], low, high)};
    },
    .traits = kMadeByPasses,
};

bool covers_image(const Pooling& pool) {
  for (size_t axis = 0; axis < pool.window.size() && !pool.adaptive; ++axis) {
    const int64_t overhang = pool.pad_after[axis] + (pool.ceil_mode ? pool.strides[axis] - 1 : 0);
    if (std::max(pool.pad_before[axis], overhang) >= pool.window[axis]) return false;
  }
  return true;
}

const Primitive kInt8Product{
    .name = "int8_product",
    .operands = "xxxx???",
    .attributes = &kAttributes<Int8Product>,
    .infer = infer_product,
    .definition = define_product,
    .traits = kMadeByPasses,
};

}  // namespace paddle::ops
