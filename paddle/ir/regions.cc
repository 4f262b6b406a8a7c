#include "paddle/ir/regions.h"

#include <numeric>

#include "paddle/autograd/history.h"
#include "paddle/ir/capture.h"
#include "paddle/ir/control.h"
#include "paddle/ops/elementwise.h"

namespace paddle::ir {
namespace {

Capture& enclosing_capture() { return static_cast<Capture&>(tracer()); }

// The position of a tensor in a list, to which it is added if need be.
size_t position_in(Tensors& list, const Tensor& tensor) {
  const auto* found =
      std::ranges::find_if(list, [&](const Tensor& item) { return item.is(tensor); });
  const size_t position = found - list.begin();
  if (position == list.size()) list.push_back(tensor);
  return position;
}

std::vector<bool> wanting_gradients(TensorList tensors) {
  std::vector<bool> wanted;
  for (const Tensor& tensor : tensors)
    wanted.push_back(modes().grad && autograd::requires_grad(tensor));
  return wanted;
}

// The node gives all its results a history. Those that the region doesn't give one lose it.
void cut_histories(Tensors& results, const std::vector<bool>& differentiable) {
  results.pop_back();  // the tape
  for (size_t i = 0; i < results.size(); ++i) {
    if (!differentiable[i]) results[i] = results[i].alias();
  }
}

void write_back(const Tensor& target, const Tensor& value, bool recorded) {
  const GradMode mode(recorded && modes().grad);
  ops::assign(target, value);
}

// A branch that takes all the `operands`, and gives its results and then those that are `written`.
ProgramRef widened(const Region& branch, Tensors& operands, std::span<const Write> written,
                   const Shape& sizes) {
  const Interface& interface = branch.function->interface();
  Program program = *branch.function->program();
  std::vector<Value> inputs;
  for (const Tensor& operand : operands) inputs.push_back(program.add_value(operand.spec()));
  for (size_t i = 0; i < branch.externals.size(); ++i) {
    inputs[position_in(operands, branch.externals[i])] = program.inputs[i];
  }
  std::vector<Value> finals = inputs;
  for (size_t i = 0; i < interface.writes.size(); ++i) {
    finals[position_in(operands, branch.externals[interface.writes[i].input])] =
        program.outputs[interface.results.size() + i];
  }
  program.outputs.resize(interface.results.size());
  for (const Write& write : written) program.outputs.push_back(finals[write.input]);
  program.inputs = std::move(inputs);
  program.sizes = sizes;
  return shared(std::move(program));
}

}  // namespace

Tensors cond(const Tensor& condition, const Region& if_true, const Region& if_false) {
  Capture& capture = enclosing_capture();
  const size_t count = if_true.function->interface().results.size();
  Tensors operands;
  std::vector<Write> written;
  Symbols symbols;
  for (const auto& [function, externals] : {if_true, if_false}) {
    const Interface& interface = function->interface();
    check(interface.results.size() == count && interface.inputs == externals.size(),
          "the branches must declare no input, and give as many tensors as each other");
    collect_symbols(function->program()->sizes, symbols);
    for (const Tensor& external : externals) position_in(operands, external);
    for (const auto& [input, recorded] : interface.writes) {
      const size_t position = position_in(operands, externals[input]);
      const auto known = std::ranges::find(written, position, &Write::input);
      (known == written.end() ? written.emplace_back(position, false) : *known).recorded |=
          recorded;
    }
  }
  Tensors targets(operands.size());
  for (const Write& write : written) targets[write.input] = operands[write.input];
  check_apart(targets, written);

  const Shape sizes(symbols.begin(), symbols.end());
  const Control control{.body = widened(if_true, operands, written, sizes),
                        .other = widened(if_false, operands, written, sizes),
                        .sizes = sizes,
                        .taped = modes().grad};
  const std::vector<bool> wanted = wanting_gradients(operands);
  std::vector<bool> differentiable = differentiable_outputs(*control.body, wanted);
  const std::vector<bool> otherwise = differentiable_outputs(*control.other, wanted);
  for (size_t i = 0; i < otherwise.size(); ++i)
    differentiable[i] = differentiable[i] || otherwise[i];
  operands.insert(0, condition.alias());
  Tensors results = apply(kCond, operands, control);
  cut_histories(results, differentiable);

  for (size_t i = 0; i < written.size(); ++i) {
    write_back(targets[written[i].input], results[count + i], written[i].recorded);
  }
  results.resize(count);
  for (size_t i = 0; i < count; ++i) {
    results[i].impl().literal = true;
    for (const auto& [function, externals] : {if_true, if_false}) {
      const Result& result = function->interface().results[i];
      results[i].impl().literal &= result.is_literal;
      for (int64_t input : result.aliased_inputs) capture.may_alias(results[i], externals[input]);
      for (int64_t other : result.aliased_results) capture.may_alias(results[i], results[other]);
    }
  }
  return results;
}

Tensors while_loop(const Tensor& condition, TensorList initial, const Region& body) {
  Capture& capture = enclosing_capture();
  const Interface& interface = body.function->interface();
  const size_t count = initial.size();
  check(interface.results.size() == count + 1 && interface.inputs == count + body.externals.size(),
        "the body must take the {} values, and give a condition and those", count);
  Tensors sources(initial.begin(), initial.end());  // of the body's inputs
  sources.append(body.externals);
  const auto gives_back = [&](size_t i) {
    const Result& result = interface.results[i + 1];
    return i < count && result.of_input && result.source == i && result.steps.empty() &&
           !result.detached;
  };

  // Externals that are written are carried too.
  Program program = *body.function->program();
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::vector<Value> outputs(program.outputs.begin(),
                             program.outputs.begin() + std::ssize(initial) + 1);
  for (size_t i = 0; i < interface.writes.size(); ++i) {
    if (interface.writes[i].input < count) continue;
    order.push_back(interface.writes[i].input);
    outputs.push_back(program.outputs[count + 1 + i]);
  }
  const size_t carried = order.size();
  for (size_t i = count; i < sources.size(); ++i) {
    if (std::ranges::find(order, i) == order.end()) order.push_back(i);
  }
  Tensors operands;
  const std::vector<Value> inputs = std::exchange(program.inputs, {});
  for (size_t i : order) {
    operands.push_back(sources[i]);
    program.inputs.push_back(inputs[i]);
  }
  program.outputs = std::move(outputs);

  check_apart(sources, interface.writes);
  for (const Write& write : interface.writes) {
    for (size_t i = 0; i < count; ++i) {
      // Next time round, the written tensor might be one that something else still names.
      const Result& result = interface.results[i + 1];
      const auto is_other = [&](int64_t input) { return std::cmp_not_equal(input, i); };
      const bool gets_alias =
          write.input == i &&
          (std::ranges::any_of(result.aliased_inputs, is_other) || !result.aliased_results.empty());
      const bool is_aliased =
          write.input != i && std::ranges::count(result.aliased_inputs, write.input) > 0;
      const bool is_shared =
          write.input < count && std::ranges::count(result.aliased_results, write.input + 1) > 0;
      check<ErrorKind::kUncapturable>(
          !gets_alias && !is_aliased && !is_shared,
          "a loop writes in place into a tensor that another of its variables may name; clone it");
    }
  }

  // A value that gains a history in one round passes it on in the next.
  std::vector<bool> wanted = wanting_gradients(operands);
  for (bool grew = true; std::exchange(grew, false);) {
    const std::vector<bool> reached = differentiable_outputs(program, wanted);
    for (size_t i = 0; i < carried; ++i) {
      if (reached[i + 1] && !wanted[i]) wanted[i] = grew = true;
    }
  }
  const Shape sizes = program.sizes;
  operands.insert(0, condition.alias());
  Tensors results = apply(kWhile, operands,
                          Control{.body = shared(std::move(program)),
                                  .sizes = sizes,
                                  .carried = static_cast<int64_t>(carried),
                                  .taped = modes().grad});
  cut_histories(results, wanted);

  for (const auto& [input, recorded] : interface.writes) {
    if (input < count && !gives_back(input)) {
      capture.doubt(sources[input]);
    } else {
      write_back(sources[input], results[std::ranges::find(order, input) - order.begin()],
                 recorded);
    }
  }
  results.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const Result& result = interface.results[i + 1];
    if (gives_back(i)) {
      results[i] = initial[i];
      continue;
    }
    results[i].impl().literal = initial[i].is_literal() && result.is_literal;
    capture.may_alias(results[i], initial[i]);
    for (int64_t input : result.aliased_inputs) capture.may_alias(results[i], sources[input]);
    for (int64_t other : result.aliased_results) {
      if (other > 0) capture.may_alias(results[i], results[other - 1]);
    }
  }
  return results;
}

}  // namespace paddle::ir
