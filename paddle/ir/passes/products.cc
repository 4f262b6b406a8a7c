#include "paddle/ir/passes/passes.h"
#include "paddle/ir/passes/rewriter.h"
#include "paddle/ir/passes/steadiness.h"
#include "paddle/ops/fused.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/normalization.h"
#include "paddle/ops/views.h"

namespace paddle::ir {
namespace {

// The operands of kFusedConv.
enum : uint8_t { kImage, kWeight, kBias, kAddend, kFactor, kShift, kOperandCount };

const ops::Elementwise* activation_of(const Node& conv) {
  return conv.attributes.as<ops::FusedConvolution>().activation;
}

// Of an op that is a line in the operand `x`: which operand is the slope, or else `x` itself.
std::optional<size_t> slope_operand(const ops::Elementwise* op, size_t x) {
  if (op == &ops::add || (op == &ops::subtract && x == 0)) return x;
  if (op == &ops::multiply) return 1 - x;
  if (op == &ops::scale && x == 0) return 1;
  if (op == &ops::normalize() && x == 0) return 2;
  return std::nullopt;
}

class ProductFusion {
 public:
  ProductFusion(const Program& program, bool may_be_steady)
      : rewriter_(program), graph_(rewriter_.graph()), steadiness_(program, may_be_steady) {}

  Program run() {
    return rewriter_.run([&](Node& node) {
      const ops::Elementwise* op = op_of(node);
      if (node.is(ops::kConv)) start_conv(node);
      if (node.is(ops::kMatmul)) start_matmul(node);
      if (!op || fold_affine(node)) return false;
      if (op == &ops::add && !take_bias(node)) take_addend(node);
      if (ops::is_fusable(*op)) take_activation(node);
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
    if (conv && (activation_of(*conv) != &ops::identity || conv->inputs[kFactor] != kAbsent))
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
        .conv = node.attributes.as<ops::Convolution>(), .steady = is_steady(node.inputs[kWeight])});
    while (node.inputs.size() < kOperandCount) node.inputs.push_back(kAbsent);
  }

  void start_matmul(Node& node) {
    if (graph_.type(node.outputs[0]).dtype != DType::kFloat32) return;
    const Value stored = graph_.viewed(node.inputs[1]);
    node.primitive = &ops::kFusedMatmul;
    node.attributes = OwnedAttributes(
        ops::FusedMatmul{.steady = !graph_.producer(stored) && is_steady(node.inputs[1])});
    node.inputs.insert(0, kAbsent);
  }

  // Whether the value is steady, and the same for all pixels of images of this rank.
  bool is_per_channel(Value value, size_t rank) {
    const Shape& shape = graph_.type(value).shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != 1 && axis + rank - shape.size() != 1) return false;
    }
    return is_known(shape) && is_steady(value);
  }

  // Batch norm and the like go into a convolution's weights, or else follow its activation.
  bool fold_affine(Node& node) {
    const ops::Elementwise* op = op_of(node);
    const size_t x = node.inputs.size() == 2 && is_steady(node.inputs[0]);
    const std::optional<size_t> slope = slope_operand(op, x);
    if (!slope) return false;
    std::optional<Node> conv = sole_source(node, x, ops::kFusedConv);
    if (!conv || !is_steady(conv->inputs[kWeight]) || !is_steady(conv->inputs[kBias])) return false;
    const Tensor weight = rewriter_.tensor(conv->inputs[kWeight]);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (i != x && !is_per_channel(node.inputs[i], weight.rank())) return false;
    }
    const bool is_bare = open_conv(node, x) && conv->inputs[kAddend] == kAbsent;
    // After a sum, this would keep the activation that follows from joining the convolution.
    if (!is_bare && open_conv(node, x)) return false;

    const Shape channels = {weight.dim(0)};
    const auto per_filter = [&](Value value, const Scalar& otherwise) {
      const Tensor values = value == kAbsent ? Tensor::literal(otherwise) : rewriter_.tensor(value);
      return ops::broadcast_to(ops::cast(ops::flatten(values, 0, -1), DType::kFloat32), channels);
    };
    Value& shift = conv->inputs[is_bare ? kBias : kShift];
    Tensors operands;
    for (size_t i = 0; i < node.inputs.size(); ++i)
      operands.push_back(per_filter(i == x ? shift : node.inputs[i], 0));
    shift = rewriter_.value(op->call(operands));
    if (!is_bare) {
      Value& factor = conv->inputs[kFactor];
      factor = rewriter_.value(per_filter(factor, 1) *
                               (slope == x ? Tensor::literal(1) : operands[*slope]));
    } else if (slope != x) {
      Shape column(weight.rank(), 1);
      column[0] = channels[0];
      conv->inputs[kWeight] = rewriter_.value(weight * ops::view_as(operands[*slope], column));
    }
    take_over(node, *std::move(conv));
    return true;
  }

  bool take_bias(Node& node) {
    std::optional<Node> product = sole_source(node, 0, ops::kFusedMatmul);
    if (!product || product->inputs[0] != kAbsent || product->inputs[3] != kAbsent) return false;
    const TensorSpec& result = graph_.type(node.outputs[0]);
    const TensorSpec& bias = graph_.type(node.inputs[1]);
    if (bias.shape != Shape{result.shape.back()} || bias.dtype != result.dtype ||
        bias.place != result.place)
      return false;
    product->inputs[3] = node.inputs[1];
    take_over(node, *std::move(product));
    return true;
  }

  // The later product takes the sum, so that the earlier result can be written over.
  void take_addend(Node& node) {
    const auto age = [&](size_t operand) { return graph_.producer(node.inputs[operand]); };
    const size_t later = std::less()(age(0), age(1));
    for (const size_t operand : {later, 1 - later}) {
      const Value addend = node.inputs[1 - operand];
      if (!has_type_of(node, addend)) continue;
      if (std::optional<Node> conv = open_conv(node, operand);
          conv && conv->inputs[kAddend] == kAbsent) {
        conv->inputs[kAddend] = addend;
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
  } else if (node.is(ops::kFusedConv) && node.inputs[kAddend] == kAbsent) {
    const ops::FusedConvolution fused = node.attributes.as<ops::FusedConvolution>();
    if (fused.steady || fused.activation != &ops::identity) return;
    node.primitive = &ops::kConv;
    node.attributes = OwnedAttributes(fused.conv);
    node.inputs.resize(kAddend);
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
    const size_t count = node.is(ops::kFusedConv)           ? kShift
                         : op_of(node) == &ops::normalize() ? 3
                                                            : 0;
    for (size_t i = 1; i <= count; ++i) {
      if (node.inputs[i] != kAbsent && is_steady(result, node.inputs[i]))
        weights.push_back(node.inputs[i]);
    }
  }
  return compute_once(std::move(result), weights);
}

}  // namespace paddle::ir
