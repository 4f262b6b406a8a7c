#include "paddle/ir/program.h"

#include "paddle/ir/executor.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/sizes.h"

namespace paddle::ir {

SmallVector<ProgramRef*, 2> regions_of(const Node& node) {
  SmallVector<ProgramRef*, 2> regions;
  if (!node.primitive->has(kOpaque)) return regions;
  for (const auto& [name, value] : node.attributes.fields()) {
    ProgramRef* const* region = std::get_if<ProgramRef*>(&value);
    if (region && **region) regions.push_back(*region);
  }
  return regions;
}

Value Program::add_value(TensorSpec type) {
  types.push_back(std::move(type));
  return static_cast<Value>(types.size()) - 1;
}

const Executor& Program::executor() const {
  const std::scoped_lock lock(cached.mutex);
  if (!cached.executor) cached.executor = std::make_shared<const Executor>(*this);
  return *cached.executor;
}

bool has_effect(const Node& node) {
  return node.primitive->has(kEffect) ||
         std::ranges::any_of(regions_of(node), [](const ProgramRef* region) {
           return std::ranges::any_of((*region)->nodes, has_effect);
         });
}

bool merges_sizes(const Program& program, const Node& node) {
  if (!node.primitive->has(kPointwise) && !node.is(ops::kMatmul)) return false;
  const Shape& result = program.types[node.outputs[0]].shape;
  return std::ranges::any_of(node.inputs, [&](Value input) {
    const size_t rank = input == kAbsent ? 0 : program.types[input].shape.size();
    for (size_t back = node.is(ops::kMatmul) ? 3 : 1; back <= rank; ++back) {
      const Dim own = program.types[input].shape[rank - back];
      const Dim merged = result[result.size() - back];
      if (own != merged && !own.is_known() && !merged.is_known()) return true;
    }
    return false;
  });
}

bool has_regions(const Node& node) { return !regions_of(node).empty(); }

void change_regions(Node& node, const std::function<Program(const Program&)>& change) {
  if (!has_regions(node)) return;
  node.attributes = OwnedAttributes(Attributes(node.attributes));
  for (ProgramRef* region : regions_of(node)) *region = shared(change(**region));
}

void collect_symbols(const Shape& shape, Symbols& symbols) {
  for (Dim size : shape) {
    if (!size.is_known()) collect_symbols(size, symbols);
  }
}

Symbols symbols_of(const Program& program, const Node& node) {
  Symbols symbols;
  node.attributes.collect_symbols(symbols);
  for (Value output : node.outputs) collect_symbols(program.types[output].shape, symbols);
  return symbols;
}

Symbols initial_symbols(const Program& program) {
  Symbols symbols(program.sizes.begin(), program.sizes.end());
  for (Value input : program.inputs) {
    for (Dim size : program.types[input].shape) {
      if (size.is_symbol()) symbols.insert(size);
    }
  }
  return symbols;
}

std::vector<Shape> symbols_bound_by_nodes(const Program& program) {
  Symbols bound = initial_symbols(program);
  std::vector<Shape> by_node;
  for (const Node& node : program.nodes) {
    Shape& own = by_node.emplace_back();
    const auto offer = [&](Dim size) {
      if (size.is_symbol() && bound.insert(size).second) own.push_back(size);
    };
    if (node.is(ops::kReadSize)) offer(node.attributes.as<ops::ReadSize>().symbol);
    for (Value output : node.outputs) std::ranges::for_each(program.types[output].shape, offer);
  }
  return by_node;
}

bool passes_gradient(const Program& program, const Node& node, size_t output) {
  return output < node.primitive->differentiable_outputs &&
         kInexact.contains(program.types[node.outputs[output]].dtype);
}

std::vector<bool> differentiable_outputs(const Program& program, const std::vector<bool>& inputs) {
  std::vector<bool> flows(program.types.size());
  for (size_t i = 0; i < inputs.size(); ++i) flows[program.inputs[i]] = inputs[i];
  for (const Node& node : program.nodes) {
    if (std::ranges::none_of(node.inputs, [&](Value v) { return v != kAbsent && flows[v]; }))
      continue;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      flows[node.outputs[i]] = passes_gradient(program, node, i);
    }
  }
  std::vector<bool> outputs;
  outputs.reserve(program.outputs.size());
  for (Value output : program.outputs) outputs.push_back(flows[output]);
  return outputs;
}

Specs infer(const Program& program, const Node& node, Attributes attributes, Substitution& sizes) {
  Tensors operands;
  for (Value input : node.inputs) {
    const TensorSpec* type = input == kAbsent ? nullptr : &program.types[input];
    operands.push_back(type ? Tensor::dataless(substituted(type->shape, sizes), type->dtype)
                            : Tensor());
  }
  return node.primitive->infer(operands, attributes);
}

}  // namespace paddle::ir
