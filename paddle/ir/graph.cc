#include "paddle/ir/graph.h"

#include "paddle/dispatch/apply.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/sizes.h"

namespace paddle::ir {
namespace {

// Longer vectors are data rather than shapes, and longer chains are not worth the stack.
constexpr int64_t kMostIntegers = int64_t{2} * kMaxRank;
constexpr int kDeepestDerivation = 256;

// Whether the node makes a great many elements out of fewer. That is left for the program to do:
// otherwise a small file could make its loader take any amount of memory.
bool inflates(const Program& program, const Node& node) {
  const auto largest = [&](const Values& values) {
    int64_t most = int64_t{1} << 24;
    for (Value value : values) {
      if (value != kAbsent && is_known(program.types[value].shape))
        most = std::max(most, product(program.types[value].shape).value());
    }
    return most;
  };
  return largest(node.outputs) > largest(node.inputs);
}

Dim is_nonzero(Dim value) { return min(Dim(1), max(value, 0 - value)); }

std::optional<Dim> evaluate_on_sizes(const expr::Expression& expression, const Shape& arguments) {
  using enum expr::Opcode;
  Shape values;
  for (const auto& [opcode, operands, constant] : expression.code()) {
    const auto operand = [&, &opcode = opcode, &operands = operands](int k) {
      return k < expr::operand_count(opcode) ? values[operands[k]] : 0;
    };
    const Dim a = operand(0);
    const Dim b = operand(1);
    const Dim c = operand(2);
    switch (opcode) {
      case kInput: values.push_back(arguments[operands[0]]); break;
      case kConstant: values.push_back(static_cast<int64_t>(constant)); break;
      case kCopy: values.push_back(a); break;
      case kNeg: values.push_back(0 - a); break;
      case kAbs: values.push_back(max(a, 0 - a)); break;
      case kAdd: values.push_back(a + b); break;
      case kSub: values.push_back(a - b); break;
      case kMul: values.push_back(a * b); break;
      case kMulAdd: values.push_back(a * b + c); break;
      case kFloorDiv: values.push_back(a / b); break;
      case kMod: values.push_back(a - a / b * b); break;
      case kMin: values.push_back(min(a, b)); break;
      case kMax: values.push_back(max(a, b)); break;
      case kEqual: values.push_back(1 - is_nonzero(a - b)); break;
      case kNotEqual: values.push_back(is_nonzero(a - b)); break;
      case kLess: values.push_back(ops::is_less(a, b)); break;
      case kLessEqual: values.push_back(1 - ops::is_less(b, a)); break;
      case kSelect: values.push_back(c + is_nonzero(a) * (b - c)); break;
      default: return std::nullopt;
    }
  }
  return values.back();
}

}  // namespace

Graph::Graph(const Program& program)
    : program_{.types = program.types,
               .sizes = program.sizes,
               .inputs = program.inputs,
               .constants = program.constants,
               .overwrites = program.overwrites},
      facts_(program.types.size()) {
  for (const auto& [value, tensor] : program.constants) facts_[value].constant = true;
}

Value Graph::add_value(TensorSpec type) {
  facts_.emplace_back();
  return program_.add_value(std::move(type));
}

Value Graph::add_input(TensorSpec type) {
  const Value value = add_value(std::move(type));
  facts_[value].differentiable = kInexact.contains(this->type(value).dtype);
  return value;
}

Value Graph::add_constant(const Tensor& tensor) {
  const Value value = add_value(tensor.spec());
  facts_[value].constant = true;
  program_.constants.emplace(value, tensor.alias());
  return value;
}

Values Graph::add(Node node, const Specs& types) {
  for (const TensorSpec& type : types) node.outputs.push_back(add_value(type));
  add(std::move(node));
  return program_.nodes.back().outputs;
}

void Graph::add(Node node) {
  bool differentiable = false;
  bool constant = !has_effect(node) && !has_regions(node);
  for (Value input : node.inputs) {
    if (input == kAbsent) continue;
    differentiable |= facts_[input].differentiable;
    constant &= facts_[input].constant;
  }
  constant = constant && symbols_of(program_, node).empty() && !inflates(program_, node);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    facts_[node.outputs[i]] = {static_cast<int>(program_.nodes.size()),
                               differentiable && passes_gradient(program_, node, i), constant};
  }
  program_.nodes.push_back(std::move(node));
}

Values Graph::add(const Primitive& primitive, Values inputs, Attributes attributes) {
  Node node{&primitive, std::move(inputs), {}, OwnedAttributes(attributes)};
  Substitution unchanged;
  Specs types = infer(program_, node, attributes, unchanged);
  for (TensorSpec& result : types) {
    if (!node.inputs.empty()) result.place = type(node.inputs[0]).place;
  }
  return add(std::move(node), types);
}

void Graph::truncate(size_t values, size_t nodes) {
  const auto is_gone = [&](const auto& entry) {
    return std::cmp_greater_equal(entry.first, values);
  };
  std::erase_if(program_.constants, is_gone);
  std::erase_if(evaluated_, is_gone);
  std::erase_if(integers_, is_gone);
  program_.types.resize(values);
  facts_.resize(values);
  program_.nodes.resize(nodes);
}

const Node* Graph::producer(Value value) const {
  if (value == kAbsent || facts_[value].producer < 0) return nullptr;
  return &program_.nodes[facts_[value].producer];
}

Value Graph::viewed(Value value) const {
  while (producer(value) && producer(value)->primitive->view) value = producer(value)->inputs[0];
  return value;
}

Tensor Graph::evaluate(Value value) {
  check<ErrorKind::kUncapturable>(is_constant(value),
                                  "the value is not known until the program runs");
  const TracerMode running(nullptr);
  const GradMode no_grad(false);
  const AutocastMode as_captured(nullptr);
  const auto known = [&](Value wanted) -> const Tensor* {
    if (!producer(wanted)) return &program_.constants.at(wanted);
    const auto found = evaluated_.find(wanted);
    return found == evaluated_.end() ? nullptr : &found->second;
  };
  for (std::vector pending = {value}; !pending.empty();) {
    if (known(pending.back())) {
      pending.pop_back();
      continue;
    }
    const Node& node = *producer(pending.back());
    Tensors operands;
    for (Value input : node.inputs) {
      if (input == kAbsent || known(input)) {
        operands.push_back(input == kAbsent ? Tensor() : *known(input));
      } else {
        pending.push_back(input);
      }
    }
    if (operands.size() < node.inputs.size()) continue;
    const Tensors results = apply(*node.primitive, operands, node.attributes);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      evaluated_[node.outputs[i]] =
          i < results.size() ? results[i] : ops::zeros(type(node.outputs[i]));
    }
  }
  return *known(value);
}

std::optional<Shape> Graph::integers(Value value) {
  const TensorSpec& spec = type(value);
  if (!kIntegral.contains(spec.dtype) || spec.shape.size() > 1 || !is_known(spec.shape))
    return std::nullopt;
  if (is_constant(value)) return ops::read_sizes(evaluate(value));
  // Narrow integers wrap around, which sizes don't.
  const bool is_narrow = spec.dtype != DType::kBool && item_size(spec.dtype) < 4;
  static thread_local int depth = 0;
  if (is_narrow || product(spec.shape).value() > kMostIntegers || depth > kDeepestDerivation)
    return std::nullopt;
  const Node* node = producer(value);
  if (!node) return integers_of_input ? integers_of_input(value) : std::nullopt;
  const auto [entry, is_new] = integers_.try_emplace(value);
  std::optional<Shape>& known = entry->second;
  if (is_new) {
    ++depth;
    try {
      known = derive_integers(*node, value);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): left for the program to meet
    }
    --depth;
  }
  return known;
}

std::optional<Shape> Graph::derive_integers(const Node& node, Value value) {
  if (node.is(ops::kSize)) return node.attributes.as<ops::Sizes>().values;
  std::vector<Shape> operands;
  for (Value input : node.inputs) {
    std::optional<Shape> known = input == kAbsent ? Shape{0} : integers(input);
    if (!known) return std::nullopt;
    operands.push_back(*std::move(known));
  }
  const int64_t count = product(type(value).shape).value();
  const auto item = [&](size_t operand, int64_t i) {
    return operands[operand][operands[operand].size() == 1 ? 0 : i];
  };
  Shape result;
  if (node.is(ops::kConcat)) {
    for (const Shape& piece : operands) result.append(piece);
  } else if (node.is(ops::kProd)) {
    result.push_back(product(operands[0]));
  } else if (node.primitive->view) {
    // Run on positions, a view tells where each of its elements comes from.
    const Shape& shape = type(node.inputs[0]).shape;
    Symbols symbols;
    node.attributes.collect_symbols(symbols);
    if (!symbols.empty()) return std::nullopt;
    const TracerMode running(nullptr);
    const Tensor positions = ops::view_as(ops::iota(product(shape), DType::kInt64, {}), shape);
    const size_t slot = std::ranges::find(node.outputs, value) - node.outputs.begin();
    for (Dim position : ops::read_sizes(apply(*node.primitive, {positions}, node.attributes)[slot]))
      result.push_back(operands[0][position.value()]);
  } else if (node.is(ops::kTake)) {
    const int64_t size = std::ssize(operands[0]);
    for (Dim index : operands[1]) {
      if (index.value() < -size || index.value() >= size) return std::nullopt;
      result.push_back(operands[0][(index.value() + size) % size]);
    }
  } else if (node.is(ops::kElementwise)) {
    const auto& [op, compute, dtype] = node.attributes.as<ops::ElementwiseAttributes>();
    if (!kIntegral.contains(compute)) return std::nullopt;
    for (int64_t i = 0; i < count; ++i) {
      Shape arguments;
      for (size_t operand = 0; operand < operands.size(); ++operand)
        arguments.push_back(item(operand, i));
      const std::optional<Dim> element = evaluate_on_sizes(op->expression(), arguments);
      if (!element) return std::nullopt;
      result.push_back(dtype == DType::kBool ? is_nonzero(*element) : *element);
    }
  } else {
    return std::nullopt;
  }
  return result;
}

}  // namespace paddle::ir
