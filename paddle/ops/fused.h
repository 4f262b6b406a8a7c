#pragma once

#include "paddle/ops/convolution.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/normalization.h"
#include "paddle/ops/pooling.h"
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

extern const Elementwise& relu6;
// Whether the primitives that take in an activation have this one.
bool is_fusable(const Elementwise& activation);

struct FusedConvolution {
  Convolution conv;
  const Elementwise* activation = &identity;  // or one that `is_fusable`
  bool steady = false;

  Fields fields() {
    Fields all = conv.fields();
    all.push_back({"activation", &activation});
    all.push_back({"steady", &steady});
    return all;
  }
};

// activation(conv + addend) * factor + shift. It takes the operands of kConv, then those three if
// they are wanted. The last two come together, and have a value for each channel.
extern const Primitive kFusedConv;

struct FusedNormalization {
  Normalization norm;
  const Elementwise* activation;

  Fields fields() {
    Fields all = norm.fields();
    all.push_back({"activation", &activation});
    return all;
  }
};

// activation(batch norm + addend). It takes the operands of kBatchNorm, then the optional addend.
extern const Primitive kFusedBatchNorm;
// Its gradient, without an addend. It takes the operands of kBatchNormGrad, then the optional bias.
extern const Primitive kFusedBatchNormGrad;

// The first result of kMaxPool. It also takes int8 levels, if the Pooling `covers_image`.
extern const Primitive kMaxPoolValues;

}  // namespace paddle::ops
