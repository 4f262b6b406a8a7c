#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

extern const Primitive kComplex;  // real, imaginary
extern const Primitive kImag;
// Views between complex numbers and pairs along the last axis. Pairs that don't lie side by side
// at an even offset are copied.
extern const Primitive kAsReal;
extern const Primitive kAsComplex;

Tensor complex(const Tensor& real, const Tensor& imag);
// These two copy.
Tensor real(const Tensor& x);
Tensor imag(const Tensor& x);
Tensor view_as_real(const Tensor& x);
Tensor view_as_complex(const Tensor& x);

}  // namespace paddle::ops
