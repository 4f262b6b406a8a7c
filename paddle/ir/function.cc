#include "paddle/ir/function.h"

#include "paddle/autograd/history.h"
#include "paddle/dispatch/tracer.h"
#include "paddle/ir/derivative.h"
#include "paddle/ir/passes/passes.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/sizes.h"

namespace paddle::ir {
namespace {

// Training changes which inputs need a gradient rarely, as when layers are unfrozen.
constexpr size_t kMostDerivatives = 16;

bool overlap(const Tensor& a, const Tensor& b) {
  if (!a.has_data()) return true;
  const auto [a_low, a_high] = a.impl().byte_extent();
  const auto [b_low, b_high] = b.impl().byte_extent();
  return a_low < b_high && b_low < a_high;
}

// Gives the first `count` values elements of their own, as the results of eager ops have. The
// others, which a gradient will read, may keep sharing with those.
void separate(Tensors& values, size_t count, const std::function<bool(size_t)>& may_stay) {
  for (Tensor& value : values) {
    if (!value.impl().unique()) value = value.alias();
  }
  for (size_t i = 0; i < count; ++i) {
    Tensor& value = values[i];
    if (value.is_sole_owner() || may_stay(i)) continue;
    const auto shares = [&](const Tensor& saved) { return saved.shares_storage(value); };
    const bool is_free =
        value.has_data() && value.is_contiguous() && !value.storage().is_borrowed() &&
        value.storage().owners() == 1 + std::count_if(values.begin() + count, values.end(), shares);
    if (!is_free) value = ops::clone(value);
  }
}

}  // namespace

Tensor ViewStep::from(const Tensor& parent) const {
  return apply(*primitive, {parent}, attributes)[slot];
}

void check_apart(TensorList tensors, std::span<const Write> writes) {
  if (writes.empty()) return;
  SmallVector<std::pair<const RefCounted*, size_t>, 32> order;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (tensors[i]) order.push_back({tensors[i].elements(), i});
  }
  std::ranges::sort(order);
  const auto is_written = [&](size_t i) {
    return std::ranges::find(writes, i, &Write::input) != writes.end();
  };
  for (const auto* a = order.begin(); a != order.end(); ++a) {
    for (const auto* b = a + 1; b != order.end() && b->first == a->first; ++b) {
      check<ErrorKind::kUncapturable>(!overlap(tensors[a->second], tensors[b->second]) ||
                                          !(is_written(a->second) || is_written(b->second)),
                                      "two tensors from outside, of shapes {} and {}, share "
                                      "memory, and one is written in place",
                                      tensors[a->second].shape(), tensors[b->second].shape());
    }
  }
}

// One call, from the point where it is known to fit.
struct Function::Invocation {
  Tensors inputs;  // the caller's, then their kept gradients
  std::shared_ptr<Derivative> derivative;
  ProgramRef program;
  Executor::BindingRef binding;
  Derivative::Record record;
};

Function::Function(const ProgramRef& program)
    : Function(program, {.core = program,
                         .inputs = program->inputs.size(),
                         .tracked = std::vector(program->outputs.size(), true)}) {
  for (size_t i = 0; i < program->outputs.size(); ++i) interface_.results.push_back({.source = i});
}

Function::Function(ProgramRef program, Interface interface)
    : program_(std::move(program)), interface_(std::move(interface)) {}

const ProgramRef& Function::optimized() {
  const ExclusiveMode exclusive(true);
  if (!optimized_) optimized_ = shared(optimize(*interface_.core, true));
  return optimized_;
}

Function Function::frozen(const Program& program, TensorList weights) {
  const ExclusiveMode exclusive(true);
  Function function(shared(with_fixed_inputs(optimize(program, true), weights)));
  function.optimized_ = function.program_;
  function.interface_.tracked.assign(program.outputs.size(), false);
  return function;
}

bool Function::relies_on_other(TensorList inputs) const {
  for (size_t i = 0; i < std::min(inputs.size(), interface_.uses.size()); ++i) {
    const Tensor& input = inputs[i];
    const InputUse& use = interface_.uses[i];
    if (!input) continue;
    if (input.place() != program_->types[program_->inputs[i]].place ||
        autograd::requires_grad(input) != use.requires_grad ||
        input.is_contiguous() != use.is_contiguous ||
        (!use.strides.empty() && input.strides() != use.strides))
      return true;
    // Only these can tell a leaf from the result of an op.
    if ((use.gradient || !interface_.writes.empty()) && autograd::is_leaf(input) != use.is_leaf)
      return true;
  }
  return false;
}

const std::shared_ptr<Derivative>& Function::derivative_for(TensorList inputs,
                                                            const std::vector<bool>& wanted) {
  if (const auto found = derivatives_.find(wanted); found != derivatives_.end())
    return found->second;
  const ExclusiveMode exclusive(true);
  if (derivatives_.size() >= kMostDerivatives) derivatives_.clear();
  std::vector<bool> tracked = interface_.tracked;
  for (const Write& write : interface_.writes) tracked.push_back(write.recorded);
  tracked.resize(interface_.core->outputs.size());
  const std::vector<bool> reached = differentiable_outputs(*interface_.core, wanted);
  for (size_t i = 0; i < tracked.size(); ++i) tracked[i] = tracked[i] && reached[i];
  auto derivative = std::ranges::find(tracked, true) == tracked.end()
                        ? nullptr
                        : std::make_shared<Derivative>(interface_.core, inputs, wanted, tracked);
  return derivatives_[wanted] = std::move(derivative);
}

Function::Invocation Function::prepare(TensorList inputs) {
  check(inputs.size() == interface_.inputs, "the program takes {} inputs, but got {}",
        interface_.inputs, inputs.size());
  Invocation invocation{.inputs = {inputs.begin(), inputs.end()}};
  SmallVector<const TensorImpl*, 32> owners;
  for (size_t i = 0; i < interface_.uses.size(); ++i) {
    const InputUse& use = interface_.uses[i];
    if (!use.gradient) continue;
    const auto [grad, cleared, hooked] =
        inputs[i] ? autograd::kept_gradient(inputs[i]) : autograd::KeptGradient();
    check(!inputs[i] || (gradient_state(grad, cleared) == use.gradient && !hooked),
          "the gradient of input {} is not in the state in which it was captured", i);
    if (use.gradient == GradientState::kKept) invocation.inputs.push_back(grad);
    if (inputs[i] && use.new_gradient) owners.push_back(&inputs[i].impl());
    if (modes().tracer) tracer().touch_gradients();
  }
  std::ranges::sort(owners);
  check(std::ranges::adjacent_find(owners) == owners.end(), "one tensor is two of the inputs");
  for (const Write& write : interface_.writes) {
    check(static_cast<bool>(invocation.inputs[write.input]), "input {} is missing", write.input);
  }
  check_apart(invocation.inputs, interface_.writes);

  const auto is_tracked = [](bool tracked) { return tracked; };
  if (modes().tracer) {
    invocation.program = interface_.core;
  } else if (modes().grad && (std::ranges::any_of(interface_.tracked, is_tracked) ||
                              std::ranges::any_of(interface_.writes, &Write::recorded))) {
    std::vector<bool> wanted(invocation.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      wanted[i] = inputs[i] && kInexact.contains(inputs[i].dtype()) &&
                  (autograd::requires_grad(inputs[i]) ||
                   (i < interface_.uses.size() && interface_.uses[i].ends_requiring_grad));
    }
    invocation.derivative = derivative_for(invocation.inputs, wanted);
  }
  if (!invocation.program) {
    invocation.program = invocation.derivative ? invocation.derivative->forward() : optimized();
  }
  invocation.binding = invocation.program->executor().bind(invocation.inputs);
  return invocation;
}

Tensors Function::execute(Invocation& invocation) const {
  const Executor& executor = invocation.program->executor();
  const Tensors& inputs = invocation.inputs;
  if (modes().tracer) {
    for (size_t i = 0; i < interface_.uses.size(); ++i) {
      const InputUse& use = interface_.uses[i];
      if (inputs[i] && use.ends_requiring_grad && !use.requires_grad)
        autograd::set_requires_grad(inputs[i], true);
    }
    Tensors values = executor.run(inputs, *invocation.binding);
    for (size_t i = 0; i < values.size(); ++i) {
      const bool is_cut = i < interface_.tracked.size() && !interface_.tracked[i];
      values[i] = ops::clone(is_cut ? values[i].alias() : values[i]);
    }
    return values;
  }

  const GradMode no_grad(false);
  Tensors handles;
  handles.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    check<ErrorKind::kInvalidArgument>(!input || input.has_data(),
                                       "a tensor of a program has no value outside that program");
    const bool needs_own =
        input && (invocation.derivative || !executor.only_checks(handles.size()));
    handles.push_back(needs_own ? input.alias() : input);
  }
  std::optional<ops::KeyLog> log;
  if (invocation.derivative) {
    // What the gradient reads must outlast the writes.
    for (const Write& write : interface_.writes)
      handles[write.input] = ops::clone(inputs[write.input]);
    for (const Tensor& handle : handles)
      invocation.record.inputs.push_back(handle ? autograd::Saved(handle) : autograd::Saved());
    log.emplace(invocation.record.keys, false);
  }
  Tensors values = executor.run(std::move(handles), *invocation.binding);

  const size_t first_write = interface_.tracked.size();
  const size_t count = interface_.core->outputs.size();
  const auto is_in_place = [&](size_t i) {
    if (i < first_write || i >= first_write + interface_.writes.size()) return false;
    const Write& write = interface_.writes[i - first_write];
    return !write.recorded && values[i].shares_storage(inputs[write.input]) &&
           values[i].geometry() == inputs[write.input].geometry();
  };
  separate(values, count, is_in_place);
  return values;
}

Tensors Function::commit(Invocation& invocation, Tensors values) const {
  const Tensors& inputs = invocation.inputs;
  const auto set_requirements = [&](bool required) {
    for (size_t i = 0; i < interface_.uses.size(); ++i) {
      const InputUse& use = interface_.uses[i];
      if (inputs[i] && use.requires_grad != required && use.ends_requiring_grad == required)
        autograd::set_requires_grad(inputs[i], required);
    }
  };
  set_requirements(true);
  if (invocation.derivative) {
    attach(invocation.derivative, inputs, values, std::move(invocation.record));
  }
  const Tensor* next = values.begin() + interface_.tracked.size();
  for (const auto& [input, recorded] : interface_.writes) {
    const Tensor& value = *next++;
    const GradMode mode(recorded && modes().grad);
    if (!value.shares_storage(inputs[input])) ops::assign(inputs[input], value);
  }
  for (size_t i = 0; i < interface_.uses.size(); ++i) {
    const std::optional<GradientState> state = interface_.uses[i].new_gradient;
    const Tensor grad = state == GradientState::kKept ? *next++ : Tensor();
    if (state && inputs[i])
      autograd::keep_gradient(inputs[i], grad, state == GradientState::kCleared);
  }

  Substitution sizes;
  if (!interface_.step_symbols.empty()) {
    const Shape known = ops::read_sizes(*next);
    for (size_t i = 0; i < known.size(); ++i) sizes.bind(interface_.step_symbols[i], known[i]);
  }
  Tensors results;
  for (const Result& result : interface_.results) {
    if (result.repeats) {
      results.push_back(results[*result.repeats]);
      continue;
    }
    Tensor tensor = (result.of_input ? inputs : values)[result.source];
    check(static_cast<bool>(tensor), "input {} is missing", result.source);
    if (result.detached) tensor = tensor.alias();
    for (const auto& [primitive, attributes, slot] : result.steps) {
      tensor = ViewStep{primitive, substituted(attributes, sizes), slot}.from(tensor);
    }
    if (!result.of_input || !result.steps.empty()) {
      tensor.impl().literal = result.is_literal;
      tensor.impl().placeless = false;
    }
    if (result.is_new_leaf) autograd::set_requires_grad(tensor, true);
    results.push_back(std::move(tensor));
  }
  set_requirements(false);
  return results;
}

Tensors Function::call(TensorList inputs) {
  Invocation invocation = prepare(inputs);
  return commit(invocation, execute(invocation));
}

std::optional<Tensors> Function::try_call(TensorList inputs) {
  check<ErrorKind::kUncapturable>(!interface_.hides_leaf,
                                  "it gives back a tensor whose stop_gradient it turned off, "
                                  "beside others that have gradients");
  if (relies_on_other(inputs)) return std::nullopt;
  std::optional<Invocation> invocation;
  Tensors values;
  try {
    invocation = prepare(inputs);
    values = execute(*invocation);
  } catch (const Error& error) {
    const bool is_about_sizes = error.kind() == ErrorKind::kUncapturable && !modes().tracer;
    if (invocation ? is_about_sizes : error.kind() != ErrorKind::kResourceExhausted)
      return std::nullopt;
    throw;
  }
  return commit(*invocation, std::move(values));
}

}  // namespace paddle::ir
