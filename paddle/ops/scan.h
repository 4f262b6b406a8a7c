#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

struct Scan {
  std::string combine;  // "multiply", "maximum", "minimum" or "logaddexp"

  Fields fields() { return {{"combine", &combine}}; }
};

// The running result of an elementwise op along the last axis, whose length must be known.
extern const Primitive kScan;

Tensor scan(const Tensor& x, int64_t axis, std::string_view combine);

}  // namespace paddle::ops
