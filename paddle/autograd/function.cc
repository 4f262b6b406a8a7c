#include "paddle/autograd/function.h"

#include "paddle/autograd/history.h"
#include "paddle/dispatch/tracer.h"
#include "paddle/ops/elementwise.h"

namespace paddle::autograd {
namespace {

class FunctionNode final : public Node {
 public:
  FunctionNode(Edges edges, Specs specs, std::string name, std::shared_ptr<Callback> backward)
      : Node(std::move(edges), std::move(specs)),
        name_(std::move(name)),
        backward_(std::move(backward)) {}

  // An output is marked by its slot alone: an edge to this node would be a cycle.
  void save(const Tensor& tensor, Edge origin, bool is_output) {
    saved_.push_back({tensor ? Saved::offered(tensor) : Saved(), std::move(origin), is_output});
  }

  std::string_view name() const override { return name_; }
  Callback* callback() const override { return backward_.get(); }

  Tensors backward(TensorList grads, Slots /*wanted*/) override {
    const std::shared_ptr<Callback> backward = backward_;
    if (!backward) fail_released();
    Tensors values;
    for (const auto& [value, origin, is_output] : saved_) {
      values.push_back(value.unpack(is_output ? this : origin.node.get(), origin.slot));
    }
    // The function may write into a gradient, which others may share.
    Tensors own;
    for (const Tensor& grad : grads)
      own.push_back(!grad || grad.is_sole_owner() ? grad : ops::clone(grad));
    Tensors results = backward->call(own, values);
    check(results.size() == inputs.size(), "needs {} gradients, one for each input, but got {}",
          inputs.size(), results.size());
    return results;
  }

  void release_saved() override {
    saved_.clear();
    backward_.reset();
  }

 private:
  struct Entry {
    Saved value;
    Edge origin;
    bool is_output;
  };

  std::string name_;
  std::shared_ptr<Callback> backward_;
  std::vector<Entry> saved_;
};

}  // namespace

Tensors record_function(std::string name, TensorList inputs, TensorList outputs, TensorList saved,
                        std::shared_ptr<Callback> backward) {
  if (modes().tracer && modes().grad && std::ranges::any_of(inputs, requires_grad)) {
    return tracer().with_gradient(inputs, outputs, saved, [&](TensorList grads, TensorList values) {
      return backward->call(grads, values);
    });
  }
  Tensors results;
  Specs specs;
  for (const Tensor& output : outputs) {
    results.push_back(output.alias());
    specs.push_back(output.spec());
  }
  if (!modes().grad || std::ranges::none_of(inputs, requires_grad)) return results;

  Node::Edges edges;
  for (const Tensor& input : inputs) edges.push_back(edge_of(input));
  std::vector<Edge> origins;
  for (const Tensor& tensor : saved) origins.push_back(tensor ? edge_of(tensor) : Edge());
  const auto node = Ref<FunctionNode>::make(std::move(edges), std::move(specs), std::move(name),
                                            std::move(backward));
  for (size_t i = 0; i < saved.size(); ++i) {
    const auto output =
        std::ranges::find_if(outputs, [&](const Tensor& t) { return t.is(saved[i]); });
    const bool is_output = !origins[i] && output != outputs.end();
    if (is_output) origins[i].slot = output - outputs.begin();
    node->save(saved[i], std::move(origins[i]), is_output);
  }
  for (uint32_t slot = 0; slot < results.size(); ++slot) {
    // An alias of an input or of another result would let a write reach that unseen by the tape.
    const auto is_aliased = [&](const Tensor& other) {
      return other.shares_storage(results[slot]);
    };
    if (std::ranges::any_of(inputs, is_aliased) ||
        std::ranges::any_of(TensorList(results).first(slot), is_aliased))
      results[slot] = ops::clone(results[slot]);
    if (kInexact.contains(results[slot].dtype())) set_edge(results[slot], {node, slot});
  }
  return results;
}

}  // namespace paddle::autograd
