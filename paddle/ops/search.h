#pragma once

#include "paddle/dispatch/apply.h"

// Ops that find positions, which are int64.
namespace paddle::ops {

struct Ordering {
  bool descending;
  Dim count;  // how many leading positions are wanted

  Fields fields() { return {{"descending", &descending}, {"count", &count}}; }
};

struct Insertion {
  bool right;  // of equal items

  Fields fields() { return {{"right", &right}}; }
};

extern const Primitive kArgsort;  // along the last axis; stable, with NaN largest
extern const Primitive kNonzero;  // of a bool tensor
// Rows in the order of kArgsort, and a row of values for each. Gives where each value would go.
extern const Primitive kSearchSorted;

// A count of -1 means all.
Tensor argsort(const Tensor& x, int64_t axis, bool descending, Dim count);
Tensor argmax(const Tensor& x, int64_t axis, bool keepdim);
Tensor argmin(const Tensor& x, int64_t axis, bool keepdim);
Tensor nonzero(const Tensor& x);
Tensor searchsorted(const Tensor& rows, const Tensor& values, bool right);

}  // namespace paddle::ops
