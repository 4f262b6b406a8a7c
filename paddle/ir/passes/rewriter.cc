#include "paddle/ir/passes/rewriter.h"

#include <numeric>

#include "paddle/ir/passes/passes.h"

namespace paddle::ir {

std::vector<int> count_uses(const Program& program) {
  std::vector<int> uses(program.types.size());
  for (const Node& node : program.nodes) {
    for (Value input : node.inputs) {
      if (input != kAbsent) ++uses[input];
    }
  }
  for (Value output : program.outputs) ++uses[output];
  return uses;
}

Rewriter::Rewriter(const Program& source)
    : source_(source),
      capture_({.differentiable = true}, Graph(source)),
      tracing_(&capture_),
      no_grad_(false),
      replacements_(source.types.size()),
      uses_(count_uses(source)) {
  std::iota(replacements_.begin(), replacements_.end(), 0);
}

Program Rewriter::run(const std::function<bool(Node&)>& rewrite) {
  std::vector<std::pair<size_t, const std::string*>> locations;  // of the nodes up to each count
  for (const Node& original : source_.nodes) {
    Node node = original;
    for (Value& input : node.inputs) {
      if (input != kAbsent) input = replacements_[input];
    }
    if (!rewrite(node)) graph().add(std::move(node));
    locations.emplace_back(graph().program().nodes.size(), &original.location);
  }
  Program result = graph().program();
  for (size_t next = 0; const auto& [end, location] : locations) {
    for (; next < end; ++next) result.nodes[next].location = *location;
  }
  for (Value output : source_.outputs) result.outputs.push_back(replacements_[output]);
  return without_dead_code(std::move(result));
}

const Node* Rewriter::producer(Value value, const Primitive& primitive) {
  const Node* node = graph().producer(value);
  return node && node->is(primitive) ? node : nullptr;
}

int Rewriter::uses(Value value) const {
  return std::cmp_less(value, uses_.size()) ? uses_[value] : 0;
}

Tensors Rewriter::tensors(const Values& values) {
  Tensors handles;
  for (Value each : values) handles.push_back(tensor(each));
  return handles;
}

bool Rewriter::replace(const Node& node, std::span<const Value> values) {
  uses_.resize(graph().program().types.size());
  for (size_t i = 0; i < std::min(values.size(), node.outputs.size()); ++i) {
    replacements_[node.outputs[i]] = values[i];
    uses_[values[i]] += uses_[node.outputs[i]];
  }
  return true;
}

bool Rewriter::replace(const Node& node, TensorList tensors) {
  Values values;
  for (const Tensor& each : tensors) values.push_back(value(each));
  return replace(node, values);
}

}  // namespace paddle::ir
