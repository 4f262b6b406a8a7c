#include "paddle/dispatch/modes.h"
#include "paddle/ir/executor.h"
#include "paddle/ir/passes/passes.h"

namespace paddle::ir {
namespace {

// The results of one run of a region, and the inputs that they came from.
struct Run {
  struct Seen {
    Tensor tensor;  // held, so that no other storage can take its address
    uint32_t version;
  };

  std::vector<Seen> inputs;
  Tensors results;

  bool is_for(TensorList tensors) const {
    return std::ranges::equal(tensors, inputs, [](const Tensor& input, const Seen& seen) {
      return input.shares_storage(seen.tensor) && input.version() == seen.version &&
             input.storage().is_versioned() && input.geometry() == seen.tensor.geometry();
    });
  }
};

// No thread waits for another's run, and so a forked child never waits for one that is gone.
using LastRun = std::atomic<std::shared_ptr<const Run>>;

Tensors results_for(TensorList inputs, const Program& body, LastRun& last) {
  if (const auto run = last.load(); run && run->is_for(inputs)) return run->results;
  last.store(nullptr);
  const auto run = std::make_shared<Run>();
  Tensors handles;
  for (const Tensor& input : inputs) {
    run->inputs.push_back({input.alias(), input.version()});
    handles.push_back(input.alias());
  }
  run->results = body.executor().run(std::move(handles));
  last.store(run);
  return run->results;
}

struct Once {
  ProgramRef body;
  std::shared_ptr<LastRun> last;

  Fields fields() { return {{"body", &body}}; }
};

}  // namespace

const Primitive kOnce{
    .name = "once",
    .operands = "x*",
    .attributes = &kAttributes<Once>,
    .infer =
        [](TensorList, Attributes attributes) {
          const Program& body = *attributes.as<Once>().body;
          Specs specs;
          for (Value output : body.outputs) specs.push_back(body.types[output]);
          return specs;
        },
    .definition =
        [](TensorList inputs, Attributes attributes) {
          const auto& [body, last] = attributes.as<Once>();
          return results_for(inputs, *body, *last);
        },
    .traits = kOpaque | kMadeByPasses,
};

Program compute_once(Program program, const std::vector<Value>& values) {
  std::vector<bool> is_computed(program.types.size());
  Program body{.types = program.types, .inputs = program.inputs, .constants = program.constants};
  for (const Node& node : program.nodes) {
    for (Value output : node.outputs) is_computed[output] = true;
    if (!has_effect(node) && !merges_sizes(program, node)) body.nodes.push_back(node);
  }
  std::map<Value, Value> renamed;
  Node once{.primitive = &kOnce};
  for (Value value : values) {
    if (!is_computed[value] || renamed.contains(value)) continue;
    body.outputs.push_back(value);
    once.outputs.push_back(renamed[value] = program.add_value(program.types[value]));
  }
  if (renamed.empty()) return program;

  const std::vector<bool> used = used_inputs(body);
  body.inputs.clear();
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i]) body.inputs.push_back(program.inputs[i]);
  }
  once.inputs = {body.inputs.begin(), body.inputs.end()};
  once.attributes =
      OwnedAttributes(Once{shared(fuse_elementwise(std::move(body))), std::make_shared<LastRun>()});
  for (Node& node : program.nodes) {
    for (Value& input : node.inputs) {
      if (const auto found = renamed.find(input); found != renamed.end()) input = found->second;
    }
  }
  program.nodes.insert(program.nodes.begin(), std::move(once));
  return without_dead_code(std::move(program));
}

Program with_fixed_inputs(Program program, TensorList values) {
  check(values.size() <= program.inputs.size(), "the program takes {} inputs, but got {}",
        program.inputs.size(), values.size());
  const size_t first = program.inputs.size() - values.size();
  for (size_t i = 0; i < values.size(); ++i) {
    const Value input = program.inputs[first + i];
    const TensorSpec& type = program.types[input];
    check(
        values[i].has_data() && values[i].dtype() == type.dtype && values[i].shape() == type.shape,
        "input {} must be {} {}, but got {} {}", first + i, type.dtype, type.shape,
        values[i].dtype(), values[i].shape());
    program.constants[input] = values[i].alias();
  }
  program.inputs.resize(first);

  const auto is_constant = [&](Value value) { return program.constants.contains(value); };
  const GradMode no_grad(false);
  std::erase_if(program.nodes, [&](const Node& node) {
    if (!node.is(kOnce) || !std::ranges::all_of(node.inputs, is_constant)) return false;
    Tensors operands;
    for (Value input : node.inputs) operands.push_back(program.constants[input]);
    const Tensors results = kOnce.definition(operands, node.attributes);
    for (size_t i = 0; i < results.size(); ++i) program.constants[node.outputs[i]] = results[i];
    return true;
  });
  return without_dead_code(std::move(program));
}

}  // namespace paddle::ir
