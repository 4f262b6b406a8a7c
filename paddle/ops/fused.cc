#include "paddle/ops/fused.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/normalization.h"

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

bool can_follow_conv(const Elementwise& activation) {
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

}  // namespace paddle::ops
