#include "paddle/ir/control.h"
#include "paddle/ir/passes/passes.h"
#include "paddle/ops/random.h"

namespace paddle::ir {
namespace {

struct Liveness {
  std::vector<bool> values, nodes;
  Symbols symbols;

  template <class Keep>
  Liveness(const Program& program, const Keep& keep)
      : values(program.types.size()), nodes(program.nodes.size()) {
    for (Value output : program.outputs) values[output] = true;
    const std::vector<Shape> bound_by = symbols_bound_by_nodes(program);
    for (size_t i = program.nodes.size(); i-- > 0;) {
      const Node& node = program.nodes[i];
      nodes[i] =
          std::ranges::any_of(node.outputs, [&](Value output) { return values[output]; }) ||
          std::ranges::any_of(bound_by[i], [&](Dim size) { return symbols.contains(size); }) ||
          keep(i);
      if (!nodes[i]) continue;
      symbols.merge(symbols_of(program, node));
      for (Value input : node.inputs) {
        if (input != kAbsent) values[input] = true;
      }
    }
    use_inputs_for_their_sizes(program);
  }

 private:
  void use_inputs_for_their_sizes(const Program& program) {
    Symbols given(program.sizes.begin(), program.sizes.end());
    for (const bool live : {true, false}) {
      for (Value input : program.inputs) {
        if (values[input] != live) continue;
        for (Dim size : program.types[input].shape) {
          if (size.is_symbol() && (live || symbols.contains(size)) && given.insert(size).second)
            values[input] = true;
        }
      }
    }
  }
};

bool is_check(const Program& program, const Node& node) {
  return has_effect(node) || merges_sizes(program, node);
}

Liveness needed_or_effective(const Program& program) {
  return {program, [&](size_t i) { return is_check(program, program.nodes[i]); }};
}

Program compacted(Program program, const Liveness& live) {
  Program result{.sizes = program.sizes, .overwrites = program.overwrites};
  std::vector<Value> renamed(program.types.size(), kAbsent);
  const auto define = [&](Value& value) {
    value = renamed[value] = result.add_value(program.types[value]);
  };
  const auto use = [&](Value& value) {
    if (value == kAbsent) return;
    if (renamed[value] != kAbsent) {
      value = renamed[value];
    } else {
      const Tensor& constant = program.constants.at(value);
      define(value);
      result.constants.emplace(value, constant);
    }
  };
  std::ranges::for_each(result.inputs = program.inputs, define);
  for (size_t i = 0; i < program.nodes.size(); ++i) {
    if (!live.nodes[i]) continue;
    Node& node = result.nodes.emplace_back(std::move(program.nodes[i]));
    std::ranges::for_each(node.inputs, use);
    std::ranges::for_each(node.outputs, define);
  }
  std::ranges::for_each(result.outputs = program.outputs, use);
  return result;
}

Program with_testing_values(Program program) {
  for (Node& node : program.nodes) {
    if (node.is(kByMode)) node.inputs[0] = node.inputs[1];
    change_regions(node, for_testing);
  }
  return program;
}

}  // namespace

Program without_dead_code(Program program) {
  const Liveness live = needed_or_effective(program);
  return compacted(std::move(program), live);
}

std::vector<bool> used_inputs(const Program& program) {
  const Liveness live = needed_or_effective(program);
  std::vector<bool> used;
  used.reserve(program.inputs.size());
  for (Value input : program.inputs) used.push_back(live.values[input]);
  return used;
}

std::vector<bool> needed_for_testing(Program program) {
  return Liveness(with_testing_values(std::move(program)), [](size_t) { return false; }).values;
}

Program for_testing(Program program) {
  program = with_testing_values(std::move(program));
  const Liveness needed(program, [](size_t) { return false; });
  // A check stays if it only reads what the outputs need anyway, or what follows from that.
  std::vector<bool> at_hand(program.types.size());
  Symbols known(program.sizes.begin(), program.sizes.end());
  for (const auto& [value, tensor] : program.constants) at_hand[value] = true;
  for (Value input : program.inputs) {
    at_hand[input] = needed.values[input];
    if (at_hand[input]) collect_symbols(program.types[input].shape, known);
  }
  const std::vector<Shape> bound_by = symbols_bound_by_nodes(program);
  std::vector<bool> checks(program.nodes.size());
  for (size_t i = 0; i < program.nodes.size(); ++i) {
    const Node& node = program.nodes[i];
    Symbols symbols = symbols_of(program, node);
    for (Dim own : bound_by[i]) symbols.erase(own);
    if (!needed.nodes[i] &&
        (node.is(ops::kRandomKey) || !std::ranges::includes(known, symbols, Dim::Order()) ||
         std::ranges::any_of(node.inputs, [&](Value v) { return v != kAbsent && !at_hand[v]; })))
      continue;
    known.insert(bound_by[i].begin(), bound_by[i].end());
    for (Value output : node.outputs) at_hand[output] = true;
    checks[i] = is_check(program, node);
  }
  const Liveness live(program, [&](size_t i) { return checks[i]; });
  return compacted(std::move(program), live);
}

}  // namespace paddle::ir
