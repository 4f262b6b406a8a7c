#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

extern const Primitive kComplex;  // real, imaginary
extern const Primitive kImag;

Tensor complex(const Tensor& real, const Tensor& imag);
Tensor real(const Tensor& x);
Tensor imag(const Tensor& x);

}  // namespace paddle::ops
