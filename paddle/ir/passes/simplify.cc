#include <ranges>

#include "paddle/ir/control.h"
#include "paddle/ir/passes/passes.h"
#include "paddle/ir/passes/rewriter.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/sizes.h"

namespace paddle::ir {
namespace {

// A larger constant is computed on each run, rather than kept and saved.
constexpr int64_t kMostFoldedElements = int64_t{1} << 18;
// Definitions use other composites, but not deeply.
constexpr int kMostExpansions = 4;

bool is_control(const Node& node) { return node.is(kCond) || node.is(kWhile) || node.is(kCall); }

// Takes out what only gradients need, and expands composites.
class Lowering {
 public:
  Lowering(const Program& program, const Names& expanded)
      : rewriter_(program), expanded_(expanded) {}

  Program run() {
    return rewriter_.run([&](Node& node) { return lower(node); });
  }
  bool has_expanded() const { return has_expanded_; }

 private:
  bool lower(Node& node) {
    if (is_marker(node)) return rewriter_.replace(node, node.inputs);
    if (is_control(node) && rewriter_.uses(node.outputs.back()) == 0) return lower_control(node);
    return expanded_.contains(node.primitive->name) && node.primitive->definition &&
           !node.primitive->has(kOpaque) && expand(node);
  }

  bool lower_control(Node& node) {
    Control control = node.attributes.as<Control>();
    if (node.is(kCall) && control.body->nodes.size() == 1) {
      has_expanded_ = true;
      return rewriter_.replace(
          node, control.body->executor().run(rewriter_.tensors(node.inputs), control.sizes));
    }
    control.taped = false;
    node.attributes = OwnedAttributes(control);
    change_regions(node, [&](const Program& region) { return simplify(region, expanded_); });
    return false;
  }

  bool expand(const Node& node) {
    Tensors results;
    try {
      results = node.primitive->definition(rewriter_.tensors(node.inputs), node.attributes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUncapturable) throw;
      return false;  // it loops over a size that is unknown
    }
    for (size_t i = results.size(); i < node.outputs.size(); ++i) {
      if (rewriter_.uses(node.outputs[i]) > 0) return false;
    }
    has_expanded_ = true;
    return rewriter_.replace(node, results);
  }

  Rewriter rewriter_;
  const Names& expanded_;
  bool has_expanded_ = false;
};

class Simplifier {
 public:
  explicit Simplifier(const Program& program)
      : rewriter_(program),
        graph_(rewriter_.graph()),
        bound_by_(symbols_bound_by_nodes(program)),
        is_given_out_(program.types.size()) {
    for (Value output : program.outputs) is_given_out_[output] = true;
    for (const Node& node : program.nodes | std::views::reverse) {
      const auto leaves = [&](Value output) { return is_given_out_[output]; };
      if (node.primitive->view && std::ranges::any_of(node.outputs, leaves))
        is_given_out_[node.inputs[0]] = true;
    }
  }

  Program run() {
    size_t position = 0;
    return rewriter_.run([&](Node& node) {
      const bool binds_sizes = !bound_by_[position++].empty();
      for (Value& input : node.inputs) input = canonical(input);
      if (node.primitive->view && simplify_view(node)) return true;
      if (node.is(ops::kElementwise) && (simplify_elementwise(node) || join_pieces(node)))
        return true;
      if (node.is(ops::kUnslice) && node.attributes.as<ops::Placement>().ranges ==
                                        ops::whole_ranges(graph_.type(node.outputs[0]).shape))
        return rewriter_.replace(node, node.inputs[0]);
      const auto is_variable = [&](Value input) {
        return input != kAbsent && !graph_.is_constant(input);
      };
      if (std::ranges::any_of(node.inputs, is_variable)) {
        for (Value& input : node.inputs) input = folded(input);
      }
      return (node.is(ops::kAssume) ||
              (!binds_sizes && !node.outputs.empty() && !has_effect(node))) &&
             merge_repeated(node);
    });
  }

 private:
  // Equal numbers are one value, so that the nodes that read them can be found equal.
  Value canonical(Value value) {
    if (value == kAbsent || !graph_.is_constant(value) || graph_.producer(value)) return value;
    const Tensor& constant = graph_.program().constants.at(value);
    if (constant.rank() > 0 || !constant.place().is_host()) return value;
    std::string key(reinterpret_cast<const char*>(constant.bytes()), item_size(constant.dtype()));
    key += name_of(constant.dtype());
    return numbers_.try_emplace(std::move(key), value).first->second;
  }

  Value folded(Value value) {
    const Node* node = graph_.producer(value);
    if (!node || !graph_.is_constant(value)) return value;
    const bool repeats = node->is(ops::kFull) || node->is(ops::kBroadcast);
    if (product(graph_.type(value).shape).value() > (repeats ? kMaxRank : kMostFoldedElements))
      return value;
    const auto [entry, is_new] = folded_.try_emplace(value, value);
    try {
      if (is_new) entry->second = canonical(graph_.add_constant(graph_.evaluate(value)));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): for the program to raise, if it runs
    }
    return entry->second;
  }

  bool merge_repeated(const Node& node) {
    auto& alike = seen_[{node.primitive, {node.inputs.begin(), node.inputs.end()}}];
    for (const auto& [attributes, outputs] : alike) {
      if (attributes == node.attributes) return rewriter_.replace(node, outputs);
    }
    alike.emplace_back(node.attributes, node.outputs);
    return false;
  }

  bool simplify_view(Node& node) {
    if (const Node* inner = rewriter_.producer(node.inputs[0], *node.primitive)) {
      if (node.is(ops::kTranspose)) {
        Ints permutation;
        for (int64_t axis : node.attributes.as<Ints>())
          permutation.push_back(inner->attributes.as<Ints>()[axis]);
        node.attributes = OwnedAttributes(permutation);
      }
      // Reshaping strided elements may copy them, which should happen once.
      if (node.is(ops::kTranspose) || node.is(ops::kBroadcast) ||
          (node.is(ops::kReshape) && is_dense(inner->inputs[0])))
        node.inputs[0] = inner->inputs[0];
    }
    const Shape& shape = graph_.type(node.inputs[0]).shape;
    const bool changes_nothing =
        node.is(ops::kTranspose) ? std::ranges::is_sorted(node.attributes.as<Ints>())
        : node.is(ops::kSlice)
            ? node.attributes.as<Ranges>() == ops::whole_ranges(shape)
            : node.outputs.size() == 1 && graph_.type(node.outputs[0]).shape == shape;
    return changes_nothing && rewriter_.replace(node, node.inputs[0]);
  }

  bool is_dense(Value value) {
    const Node* node = graph_.producer(value);
    return !node || !node->primitive->view ||
           (node->is(ops::kReshape) && is_dense(node->inputs[0]));
  }

  bool simplify_elementwise(Node& node) {
    const auto& [op, compute, result] = node.attributes.as<ops::ElementwiseAttributes>();
    // A copy that gathers strided elements saves each of its readers from doing so, and a copy of
    // an input that is saved for the gradient shields it from later writes.
    if (op == &ops::identity && graph_.type(node.inputs[0]).dtype == result &&
        is_dense(node.inputs[0]) &&
        !(is_given_out_[node.outputs[0]] && !graph_.producer(graph_.viewed(node.inputs[0]))))
      return rewriter_.replace(node, node.inputs[0]);

    // One number serves for a tensor full of it, where other operands give the result its shape.
    const Shape shape = graph_.type(node.outputs[0]).shape;
    for (Value& input : node.inputs) {
      const Node* full = rewriter_.producer(input, ops::kFull);
      const auto gives_shape = [&](Value other) {
        return other != kAbsent && other != input && graph_.type(other).shape == shape;
      };
      if (!full || shape.empty() || !is_known(shape) ||
          std::ranges::none_of(node.inputs, gives_shape))
        continue;
      const TensorSpec one{{}, graph_.type(input).dtype, graph_.type(input).place};
      input = rewriter_.value(apply1(ops::kFull, {rewriter_.tensor(full->inputs[0])}, one));
    }
    return false;
  }

  // The gradients of two slices that make up an axis are each padded with zeros, and then added.
  bool join_pieces(const Node& node) {
    if (node.attributes.as<ops::ElementwiseAttributes>().op != &ops::add) return false;
    const TensorSpec type = graph_.type(node.outputs[0]);
    std::vector<std::pair<Value, Ranges>> pieces;
    for (Value input : node.inputs) {
      const Node* padded = rewriter_.producer(input, ops::kUnslice);
      if (!padded || graph_.type(input).shape != type.shape ||
          graph_.type(input).dtype != type.dtype || !graph_.is_constant(padded->inputs[1]) ||
          graph_.evaluate(padded->inputs[1]).item().to<bool>())
        return false;
      pieces.emplace_back(padded->inputs[0], padded->attributes.as<ops::Placement>().ranges);
    }
    for (int axis = 0; std::cmp_less(axis, type.shape.size()); ++axis) {
      if (pieces[0].second[axis].start != 0) std::swap(pieces[0], pieces[1]);
      const Dim cut = pieces[0].second[axis].count;
      Ranges first = ops::whole_ranges(type.shape);
      Ranges second = first;
      first[axis].count = cut;
      second[axis] = {cut, type.shape[axis] - cut};
      if (pieces[0].second != first || pieces[1].second != second) continue;
      return rewriter_.replace(
          node, rewriter_.value(
                    ops::concat(rewriter_.tensors({pieces[0].first, pieces[1].first}), axis)));
    }
    return false;
  }

  Rewriter rewriter_;
  Graph& graph_;
  std::vector<Shape> bound_by_;
  std::vector<bool> is_given_out_;
  std::unordered_map<std::string, Value> numbers_;
  std::unordered_map<Value, Value> folded_;
  std::map<std::pair<const Primitive*, std::vector<Value>>,
           std::vector<std::pair<OwnedAttributes, Values>>>
      seen_;
};

}  // namespace

Program simplify(const Program& program, const Names& expanded) {
  Program result = without_dead_code(program);
  for (int round = 0; round < kMostExpansions; ++round) {
    const Program source = std::move(result);
    Lowering lowering(source, expanded);
    result = lowering.run();
    if (!lowering.has_expanded()) break;
  }
  return Simplifier(result).run();
}

}  // namespace paddle::ir
