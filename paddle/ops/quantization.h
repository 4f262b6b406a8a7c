#pragma once

#include "paddle/ops/elementwise.h"

// A quantized tensor is integer levels and a step, which broadcasts. It stands for their product.
namespace paddle::ops {

// The elementwise ops behind three of the functions below, which passes look for.
const Elementwise& quantizing();
const Elementwise& dequantizing();
const Elementwise& expecting_range();

// The nearest levels within [low, high], as int8, or as int16 if they need it.
Tensor quantize(const Tensor& x, const Tensor& step, int64_t low, int64_t high);
Tensor dequantize(const Tensor& levels, const Tensor& step);
// Both at once, within [-limit, limit]. The gradient passes straight through to x.
Tensor fake_quantize(const Tensor& x, const Tensor& step, int64_t limit);
// x itself, with a note in the program that its magnitudes tend to stay within `bound`. Some
// runtimes can only keep a product in integers if they may round its result.
Tensor expect_range(const Tensor& x, const Tensor& bound);

// A matrix [inputs, outputs] is stored as int8 [outputs, inputs]. With 4 bits, each byte holds two
// neighbouring outputs, the even one in its low half. The steps are [groups, outputs], for equal
// runs of the inputs.
struct WeightBits {
  int bits = 8;

  Fields fields() { return {{"bits", &bits}}; }
};

// x [..., inputs], the stored weight, its steps and an optional bias.
extern const Primitive kWeightOnlyMatmul;

Tensor restore_weight(const Tensor& stored, const Tensor& steps, int64_t bits);
Tensor weight_only_linear(const Tensor& x, const Tensor& stored, const Tensor& steps,
                          const Tensor& bias, int64_t bits);

}  // namespace paddle::ops
