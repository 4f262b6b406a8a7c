#pragma once

#include "paddle/ir/program.h"

// The primitives that only programs have: those that hold regions, and those that direct gradients.
namespace paddle::ir {

struct Control {
  ProgramRef body, other;
  Shape sizes;          // the values of the regions' own `sizes`
  int64_t carried = 0;  // how many values a loop passes on
  bool taped = false;

  Fields fields() {
    return {{"body", &body},
            {"other", &other},
            {"sizes", &sizes},
            {"carried", &carried},
            {"taped", &taped}};
  }
};

// If `taped`, each of these runs its region on a tape of its own, and its last output holds that
// tape. So one gradient rule, `pullback`, serves any control flow and any order of derivative.
extern const Primitive kCond;   // the condition, then the inputs of `body` and of `other`
extern const Primitive kWhile;  // the condition, then the inputs of `body`
extern const Primitive kCall;   // the inputs of `body`

struct Pullback {
  int64_t inputs = 0;
  Ints wanted;  // among those inputs
  bool taped = false;

  Fields fields() { return {{"inputs", &inputs}, {"wanted", &wanted}, {"taped", &taped}}; }
};

// Takes a tape, an optional stand-in for each input of the node that made it, and the optional
// gradient of each of that node's other outputs. Gives the wanted gradients, whether each arrived
// or is only zeros, and a tape of its own.
extern const Primitive kPullback;

// The rest pass their leading operands on. A program that needs no gradient drops them.
extern const Primitive kDetach;
extern const Primitive kReroute;  // the gradient goes to the second operand
extern const Primitive kByMode;   // a program for testing takes the second operand

struct CustomGradient {
  // From the outputs' gradients, the outputs and the further operands, to the gradients of the
  // operands at the positions `given`. Without it there is no gradient.
  ProgramRef body;
  Shape sizes;
  int64_t outputs = 0, inputs = 0;
  Ints given;

  Fields fields() {
    return {{"body", &body},
            {"sizes", &sizes},
            {"outputs", &outputs},
            {"inputs", &inputs},
            {"given", &given}};
  }
};

// Takes a function's outputs, its inputs, then what else its gradient reads.
extern const Primitive kCustomGradient;

inline bool is_marker(const Node& node) {
  return node.is(kDetach) || node.is(kReroute) || node.is(kByMode) || node.is(kCustomGradient);
}

}  // namespace paddle::ir
