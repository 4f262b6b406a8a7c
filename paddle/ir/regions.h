#pragma once

#include "paddle/ir/function.h"

// Control flow in the current capture, from regions that were captured inside it.
namespace paddle::ir {

Tensors cond(const Tensor& condition, const Region& if_true, const Region& if_false);

// While the condition holds, `condition, values... = body(values...)`.
Tensors while_loop(const Tensor& condition, TensorList initial, const Region& body);

}  // namespace paddle::ir
