#include "paddle/ir/executor.h"

#include "paddle/dispatch/apply.h"
#include "paddle/ops/collective.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/sizes.h"
#include "paddle/ops/views.h"

namespace paddle::ir {
namespace {

constexpr size_t kMostBindings = 64;
constexpr size_t kNever = SIZE_MAX;

// Gives the symbols that stand alone in `declared` their values, if they have none.
void bind_symbols(const Shape& declared, const Shape& actual, Substitution& sizes) {
  for (size_t axis = 0; axis < std::min(declared.size(), actual.size()); ++axis) {
    const Dim size = declared[axis];
    if (size.is_symbol() && !sizes.binds(size)) sizes.bind(size, actual[axis]);
  }
}

void check_result(const Shape& declared, const Shape& actual, Substitution& sizes) {
  check<ErrorKind::kUncapturable>(
      may_equal(substituted(declared, sizes), actual),
      "the program was captured for other sizes: it expects a result of shape {}, not {}",
      substituted(declared, sizes), actual);
}

void explain(Error& error, const Node& node) {
  error.blame(node.primitive->name_for(node.attributes));
  error.locate(node.location);
}

// Whether the node may find that the program was captured for other sizes.
bool may_decline(const Program& program, const Node& node) {
  return node.is(ops::kAssume) || merges_sizes(program, node) ||
         std::ranges::any_of(regions_of(node), [](const ProgramRef* region) {
           return std::ranges::any_of(
               (*region)->nodes, [&](const Node& inner) { return may_decline(**region, inner); });
         });
}

// Whether other processes see the node run, so that it cannot be run again.
bool communicates(const Node& node) {
  return node.is(ops::kCollective) ||
         std::ranges::any_of(regions_of(node), [](const ProgramRef* region) {
           return std::ranges::any_of((*region)->nodes, communicates);
         });
}

bool has_same_type(const Program& program, Value a, Value b) {
  return a != kAbsent && program.types[a].dtype == program.types[b].dtype &&
         program.types[a].shape == program.types[b].shape;
}

// For each value, the last node that uses it. With `through_aliases`, that uses its elements.
std::vector<size_t> last_uses(const Program& program, bool through_aliases) {
  std::vector<size_t> last(program.types.size(), 0);
  for (Value output : program.outputs) last[output] = kNever;
  for (size_t i = program.nodes.size(); i-- > 0;) {
    const Node& node = program.nodes[i];
    size_t end = i + 1;  // 0 is for values that nothing uses
    if (through_aliases && (node.primitive->view || node.primitive->has(kOpaque))) {
      for (Value output : node.outputs) end = std::max(end, last[output]);
    }
    for (Value input : node.inputs) {
      if (input != kAbsent) last[input] = std::max(last[input], end);
    }
  }
  return last;
}

}  // namespace

Executor::Executor(const Program& program) : program_(program), steps_(program.nodes.size()) {
  plan_timing();
  plan_lifetimes();
  plan_overwrites();
}

void Executor::plan_timing() {
  const Symbols early = initial_symbols(program_);
  is_symbolic_ = !early.empty();
  int64_t elements = 0;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Node& node = program_.nodes[i];
    Symbols symbols = symbols_of(program_, node);
    for (Value input : node.inputs) {
      if (input == kAbsent) continue;
      const Shape& shape = program_.types[input].shape;
      collect_symbols(shape, symbols);
      if (is_known(shape)) elements += std::min(product(shape).value(), kLongKernelElements);
    }
    // What a region assumes is checked as it runs.
    if (has_regions(node) || !std::ranges::includes(early, symbols, Dim::Order())) {
      steps_[i].timing = Timing::kWhenReached;
    } else if (!symbols.empty()) {
      steps_[i].timing = Timing::kWhenBound;
    }
    is_long_ |= steps_[i].timing != Timing::kAlways || elements >= kLongKernelElements;
  }
}

void Executor::plan_lifetimes() {
  std::vector<size_t> last = last_uses(program_, false);
  while (first_work_ < steps_.size() && program_.nodes[first_work_].is(kOnce)) ++first_work_;
  for (Value input : program_.inputs) only_checks_.push_back(last[input] <= first_work_);
  for (size_t i = steps_.size(); i-- > 0;) {
    const Node& node = program_.nodes[i];
    Step& step = steps_[i];
    for (Value output : node.outputs) step.is_needed.push_back(last[output] != 0);
    step.dies.resize(node.inputs.size());
    step.overwrites.resize(node.inputs.size());
    for (size_t k = node.inputs.size(); k-- > 0;) {
      const Value input = node.inputs[k];
      step.dies[k] = input != kAbsent && last[input] == i + 1;
      if (step.dies[k]) last[input] = kNever;  // it may be an earlier operand too
    }
  }
}

// Follows each output back through updates to the input that it will overwrite. If nothing reads
// the earlier contents along the way, all those updates can happen in the input.
void Executor::plan_overwrites() {
  if (program_.overwrites.empty()) return;
  const std::vector<size_t> last = last_uses(program_, true);
  // A run that finds its sizes wrong must not have changed anything.
  size_t first_safe = 0;
  std::vector<std::pair<size_t, size_t>> producers(program_.types.size(), {kNever, 0});
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].timing == Timing::kWhenReached && may_decline(program_, program_.nodes[i]))
      first_safe = i + 1;
    const Values& outputs = program_.nodes[i].outputs;
    for (size_t slot = 0; slot < outputs.size(); ++slot) producers[outputs[slot]] = {i, slot};
  }
  for (const auto& [output, input] : program_.overwrites) {
    const Value target = program_.inputs[input];
    std::vector<bool*> marks;
    Value value = program_.outputs[output];
    while (value != target) {
      auto [i, operand] = producers[value];
      if (i == kNever || i < first_safe) break;
      const Node& node = program_.nodes[i];
      // Dividing integers may fail halfway.
      if (node.primitive->has(kPointwise) && kInexact.contains(program_.types[value].dtype)) {
        operand = std::ranges::find(node.inputs, target) - node.inputs.begin();
      } else if (!node.primitive->has(kUpdatesInputs)) {
        break;
      }
      if (operand == node.inputs.size() || last[node.inputs[operand]] != i + 1 ||
          !has_same_type(program_, node.inputs[operand], value))
        break;
      marks.push_back(&steps_[i].overwrites[operand]);
      value = node.inputs[operand];
    }
    for (bool* mark : marks) *mark |= value == target;
  }
  const auto overwrites = [](const Step& step) {
    return std::ranges::count(step.overwrites, true) > 0;
  };
  first_overwrite_ = std::ranges::find_if(steps_, overwrites) - steps_.begin();
}

void Executor::check_inputs(TensorList inputs, const Shape& sizes, Shape& key) const {
  check(inputs.size() == program_.inputs.size() && sizes.size() == program_.sizes.size(),
        "the program takes {} inputs, but got {}", program_.inputs.size(), inputs.size());
  key = sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& type = program_.types[program_.inputs[i]];
    const Tensor& input = inputs[i];
    check(!input || (input.dtype() == type.dtype && may_equal(input.shape(), type.shape)),
          "input {} must be {} {}, but got {} {}", i, type.dtype, type.shape,
          input ? input.dtype() : type.dtype, input ? input.shape() : type.shape);
    for (size_t axis = 0; is_symbolic_ && axis < type.shape.size(); ++axis) {
      if (!type.shape[axis].is_known()) key.push_back(input ? input.shape()[axis] : -1);
    }
  }
}

Executor::BindingRef Executor::bind(TensorList inputs, const Shape& sizes) const {
  static const BindingRef kNoSizes = std::make_shared<const Binding>();
  Shape key;
  check_inputs(inputs, sizes, key);
  if (!is_symbolic_) return kNoSizes;
  const bool running = modes().tracer == nullptr;
  if (running) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(bindings_, key, &Binding::key);
    if (found != bindings_.end()) {
      bindings_.splice(bindings_.begin(), bindings_, found);
      return *found;
    }
  }

  const auto binding = std::make_shared<Binding>(Binding{.key = std::move(key)});
  for (size_t i = 0; i < sizes.size(); ++i) binding->sizes.bind(program_.sizes[i], sizes[i]);
  const auto declared = [&](size_t i) -> auto& { return program_.types[program_.inputs[i]].shape; };
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) bind_symbols(declared(i), inputs[i].shape(), binding->sizes);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    const Shape expected = substituted(declared(i), binding->sizes);
    check(may_equal(inputs[i].shape(), expected),
          "beside the other inputs, input {} must have the shape {}, but got {}", i, expected,
          inputs[i].shape());
  }
  bind_nodes(*binding);
  if (running) {
    const std::scoped_lock lock(mutex_);
    bindings_.push_front(binding);
    if (bindings_.size() > kMostBindings) bindings_.pop_back();
  }
  return binding;
}

void Executor::bind_nodes(Binding& binding) const {
  binding.attributes.resize(steps_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].timing != Timing::kWhenBound) continue;
    const Node& node = program_.nodes[i];
    try {
      binding.attributes[i] = substituted(node.attributes, binding.sizes);
      const Specs specs = infer(program_, node, binding.attributes[i], binding.sizes);
      for (size_t k = 0; k < specs.size(); ++k) {
        check_result(program_.types[node.outputs[k]].shape, specs[k].shape, binding.sizes);
      }
    } catch (Error& error) {
      explain(error, node);
      throw;
    }
  }
}

// The operands that can take the node's results, or none.
Tensors Executor::reusable(const Node& node, const Step& step, TensorList operands) const {
  const auto is_free = [&](size_t k) {
    return step.overwrites[k] || (step.dies[k] && operands[k].is_sole_owner());
  };
  if (node.primitive->has(kUpdatesInputs)) {
    for (size_t k = 0; k < node.outputs.size(); ++k) {
      if (!is_free(k)) return {};
    }
    return {operands.begin(), operands.begin() + std::ssize(node.outputs)};
  }
  if (!node.primitive->has(kPointwise)) return {};
  const bool* const overwritten = std::ranges::find(step.overwrites, true);
  if (overwritten != step.overwrites.end())
    return {operands[overwritten - step.overwrites.begin()]};
  for (size_t k = 0; k < operands.size(); ++k) {
    if (!step.dies[k] || !has_same_type(program_, node.inputs[k], node.outputs[0]) || !is_free(k))
      continue;
    // A new result would take the layout of an image among the operands.
    const auto outranks = [&](const Tensor& other) {
      return other && (other.place() != operands[k].place() ||
                       (other.is_channels_last() && !operands[k].is_channels_last()));
    };
    if (std::ranges::none_of(operands, outranks)) return {operands[k]};
  }
  return {};
}

Tensors Executor::run(Tensors inputs, const Binding& binding) const {
  const bool is_plain = !modes().grad && !modes().tracer;
  const AutocastMode as_captured(nullptr);
  SmallVector<Tensor, 64> values(program_.types.size());
  for (const auto& [value, tensor] : program_.constants) values[value] = tensor;
  for (size_t i = 0; i < inputs.size(); ++i) values[program_.inputs[i]] = std::move(inputs[i]);
  std::optional<Substitution> sizes;
  std::optional<Unlocked> unlocked;

  for (size_t i = 0; i < steps_.size(); ++i) {
    if (i == first_work_) unlocked.emplace(is_plain && is_long_);
    const Node& node = program_.nodes[i];
    const Step& step = steps_[i];
    try {
      Tensors operands;
      operands.reserve(node.inputs.size());
      for (size_t k = 0; k < node.inputs.size(); ++k) {
        const Value input = node.inputs[k];
        check(input == kAbsent || values[input], "an input that it needs is missing");
        operands.push_back(input == kAbsent ? Tensor()
                           : step.dies[k]   ? std::move(values[input])
                                            : values[input]);
      }
      const bool is_late = step.timing == Timing::kWhenReached;
      if (is_late && !sizes) sizes = binding.sizes;
      if (node.is(ops::kReadSize)) {
        sizes->bind(node.attributes.as<ops::ReadSize>().symbol,
                    ops::read_sizes(ops::view_as(operands[0], {}))[0]);
        continue;
      }
      const OwnedAttributes late =
          is_late ? substituted(node.attributes, *sizes) : OwnedAttributes();
      const Attributes attributes = is_late                             ? late
                                    : step.timing == Timing::kWhenBound ? binding.attributes[i]
                                                                        : node.attributes;
      Tensors results = is_plain ? reusable(node, step, operands) : Tensors();
      if (is_plain && i < first_work_) {
        results = kOnce.definition(operands, attributes);
      } else if (results.empty()) {
        results = apply(*node.primitive, operands, attributes);
      } else {
        apply_into(results, *node.primitive, operands, attributes);
      }
      // A definition leaves out what only the fused gradient reads.
      for (size_t k = results.size(); k < node.outputs.size(); ++k) {
        TensorSpec spec = node.primitive->infer(operands, attributes)[k];
        spec.place = results[0].place();
        values[node.outputs[k]] = ops::zeros(spec);
      }
      for (size_t k = 0; k < results.size(); ++k) {
        const Shape& declared = program_.types[node.outputs[k]].shape;
        if (is_late) {
          bind_symbols(declared, results[k].shape(), *sizes);
          check_result(declared, results[k].shape(), *sizes);
        }
        // Without a link to its base, a view is the sole owner once the base is dead.
        if (is_plain && node.primitive->view) results[k].impl().history.base = {};
        if (step.is_needed[k]) values[node.outputs[k]] = std::move(results[k]);
      }
    } catch (Error& error) {
      explain(error, node);
      // That kind tells the caller that nothing was done.
      if (error.kind() == ErrorKind::kUncapturable &&
          (i > first_overwrite_ ||
           std::ranges::any_of(std::span(program_.nodes).first(i + 1), communicates)))
        error.recast(ErrorKind::kInvalidArgument);
      throw;
    }
  }
  Tensors outputs;
  outputs.reserve(program_.outputs.size());
  for (Value output : program_.outputs) {
    check(static_cast<bool>(values[output]), "an input that the program gives back is missing");
    outputs.push_back(values[output]);
  }
  return outputs;
}

Tensors Executor::run(Tensors inputs, const Shape& sizes) const {
  const BindingRef binding = bind(inputs, sizes);
  return run(std::move(inputs), *binding);
}

}  // namespace paddle::ir
