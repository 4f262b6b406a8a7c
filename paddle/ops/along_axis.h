#pragma once

#include "paddle/ops/gather.h"

// Lookups with one index, whose other coordinates are each element's own. In eager mode,
// `take_along_axis` and `put_along_axis` use these primitives, which need no list of those.
namespace paddle::ops {

struct AlongAxis {
  int axis;
  std::string combine;  // for writing: "assign", "add", "multiply", "maximum" or "minimum"

  Fields fields() { return {{"axis", &axis}, {"combine", &combine}}; }
};

// The index is int64, and has the sizes of x on the other axes.
extern const Primitive kTakeAlong;  // x, index
extern const Primitive kPutAlong;   // x, index, and values of its shape

// `kPutAlong` itself. Where it has no kernel, it takes a step for each position along the axis.
Tensor combine_along_axis(const Tensor& x, const Tensor& index, const Tensor& values, int64_t axis,
                          std::string_view combine);

}  // namespace paddle::ops
