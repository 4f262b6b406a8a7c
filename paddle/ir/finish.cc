// Sums up a capture: what its code gave back, wrote and left in gradients.

#include <unordered_set>

#include "paddle/autograd/history.h"
#include "paddle/ir/capture.h"
#include "paddle/ir/passes/passes.h"
#include "paddle/ops/sizes.h"

namespace paddle::ir {

class Finisher {
 public:
  Finisher(Capture& capture, bool for_test) : capture_(capture), for_test_(for_test) {}

  Region run(TensorList given) {
    const TracerMode inside(&capture_);
    Tensors outputs;
    for (const Tensor& output : given) outputs.push_back(capture_.lift(output));
    order_inputs();

    std::vector<Value> plain_outputs;
    for (const Tensor& output : outputs) plain_outputs.push_back(capture_.operand(output, true));
    describe_results(outputs);
    describe_writes(plain_outputs);
    plain_outputs.insert(plain_outputs.end(), outputs_.begin() + std::ssize(interface_.tracked),
                         outputs_.end());
    describe_inputs();
    pass_step_symbols();

    interface_.core = program_with(outputs_, overwrites_);
    ProgramRef plain = plain_outputs == outputs_ && overwrites_.empty()
                           ? interface_.core
                           : program_with(plain_outputs, {});
    return {std::make_shared<Function>(std::move(plain), std::move(interface_)), externals_};
  }

 private:
  using Input = Capture::Input;

  struct Base {
    Tensor tensor;
    bool of_input;
    size_t source;
  };

  void order_inputs() {
    for (Input::Kind kind :
         {Input::Kind::kDeclared, Input::Kind::kExternal, Input::Kind::kGradient}) {
      if (kind == Input::Kind::kGradient) interface_.inputs = inputs_.size();
      if (kind == Input::Kind::kGradient && !capture_.touches_gradients_) break;
      for (Input& input : capture_.inputs_) {
        if (input.kind != kind) continue;
        check<ErrorKind::kUncapturable>(
            input.tensor.trace() == input.trace.get() || kind == Input::Kind::kDeclared,
            "a tensor from outside cannot be given another shape, dtype or memory in place");
        if (kind == Input::Kind::kExternal) externals_.push_back(input.original);
        if (kind != Input::Kind::kGradient) {
          bases_.emplace(input.trace.get(), Base{input.tensor, true, inputs_.size()});
        }
        inputs_.push_back(&input);
      }
    }
  }

  // Whether a backward pass inside has used up the graph behind the tensor.
  bool is_spent(const Tensor& tensor) {
    std::unordered_set<const autograd::Node*> seen;
    for (std::vector pending = {autograd::edge_of(tensor).node.get()}; !pending.empty();) {
      const autograd::Node* node = pending.back();
      pending.pop_back();
      if (!node || unspent_.contains(node) || !seen.insert(node).second) continue;
      if (node->is_released()) return true;
      for (const autograd::Edge& edge : node->inputs) pending.push_back(edge.node.get());
    }
    unspent_.merge(seen);
    return false;
  }

  Base add_base(const Tensor& tensor) {
    const bool tracked =
        !autograd::is_leaf(tensor) && autograd::requires_grad(tensor) && !is_spent(tensor);
    interface_.tracked.push_back(tracked);
    outputs_.push_back(capture_.operand(tensor, tracked));
    return {tensor, false, outputs_.size() - 1};
  }

  Result describe(const Tensor& tensor) {
    const Tensor linked = autograd::base_of(tensor);
    const Tensor& holder = linked ? linked : tensor;  // of its history
    Traced& root = capture_.traced(tensor).root_view();
    const bool is_root = holder.trace() == &root;
    auto known = bases_.find(&root);

    Result result{.is_literal = tensor.is_literal()};
    const Base* base = nullptr;
    const Trace* start = &root;
    if (known != bases_.end() && known->second.tensor.is(holder)) {
      base = &known->second;
    } else if (autograd::requires_grad(holder) || autograd::requires_grad(tensor)) {
      // Elements with a second history come back as a copy.
      const void* key =
          is_root && known == bases_.end() ? static_cast<void*>(&root) : &holder.impl();
      if (!bases_.contains(key)) bases_.emplace(key, add_base(holder));
      base = &bases_.at(key);
      start = holder.trace();
      result.is_new_leaf = !linked && autograd::is_leaf(tensor);
    } else {
      if (known == bases_.end()) {
        known = bases_
                    .emplace(&root,
                             add_base(is_root ? holder : capture_.handle(capture_.value_of(root))))
                    .first;
      }
      base = &known->second;
      result.detached = !base->tensor.is(holder);
    }
    result.of_input = base->of_input;
    result.source = base->source;
    result.steps = steps_between(start, tensor.trace());
    return result;
  }

  void describe_results(TensorList outputs) {
    std::vector<Result>& results = interface_.results;
    results.resize(outputs.size());
    // Those with a history come first, so that their detached aliases can share with them.
    for (const bool with_history : {true, false}) {
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (autograd::requires_grad(outputs[i]) == with_history) results[i] = describe(outputs[i]);
      }
    }
    std::unordered_map<const TensorImpl*, size_t> first_uses;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto [first, is_new] = first_uses.emplace(&outputs[i].impl(), i);
      if (!is_new) results[i].repeats = first->second;
      if (capture_.options_.parent) note_aliases(results[i], outputs.first(i + 1));
    }
    interface_.hides_leaf = std::ranges::any_of(results, &Result::is_new_leaf) &&
                            std::ranges::find(interface_.tracked, true) != interface_.tracked.end();
  }

  // For the last of the outputs.
  void note_aliases(Result& result, TensorList outputs) const {
    for (const Traced* root :
         capture_.possible_aliases(capture_.traced(outputs.back()).root_view())) {
      if (const Input* input = capture_.input_at(*root)) {
        result.aliased_inputs.push_back(std::ranges::find(inputs_, input) - inputs_.begin());
      }
      for (int64_t i = 0; i + 1 < std::ssize(outputs); ++i) {
        if (outputs[i].elements() == root) result.aliased_results.push_back(i);
      }
    }
  }

  // For testing, a write counts only if a result depends on it.
  void describe_writes(const std::vector<Value>& results) {
    std::vector<bool> needed;
    if (for_test_) {
      Program program = capture_.graph_.program();
      program.outputs = results;
      needed = needed_for_testing(std::move(program));
    }
    Tensors originals;
    for (const Input* input : inputs_) {
      originals.push_back(input->original);
      if (input->trace->version == 0 || (for_test_ && !needed[input->trace->value])) continue;
      check<ErrorKind::kUncapturable>(
          !input->relied_on, "a branch or a loop writes into a tensor that it uses as a size");
      // A declared input may since have been made to name other elements.
      const Tensor tensor = input->tensor.trace() == input->trace.get()
                                ? input->tensor
                                : capture_.handle(input->trace->value);
      const bool recorded = tensor.impl().history.rewrites != input->rewrites && !is_spent(tensor);
      interface_.writes.push_back({originals.size() - 1, recorded});
      if (!recorded) overwrites_[outputs_.size()] = originals.size() - 1;
      outputs_.push_back(capture_.operand(tensor, recorded || capture_.options_.parent));
    }
    check_apart(originals, interface_.writes);
  }

  void describe_inputs() {
    for (const Input* input : std::span(inputs_).first(interface_.inputs)) {
      InputUse& use = interface_.uses.emplace_back(input->use);
      const bool is_own_choice = input->tensor.impl().history.rewrites == input->rewrites &&
                                 !capture_.options_.differentiable &&
                                 input->kind == Input::Kind::kExternal;
      use.ends_requiring_grad =
          is_own_choice ? autograd::requires_grad(input->tensor) : use.requires_grad;
      if (!capture_.touches_gradients_) {
        use.gradient.reset();
      } else if (input->kind == Input::Kind::kExternal) {
        describe_gradient(*input, use);
      }
    }
  }

  void describe_gradient(const Input& input, InputUse& use) {
    const auto [grad, cleared, hooked] = autograd::kept_gradient(input.leaf);
    check<ErrorKind::kUncapturable>(!input.hooked, "a program cannot call a gradient hook");
    if (!use.gradient) {
      check<ErrorKind::kUncapturable>(
          !grad || !use.requires_grad,
          "backward would reach beyond a tensor from outside, which has a history of its own");
      return;
    }
    const GradientState state = gradient_state(grad, cleared);
    const bool is_same = grad ? input.gradient && grad.trace() == input.gradient->trace.get()
                              : state == use.gradient;
    if (is_same || for_test_) return;
    use.new_gradient = state;
    if (grad) outputs_.push_back(capture_.operand(grad, false));
  }

  void pass_step_symbols() {
    Symbols symbols;
    for (const Result& result : interface_.results) {
      for (const ViewStep& step : result.steps) step.attributes.collect_symbols(symbols);
    }
    if (symbols.empty()) return;
    interface_.step_symbols = Shape(symbols.begin(), symbols.end());
    outputs_.push_back(capture_.graph_.add(ops::kSize, {}, ops::Sizes{interface_.step_symbols})[0]);
  }

  ProgramRef program_with(std::vector<Value> outputs, std::map<size_t, size_t> overwrites) const {
    Program program = capture_.graph_.program();
    for (const Input* input : inputs_) program.inputs.push_back(input->value);
    program.outputs = std::move(outputs);
    program.overwrites = std::move(overwrites);
    if (const Capture* parent = capture_.options_.parent.get()) {
      Symbols symbols;
      for (const TensorSpec& type : program.types) collect_symbols(type.shape, symbols);
      for (const Node& node : program.nodes) node.attributes.collect_symbols(symbols);
      for (Dim symbol : symbols) {
        if (parent->knows(symbol)) program.sizes.push_back(symbol);
      }
    }
    return shared(for_test_ ? for_testing(std::move(program))
                            : without_dead_code(std::move(program)));
  }

  Capture& capture_;
  bool for_test_;
  Interface interface_;
  std::vector<const Input*> inputs_;
  Tensors externals_;
  std::unordered_set<const autograd::Node*> unspent_;
  std::vector<Value> outputs_;
  std::map<size_t, size_t> overwrites_;
  // By root, or for a second history of the same elements, by tensor.
  std::unordered_map<const void*, Base> bases_;
};

Region Capture::finish(TensorList outputs, bool for_test) {
  const int64_t revision = revision_;
  Region region = Finisher(*this, for_test).run(outputs);
  revision_ = revision;
  return region;
}

}  // namespace paddle::ir
