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
// For each value, whether the outputs then depend on it.
std::vector<bool> needed_for_testing(Program program);

// The rest give programs whose gradients are no longer the captured code's.

using Names = std::set<std::string, std::less<>>;

// Drops markers and repeated work, folds constants, and replaces the primitives in `expanded`
// with their definitions. The result has no primitive that the captured code could not have made.
Program simplify(const Program& program, const Names& expanded = {});

// Moves what follows a convolution or a matrix product into it: a sum, an activation, or batch
// norm with given statistics. Inputs that `may_be_steady` are expected to be the same at the next
// run, so what is made from those that serve as weights is made once.
Program fuse_products(const Program& program, bool may_be_steady);

// Moves the sum and the activation that follow a batch norm in training into it, and the gradient
// of that activation into its gradient.
Program fuse_batch_norms(Program program);

// Moves the nodes that give these values, which follow from inputs and constants alone, into a
// region that runs again only when those inputs have changed.
Program compute_once(Program program, const std::vector<Value>& values);

// Takes the last inputs to have these values for good, and computes now what `compute_once` would.
// Unlike the other passes, it leaves fewer inputs.
Program with_fixed_inputs(Program program, TensorList values);

// Joins elementwise nodes, and the sums of their results, into single passes over memory.
Program fuse_elementwise(Program program);

// All that makes a program fast to run.
Program optimize(const Program& program, bool may_be_steady = false);

}  // namespace paddle::ir
