#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

struct Normalization {
  double epsilon;

  Fields fields() { return {{"epsilon", &epsilon}}; }
};

// Each takes x and an optional weight and bias, and gives y, the mean and the biased variance.
// Layer norm works along the last axis, and batch norm along all but axis 1.
extern const Primitive kLayerNorm;
extern const Primitive kBatchNorm;
// Each takes the gradient, x, the optional weight, the mean and the variance, and gives the
// gradients of x, the weight and the bias.
extern const Primitive kLayerNormGrad;
extern const Primitive kBatchNormGrad;

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t begin_axis,
                  double epsilon);
Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_variance,
                  const Tensor& weight, const Tensor& bias, bool training, double momentum,
                  double epsilon);

// Batch norm with given statistics: (x - mean) * factor + bias.
const Elementwise& normalize();

// A vector, ready to broadcast along axis 1 of an image with `rank` axes.
Tensor per_channel(const Tensor& values, int rank);
Ints all_but_channels(int rank);

}  // namespace paddle::ops
