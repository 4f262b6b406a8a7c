#pragma once

#include <set>

#include "paddle/ir/program.h"

// Each pass gives a program with the same inputs, outputs and results.
namespace paddle::ir {

// Keeps the nodes that the outputs need and those with effects, and numbers the values afresh.
Program without_dead_code(Program program);
std::vector<bool> used_inputs(const Program& program);

// Takes each `by_mode`'s testing value, and keeps no check that needs further inputs.
Program for_testing(Program program);

// The rest give programs whose gradients are no longer the captured code's.

using Names = std::set<std::string, std::less<>>;

// Drops markers and repeated work, folds constants, and replaces the primitives in `expanded`
// with their definitions. The result has no primitive that the captured code could not have made.
Program simplify(const Program& program, const Names& expanded = {});

// Joins elementwise nodes into single passes over memory.
Program fuse_elementwise(Program program);

// All that makes a program fast to run.
Program optimize(const Program& program);

}  // namespace paddle::ir
