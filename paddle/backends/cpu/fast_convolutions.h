#pragma once

#include "paddle/core/tensor.h"
#include "paddle/ops/fused.h"

// Methods that beat direct convolution on some problems, and return false for the others.
namespace paddle::cpu {

// Images are float32 and channels-last, and the weight is row-major. Which of the three is the
// result depends on the function.
struct ConvProblem {
  const Tensor& x;
  const Tensor& weight;
  const Tensor& y;
  const float* bias;
  const ops::Convolution& conv;
  // For the forward form alone; see kFusedConv. The addend is laid out like y.
  const float* addend = nullptr;
  const ops::Elementwise* activation = &ops::identity;
  bool steady = false;
};

// F(4x4, 3x3), which multiplies a quarter as often. It also declines when its result is not finite,
// since a NaN or an infinity would have spread over a whole tile.
namespace winograd {
inline bool (*forward)(const ConvProblem&) = nullptr;
inline bool (*input_grad)(const ConvProblem&) = nullptr;
inline bool (*weight_grad)(const ConvProblem&) = nullptr;
}  // namespace winograd

// One long product of the image's patches and the result's gradient.
namespace patches {
bool weight_grad(const ConvProblem& problem);
}

}  // namespace paddle::cpu
