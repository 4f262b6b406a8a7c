#pragma once

#include "paddle/dispatch/apply.h"

// Images are [batch, channels, spatial...] with one to three spatial axes.
namespace paddle::ops {

struct Pooling {
  Ints window;  // if adaptive: the size of the result
  Ints strides, pad_before, pad_after;
  bool adaptive = false;
  bool ceil_mode = false;
  bool exclusive = true;  // padding doesn't count towards an average
  int64_t divisor = 0;    // in place of the count, unless 0
  Shape image;            // for the gradients

  Fields fields() {
    return {{"window", &window},       {"strides", &strides},   {"pad_before", &pad_before},
            {"pad_after", &pad_after}, {"adaptive", &adaptive}, {"ceil_mode", &ceil_mode},
            {"exclusive", &exclusive}, {"divisor", &divisor},   {"image", &image}};
  }
};

// Gives the maxima, then their int32 positions in the flattened spatial axes; a window that covers
// nothing but padding has the position -1.
extern const Primitive kMaxPool;
extern const Primitive kMaxPoolGrad;  // gradient, positions
extern const Primitive kAvgPool;
extern const Primitive kAvgPoolGrad;

Tensors max_pool(const Tensor& x, const Ints& window, const Ints& strides, const Ints& pad_before,
                 const Ints& pad_after, bool ceil_mode);
Tensor avg_pool(const Tensor& x, const Ints& window, const Ints& strides, const Ints& pad_before,
                const Ints& pad_after, bool ceil_mode, bool exclusive, int64_t divisor);
Tensors adaptive_max_pool(const Tensor& x, const Ints& output_size);
Tensor adaptive_avg_pool(const Tensor& x, const Ints& output_size);

}  // namespace paddle::ops
