// How tensors from outside a capture become its inputs.

#include "paddle/autograd/history.h"
#include "paddle/ir/capture.h"

namespace paddle::ir {

Capture::Input& Capture::add_input(Input::Kind kind, const TensorSpec& spec, bool requires_grad,
                                   bool is_leaf) {
  ++revision_;
  const Value value = graph_.add_input(spec);
  const Tensor tensor = handle(value);
  Input& input =
      inputs_.emplace_back(Input{.kind = kind,
                                 .tensor = tensor,
                                 .trace = Ref<Traced>::share(&traced(tensor)),
                                 .value = value,
                                 .leaf = tensor,
                                 .use = {.requires_grad = requires_grad, .is_leaf = is_leaf}});
  inputs_by_trace_[tensor.trace()] = &input;
  if (kInexact.contains(spec.dtype)) {
    // A leaf that needs a gradient cannot be written, but the result of an op can.
    const bool poses = requires_grad ? !is_leaf : options_.differentiable;
    if (poses) input.leaf = tensor.alias();
    autograd::set_requires_grad(input.leaf, true);
    carriers_[{autograd::edge_of(input.leaf).node->sequence, 0}] = value;
    if (poses) tape::record_write(tensor, input.leaf);
    autograd::set_requires_grad(tensor, requires_grad || poses);
  }
  input.rewrites = tensor.impl().history.rewrites;
  return input;
}

Tensor Capture::input(const TensorSpec& spec, bool requires_grad) {
  requires_grad &= kInexact.contains(spec.dtype);
  return add_input(Input::Kind::kDeclared, spec, requires_grad, !requires_grad || !options_.parent)
      .tensor;
}

const Tensor& Capture::add_external(const Tensor& outer, const Shape& shape) {
  const TracerMode outside(options_.parent.get());
  const bool is_leaf = autograd::is_leaf(outer);
  Input& input = add_input(Input::Kind::kExternal, {shape, outer.dtype(), outer.place()},
                           autograd::requires_grad(outer), is_leaf);
  input.original = outer;
  TensorImpl& inner = input.tensor.impl();
  inner.literal = outer.is_literal();
  inner.placeless = outer.impl().placeless;
  if (!kInexact.contains(outer.dtype())) inner.history.requires_grad = input.use.requires_grad;
  if (!outer.is_contiguous()) {
    inner.contiguous = false;
    inner.geometry.strides = outer.strides();
    input.use.strides = is_known(shape) ? outer.strides() : Ints();
    input.use.is_contiguous = false;
  }
  if (!options_.parent && is_leaf && input.leaf.is(input.tensor)) {
    const auto [grad, cleared, hooked] = autograd::kept_gradient(outer);
    input.hooked = hooked;
    input.use.gradient = gradient_state(grad, cleared);
    TensorSpec spec = input.tensor.spec();
    spec.dtype = autograd::gradient_dtype(outer);
    if (spec.dtype != outer.dtype()) autograd::widen_gradient(input.tensor);
    if (grad) input.gradient = &add_input(Input::Kind::kGradient, spec, false, true);
    if (grad || cleared) {
      autograd::keep_gradient(input.tensor, grad ? input.gradient->tensor : Tensor(), cleared);
    }
  }
  return remember(outer, input.tensor);
}

const Tensor& Capture::remember(const Tensor& outer, Tensor inner) {
  originals_.emplace(&inner.impl(), outer);
  return lifted_.emplace(&outer.impl(), std::move(inner)).first->second;
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): a Python object holds the argument
const Tensor& Capture::lift(const Tensor& tensor) {
  const auto is_from = [](const Tensor& x, const Capture* capture) {
    return x.trace() && static_cast<Traced*>(x.trace())->capture == capture->id_;
  };
  if (is_from(tensor, this)) return tensor;
  Capture* parent = options_.parent.get();
  const Tensor& outer = parent ? parent->lift(tensor) : tensor;
  // Of another program, only the shape and dtype can be read.
  if (parent ? !is_from(outer, parent) : !outer.has_data()) return tensor;
  if (const auto found = lifted_.find(&outer.impl()); found != lifted_.end()) return found->second;

  const Tensor base = parent && options_.follows_views ? autograd::base_of(outer) : Tensor();
  if (!base || outer.is_literal()) return add_external(outer, outer.shape());
  for (Trace* view = outer.trace(); view != base.trace(); view = view->parent.get()) {
    view->bypassed = true;
  }
  const TracerMode inside(this);
  const GradMode recording(true);
  Tensor view = lift(base);
  for (const ViewStep& step : steps_between(base.trace(), outer.trace())) view = step.from(view);
  return remember(outer, view);
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

void Capture::generalize(const Tensor& tensor, const Shape& shape) {
  check(!options_.parent && tensor.has_data() && !lifted_.contains(&tensor.impl()),
        "only a tensor from outside that has not been used can be given other sizes");
  check(may_equal(shape, tensor.shape()), "the shape {} does not fit a tensor of shape {}", shape,
        tensor.shape());
  add_external(tensor, shape);
}

void Capture::check_requirement(const Tensor& tensor, bool requires_grad) const {
  const auto found = originals_.find(&tensor.impl());
  check<ErrorKind::kUncapturable>(
      !options_.parent || found == originals_.end() ||
          autograd::requires_grad(found->second) == requires_grad,
      "a branch or a loop cannot change the stop_gradient of a tensor from outside it");
}

Tensor Capture::original_of(const Tensor& tensor) const {
  const auto found = originals_.find(&tensor.impl());
  const Tensor& outer = found == originals_.end() ? tensor : found->second;
  return options_.parent ? options_.parent->original_of(outer) : outer;
}

const Capture::Input* Capture::input_at(const Trace& root) const {
  const auto found = inputs_by_trace_.find(&root);
  return found == inputs_by_trace_.end() ? nullptr : found->second;
}

// A shape that was computed before a region is still a shape inside it. A constant tensor is not
// passed on, since it is likely the counter of a loop.
std::optional<Shape> Capture::inherited_integers(Value value) {
  const auto input = std::ranges::find(inputs_, value, &Input::value);
  if (input == inputs_.end() || !input->original) return std::nullopt;
  Capture& parent = *options_.parent;
  const Tensor& outer = input->original;
  if (parent.is_constant(outer) && !outer.is_literal()) return std::nullopt;
  std::optional<Shape> known = parent.graph_.integers(parent.value_of(parent.traced(outer)));
  input->relied_on |= known.has_value();
  return known;
}

void Capture::rewind(size_t values, size_t nodes) {
  const auto is_gone = [&](const auto& entry) {
    return std::cmp_greater_equal(entry.second, values);
  };
  graph_.truncate(values, nodes);
  std::erase_if(detached_, is_gone);
  std::erase_if(carriers_, is_gone);
  for (; !inputs_.empty() && std::cmp_greater_equal(inputs_.back().value, values);
       inputs_.pop_back())
    inputs_by_trace_.erase(inputs_.back().trace.get());
}

void Capture::touch_gradients() {
  check<ErrorKind::kUncapturable>(
      !options_.parent,
      "a branch or a loop cannot call backward or use .grad; paddle.grad works there");
  touches_gradients_ = true;
  ++revision_;
}

}  // namespace paddle::ir
