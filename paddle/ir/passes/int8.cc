#include "paddle/ir/passes/int8.h"

#include "paddle/ir/passes/passes.h"
#include "paddle/ir/passes/rewriter.h"
#include "paddle/ir/passes/steadiness.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/int8.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/normalization.h"
#include "paddle/ops/pooling.h"
#include "paddle/ops/quantization.h"
#include "paddle/ops/reduction.h"

namespace paddle::ir {
namespace {

using enum ops::Int8Product::Operand;

// A longer chain of views and joins is rounded at its end, and so the stack stays shallow.
constexpr int kFurthestMove = 32;

const Node* made_by(const Graph& graph, Value value, const ops::Elementwise& op) {
  const Node* node = graph.producer(value);
  return node && op_of(*node) == &op ? node : nullptr;
}

// Drops the notes of ranges, and takes a relu that follows a rounding before it.
Program tidied(const Program& program) {
  Rewriter rewriter(program);
  Graph& graph = rewriter.graph();
  return rewriter.run([&](Node& node) {
    if (op_of(node) == &ops::expecting_range()) return rewriter.replace(node, node.inputs[0]);
    if (op_of(node) != &ops::relu || rewriter.uses(node.inputs[0]) != 1) return false;
    const Node* outer = made_by(graph, node.inputs[0], ops::dequantizing());
    const Node* inner = outer ? made_by(graph, outer->inputs[0], ops::quantizing()) : nullptr;
    if (!inner || rewriter.uses(outer->inputs[0]) != 1) return false;
    Node quantize = *inner;
    Node dequantize = *outer;
    quantize.inputs[0] = rewriter.value(ops::relu(rewriter.tensor(quantize.inputs[0])));
    dequantize.inputs[0] = graph.add(ops::kElementwise, quantize.inputs, quantize.attributes)[0];
    dequantize.outputs = node.outputs;
    node = std::move(dequantize);
    return false;
  });
}

// Which values can have no negative element. Steps are positive.
class Signs {
 public:
  bool is_unsigned(Graph& graph, Value value) {
    while (seen_ < graph.program().nodes.size()) {
      const Node& node = graph.program().nodes[seen_++];
      if (gives_unsigned(graph, node)) unsigned_.insert(node.outputs.begin(), node.outputs.end());
    }
    return holds(graph, value);
  }

 private:
  static bool rectifies(const ops::Elementwise& op) {
    return &op == &ops::relu || &op == &ops::sigmoid || &op == &ops::relu6 ||
           op.name() == "hardsigmoid";
  }

  bool holds(Graph& graph, Value value) const {
    const auto& constants = graph.program().constants;
    const auto constant = constants.find(value);
    if (constant == constants.end()) return unsigned_.contains(value);
    const Tensor& number = constant->second;
    return number.numel() == 1 && kReals.contains(number.dtype()) &&
           number.item().to<double>() >= 0;
  }

  bool gives_unsigned(Graph& graph, const Node& node) const {
    if (node.is(ops::kRequantize)) return node.attributes.as<ops::Levels>().low == 0;
    if (node.is(ops::kInt8Product)) {
      const auto& product = node.attributes.as<ops::Int8Product>();
      return rectifies(*product.activation) ||
             (node.inputs[kStep] != kAbsent && product.levels.low == 0);
    }
    const ops::Elementwise* op = op_of(node);
    if (op && rectifies(*op)) return true;
    const auto has_sign = [&](Value input) { return holds(graph, input); };
    if (node.primitive->view || op == &ops::dequantizing() || node.is(ops::kTake) ||
        node.is(ops::kAvgPool) || node.is(ops::kMean) ||
        ((node.is(ops::kMaxPool) || node.is(ops::kMaxPoolValues)) &&
         ops::covers_image(node.attributes.as<ops::Pooling>())))
      return has_sign(node.inputs[0]);
    // Integers could wrap around.
    const bool is_arithmetic = (op == &ops::add || op == &ops::multiply || op == &ops::scale) &&
                               kFloats.contains(graph.type(node.outputs[0]).dtype);
    return (is_arithmetic || node.is(ops::kConcat) || node.is(ops::kUnslice)) &&
           std::ranges::all_of(node.inputs, has_sign);
  }

  std::set<Value> unsigned_;
  size_t seen_ = 0;
};

bool has_kernel(Place place, const Shape& weight, const ops::Int8Product& product) {
  const Kernel& kernel = ops::kInt8Product.kernels[static_cast<int>(place.kind)];
  return kernel.run &&
         kernel.accepts(Tensors{Tensor(), Tensor::dataless(weight, DType::kInt8)}, product);
}

struct Quantized {
  Value levels, step;
};

class Int8Fusion {
 public:
  explicit Int8Fusion(const Program& program) : rewriter_(program), graph_(rewriter_.graph()) {}

  Program run() {
    return rewriter_.run([&](Node& node) {
      const ops::Elementwise* op = op_of(node);
      if (op == &ops::quantizing()) return round_early(node);
      if (node.is(ops::kConv) || node.is(ops::kMatmul)) start_product(node);
      if (op == &ops::normalize()) fold_batch_norm(node);
      if (op == &ops::add) take_addend(node);
      if (op && ops::is_fusable(*op)) take_activation(node);
      return keeps_levels(node) && dequantize_late(node);
    });
  }

 private:
  // Values that this pass made have no counted uses, and one reader.
  bool is_read_once(Value value) const { return rewriter_.uses(value) <= 1; }
  bool is_single(Value value) const { return product(graph_.type(value).shape) == 1; }
  bool is_float(Value value) const { return graph_.type(value).dtype == DType::kFloat32; }
  Value scalar(Value value) { return rewriter_.value(ops::view_as(rewriter_.tensor(value), {})); }

  std::optional<Quantized> dequantized(Value value) const {
    const Node* node = made_by(graph_, value, ops::dequantizing());
    if (!node || !is_float(value) || !is_float(node->inputs[1]) ||
        graph_.type(node->inputs[0]).dtype != DType::kInt8 ||
        graph_.type(node->inputs[0]).shape != graph_.type(value).shape)
      return std::nullopt;
    return Quantized{node->inputs[0], node->inputs[1]};
  }

  std::optional<Quantized> with_one_step(Value value) {
    const std::optional<Quantized> source = dequantized(value);
    if (!source || !is_single(source->step)) return std::nullopt;
    return Quantized{source->levels, scalar(source->step)};
  }

  // Whether the node only picks among the elements of its one operand.
  bool keeps_levels(const Node& node) const {
    return node.is(ops::kReshape) || node.is(ops::kTranspose) ||
           (node.is(ops::kMaxPool) && rewriter_.uses(node.outputs[1]) == 0 &&
            ops::covers_image(node.attributes.as<ops::Pooling>()));
  }

  Value on_levels(const Node& node, Values levels) {
    const Primitive& primitive = node.is(ops::kMaxPool) ? ops::kMaxPoolValues : *node.primitive;
    return graph_.add(primitive, std::move(levels), node.attributes)[0];
  }

  bool dequantize_late(const Node& node) {
    const std::optional<Quantized> x = with_one_step(node.inputs[0]);
    if (!x) return false;
    const Tensor levels = rewriter_.tensor(on_levels(node, {x->levels}));
    return rewriter_.replace(node,
                             rewriter_.value(ops::dequantize(levels, rewriter_.tensor(x->step))));
  }

  bool round_early(const Node& node) {
    const Value x = node.inputs[0];
    const auto is_bound = [&](Value value) {
      return graph_.is_constant(value) && is_single(value);
    };
    if (!is_float(x) || !is_float(node.inputs[1]) || !is_single(node.inputs[1]) ||
        !is_bound(node.inputs[2]) || !is_bound(node.inputs[3]) ||
        graph_.type(node.outputs[0]).dtype != DType::kInt8 ||
        graph_.type(node.outputs[0]).shape != graph_.type(x).shape)
      return false;
    const auto bound = [&](size_t i) { return graph_.evaluate(node.inputs[i]).item().to<int>(); };
    const ops::Levels levels{signs_.is_unsigned(graph_, x) ? 0 : bound(2), bound(3)};
    return rewriter_.replace(node, levels_of(x, scalar(node.inputs[1]), levels, 0));
  }

  // Rounds as early as gives the same levels.
  Value levels_of(Value x, Value step, ops::Levels levels, int depth) {
    if (const std::optional<Quantized> source = with_one_step(x))
      return graph_.add(ops::kRequantize, {source->levels, source->step, step}, levels)[0];
    if (graph_.producer(x) && is_read_once(x) && depth < kFurthestMove) {
      Node source = *graph_.producer(x);
      if (op_of(source) == &ops::relu)
        return levels_of(source.inputs[0], step, {0, levels.high}, depth + 1);
      if (source.is(ops::kInt8Product)) {
        ops::Int8Product product = source.attributes.as<ops::Int8Product>();
        product.levels = levels;
        source.inputs[kStep] = step;
        return graph_.add(ops::kInt8Product, source.inputs, product)[0];
      }
      if (keeps_levels(source) || source.is(ops::kConcat)) {
        for (Value& input : source.inputs) input = levels_of(input, step, levels, depth + 1);
        return on_levels(source, source.inputs);
      }
    }
    return graph_.add(ops::kRequantize, {x, kAbsent, step}, levels)[0];
  }

  // The steps of a weight, one for each output, unless they vary along another axis.
  Tensor steps_by_output(const Quantized& weight, size_t axis) {
    const Shape shape = graph_.type(weight.levels).shape;
    const Shape steps = graph_.type(weight.step).shape;
    const size_t from_end = shape.size() - axis;
    const bool fits = is_single(weight.step) || (from_end <= steps.size() &&
                                                 steps[steps.size() - from_end] == product(steps));
    if (!fits) return {};
    return ops::broadcast_to(ops::view_as(rewriter_.tensor(weight.step), {product(steps)}),
                             {shape[axis]});
  }

  void start_product(Node& node) {
    const bool is_matmul = node.is(ops::kMatmul);
    const std::optional<Quantized> weight = dequantized(node.inputs[1]);
    if (!weight) return;
    const Shape shape = graph_.type(weight->levels).shape;
    if (!is_known(shape) || (is_matmul && shape.size() != 2)) return;
    const std::optional<Quantized> x = with_one_step(node.inputs[0]);
    const Tensor steps = steps_by_output(*weight, is_matmul);
    if (!x || !steps) return;

    ops::Int8Product product{.is_unsigned = signs_.is_unsigned(graph_, x->levels)};
    if (!is_matmul) product.conv = node.attributes.as<ops::Convolution>();
    const Value bias = node.inputs[2];
    if (!has_kernel(graph_.type(node.outputs[0]).place, shape, product)) return;
    const Tensor zero = ops::cast(Tensor::literal(0), DType::kFloat32);
    node.primitive = &ops::kInt8Product;
    node.attributes = OwnedAttributes(product);
    node.inputs = {x->levels,
                   weight->levels,
                   rewriter_.value(steps * rewriter_.tensor(x->step)),
                   bias != kAbsent ? bias : rewriter_.value(ops::broadcast_to(zero, steps.shape())),
                   kAbsent,
                   kAbsent,
                   kAbsent};
  }

  bool has_type_of(const Node& node, Value value) const {
    return is_float(value) && is_float(node.outputs[0]) &&
           graph_.type(value).shape == graph_.type(node.outputs[0]).shape &&
           graph_.type(value).place == graph_.type(node.outputs[0]).place;
  }

  // A copy of the product that gives this operand to `reader` alone, before any activation.
  std::optional<Node> open_product(const Node& reader, size_t operand) {
    const Value value = reader.inputs[operand];
    const Node* source = rewriter_.producer(value, ops::kInt8Product);
    if (!source || !is_read_once(value) || !has_type_of(reader, value) ||
        source->attributes.as<ops::Int8Product>().activation != &ops::identity)
      return std::nullopt;
    Node product = *source;
    product.outputs = reader.outputs;
    return product;
  }

  void fold_batch_norm(Node& node) {
    std::optional<Node> source = open_product(node, 0);
    if (!source || source->inputs[kAddend] != kAbsent) return;
    const size_t rank = graph_.type(node.outputs[0]).shape.size();
    Shape per_output(source->attributes.as<ops::Int8Product>().is_matmul() ? 1 : rank - 1, 1);
    per_output[0] = graph_.type(source->inputs[kBias]).shape[0];
    Tensors norm = rewriter_.tensors(node.inputs);
    for (size_t i = 1; i < norm.size(); ++i) {
      if (!(norm[i].shape() == per_output && is_float(node.inputs[i])) && norm[i].rank() > 0)
        return;
      norm[i] = ops::cast(ops::flatten(norm[i], 0, -1), DType::kFloat32);
    }
    Values& inputs = source->inputs;
    inputs[kFactor] = rewriter_.value(rewriter_.tensor(inputs[kFactor]) * norm[2]);
    inputs[kBias] = rewriter_.value(
        ops::normalize()(rewriter_.tensor(inputs[kBias]), norm[1], norm[2], norm[3]));
    node = *std::move(source);
  }

  void take_addend(Node& node) {
    for (const size_t operand : {0, 1}) {
      const Value addend = node.inputs[1 - operand];
      std::optional<Node> source = open_product(node, operand);
      if (!source || source->inputs[kAddend] != kAbsent || !has_type_of(node, addend)) continue;
      const Quantized taken = with_one_step(addend).value_or(Quantized{addend, kAbsent});
      source->inputs[kAddend] = taken.levels;
      source->inputs[kAddendStep] = taken.step;
      node = *std::move(source);
      return;
    }
  }

  void take_activation(Node& node) {
    std::optional<Node> source = open_product(node, 0);
    if (!source) return;
    ops::Int8Product product = source->attributes.as<ops::Int8Product>();
    product.activation = op_of(node);
    source->attributes = OwnedAttributes(product);
    node = *std::move(source);
  }

  Rewriter rewriter_;
  Graph& graph_;
  Signs signs_;
};

// A product whose values are rounded for one reader, and also have others, gives both at once.
Program with_shared_roundings(Program program) {
  std::vector<Node*> producers(program.types.size());
  for (Node& node : program.nodes) {
    Node* const source = node.is(ops::kRequantize) ? producers[node.inputs[0]] : nullptr;
    if (source && source->is(ops::kInt8Product) && source->inputs[kStep] == kAbsent &&
        std::less()(producers[node.inputs[2]], source)) {
      ops::Int8Product product = source->attributes.as<ops::Int8Product>();
      product.levels = node.attributes.as<ops::Levels>();
      product.keeps_values = true;
      if (has_kernel(program.types[node.inputs[0]].place,
                     program.types[source->inputs[kWeight]].shape, product)) {
        source->attributes = OwnedAttributes(product);
        source->inputs[kStep] = node.inputs[2];
        source->outputs = {node.outputs[0], node.inputs[0]};
        producers[node.outputs[0]] = source;
        node.outputs.clear();
      }
    }
    for (Value output : node.outputs) producers[output] = &node;
  }
  std::erase_if(program.nodes,
                [](const Node& node) { return node.is(ops::kRequantize) && node.outputs.empty(); });
  return program;
}

// The operands that are weights, factors or steps, rather than data.
Slots parameters_of(const Node& node) {
  if (node.is(ops::kInt8Product)) return {kWeight, kFactor, kBias, kAddendStep, kStep};
  if (node.is(ops::kRequantize) || node.is(ops::kWeightOnlyMatmul)) return {1, 2};
  return {};
}

}  // namespace

Program compute_in_int8(const Program& program, bool may_be_steady) {
  const auto is_concerned = [](const Node& node) {
    return op_of(node) == &ops::dequantizing() || op_of(node) == &ops::expecting_range() ||
           node.is(ops::kWeightOnlyMatmul);
  };
  if (std::ranges::none_of(program.nodes, is_concerned)) return program;
  const Program tidy = tidied(program);
  Program result = Int8Fusion(tidy).run();

  Steadiness is_steady(result, may_be_steady);
  std::vector<Value> parameters;
  for (const Node& node : result.nodes) {
    const Slots slots = parameters_of(node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (slots.has(i) && node.inputs[i] != kAbsent && is_steady(result, node.inputs[i]))
        parameters.push_back(node.inputs[i]);
    }
  }
  return with_shared_roundings(compute_once(std::move(result), parameters));
}

}  // namespace paddle::ir
