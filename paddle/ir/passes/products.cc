#include "paddle/ir/passes/passes.h"
#include "paddle/ir/passes/rewriter.h"
#include "paddle/ops/fused.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/normalization.h"
#include "paddle/ops/views.h"

namespace paddle::ir {
namespace {

const ops::Elementwise* op_of(const Node& node) {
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

class ProductFusion {
 public:
  ProductFusion(const Program& program, bool may_be_steady)
      : rewriter_(program), graph_(rewriter_.graph()), steadiness_(program, may_be_steady) {}

  Program run() {
    return rewriter_.run([&](Node& node) {
      const ops::Elementwise* op = op_of(node);
      if (node.is(ops::kConv)) start_conv(node);
      if (node.is(ops::kMatmul)) start_matmul(node);
      if (op == &ops::normalize()) fold_batch_norm(node);
      if (op == &ops::add) take_addend(node);
      if (op == &ops::relu || op == &ops::hardswish || op == &ops::silu) take_activation(node);
      return false;
    });
  }

 private:
  bool is_steady(Value value) { return steadiness_(graph_.program(), value); }

  bool has_type_of(const Node& node, Value value) {
    const TensorSpec& result = graph_.type(node.outputs[0]);
    const TensorSpec& type = graph_.type(value);
    return type.shape == result.shape && type.dtype == result.dtype && type.place == result.place;
  }

  // A copy of the node that gives this operand to `reader` alone, and gives it the reader's type.
  std::optional<Node> sole_source(const Node& reader, size_t operand, const Primitive& primitive) {
    const Value value = reader.inputs[operand];
    const Node* source = rewriter_.producer(value, primitive);
    if (!source || rewriter_.uses(value) != 1 || !has_type_of(reader, value)) return std::nullopt;
    return *source;
  }

  // The same, for a convolution with nothing after it but perhaps an addend.
  std::optional<Node> open_conv(const Node& reader, size_t operand) {
    std::optional<Node> conv = sole_source(reader, operand, ops::kFusedConv);
    if (conv && conv->attributes.as<ops::FusedConvolution>().activation != &ops::identity)
      conv.reset();
    return conv;
  }

  static void take_over(Node& reader, Node source) {
    source.outputs = reader.outputs;
    reader = std::move(source);
  }

  void start_conv(Node& node) {
    if (graph_.type(node.outputs[0]).dtype != DType::kFloat32) return;
    node.primitive = &ops::kFusedConv;
    node.attributes = OwnedAttributes(ops::FusedConvolution{
        .conv = node.attributes.as<ops::Convolution>(), .steady = is_steady(node.inputs[1])});
    node.inputs.push_back(kAbsent);
  }

  void start_matmul(Node& node) {
    if (graph_.type(node.outputs[0]).dtype != DType::kFloat32) return;
    const Value stored = graph_.viewed(node.inputs[1]);
    node.primitive = &ops::kFusedMatmul;
    node.attributes = OwnedAttributes(
        ops::FusedMatmul{.steady = !graph_.producer(stored) && is_steady(node.inputs[1])});
    node.inputs.insert(0, kAbsent);
  }

  void fold_batch_norm(Node& node) {
    std::optional<Node> conv = open_conv(node, 0);
    if (!conv || conv->inputs[3] != kAbsent || !is_steady(conv->inputs[1]) ||
        !is_steady(conv->inputs[2]))
      return;
    const Tensors norm = rewriter_.tensors(node.inputs);
    const Tensor weight = rewriter_.tensor(conv->inputs[1]);
    Shape per_filter(weight.rank(), 1);
    per_filter[0] = weight.dim(0);
    for (size_t i = 1; i < norm.size(); ++i) {
      const bool fits = norm[i].shape() == axes_of(per_filter, 0, per_filter.size() - 1) &&
                        norm[i].dtype() == DType::kFloat32;
      if (!is_steady(node.inputs[i]) || !(fits || (i == 3 && norm[i].rank() == 0))) return;
    }
    const auto flat = [](const Tensor& x) {
      return ops::cast(ops::flatten(x, 0, -1), DType::kFloat32);
    };
    const Tensor bias =
        conv->inputs[2] == kAbsent ? Tensor::literal(0) : rewriter_.tensor(conv->inputs[2]);
    conv->inputs[1] = rewriter_.value(weight * ops::view_as(norm[2], per_filter));
    conv->inputs[2] =
        rewriter_.value(ops::normalize()(bias, flat(norm[1]), flat(norm[2]), flat(norm[3])));
    take_over(node, *std::move(conv));
  }

  // The later product takes the sum, so that the earlier result can be written over.
  void take_addend(Node& node) {
    const auto age = [&](size_t operand) { return graph_.producer(node.inputs[operand]); };
    const size_t later = std::less()(age(0), age(1));
    for (const size_t operand : {later, 1 - later}) {
      const Value addend = node.inputs[1 - operand];
      if (!has_type_of(node, addend)) continue;
      if (std::optional<Node> conv = open_conv(node, operand); conv && conv->inputs[3] == kAbsent) {
        conv->inputs[3] = addend;
        return take_over(node, *std::move(conv));
      }
      // Unless the addend dies here, it would be copied, which is no cheaper than adding it.
      std::optional<Node> product = sole_source(node, operand, ops::kFusedMatmul);
      if (product && product->inputs[0] == kAbsent && product->inputs[3] == kAbsent &&
          graph_.producer(addend) && rewriter_.uses(addend) == 1) {
        product->inputs[0] = addend;
        return take_over(node, *std::move(product));
      }
    }
  }

  void take_activation(Node& node) {
    std::optional<Node> conv = open_conv(node, 0);
    if (!conv) return;
    ops::FusedConvolution fused = conv->attributes.as<ops::FusedConvolution>();
    fused.activation = op_of(node);
    conv->attributes = OwnedAttributes(fused);
    take_over(node, *std::move(conv));
  }

  Rewriter rewriter_;
  Graph& graph_;
  Steadiness steadiness_;
};

// Gives a product that took nothing in its plain form again.
void unfuse(Node& node) {
  if (node.is(ops::kFusedMatmul) && node.inputs[0] == kAbsent &&
      !node.attributes.as<ops::FusedMatmul>().steady) {
    node.primitive = &ops::kMatmul;
    node.attributes = {};
    node.inputs.erase(0);
  } else if (node.is(ops::kFusedConv) && node.inputs[3] == kAbsent) {
    const ops::FusedConvolution fused = node.attributes.as<ops::FusedConvolution>();
    if (fused.steady || fused.activation != &ops::identity) return;
    node.primitive = &ops::kConv;
    node.attributes = OwnedAttributes(fused.conv);
    node.inputs.pop_back();
  }
}

}  // namespace

Program fuse_products(const Program& program, bool may_be_steady) {
  const auto is_concerned = [](const Node& node) {
    return node.is(ops::kConv) || node.is(ops::kMatmul) || op_of(node) == &ops::normalize();
  };
  if (std::ranges::none_of(program.nodes, is_concerned)) return program;
  Program result = ProductFusion(program, may_be_steady).run();
  std::ranges::for_each(result.nodes, unfuse);

  Steadiness is_steady(result, may_be_steady);
  std::vector<Value> weights;
  for (const Node& node : result.nodes) {
    const size_t count = node.is(ops::kFusedConv) ? 2 : op_of(node) == &ops::normalize() ? 3 : 0;
    for (size_t i = 1; i <= count; ++i) {
      if (node.inputs[i] != kAbsent && is_steady(result, node.inputs[i]))
        weights.push_back(node.inputs[i]);
    }
  }
  return compute_once(std::move(result), weights);
}

}  // namespace paddle::ir
