#include "paddle/dispatch/tape.h"

#include "paddle/autograd/engine.h"
#include "paddle/autograd/history.h"
#include "paddle/dispatch/modes.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/views.h"

namespace paddle::autograd {
namespace {

// One call of a primitive.
class PrimitiveNode final : public Node {
 public:
  PrimitiveNode(Edges edges, Specs specs, const Primitive& primitive, TensorList inputs,
                Attributes attributes, TensorList outputs, const Saves& saves)
      : Node(std::move(edges), std::move(specs)), primitive_(primitive), attributes_(attributes) {
    if (!saves.inputs.any() && !saves.outputs.any()) return;
    saved_.resize(inputs.size() + outputs.size());
    // A result of control flow holds a tape, which is no value to hand out.
    const auto save = [&](const Tensor& value) {
      return primitive.has(kGradientTakesStandIns) ? Saved(value) : Saved::offered(value);
    };
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] && saves.inputs.has(i)) saved_[i] = save(inputs[i]);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (saves.outputs.has(i)) saved_[inputs.size() + i] = save(outputs[i]);
    }
  }

  std::string_view name() const override { return primitive_.name; }

  Tensors backward(TensorList grads, Slots wanted) override {
    if (released_) fail_released();
    if (!primitive_.gradient || (primitive_.has(kFirstOrderGradient) && modes().grad)) {
      return differentiate_definition(grads, wanted);
    }
    const Tensors values = unpack();
    SmallVector<const TensorSpec*, 4> specs;
    for (const Edge& edge : inputs)
      specs.push_back(edge ? &edge.node->outputs[edge.slot] : nullptr);
    const TensorList all = values;
    return primitive_.gradient({attributes_, all.first(inputs.size()), all.subspan(inputs.size()),
                                grads, wanted, specs, outputs});
  }

  bool is_released() const override { return released_; }
  bool has_saved() const override { return !saved_.empty(); }
  void release_saved() override {
    released_ |= !saved_.empty();
    saved_.clear();
  }

 private:
  Tensors unpack() {
    Tensors values(inputs.size() + outputs.size());
    for (size_t i = 0; i < saved_.size(); ++i) {
      if (i < inputs.size() && inputs[i] && primitive_.has(kGradientTakesStandIns)) {
        const auto& [shape, dtype, place] = inputs[i].node->outputs[inputs[i].slot];
        values[i] = Saved(ops::broadcast_to(ops::zeros({{}, dtype, place}), shape))
                        .unpack(inputs[i].node.get(), inputs[i].slot);
      } else if (i < inputs.size()) {
        values[i] = saved_[i].unpack(inputs[i].node.get(), inputs[i].slot);
      } else {
        const size_t slot = i - inputs.size();
        values[i] =
            saved_[i].unpack(slot < primitive_.differentiable_outputs ? this : nullptr, slot);
      }
    }
    return values;
  }

  // Runs the definition on the tape, and takes the gradient of that.
  Tensors differentiate_definition(TensorList grads, Slots wanted) {
    check<ErrorKind::kUnimplemented>(primitive_.definition != nullptr, "it has no gradient");
    const bool create_graph = modes().grad;
    Tensors arguments;
    Tensors results;
    Tensors seeds;
    {
      const GradMode recording(true);
      for (size_t i = 0; i < inputs.size(); ++i) {
        // A node of its own stops the inner pass, even where one argument was made from another.
        const Tensor value = saved_[i].unpack(inputs[i].node.get(), inputs[i].slot);
        arguments.push_back(value ? value.alias() : value);
        if (inputs[i]) tape::record_write(arguments[i], value);
      }
      const Tensors defined = primitive_.definition(arguments, attributes_);
      for (size_t i = 0; i < grads.size(); ++i) {
        if (!grads[i]) continue;
        results.push_back(defined[i]);
        seeds.push_back(grads[i]);
      }
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!wanted.has(i)) arguments[i] = {};
    }
    return grad(results, seeds, arguments, {}, true, create_graph);
  }

  const Primitive& primitive_;
  OwnedAttributes attributes_;
  SmallVector<Saved, 4> saved_;  // inputs, then outputs
  bool released_ = false;
};

}  // namespace
}  // namespace paddle::autograd

void paddle::tape::record(const Primitive& primitive, TensorList inputs, Attributes attributes,
                          TensorList outputs, Slots wanted) {
  using namespace autograd;
  const auto is_inexact = [](const Tensor& output) { return kInexact.contains(output.dtype()); };
  if (primitive.differentiable_outputs == 0 || std::ranges::none_of(outputs, is_inexact)) return;
  Node::Edges edges;
  for (const Tensor& input : inputs) {
    edges.push_back(input && is_inexact(input) ? edge_of(input) : Edge());
  }
  Specs specs;
  for (const Tensor& output : outputs) specs.push_back(output.spec());
  Saves saves = primitive.saves_for ? primitive.saves_for(wanted, attributes) : primitive.saves;
  if (!primitive.gradient) saves.inputs = Slots::from(0);

  const Ref<Node> node = Ref<PrimitiveNode>::make(std::move(edges), std::move(specs), primitive,
                                                  inputs, attributes, outputs, saves);
  for (uint32_t slot = 0; slot < std::min(outputs.size(), primitive.differentiable_outputs);
       ++slot) {
    if (is_inexact(outputs[slot])) set_edge(outputs[slot], {node, slot});
  }
}
