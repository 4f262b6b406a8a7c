#pragma once

#include "paddle/ops/fused.h"

// Primitives on int8 levels, which only passes make. A step here is one float32 number.
namespace paddle::ops {

struct Levels {
  int low = 0, high = 0;

  Fields fields() { return {{"low", &low}, {"high", &high}}; }
};

// Takes float32 values, or else levels and their step, and then the step of the result.
extern const Primitive kRequantize;

// Whether no window can lie wholly in the padding, where its maximum is no level.
bool covers_image(const Pooling& pool);

struct Int8Product {
  Convolution conv;                           // without strides for a matrix product
  bool is_unsigned = false;                   // no level of x is negative
  const Elementwise* activation = &identity;  // or one that `is_fusable`
  Levels levels;                              // of the result, if it has a step
  bool keeps_values = false;                  // that are rounded, as a second result

  enum Operand : uint8_t { kX, kWeight, kFactor, kBias, kAddend, kAddendStep, kStep };

  bool is_matmul() const { return conv.strides.empty(); }
  Fields fields() {
    Fields all = conv.fields();
    all.push_back({"is_unsigned", &is_unsigned});
    all.push_back({"activation", &activation});
    all.append(levels.fields());
    all.push_back({"keeps_values", &keeps_values});
    return all;
  }
};

// activation(product of x and the weight * factor + bias + addend), with a factor and a bias for
// each output channel. The addend is absent, float32, or levels with their step. The result is
// float32, unless it is given a step.
extern const Primitive kInt8Product;

}  // namespace paddle::ops
