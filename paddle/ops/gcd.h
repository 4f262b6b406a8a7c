#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// The greatest common divisor of integers of one dtype, which broadcast.
extern const Primitive kGcd;

Tensor gcd(const Tensor& x, const Tensor& y);

}  // namespace paddle::ops
