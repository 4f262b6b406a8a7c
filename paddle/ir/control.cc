#include "paddle/ir/control.h"

#include <chrono>

#include "paddle/autograd/engine.h"
#include "paddle/autograd/history.h"
#include "paddle/dispatch/apply.h"
#include "paddle/ir/executor.h"
#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/views.h"

namespace paddle::ir {
namespace {

// A run of a region, with its history. It travels through the program as an empty tensor.
struct Tape {
  Tensors leaves;  // for each input of the node
  Tensors results;

  static TensorSpec spec() { return {{0}, DType::kUInt8}; }

  // The type of the deleter tells a tape from any other tensor.
  struct Deleter {
    void operator()(Tape* tape) const { delete tape; }
  };

  static const Tape& of(const Tensor& tensor) {
    const std::shared_ptr<void>& owner = tensor.storage().owner();
    check(std::get_deleter<Deleter>(owner) != nullptr, "its first operand holds no tape");
    return *static_cast<const Tape*>(owner.get());
  }

  // The results, and then this tape.
  Tensors into_outputs(bool taped) && {
    Tensors outputs = results;
    if (!taped) {
      outputs.push_back(Tensor::empty(spec().shape, spec().dtype));
      return outputs;
    }
    const std::shared_ptr<Tape> owner(new Tape(std::move(*this)), Deleter());
    outputs.push_back(
        Tensor(Ref<Storage>::make(Place(), nullptr, 0, owner), spec().dtype, {spec().shape, {1}}));
    return outputs;
  }
};

Tensors leaves_for(TensorList inputs, bool taped) {
  Tensors leaves;
  for (const Tensor& input : inputs) {
    leaves.push_back(input ? input.alias() : input);
    if (taped && input && kInexact.contains(input.dtype())) {
      autograd::set_requires_grad(leaves.back(), true);
    }
  }
  return leaves;
}

// `run` gets the node's inputs, and gives all its outputs but the tape.
template <Tensors (*kRun)(TensorList, const Control&)>
Tensors run_on_own_tape(TensorList inputs, Attributes attributes) {
  const auto& control = attributes.as<Control>();
  const GradMode mode(control.taped);
  Tape tape{leaves_for(inputs, control.taped)};
  tape.results = kRun(tape.leaves, control);
  return std::move(tape).into_outputs(control.taped);
}

Tensors run_region(const ProgramRef& region, TensorList inputs, const Shape& sizes) {
  return region->executor().run({inputs.begin(), inputs.end()}, sizes);
}

Tensors run_call(TensorList inputs, const Control& control) {
  return run_region(control.body, inputs, control.sizes);
}

Tensors run_cond(TensorList inputs, const Control& control) {
  return run_region(inputs[0].item().to<bool>() ? control.body : control.other, inputs.subspan(1),
                    control.sizes);
}

Tensors run_while(TensorList inputs, const Control& control) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kPollInterval = std::chrono::milliseconds(50);
  auto last_poll = Clock::now();
  const TensorList fixed = inputs.subspan(1 + control.carried);
  Tensors values(inputs.begin(), fixed.begin());
  while (values[0].item().to<bool>()) {
    values.erase(0);
    values.append(fixed);
    values = control.body->executor().run(std::move(values), control.sizes);
    if (interpreter_lock.poll && Clock::now() - last_poll > kPollInterval) {
      interpreter_lock.poll();
      last_poll = Clock::now();
    }
  }
  values.erase(0);
  return values;
}

Tensors run_pullback(TensorList inputs, Attributes attributes) {
  const auto& [count, wanted, taped] = attributes.as<Pullback>();
  const Tape& forward = Tape::of(inputs[0]);
  const Tensors seeds = leaves_for(inputs.subspan(1 + count), taped);
  check(std::cmp_equal(count, forward.leaves.size()) && seeds.size() == forward.results.size(),
        "its operands do not fit its tape");
  Tensors seeded;
  Tensors given;
  for (size_t i = 0; i < seeds.size(); ++i) {
    if (!seeds[i]) continue;
    seeded.push_back(forward.results[i]);
    given.push_back(seeds[i]);
  }
  Tensors targets;
  for (int64_t position : wanted) targets.push_back(forward.leaves[position]);

  Tape tape{{Tensor()}, autograd::grad(seeded, given, targets, {}, true, taped)};
  const Tensor arrived = Tensor::empty({std::ssize(wanted)}, DType::kBool);
  for (size_t i = 0; i < wanted.size(); ++i) {
    arrived.data<bool>()[i] = static_cast<bool>(tape.results[i]);
    if (!tape.results[i]) tape.results[i] = ops::zeros(inputs[1 + wanted[i]].spec());
  }
  tape.results.push_back(arrived);
  tape.leaves.append(forward.leaves);
  tape.leaves.append(seeds);
  return std::move(tape).into_outputs(taped);
}

template <int kConditions>  // among the outputs of the body
Saves saves_tape(Slots /*wanted*/, Attributes attributes) {
  if (attributes.type() == &kAttributes<Pullback>)
    return {.outputs = {attributes.as<Pullback>().wanted.size() + 1}};
  const auto& control = attributes.as<Control>();
  return {.outputs = {control.body->outputs.size() - kConditions}};
}

Tensors pull_back(const Backward& b) {
  Pullback pullback{.inputs = std::ssize(b.inputs), .taped = modes().grad};
  for (int64_t i = 0; i < pullback.inputs; ++i) {
    if (b.wanted.has(i) && b.input_specs[i]) pullback.wanted.push_back(i);
  }
  Tensors operands = {b.outputs.back()};
  operands.append(b.inputs);
  operands.append(b.grads.first(b.grads.size() - 1));
  Tensors results = apply(kPullback, operands, pullback);
  const Tensors arrived = ops::unbind(results[pullback.wanted.size()], 0);
  Tensors grads(b.inputs.size() * (modes().tracer ? 2 : 1));
  for (size_t i = 0; i < pullback.wanted.size(); ++i) {
    if (modes().tracer) {
      grads[b.inputs.size() + pullback.wanted[i]] = arrived[i];
    } else if (!arrived[i].item().to<bool>()) {
      continue;
    }
    grads[pullback.wanted[i]] = std::move(results[i]);
  }
  return grads;
}

// A value's type as the node that holds its region sees it. Sizes that arise inside are unknown.
TensorSpec outer_type(const Program& region, Value value, const Shape& sizes) {
  Substitution outside;
  for (size_t i = 0; i < sizes.size(); ++i) outside.bind(region.sizes[i], sizes[i]);
  TensorSpec type = region.types[value];
  for (Dim& size : type.shape) {
    Symbols symbols;
    collect_symbols(size, symbols);
    const auto is_given = [&](Dim symbol) { return outside.binds(symbol); };
    size = std::ranges::all_of(symbols, is_given) ? outside(size) : Dim::fresh();
  }
  return type;
}

void check_region(const ProgramRef& region, size_t inputs, const Shape& sizes) {
  check(region && region->inputs.size() == inputs && region->sizes.size() == sizes.size(),
        "its region does not fit its operands");
}

void check_condition(const TensorSpec& condition) {
  check(may_equal(product(condition.shape), 1),
        "a condition must have one element, but got the shape {}", condition.shape);
}

bool is_alike(const TensorSpec& a, const TensorSpec& b) {
  return a.dtype == b.dtype && a.shape.size() == b.shape.size();
}

Specs results_of(const ProgramRef& region, size_t inputs, const Shape& sizes) {
  check_region(region, inputs, sizes);
  Specs specs;
  for (Value output : region->outputs) specs.push_back(outer_type(*region, output, sizes));
  specs.push_back(Tape::spec());
  return specs;
}

Specs infer_cond(TensorList inputs, Attributes attributes) {
  const auto& control = attributes.as<Control>();
  check_condition(inputs[0].spec());
  Specs specs = results_of(control.body, inputs.size() - 1, control.sizes);
  const Specs others = results_of(control.other, inputs.size() - 1, control.sizes);
  check(specs.size() == others.size(), "the branches give {} and {} tensors", specs.size() - 1,
        others.size() - 1);
  for (size_t i = 0; i < specs.size(); ++i) {
    check<ErrorKind::kUncapturable>(
        is_alike(specs[i], others[i]), "one branch gives {} {} where the other gives {} {}",
        specs[i].dtype, specs[i].shape, others[i].dtype, others[i].shape);
    for (size_t axis = 0; axis < specs[i].shape.size(); ++axis) {
      if (specs[i].shape[axis] != others[i].shape[axis]) specs[i].shape[axis] = Dim::fresh();
    }
  }
  return specs;
}

Specs infer_while(TensorList inputs, Attributes attributes) {
  const auto& [body, other, sizes, carried, taped] = attributes.as<Control>();
  check_condition(inputs[0].spec());
  check_region(body, inputs.size() - 1, sizes);
  check(carried >= 0 && std::cmp_less(carried, inputs.size()) &&
            std::cmp_equal(body->outputs.size(), carried + 1),
        "the body must give a condition and {} values", carried);
  check_condition(body->types[body->outputs[0]]);
  const auto may_stay = [](Dim a, Dim b) { return a == b || !a.is_known() || !b.is_known(); };
  Specs specs;
  for (int64_t i = 0; i < carried; ++i) {
    const TensorSpec& before = body->types[body->inputs[i]];
    specs.push_back(outer_type(*body, body->inputs[i], sizes));
    for (const TensorSpec& after :
         {inputs[i + 1].spec(), outer_type(*body, body->outputs[i + 1], sizes)}) {
      check<ErrorKind::kUncapturable>(
          is_alike(before, after) && std::ranges::equal(specs.back().shape, after.shape, may_stay),
          "a loop's value changes from {} {} to {} {}", before.dtype, before.shape, after.dtype,
          after.shape);
    }
  }
  specs.push_back(Tape::spec());
  return specs;
}

template <int kConditions = 0>
Primitive taped_primitive(std::string_view name, std::string_view operands,
                          const AttributeType& attributes, Specs (*infer)(TensorList, Attributes),
                          Tensors (*run)(TensorList, Attributes)) {
  return {.name = name,
          .operands = operands,
          .attributes = &attributes,
          .infer = infer,
          .gradient = pull_back,
          .saves_for = saves_tape<kConditions>,
          .definition = run,
          .traits = kOpaque | kGradientTakesStandIns};
}

Specs infer_like_first(TensorList inputs, Attributes /*attributes*/) {
  ops::check_same_dtype(inputs);
  ops::check_shape(inputs.back(), inputs[0].shape(), "the second operand");
  return {inputs[0].spec()};
}

Tensors first_operand(TensorList inputs, Attributes /*attributes*/) { return {inputs[0]}; }

Tensors custom_gradient(const Backward& b) {
  const auto& [body, sizes, outputs, inputs, given] = b.attributes.as<CustomGradient>();
  check<ErrorKind::kUnimplemented>(body != nullptr,
                                   "the backward of a PyLayer could not be captured");
  Tensors arguments;
  for (int64_t i = 0; i < outputs; ++i) {
    arguments.push_back(b.grads[i] ? b.grads[i] : ops::zeros(b.output_specs[i]));
  }
  arguments.append(b.outputs);
  arguments.append(b.inputs.subspan(outputs + inputs));
  const Tensors results = run_region(body, arguments, sizes);
  Tensors grads(b.inputs.size());
  for (size_t i = 0; i < given.size(); ++i) grads[given[i]] = results[i];
  return grads;
}

}  // namespace

const Primitive kCond =
    taped_primitive("cond", "xx*", kAttributes<Control>, infer_cond, run_on_own_tape<run_cond>);

const Primitive kWhile = taped_primitive<1>("while", "xx*", kAttributes<Control>, infer_while,
                                            run_on_own_tape<run_while>);

const Primitive kCall = taped_primitive(
    "call", "x*", kAttributes<Control>,
    [](TensorList inputs, Attributes attributes) {
      const auto& control = attributes.as<Control>();
      return results_of(control.body, inputs.size(), control.sizes);
    },
    run_on_own_tape<run_call>);

const Primitive kPullback = taped_primitive(
    "pullback", "x?*", kAttributes<Pullback>,
    [](TensorList inputs, Attributes attributes) {
      const auto& [count, wanted, taped] = attributes.as<Pullback>();
      check(count >= 0 && std::cmp_less(count, inputs.size()), "it has too few operands");
      Specs specs;
      for (int64_t position : wanted) {
        check(0 <= position && position < count && inputs[1 + position], "it lacks an operand");
        specs.push_back(inputs[1 + position].spec());
      }
      specs.push_back({{std::ssize(wanted)}, DType::kBool});
      specs.push_back(Tape::spec());
      return specs;
    },
    run_pullback);

const Primitive kDetach{.name = "detach",
                        .infer = infer_like_first,
                        .definition = first_operand,
                        .differentiable_outputs = 0,
                        .traits = kOpaque};

const Primitive kReroute{
    .name = "reroute",
    .operands = "xx",
    .infer = infer_like_first,
    .gradient = [](const Backward& b) -> Tensors { return {Tensor(), b.grad()}; },
    .definition = first_operand,
    .traits = kOpaque,
};

const Primitive kByMode{
    .name = "by_mode",
    .operands = "xx",
    .infer = infer_like_first,
    .gradient = [](const Backward& b) -> Tensors { return {b.grad()}; },
    .definition = first_operand,
    .traits = kOpaque,
};

const Primitive kCustomGradient{
    .name = "custom_gradient",
    .operands = "xx*",
    .attributes = &kAttributes<CustomGradient>,
    .infer =
        [](TensorList operands, Attributes attributes) {
          const auto& [body, sizes, outputs, inputs, given] = attributes.as<CustomGradient>();
          const int64_t count = std::ssize(operands);
          check(0 <= outputs && outputs <= count && 0 <= inputs && inputs <= count - outputs &&
                    std::ranges::all_of(given, [=](int64_t i) { return 0 <= i && i < count; }) &&
                    (!body || body->outputs.size() == given.size()),
                "it has too few operands");
          Specs specs;
          for (const Tensor& output : operands.first(outputs)) specs.push_back(output.spec());
          return specs;
        },
    .gradient = custom_gradient,
    .saves = {Slots::from(0), Slots::from(0)},
    .definition = [](TensorList operands, Attributes attributes) -> Tensors {
      return {operands.begin(), operands.begin() + attributes.as<CustomGradient>().outputs};
    },
    .traits = kOpaque,
};

}  // namespace paddle::ir
