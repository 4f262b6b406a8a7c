#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// All work along the last axis.
struct Softmax {
  bool log;

  Fields fields() { return {{"log", &log}}; }
};
struct CrossEntropy {
  int64_t ignore_index;

  Fields fields() { return {{"ignore_index", &ignore_index}}; }
};

extern const Primitive kSoftmax;
extern const Primitive kSoftmaxGrad;       // gradient, result
extern const Primitive kCrossEntropy;      // logits, int64 labels -> a loss for each row
extern const Primitive kCrossEntropyGrad;  // logits, labels, gradient

Tensor softmax(const Tensor& x, int64_t axis);
Tensor log_softmax(const Tensor& x, int64_t axis);
Tensor cross_entropy(const Tensor& logits, const Tensor& label, int64_t ignore_index,
                     std::string_view reduction);
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 double scale, double dropout_probability);

}  // namespace paddle::ops
