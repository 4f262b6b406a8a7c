#include <queue>

#include "paddle/ir/passes/passes.h"
#include "paddle/ir/passes/rewriter.h"
#include "paddle/ops/fused.h"

namespace paddle::ir {
namespace {

// Beyond these, a fused expression's tiles no longer fit the first cache.
constexpr size_t kMostOperands = 12;
constexpr size_t kMostInstructions = 64;

const ops::ElementwiseAttributes& attributes_of(const Node& node) {
  return node.attributes.as<ops::ElementwiseAttributes>();
}

// An expression runs in one type. A node can join it if its result is exact in that type, so
// fusing never changes a bit.
bool runs_in(const Node& node, DType lane) {
  const auto& [op, compute, result] = attributes_of(node);
  if (op == &ops::identity && result == lane) return kReals.contains(compute);
  return compute == lane && (result == lane || result == DType::kBool);
}

class Fusion {
 public:
  explicit Fusion(Program& program)
      : program_(program), uses_(count_uses(program)), producers_(program.types.size(), -1) {
    for (int i = 0; i < std::ssize(program.nodes); ++i) {
      if (program.nodes[i].is(ops::kElementwise)) producers_[program.nodes[i].outputs[0]] = i;
    }
  }

  void run() {
    std::vector<bool> absorbed(program_.nodes.size());
    for (size_t i = program_.nodes.size(); i-- > 0;) {
      Node& root = program_.nodes[i];
      if (absorbed[i] || !root.is(ops::kElementwise) ||
          !kFloats.contains(attributes_of(root).compute))
        continue;
      const std::set<Value> inner = grow(root);
      for (Value value : inner) absorbed[producers_[value]] = true;
      if (!inner.empty()) join(root, inner);
    }
    // A root checks the sizes that its members did.
    std::vector<Node> nodes = std::exchange(program_.nodes, {});
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (absorbed[i]) continue;
      if (nodes[i].is(ops::kElementwise))
        producers_[nodes[i].outputs[0]] = static_cast<int>(program_.nodes.size());
      program_.nodes.push_back(std::move(nodes[i]));
    }
    for (Node& node : program_.nodes) {
      if (node.is(ops::kSum) || node.is(ops::kMean)) join_reduction(node);
    }
  }

 private:
  // The values that nothing but the root needs, and that are as large as its result. Later nodes
  // come first, so all of a value's readers have been decided when its turn comes.
  std::set<Value> grow(const Node& root) const {
    const TensorSpec& type = program_.types[root.outputs[0]];
    const DType lane = widened(attributes_of(root).compute);
    std::set<Value> inner;
    std::map<Value, int> reads;
    std::priority_queue<int> candidates;
    size_t instructions = 0;
    const auto admit = [&](const Node& node) {
      instructions += attributes_of(node).op->expression().code().size();
      for (Value input : node.inputs) {
        if (input != kAbsent && reads[input]++ == 0 && producers_[input] >= 0)
          candidates.push(producers_[input]);
      }
    };
    for (admit(root); !candidates.empty();) {
      const Node& node = program_.nodes[candidates.top()];
      candidates.pop();
      const Value value = node.outputs[0];
      if (reads[value] < uses_[value] || program_.types[value].shape != type.shape ||
          program_.types[value].place != type.place || !runs_in(node, lane) ||
          reads.size() - inner.size() >= kMostOperands || instructions >= kMostInstructions)
        continue;
      inner.insert(value);
      admit(node);
    }
    return inner;
  }

  void join(Node& root, const std::set<Value>& inner) const {
    Values operands;
    expr::Expression expression([&] {
      std::map<Value, expr::Term> terms;
      const auto inlined = [&](const Node& node) {
        return attributes_of(node).op->expression().inlined([&](int position) {
          const Value input = node.inputs[position];
          if (!terms.contains(input)) {
            terms.emplace(input, expr::Term::input(static_cast<int>(operands.size())));
            operands.push_back(input);
          }
          return terms.at(input);
        });
      };
      for (Value value : inner) {
        const Node& node = program_.nodes[producers_[value]];
        const expr::Term term = inlined(node);
        const expr::Opcode last = attributes_of(node).op->expression().code().back().opcode;
        const bool is_zero_or_one =
            expr::Opcode::kEqual <= last && last <= expr::Opcode::kLessEqual;
        terms.emplace(value, attributes_of(node).result == DType::kBool && !is_zero_or_one
                                 ? not_equal(term, 0)
                                 : term);
      }
      return inlined(root);
    });
    ops::ElementwiseAttributes fused = attributes_of(root);
    fused.op = &ops::Elementwise::interned("fused", static_cast<int>(operands.size()),
                                           std::move(expression));
    root.attributes = OwnedAttributes(fused);
    root.inputs = operands;
  }

  void join_reduction(Node& node) const {
    const Value terms = node.inputs[0];
    const TensorSpec& type = program_.types[terms];
    const bool is_short = is_known(type.shape) && product(type.shape).value() < kLongKernelElements;
    if (producers_[terms] < 0 || uses_[terms] > 1 || is_short || !kWideFloats.contains(type.dtype))
      return;
    const Node& source = program_.nodes[producers_[terms]];
    if (merges_sizes(program_, source)) return;
    node.attributes = OwnedAttributes(ops::FusedReduction{
        attributes_of(source), node.attributes.as<ops::Reduction>(), node.is(ops::kMean)});
    node.primitive = &ops::kFusedReduction;
    node.inputs = source.inputs;
  }

  Program& program_;
  std::vector<int> uses_;
  std::vector<int> producers_;
};

}  // namespace

Program fuse_elementwise(Program program) {
  // Numbered afresh, values are in the order of their nodes.
  program = without_dead_code(std::move(program));
  Fusion(program).run();
  return without_dead_code(std::move(program));
}

}  // namespace paddle::ir
