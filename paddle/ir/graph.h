#pragma once

#include <optional>
#include <unordered_map>

#include "paddle/ir/program.h"

namespace paddle::ir {

// A program that is being built, and what is known of its values before it runs.
class Graph {
 public:
  Graph() = default;
  // Starts with the inputs, constants and types of `program`, but none of its nodes.
  explicit Graph(const Program& program);

  const Program& program() const { return program_; }
  const TensorSpec& type(Value value) const { return program_.types[value]; }

  Value add_input(TensorSpec type);
  Value add_constant(const Tensor& tensor);
  // Adds a node whose outputs are new values of these types, or whose outputs it names.
  Values add(Node node, const Specs& types);
  void add(Node node);
  // The same, asking the shape rule. Results lie where the first input does.
  Values add(const Primitive& primitive, Values inputs, Attributes attributes = {});

  // Forgets all but the first values and nodes.
  void truncate(size_t values, size_t nodes);

  // Valid until the next node is added.
  const Node* producer(Value value) const;
  // The value that this one is a view of, or itself.
  Value viewed(Value value) const;
  // Whether a gradient would flow from it to an input.
  bool is_differentiable(Value value) const { return facts_[value].differentiable; }
  // Whether it follows from constants alone, and so can be evaluated now.
  bool is_constant(Value value) const { return facts_[value].constant; }
  Tensor evaluate(Value value);
  // The elements of a small integer tensor, if they follow from sizes and constants alone.
  std::optional<Shape> integers(Value value);

  // Asked for the integers in an input.
  std::function<std::optional<Shape>(Value)> integers_of_input;

 private:
  struct Facts {
    int producer = -1;
    bool differentiable = false;
    bool constant = false;
  };

  Value add_value(TensorSpec type);
  std::optional<Shape> derive_integers(const Node& node, Value value);

  Program program_;
  std::vector<Facts> facts_;
  std::unordered_map<Value, Tensor> evaluated_;
  std::unordered_map<Value, std::optional<Shape>> integers_;
};

}  // namespace paddle::ir
