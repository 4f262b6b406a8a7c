// Checks a program that was built outside the core, so that running it is as safe as calling ops.

#include "paddle/ir/program.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/sizes.h"

namespace paddle::ir {
namespace {

bool fits(std::string_view pattern, const Values& inputs) {
  const bool repeats = pattern.ends_with('*');
  const size_t fixed = pattern.size() - (repeats ? 2 : 0);
  if (repeats ? inputs.size() < fixed : inputs.size() != fixed) return false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] == kAbsent && pattern[std::min(i, fixed)] != '?') return false;
  }
  return true;
}

void check_expression(const Node& node) {
  const ops::Elementwise& op = *node.attributes.as<ops::ElementwiseAttributes>().op;
  check(std::cmp_equal(op.arity(), node.inputs.size()), "it needs {} operands", op.arity());
  for (int i = 0; i < op.arity(); ++i) {
    check(node.inputs[i] != kAbsent || !op.expression().reads(i), "it reads an absent operand");
  }
}

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program), defined_(program.types.size()) {}

  void run() {
    check(std::ranges::all_of(program_.sizes, &Dim::is_symbol), "a program's sizes are symbols");
    for (Value input : program_.inputs) define(input);
    for (const auto& [value, tensor] : program_.constants) {
      define(value);
      const TensorSpec& type = program_.types[value];
      check(tensor.has_data() && tensor.shape() == type.shape && tensor.dtype() == type.dtype,
            "the constant %{} does not have its declared type", value);
    }
    for (const Node& node : program_.nodes) {
      for (Value input : node.inputs) {
        if (input != kAbsent) use(input);
      }
      for (Value output : node.outputs) define(output);
    }
    for (Value output : program_.outputs) use(output);

    Symbols bound = initial_symbols(program_);
    const std::vector<Shape> bound_by = symbols_bound_by_nodes(program_);
    for (size_t i = 0; i < program_.nodes.size(); ++i) {
      const Node& node = program_.nodes[i];
      bound.insert(bound_by[i].begin(), bound_by[i].end());
      try {
        check(std::ranges::includes(bound, symbols_of(program_, node), Dim::Order()),
              "it uses a size that nothing gives");
        check(!node.is(ops::kReadSize) || bound_by[i].size() == 1, "it needs a new symbol");
        check_node(node);
      } catch (const Error& error) {
        fail("node {} ({}) makes no sense: {}", i, node.primitive->name, error.what());
      }
    }
  }

 private:
  bool exists(Value value) const { return value >= 0 && std::cmp_less(value, defined_.size()); }

  void define(Value value) {
    check(exists(value) && !defined_[value], "%{} is defined twice, or has no type", value);
    defined_[value] = true;
    const Shape& shape = program_.types[value].shape;
    check(shape.size() <= kMaxRank &&
              std::ranges::all_of(shape, [](Dim size) { return may_be_at_most(0, size); }),
          "%{} has the shape {}", value, shape);
  }

  void use(Value value) const {
    check(exists(value) && defined_[value], "%{} is used before it is defined", value);
  }

  void check_node(const Node& node) const {
    check(fits(node.primitive->operands, node.inputs), "it cannot take these operands");
    if (node.is(ops::kElementwise)) check_expression(node);
    Substitution unchanged;
    const Specs specs = infer(program_, node, node.attributes, unchanged);
    check(specs.size() == node.outputs.size(), "it gives {} results", specs.size());
    for (size_t i = 0; i < specs.size(); ++i) {
      const TensorSpec& type = program_.types[node.outputs[i]];
      check(specs[i].dtype == type.dtype && may_equal(specs[i].shape, type.shape),
            "it gives {} {}, not {} {}", specs[i].dtype, specs[i].shape, type.dtype, type.shape);
    }
  }

  const Program& program_;
  std::vector<bool> defined_;
};

}  // namespace

void verify(const Program& program) { Verifier(program).run(); }

}  // namespace paddle::ir
