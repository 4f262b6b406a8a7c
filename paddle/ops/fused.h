#pragma once

#include "paddle/ops/convolution.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/reduction.h"

// Primitives that only passes make. Where a device has no kernel for one, its definition runs the
// ops that it replaced.
namespace paddle::ops {

struct FusedReduction {
  ElementwiseAttributes terms;
  Reduction reduction;
  bool averages = false;

  Fields fields() {
    Fields all = terms.fields();
    all.append(reduction.fields());
    all.push_back({"averages", &averages});
    return all;
  }
};

// The sum or the mean of an elementwise expression, whose terms are never all in memory.
extern const Primitive kFusedReduction;

struct FusedMatmul {
  bool steady = false;  // y is a weight that seldom changes, and so is worth packing

  Fields fields() { return {{"steady", &steady}}; }
};

// Takes an optional addend of the result's shape, then the operands of kMatmul.
extern const Primitive kFusedMatmul;

struct FusedConvolution {
  Convolution conv;
  const Elementwise* activation = &identity;  // or one that `can_follow_conv`
  bool steady = false;

  Fields fields() {
    Fields all = conv.fields();
    all.push_back({"activation", &activation});
    all.push_back({"steady", &steady});
    return all;
  }
};

extern const Elementwise& relu6;
bool can_follow_conv(const Elementwise& activation);

// activation(conv + addend) * factor + shift. It takes the operands of kConv, then those three if
// they are wanted. The last two come together, and have a value for each channel.
extern const Primitive kFusedConv;

}  // namespace paddle::ops
