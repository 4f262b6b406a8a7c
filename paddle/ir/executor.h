#pragma once

#include <list>

#include "paddle/ir/program.h"

namespace paddle::ir {

// Gives what a region made of the same inputs the last time. `compute_once` puts it first.
extern const Primitive kOnce;

// Runs a program by calling its primitives, and so in the caller's modes: on the tape if gradients
// are on, and into another program if one is being captured. With neither, it runs without the
// interpreter's lock, frees each value after its last use, and reuses dying buffers for results.
class Executor {
 public:
  // What follows from one set of input sizes.
  struct Binding {
    Shape key;
    Substitution sizes;
    std::vector<OwnedAttributes> attributes;  // of each node, if there are symbols in any
  };
  using BindingRef = std::shared_ptr<const Binding>;

  explicit Executor(const Program& program);

  // Checks the inputs, and every shape and assumption that their sizes settle. An input that
  // nothing needs may be undefined.
  BindingRef bind(TensorList inputs, const Shape& sizes = {}) const;
  // Whether a run without gradients only checks that this input is what it was, before it lets
  // other threads run. Most of a model's weights are such.
  bool only_checks(size_t input) const { return only_checks_[input]; }
  // The other inputs are handles that no other thread uses. Outputs may alias anything.
  Tensors run(Tensors inputs, const Binding& binding) const;
  Tensors run(Tensors inputs, const Shape& sizes = {}) const;

 private:
  // When the sizes in a node's attributes and results are known.
  enum class Timing : uint8_t { kAlways, kWhenBound, kWhenReached };

  struct Step {
    Timing timing = Timing::kAlways;
    SmallVector<bool, 4> dies;        // for each input: whether this is its last use
    SmallVector<bool, 4> is_needed;   // for each output
    SmallVector<bool, 4> overwrites;  // for each input: whether the caller lets a result replace it
  };

  void plan_timing();
  void plan_lifetimes();
  void plan_overwrites();

  void check_inputs(TensorList inputs, const Shape& sizes, Shape& key) const;
  void bind_nodes(Binding& binding) const;
  Tensors reusable(const Node& node, const Step& step, TensorList operands) const;

  const Program& program_;
  std::vector<Step> steps_;
  std::vector<bool> only_checks_;
  size_t first_work_ = 0;  // the step after those of kOnce
  size_t first_overwrite_ = SIZE_MAX;
  bool is_symbolic_ = false;
  bool is_long_ = false;
  mutable std::mutex mutex_;
  mutable std::list<BindingRef> bindings_;  // the most recently used comes first
};

}  // namespace paddle::ir
