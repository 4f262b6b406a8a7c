#pragma once

#include "paddle/ops/elementwise.h"

namespace paddle::python {

// An op on tensors that stand for Python numbers. It runs in 64 bits, and gives another such.
Tensor call_on_numbers(const ops::Elementwise& op, TensorList operands);

}  // namespace paddle::python
