#pragma once

#include "paddle/dispatch/apply.h"

// Images are [batch, channels, spatial...] with one to three spatial axes.
namespace paddle::ops {

struct Convolution {
  Ints strides, pad_before, pad_after, dilations;
  int64_t groups = 1;
  Shape result;  // for the two adjoints, whose operands don't settle it

  Fields fields() {
    return {{"strides", &strides},     {"pad_before", &pad_before}, {"pad_after", &pad_after},
            {"dilations", &dilations}, {"groups", &groups},         {"result", &result}};
  }
};

// A convolution is bilinear. These are its three forms, and each one's gradients are the others.
extern const Primitive kConv;            // x, weight, optional bias -> y
extern const Primitive kConvInputGrad;   // y, weight -> x
extern const Primitive kConvWeightGrad;  // x, y -> weight

Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& strides,
            const Ints& pad_before, const Ints& pad_after, const Ints& dilations, int64_t groups);
Tensor conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias,
                      const Ints& strides, const Ints& pad_before, const Ints& pad_after,
                      const Ints& dilations, int64_t groups, const Ints& output_padding);

}  // namespace paddle::ops
