#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// x [..., m, k], y [..., k, n] and an optional bias [n]. The leading axes broadcast.
extern const Primitive kMatmul;

// The gradient for each of a product's two factors reads the other.
Saves saves_of_product(Slots wanted, Attributes attributes);

Tensor matmul(const Tensor& x, const Tensor& y, bool transpose_x = false, bool transpose_y = false);
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);

}  // namespace paddle::ops
