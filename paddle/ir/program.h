#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "paddle/dispatch/primitive.h"

namespace paddle::ir {

using Value = int32_t;
inline constexpr Value kAbsent = -1;
using Values = SmallVector<Value, 4>;

// One call of a primitive.
struct Node {
  const Primitive* primitive;
  Values inputs, outputs;
  OwnedAttributes attributes;
  std::string location;  // the user's file and line, where that is known

  bool is(const Primitive& other) const { return primitive == &other; }
};

class Executor;

// A pure function, as a list of nodes in SSA form. It is never changed once it is shared.
//
// A symbol gets its value where it first stands alone in a shape, of an input or of a result whose
// size depends on data, or from a `read_size` node. Whoever runs the program binds `sizes`.
struct Program {
  std::vector<TensorSpec> types;  // of each value
  Shape sizes;
  std::vector<Value> inputs, outputs;
  std::map<Value, Tensor> constants;
  std::vector<Node> nodes;
  // For some outputs, the position of the input that the caller will overwrite with it. The
  // executor may then compute it right there.
  std::map<size_t, size_t> overwrites;

  Value add_value(TensorSpec type);
  const Executor& executor() const;

  // A copy of the program starts without one.
  struct CachedExecutor {
    CachedExecutor() = default;
    CachedExecutor(const CachedExecutor& /*other*/) {}
    CachedExecutor& operator=(const CachedExecutor& /*other*/) {  // NOLINT(*self-assignment)
      executor.reset();
      return *this;
    }
    ~CachedExecutor() = default;

    std::mutex mutex;
    std::shared_ptr<const Executor> executor;
  };
  mutable CachedExecutor cached;
};

inline ProgramRef shared(Program program) {
  return std::make_shared<const Program>(std::move(program));
}

// Whether the node, or one in its regions, is a check or draws a random key.
bool has_effect(const Node& node);
// Whether it broadcasts two unknown sizes. Its type takes them to agree, which only running it
// checks.
bool merges_sizes(const Program& program, const Node& node);
SmallVector<ProgramRef*, 2> regions_of(const Node& node);
bool has_regions(const Node& node);
// Gives the node attributes of its own, in which each region is `change(region)`.
void change_regions(Node& node, const std::function<Program(const Program&)>& change);

void collect_symbols(const Shape& shape, Symbols& symbols);
// Those in the node's attributes and in the shapes of its outputs.
Symbols symbols_of(const Program& program, const Node& node);
// The symbols that have a value before the first node runs.
Symbols initial_symbols(const Program& program);
// For each node, the symbols that get their value from it.
std::vector<Shape> symbols_bound_by_nodes(const Program& program);

// Whether an output of the node has a gradient, when one of its inputs does.
bool passes_gradient(const Program& program, const Node& node, size_t output);
// For each output, whether a gradient flows from it to any of the chosen inputs.
std::vector<bool> differentiable_outputs(const Program& program, const std::vector<bool>& inputs);

// What the node's shape rule gives for the types of its inputs, or for those with sizes bound.
Specs infer(const Program& program, const Node& node, Attributes attributes, Substitution& sizes);

// Raises unless a program from outside this process makes sense.
void verify(const Program& program);

std::ostream& operator<<(std::ostream& out, const Program& program);

}  // namespace paddle::ir
