#pragma once

#include "paddle/autograd/node.h"
#include "paddle/ir/capture.h"
#include "paddle/ops/random.h"

namespace paddle::ir {

// A program split in two for the tape: a forward one that also gives what its gradient reads, and
// a backward one. Both come from running the program on the tape under a capture.
class Derivative {
 public:
  // What one call keeps, so that it can run again when a higher derivative is wanted.
  struct Record {
    std::vector<autograd::Saved> inputs;
    std::vector<ops::RandomKey> keys;
  };

  // For the `wanted` inputs, and the `tracked` outputs.
  Derivative(ProgramRef program, TensorList inputs, std::vector<bool> wanted,
             std::vector<bool> tracked);

  const Program& program() const { return *program_; }
  const std::vector<bool>& tracked() const { return tracked_; }
  // Its outputs are the program's, then the saved values.
  const ProgramRef& forward() const { return forward_; }
  // Whether the gradient of output `from` passes through output `to`.
  bool reaches(size_t from, size_t to) const { return reaches_[from][to]; }
  // Whether a backward pass from one output would free what that from the other needs.
  bool share_saved(size_t a, size_t b) const { return share_saved_[a][b]; }

  struct Reached {
    size_t input;
    bool is_certain;  // if not, an output that says whether it arrived follows its gradient
  };
  struct Backward {
    ProgramRef program;  // takes the saved values, then the gradients that arrived
    std::vector<Reached> reached;
    std::vector<bool> reads;  // for each saved value

    // The gradient of each input, undefined where it is not wanted or not reached.
    Tensors run(Tensors saved, TensorList grads, size_t inputs) const;
  };
  std::shared_ptr<const Backward> backward_for(TensorList grads, Slots wanted);

 private:
  void relate_outputs();

  // Its inputs are every value of the forward pass, then the gradients.
  std::pair<Program, std::vector<Reached>> trace_backward(const std::vector<bool>& chosen);
  std::shared_ptr<const Backward> finish_backward(Program program,
                                                  std::vector<Reached> reached) const;

  ProgramRef program_, forward_;
  std::vector<bool> wanted_, tracked_;
  std::vector<std::vector<bool>> reaches_, share_saved_;
  Capture capture_;
  Tensors inputs_, outputs_;
  std::vector<Value> forward_values_, saved_;
  Shape symbols_;  // whose values are saved last, if there are any
  // By which outputs have a gradient, and then which inputs want one.
  std::map<std::vector<bool>, std::shared_ptr<const Backward>> backwards_;
};

// Gives the tracked ones among a forward program's `values` their history.
void attach(std::shared_ptr<Derivative> derivative, TensorList inputs, TensorList values,
            Derivative::Record record);

}  // namespace paddle::ir
