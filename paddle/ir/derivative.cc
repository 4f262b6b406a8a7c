#include "paddle/ir/derivative.h"

#include "paddle/autograd/engine.h"
#include "paddle/autograd/history.h"
#include "paddle/ir/passes/passes.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/sizes.h"

namespace paddle::ir {
namespace {

constexpr size_t kMostBackwards = 64;

Value value_in(const Tensor& input) { return static_cast<Traced*>(input.trace())->value; }

// One call of a whole program.
class ProgramNode final : public autograd::Node {
 public:
  ProgramNode(Edges edges, Specs specs, std::shared_ptr<Derivative> derivative, TensorList saved,
              Derivative::Record record)
      : Node(std::move(edges), std::move(specs)),
        derivative_(std::move(derivative)),
        saved_(saved.begin(), saved.end()),
        record_(std::move(record)),
        spent_(outputs.size()),
        spending_(outputs.size()) {}

  std::string_view name() const override { return "program"; }

  Tensors backward(TensorList grads, Slots wanted) override {
    for (size_t i = 0; i < grads.size(); ++i) {
      if (!derivative_ || (grads[i] && spent_[i])) autograd::fail_released();
      spending_[i] = static_cast<bool>(grads[i]);
    }
    if (modes().grad) return differentiate_again(grads, wanted);
    const auto backward = derivative_->backward_for(grads, wanted);
    Tensors values(saved_.size());
    for (size_t i = 0; i < saved_.size(); ++i) {
      if (backward->reads[i]) values[i] = saved_[i].unpack(nullptr, 0).alias();
    }
    // So that the pass can free or reuse each value once it has read it.
    if (is_last_use_) release_saved();
    return backward->run(std::move(values), grads, inputs.size());
  }

  void expect_release() override { is_last_use_ = true; }

  void check_complete(TensorList grads, uint32_t slot) const override {
    for (size_t i = 0; derivative_ && i < grads.size(); ++i) {
      check<ErrorKind::kUnimplemented>(!grads[i] || !derivative_->reaches(i, slot),
                                       "one result of a captured function was computed from "
                                       "another, whose gradient therefore cannot be "
                                       "seen from outside; take it with paddle.grad inside the "
                                       "function, or end the function at that result");
    }
  }

  // Results that were computed apart have backward passes of their own.
  void release_saved() override {
    is_last_use_ = false;
    if (!derivative_) return;
    bool is_all_spent = true;
    for (size_t i = 0; i < spent_.size(); ++i) {
      for (size_t other = 0; other < spent_.size() && !spent_[i]; ++other) {
        spent_[i] = spending_[other] && derivative_->share_saved(i, other);
      }
      is_all_spent &= spent_[i] || !derivative_->share_saved(i, i);
    }
    if (!is_all_spent || saved_.empty()) return;
    derivative_.reset();
    saved_.clear();
    record_ = {};
  }

 private:
  // The backward program has no history, so the forward one runs again, op by op on the tape.
  Tensors differentiate_again(TensorList grads, Slots wanted) {
    Tensors arguments;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Tensor value = record_.inputs[i].unpack(inputs[i].node.get(), inputs[i].slot);
      arguments.push_back(value ? value.alias() : value);
      if (inputs[i]) tape::record_write(arguments[i], value);
    }
    Tensors results;
    {
      const ops::KeyLog same_draws(record_.keys, true);
      results = derivative_->program().executor().run(arguments);
    }
    Tensors seeded;
    Tensors seeds;
    for (size_t i = 0; i < grads.size(); ++i) {
      if (!grads[i]) continue;
      seeded.push_back(results[i]);
      seeds.push_back(grads[i]);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!wanted.has(i)) arguments[i] = {};
    }
    return autograd::grad(seeded, seeds, arguments, {}, true, true);
  }

  std::shared_ptr<Derivative> derivative_;
  std::vector<autograd::Saved> saved_;
  Derivative::Record record_;
  std::vector<bool> spent_, spending_;  // of each output
  bool is_last_use_ = false;
};

}  // namespace

Derivative::Derivative(ProgramRef program, TensorList inputs, std::vector<bool> wanted,
                       std::vector<bool> tracked)
    : program_(std::move(program)),
      wanted_(std::move(wanted)),
      tracked_(std::move(tracked)),
      capture_({}) {
  const TracerMode inside(&capture_);
  const GradMode recording(true);
  for (size_t i = 0; i < inputs.size(); ++i) {
    TensorSpec type = program_->types[program_->inputs[i]];
    if (inputs[i]) type.place = inputs[i].place();
    inputs_.push_back(capture_.input(type, wanted_[i]));
    inputs_.back().impl().placeless = true;  // each op's places were checked when it was captured
  }
  outputs_ = program_->executor().run(inputs_);

  std::vector<Value> outputs;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs.push_back(capture_.operand(outputs_[i], true));
    tracked_[i] = tracked_[i] && autograd::requires_grad(outputs_[i]);
  }
  relate_outputs();
  Program forward = capture_.graph().program();
  for (const Tensor& input : inputs_) forward.inputs.push_back(value_in(input));
  forward.outputs = std::move(outputs);

  for (Value value = 0; value < std::ssize(forward.types); ++value) {
    if (!forward.constants.contains(value)) forward_values_.push_back(value);
  }
  Symbols symbols = initial_symbols(forward);
  for (const Shape& bound : symbols_bound_by_nodes(forward))
    symbols.insert(bound.begin(), bound.end());
  symbols_ = Shape(symbols.begin(), symbols.end());

  // With every gradient arriving, the backward pass reads all that it ever will.
  std::vector<bool> everything = tracked_;
  everything.insert(everything.end(), wanted_.begin(), wanted_.end());
  auto [backward, reached] = trace_backward(everything);
  const std::vector<bool> used = used_inputs(backward);
  for (size_t i = 0; i < forward_values_.size(); ++i) {
    if (used[i]) saved_.push_back(forward_values_[i]);
  }
  backwards_[everything] = finish_backward(std::move(backward), std::move(reached));

  forward.outputs.insert(forward.outputs.end(), saved_.begin(), saved_.end());
  if (!symbols_.empty()) {
    const Value sizes = forward.add_value({{std::ssize(symbols_)}, DType::kInt64});
    forward.nodes.push_back({&ops::kSize, {}, {sizes}, OwnedAttributes(ops::Sizes{symbols_})});
    forward.outputs.push_back(sizes);
  }
  forward_ = shared(optimize(forward));
}

void Derivative::relate_outputs() {
  const size_t count = outputs_.size();
  reaches_ = share_saved_ = std::vector(count, std::vector<bool>(count));
  std::multimap<std::pair<const autograd::Node*, uint32_t>, size_t> slots;
  for (size_t i = 0; i < count; ++i) {
    const autograd::Edge edge = autograd::edge_of(outputs_[i]);
    if (tracked_[i]) slots.emplace(std::pair(edge.node.get(), edge.slot), i);
  }
  std::unordered_map<const autograd::Node*, std::vector<size_t>> users;
  for (const auto& [start, from] : slots) {
    for (std::vector pending = {start.first}; !pending.empty();) {
      const autograd::Node* node = pending.back();
      pending.pop_back();
      std::vector<size_t>& earlier = users[node];
      if (!earlier.empty() && earlier.back() == from) continue;
      earlier.push_back(from);
      for (size_t i = 0; node->has_saved() && i < earlier.size(); ++i) {
        share_saved_[from][earlier[i]] = share_saved_[earlier[i]][from] = true;
      }
      for (const autograd::Edge& edge : node->inputs) {
        if (!edge) continue;
        pending.push_back(edge.node.get());
        for (auto [to, last] = slots.equal_range({edge.node.get(), edge.slot}); to != last; ++to)
          reaches_[from][to->second] = true;
      }
    }
  }
}

std::pair<Program, std::vector<Derivative::Reached>> Derivative::trace_backward(
    const std::vector<bool>& chosen) {
  const TracerMode inside(&capture_);
  const GradMode no_grad(false);
  const auto first_node = std::ssize(capture_.graph().program().nodes);
  const size_t first_value = capture_.graph().program().types.size();
  std::vector<Value> inputs = forward_values_;
  Tensors seeded;
  Tensors seeds;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (!chosen[i]) continue;
    seeded.push_back(outputs_[i]);
    seeds.push_back(capture_.input(outputs_[i].spec(), false));
    inputs.push_back(value_in(seeds.back()));
  }
  Tensors targets;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    targets.push_back(chosen[outputs_.size() + i] ? inputs_[i] : Tensor());
  }
  const std::vector<autograd::Gradient> grads = autograd::uncertain_grad(seeded, seeds, targets);

  std::vector<Value> outputs;
  std::vector<Derivative::Reached> reached;
  for (size_t i = 0; i < grads.size(); ++i) {
    const auto& [value, arrives] = grads[i];
    if (!value) continue;
    outputs.push_back(capture_.operand(value, false));
    if (arrives) outputs.push_back(capture_.operand(arrives, false));
    reached.push_back({i, !arrives});
  }
  const Program& all = capture_.graph().program();
  Program backward{.types = all.types,
                   .sizes = symbols_,
                   .inputs = std::move(inputs),
                   .outputs = std::move(outputs),
                   .constants = all.constants,
                   .nodes = {all.nodes.begin() + first_node, all.nodes.end()}};
  capture_.rewind(first_value, first_node);
  return {std::move(backward), std::move(reached)};
}

std::shared_ptr<const Derivative::Backward> Derivative::finish_backward(
    Program program, std::vector<Derivative::Reached> reached) const {
  program.inputs.erase(program.inputs.begin(),
                       program.inputs.begin() + std::ssize(forward_values_));
  program.inputs.insert(program.inputs.begin(), saved_.begin(), saved_.end());
  Backward backward{shared(optimize(program)), std::move(reached)};
  backward.reads = used_inputs(*backward.program);
  backward.reads.resize(saved_.size());
  if (!symbols_.empty()) backward.reads.push_back(true);
  return std::make_shared<const Backward>(std::move(backward));
}

std::shared_ptr<const Derivative::Backward> Derivative::backward_for(TensorList grads,
                                                                     Slots wanted) {
  std::vector<bool> chosen;
  chosen.reserve(outputs_.size() + inputs_.size());
  for (const Tensor& grad : grads) chosen.push_back(static_cast<bool>(grad));
  for (size_t i = 0; i < inputs_.size(); ++i) chosen.push_back(wanted_[i] && wanted.has(i));
  if (const auto found = backwards_.find(chosen); found != backwards_.end()) return found->second;
  const ExclusiveMode exclusive(true);
  if (backwards_.size() >= kMostBackwards) backwards_.erase(backwards_.begin());
  auto [program, reached] = trace_backward(chosen);
  return backwards_[chosen] = finish_backward(std::move(program), std::move(reached));
}

Tensors Derivative::Backward::run(Tensors saved, TensorList grads, size_t inputs) const {
  Shape sizes;
  if (!program->sizes.empty()) {
    sizes = ops::read_sizes(saved.back());
    saved.pop_back();
  }
  for (const Tensor& grad : grads) {
    if (grad) saved.push_back(grad.alias());
  }
  Tensors results = program->executor().run(std::move(saved), sizes);
  Tensors input_grads(inputs);
  Tensor* next = results.begin();
  for (const auto& [input, is_certain] : reached) {
    Tensor& grad = *next++;
    if (is_certain || next++->item().to<bool>()) input_grads[input] = std::move(grad);
  }
  return input_grads;
}

void attach(std::shared_ptr<Derivative> derivative, TensorList inputs, TensorList values,
            Derivative::Record record) {
  const std::vector<bool>& tracked = derivative->tracked();
  autograd::Node::Edges edges;
  for (const Tensor& input : inputs) {
    edges.push_back(input && kInexact.contains(input.dtype()) ? autograd::edge_of(input)
                                                              : autograd::Edge());
  }
  Specs specs;
  for (const Tensor& output : values.first(tracked.size())) specs.push_back(output.spec());
  const Ref<autograd::Node> node =
      Ref<ProgramNode>::make(std::move(edges), std::move(specs), std::move(derivative),
                             values.subspan(tracked.size()), std::move(record));
  for (uint32_t slot = 0; slot < tracked.size(); ++slot) {
    if (tracked[slot]) autograd::set_edge(values[slot], {node, slot});
  }
}

}  // namespace paddle::ir
