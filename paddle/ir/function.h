#pragma once

#include <optional>

#include "paddle/ir/executor.h"

namespace paddle::ir {

// One op in the chain that makes a view.
struct ViewStep {
  const Primitive* primitive = nullptr;
  OwnedAttributes attributes;
  size_t slot = 0;

  Tensor from(const Tensor& parent) const;
};

enum class GradientState : uint8_t { kNone, kCleared, kKept };

inline GradientState gradient_state(const Tensor& grad, bool cleared) {
  return grad ? GradientState::kKept : cleared ? GradientState::kCleared : GradientState::kNone;
}

// What the captured code found in an input, and so relies on, and how it left it.
struct InputUse {
  bool requires_grad = false;
  bool is_leaf = true;
  bool is_contiguous = true;
  Ints strides;  // if it isn't, and they are known
  // Where the code touched gradients. Each kept one is a further input of the program.
  std::optional<GradientState> gradient;

  bool ends_requiring_grad = false;
  std::optional<GradientState> new_gradient;  // a kept one is a further output
};

struct Write {
  size_t input;
  bool recorded;  // whether the input's history changes too
};

// A result is a view, perhaps of no steps, of an input or of one of the program's leading outputs.
struct Result {
  bool of_input = false;
  size_t source = 0;
  bool detached = false;
  std::vector<ViewStep> steps;
  bool is_literal = false;
  bool is_new_leaf = false;              // that needs a gradient
  std::optional<size_t> repeats;         // the earlier result that is the same tensor
  Ints aliased_inputs, aliased_results;  // that it may share elements with
};

// How a pure program stands for code that has aliases and side effects.
struct Interface {
  // Its outputs are the bases of results, the new value of each written input, the new gradients,
  // and, if steps need any, the values of `step_symbols`.
  ProgramRef core;
  size_t inputs = 0;
  std::vector<InputUse> uses;  // empty for a program that relies on nothing
  std::vector<bool> tracked;   // for each base, whether it has a history
  std::vector<Write> writes;
  std::vector<Result> results;
  Shape step_symbols;
  bool hides_leaf = false;  // a result is a new leaf, which the others' gradients would miss
};

class Derivative;

// A program that can be called like the code that it was captured from.
class Function {
 public:
  explicit Function(const ProgramRef& program);
  Function(ProgramRef program, Interface interface);

  // Its outputs are the results, then the new value of each written input.
  const ProgramRef& program() const { return program_; }
  const Interface& interface() const { return interface_; }
  // What runs when no gradient is wanted.
  const ProgramRef& optimized();
  // A function of the leading inputs, for inference with weights that never change. It is spared
  // checking them at each call.
  static Function frozen(const Program& program, TensorList weights);

  // Nothing, and with nothing done, unless the inputs are like those that were captured.
  std::optional<Tensors> try_call(TensorList inputs);
  Tensors call(TensorList inputs);

 private:
  struct Invocation;

  bool relies_on_other(TensorList inputs) const;
  Invocation prepare(TensorList inputs);
  const std::shared_ptr<Derivative>& derivative_for(TensorList inputs,
                                                    const std::vector<bool>& wanted);
  Tensors execute(Invocation& invocation) const;
  Tensors commit(Invocation& invocation, Tensors values) const;

  ProgramRef program_;
  Interface interface_;
  ProgramRef optimized_;
  std::map<std::vector<bool>, std::shared_ptr<Derivative>> derivatives_;
};

// A captured function, and the tensors from outside that follow its declared inputs.
struct Region {
  std::shared_ptr<Function> function;
  Tensors externals;
};

// Raises if a written tensor overlaps another. Undefined tensors pass.
void check_apart(TensorList tensors, std::span<const Write> writes);

}  // namespace paddle::ir
