#pragma once

#include "paddle/ir/capture.h"

namespace paddle::ir {

// Builds a program from another, node by node. While one exists, ops add their nodes to it.
class Rewriter {
 public:
  explicit Rewriter(const Program& source);

  // Offers each node, with its inputs already replaced, to `rewrite`. That either replaces all its
  // outputs and returns true, or leaves the node, which it may have changed, to be kept.
  Program run(const std::function<bool(Node&)>& rewrite);

  Graph& graph() { return capture_.graph(); }
  const TensorSpec& type(Value value) { return graph().type(value); }
  // The node that gives the value, if it is of this primitive. Valid until a node is added.
  const Node* producer(Value value, const Primitive& primitive);
  // How many times the source program uses the value that this one stands for.
  int uses(Value value) const;

  Tensor tensor(Value value) { return value == kAbsent ? Tensor() : capture_.handle(value); }
  Tensors tensors(const Values& values);
  Value value(const Tensor& tensor) { return capture_.operand(tensor, false); }

  // Each returns true.
  bool replace(const Node& node, std::span<const Value> values);
  bool replace(const Node& node, Value value) { return replace(node, std::span(&value, 1)); }
  bool replace(const Node& node, TensorList tensors);

 private:
  const Program& source_;
  Capture capture_;
  TracerMode tracing_;
  GradMode no_grad_;
  AutocastMode as_captured_{nullptr};
  std::vector<Value> replacements_;
  std::vector<int> uses_;
};

// How many operands and outputs name each value.
std::vector<int> count_uses(const Program& program);

}  // namespace paddle::ir
