#include "paddle/ops/fused.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/matmul.h"

namespace paddle::ops {
namespace {

Specs with_addend(Specs specs, const Tensor& addend) {
  check_shape(addend, specs[0].shape, "the addend");
  if (addend) check_dtype(addend, {specs[0].dtype}, "the addend");
  return specs;
}

}  // namespace

const Primitive kFusedReduction{
    .name = "fused_reduction",
    .operands = "?*",
    .attributes = &kAttributes<FusedReduction>,
    .infer =
        [](TensorList inputs, Attributes attributes) {
          const auto& fused = attributes.as<FusedReduction>();
          const TensorSpec terms = kElementwise.infer(inputs, fused.terms)[0];
          return kSum.infer({Tensor::dataless(terms.shape, terms.dtype)}, fused.reduction);
        },
    .definition =
        [](TensorList inputs, Attributes attributes) {
          const auto& [terms, reduction, averages] = attributes.as<FusedReduction>();
          return apply(averages ? kMean : kSum, apply(kElementwise, inputs, terms), reduction);
        },
    .traits = kMadeByPasses,
};

const Primitive kFusedMatmul{
    .name = "fused_matmul",
    .operands = "?xx?",
    .attributes = &kAttributes<FusedMatmul>,
    .infer =
        [](TensorList inputs, Attributes) {
          return with_addend(kMatmul.infer(inputs.subspan(1), {}), inputs[0]);
        },
    .definition = [](TensorList inputs, Attributes) -> Tensors {
      const Tensor product = apply1(kMatmul, inputs.subspan(1));
      return {inputs[0] ? inputs[0] + product : product};
    },
    .traits = kUpdatesInputs | kMadeByPasses,
};

bool is_fusable(const Elementwise& activation) {
  return &activation == &relu || &activation == &hardswish || &activation == &silu ||
         &activation == &relu6;
}

const Primitive kFusedConv{
    .name = "fused_conv",
    .operands = "xx????",
    .attributes = &kAttributes<FusedConvolution>,
    .infer =
        [](TensorList inputs, Attributes attributes) {
          return with_addend(kConv.infer(inputs.first(3), attributes.as<FusedConvolution>().conv),
                             inputs[3]);
        },
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const auto& [conv, activation, steady] = attributes.as<FusedConvolution>();
      Tensor y = apply1(kConv, inputs.first(3), conv);
      if (inputs[3]) y = y + inputs[3];
      if (activation != &identity) y = (*activation)(y);
      if (!inputs[4]) return {y};
      return {scale(y, per_channel(inputs[4], y.rank()), per_channel(inputs[5], y.rank()))};
    },
    .traits = kMadeByPasses,
};

const Primitive kFusedBatchNorm{
    .name = "fused_batch_norm",
    .operands = "x???",
    .attributes = &kAttributes<FusedNormalization>,
    .infer =
        [](TensorList inputs, Attributes attributes) {
          return with_addend(
              kBatchNorm.infer(inputs.first(3), attributes.as<FusedNormalization>().norm),
              inputs[3]);
        },
    .definition =
        [](TensorList inputs, Attributes attributes) {
          const auto& [norm, activation] = attributes.as<FusedNormalization>();
          Tensors results = apply(kBatchNorm, inputs.first(3), norm);
          results[0] = (*activation)(inputs[3] ? results[0] + inputs[3] : results[0]);
          return results;
        },
    .traits = kMadeByPasses,
};

const Primitive kFusedBatchNormGrad{
    .name = "fused_batch_norm_grad",
    .operands = "xx?xx?",
    .attributes = &kAttributes<FusedNormalization>,
    .infer =
        [](TensorList inputs, Attributes attributes) {
          return kBatchNormGrad.infer(inputs.first(5), attributes.as<FusedNormalization>().norm);
        },
    .definition =
        [](TensorList inputs, Attributes attributes) {
          const auto& [norm, activation] = attributes.as<FusedNormalization>();
          const Tensor normal = apply1(kBatchNorm, {inputs[1], inputs[2], inputs[5]}, norm);
          Tensors operands(inputs.begin(), inputs.begin() + 5);
          operands[0] = activation->gradient(0, false)(normal, (*activation)(normal), inputs[0]);
          return apply(kBatchNormGrad, operands, norm);
        },
    .traits = kMadeByPasses,
};

const Primitive kMaxPoolValues{
    .name = "max_pool_values",
    .attributes = &kAttributes<Pooling>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const Tensor floats = Tensor::dataless(inputs[0].shape(), DType::kFloat32);
      return {{kMaxPool.infer({floats}, attributes)[0].shape, inputs[0].dtype()}};
    },
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const DType dtype = inputs[0].dtype();
      const Tensor floats = cast(inputs[0], kFloats.contains(dtype) ? dtype : DType::kFloat32);
      return {cast(apply1(kMaxPool, {floats}, attributes), dtype)};
    },
    .traits = kMadeByPasses,
};

}  // namespace paddle::ops
