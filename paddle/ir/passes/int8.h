#pragma once

#include "paddle/ir/program.h"

namespace paddle::ir {

// Runs the products of dequantized operands on their levels, and moves batch norm, a sum, an
// activation and the next rounding into them. Pooling, joins and views stay on levels too. A
// product that its device cannot do exactly stays in float32.
Program compute_in_int8(const Program& program, bool may_be_steady);

}  // namespace paddle::ir
