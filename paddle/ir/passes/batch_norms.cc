#include "paddle/ir/passes/passes.h"
#include "paddle/ir/passes/rewriter.h"
#include "paddle/ir/passes/steadiness.h"
#include "paddle/ops/fused.h"

namespace paddle::ir {
namespace {

// The operands of kBatchNormGrad, and of the gradient of an activation.
enum : uint8_t { kGrad, kImage, kWeight, kMean, kVariance };
enum : uint8_t { kArgument, kResult, kResultGrad };

class BatchNormFusion {
 public:
  explicit BatchNormFusion(Program& program)
      : program_(program), uses_(count_uses(program)), producers_(program.types.size()) {
    for (Node& node : program.nodes) {
      for (Value output : node.outputs) producers_[output] = &node;
    }
  }

  // The gradient then reads neither the argument of the activation nor its result.
  void take_gradient(Node& node) const {
    const Node* inner = node.is(ops::kBatchNormGrad) ? read_once(node.inputs[kGrad]) : nullptr;
    const Node* norm = inner ? producers_[node.inputs[kMean]] : nullptr;
    if (!norm || !is_fusable(*norm) || inner->inputs.size() != 3 ||
        norm->inputs[0] != node.inputs[kImage] || norm->inputs[1] != node.inputs[kWeight])
      return;
    const Value normal = norm->outputs[0];
    for (const Node& outer : program_.nodes) {
      const ops::Elementwise* activation = activation_of(outer);
      if (!activation || outer.inputs[0] != normal ||
          op_of(*inner) != &activation->gradient(0, false) ||
          (inner->inputs[kArgument] != normal && inner->inputs[kResult] != outer.outputs[0]) ||
          !are_alike(inner->inputs[kResultGrad], normal))
        continue;
      node.inputs[kGrad] = inner->inputs[kResultGrad];
      node.inputs.push_back(norm->inputs[2]);
      return fuse(node, ops::kFusedBatchNormGrad, activation);
    }
  }

  // The batch norm stays where it is, since its statistics may be read before the activation.
  void take_activation(Node& node) {
    const ops::Elementwise* activation = activation_of(node);
    Node* norm = activation ? read_once(node.inputs[0]) : nullptr;
    if (!norm) return;
    Value normal = node.inputs[0];
    Value addend = kAbsent;
    if (op_of(*norm) == &ops::add) {
      const Values terms = norm->inputs;
      const size_t later = std::less()(producers_[terms[0]], producers_[terms[1]]);
      normal = terms[later];
      addend = terms[1 - later];
      norm = read_once(normal);
      if (!norm || !are_alike(addend, normal)) return;
    }
    if (!is_fusable(*norm) || norm->outputs[0] != normal || !are_alike(normal, node.outputs[0]))
      return;
    norm->inputs.push_back(addend);
    norm->outputs[0] = node.outputs[0];
    fuse(*norm, ops::kFusedBatchNorm, activation);
    producers_[node.outputs[0]] = norm;
    if (addend != kAbsent) producers_[node.inputs[0]]->outputs.clear();
    node.outputs.clear();
  }

 private:
  static const ops::Elementwise* activation_of(const Node& node) {
    const ops::Elementwise* op = op_of(node);
    return op && ops::is_fusable(*op) ? op : nullptr;
  }

  static void fuse(Node& node, const Primitive& primitive, const ops::Elementwise* activation) {
    node.primitive = &primitive;
    node.attributes = OwnedAttributes(
        ops::FusedNormalization{node.attributes.as<ops::Normalization>(), activation});
  }

  bool is_fusable(const Node& node) const {
    if (!node.is(ops::kBatchNorm)) return false;
    const TensorSpec& type = program_.types[node.outputs[0]];
    return type.dtype == DType::kFloat32 && type.place.is_host();
  }

  bool are_alike(Value a, Value b) const {
    const auto& [first, second] = std::tie(program_.types[a], program_.types[b]);
    return first.shape == second.shape && first.dtype == second.dtype &&
           first.place == second.place;
  }

  Node* read_once(Value value) const { return uses_[value] == 1 ? producers_[value] : nullptr; }

  Program& program_;
  std::vector<int> uses_;
  std::vector<Node*> producers_;
};

}  // namespace

Program fuse_batch_norms(Program program) {
  const auto is_batch_norm = [](const Node& node) { return node.is(ops::kBatchNorm); };
  if (std::ranges::none_of(program.nodes, is_batch_norm)) return program;
  const BatchNormFusion backward(program);
  for (Node& node : program.nodes) backward.take_gradient(node);
  program = without_dead_code(std::move(program));

  BatchNormFusion forward(program);
  for (Node& node : program.nodes) forward.take_activation(node);
  std::erase_if(program.nodes,
                [](const Node& node) { return op_of(node) && node.outputs.empty(); });
  return program;
}

}  // namespace paddle::ir
