#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

struct Reduction {
  Ints axes;  // sorted
  bool keepdim;

  Fields fields() { return {{"axes", &axes}, {"keepdim", &keepdim}}; }
};

extern const Primitive kSum;
extern const Primitive kMean;
extern const Primitive kProd;
extern const Primitive kMax;
extern const Primitive kMin;
extern const Primitive kSumTo;
extern const Primitive kCumsum;  // along the last axis

// No axes means all of them. The result has the dtype of x.
Tensor sum(const Tensor& x, const Ints& axes, bool keepdim);
Tensor mean(const Tensor& x, const Ints& axes, bool keepdim);
Tensor prod(const Tensor& x, const Ints& axes, bool keepdim);
Tensor max(const Tensor& x, const Ints& axes, bool keepdim);
Tensor min(const Tensor& x, const Ints& axes, bool keepdim);
Tensor cumsum(const Tensor& x, int64_t axis);

// Undoes broadcasting.
Tensor sum_to(const Tensor& x, const Shape& shape);

}  // namespace paddle::ops
