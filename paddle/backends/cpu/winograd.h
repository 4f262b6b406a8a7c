#pragma once

#include "paddle/core/tensor.h"
#include "paddle/ops/convolution.h"

// Winograd's F(4x4, 3x3) convolution, which multiplies a quarter as often as the direct one.
namespace paddle::cpu::winograd {

// Images are float32 and channels-last; the weight is row-major. The form decides which of the
// three is the result.
struct Problem {
  const Tensor& x;
  const Tensor& weight;
  const Tensor& y;
  const float* bias;
  const ops::Convolution& conv;
};

// Each returns false if the direct method must be used: where that is faster, and where a result is
// not finite, since a NaN or infinity would have spread over its whole tile.
inline bool (*forward)(const Problem&) = nullptr;
inline bool (*input_grad)(const Problem&) = nullptr;
inline bool (*weight_grad)(const Problem&) = nullptr;

}  // namespace paddle::cpu::winograd
