#pragma once

#include "paddle/ir/program.h"
#include "paddle/ops/elementwise.h"

namespace paddle::ir {

// Null unless the node is elementwise.
inline const ops::Elementwise* op_of(const Node& node) {
  return node.is(ops::kElementwise) ? node.attributes.as<ops::ElementwiseAttributes>().op : nullptr;
}

// Which values follow from constants and unwritten inputs through cheap ops alone.
class Steadiness {
 public:
  Steadiness(const Program& program, bool may_be_steady) : steady_(program.types.size()) {
    for (Value input : program.inputs)
      steady_[input] = may_be_steady && is_known(program.types[input].shape);
    for (const auto& [output, input] : program.overwrites) steady_[program.inputs[input]] = false;
  }

  bool operator()(const Program& program, Value value) {
    steady_.resize(program.types.size());
    for (; seen_ < program.nodes.size(); ++seen_) {
      const Node& node = program.nodes[seen_];
      const bool steady =
          (node.primitive->view || op_of(node)) && symbols_of(program, node).empty() &&
          std::ranges::all_of(node.inputs, [&](Value input) { return holds(program, input); });
      for (Value output : node.outputs) steady_[output] = steady;
    }
    return holds(program, value);
  }

 private:
  bool holds(const Program& program, Value value) const {
    return value == kAbsent || steady_[value] || program.constants.contains(value);
  }

  std::vector<bool> steady_;
  size_t seen_ = 0;
};

}  // namespace paddle::ir
