#include "paddle/ir/executor.h"
#include "paddle/ir/passes/passes.h"

namespace paddle::ir {
namespace {

// The last results of a region, and the inputs that they came from.
class Memory {
 public:
  Tensors results_for(TensorList inputs, const Program& body) {
    const std::scoped_lock lock(mutex_);
    const auto is_same = [](const Tensor& input, const Seen& seen) {
      return input.shares_storage(seen.tensor) && input.version() == seen.version &&
             input.storage().is_versioned() && input.geometry() == seen.tensor.geometry();
    };
    if (results_.empty() || !std::ranges::equal(inputs, seen_, is_same)) {
      seen_.clear();
      results_.clear();
      Tensors handles;
      for (const Tensor& input : inputs) {
        seen_.push_back({input.alias(), input.version()});
        handles.push_back(input.alias());
      }
      results_ = body.executor().run(std::move(handles));
    }
    return results_;
  }

 private:
  struct Seen {
    Tensor tensor;  // held, so that no other storage can take its address
    uint32_t version;
  };

  std::mutex mutex_;
  std::vector<Seen> seen_;
  Tensors results_;
};

struct Once {
  ProgramRef body;
  std::shared_ptr<Memory> memory;

  Fields fields() { return {{"body", &body}}; }
};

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
          const auto& [body, memory] = attributes.as<Once>();
          return memory->results_for(inputs, *body);
        },
    .traits = kOpaque | kMadeByPasses,
};

}  // namespace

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
      OwnedAttributes(Once{shared(fuse_elementwise(std::move(body))), std::make_shared<Memory>()});
  for (Node& node : program.nodes) {
    for (Value& input : node.inputs) {
      if (const auto found = renamed.find(input); found != renamed.end()) input = found->second;
    }
  }
  program.nodes.insert(program.nodes.begin(), std::move(once));
  return without_dead_code(std::move(program));
}

}  // namespace paddle::ir
