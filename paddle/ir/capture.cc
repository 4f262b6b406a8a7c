// Recording nodes, and following views and writes.

#include "paddle/ir/capture.h"

#include <ranges>

#include "paddle/autograd/history.h"
#include "paddle/ir/control.h"
#include "paddle/ops/complex.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/sizes.h"
#include "paddle/ops/views.h"

namespace paddle::ir {
namespace {

using enum ErrorKind;

std::atomic<uint64_t> next_id = 1;

Shape typical_shape(const Shape& shape) {
  Substitution typical = Substitution::typical();
  return substituted(shape, typical);
}

// Whether the sizes that a program runs with decide if this reshape is a view or a copy. Only
// joining axes can copy, and only axes that another kind of view may have moved apart.
bool depends_on_strides(const Tensor& x, const Shape& shape) {
  const auto& trace = *static_cast<const Traced*>(x.trace());
  if (!trace.has_open_strides && (x.is_contiguous() || is_known(x.shape()))) return false;
  std::set<Dim, Dim::Order> boundaries = {1};
  for (Dim count = 1; Dim size : shape) boundaries.insert(count = count * size);
  Dim count = 1;
  return std::ranges::any_of(x.shape(),
                             [&](Dim size) { return !boundaries.contains(count = count * size); });
}

Tensor write_along(std::span<const ViewStep> steps, const Tensor& base, const Tensor& value) {
  if (steps.empty()) return value;
  const Tensor inner =
      steps.size() == 1 ? value : write_along(steps.subspan(1), steps[0].from(base), value);
  return ops::write_through(*steps[0].primitive, steps[0].attributes, steps[0].slot, base, inner);
}

}  // namespace

std::vector<ViewStep> steps_between(const Trace* base, const Trace* view) {
  std::vector<ViewStep> steps;
  for (; view != base; view = view->parent.get()) {
    steps.push_back(static_cast<const Traced*>(view)->step);
  }
  std::ranges::reverse(steps);
  return steps;
}

Capture::Capture(Options options, Graph graph)
    : options_(std::move(options)), id_(next_id++), graph_(std::move(graph)) {
  if (options_.parent) {
    graph_.integers_of_input = [this](Value value) { return inherited_integers(value); };
  }
}

Tensor Capture::handle(Value value) {
  const TensorSpec& type = graph_.type(value);
  collect_symbols(type.shape, symbols_);
  Tensor tensor({}, type.dtype, {type.shape, row_major_strides(typical_shape(type.shape))});
  auto trace = Ref<Traced>::make();
  trace->place = type.place;
  trace->capture = id_;
  trace->value = value;
  tensor.impl().trace = std::move(trace);
  return tensor;
}

Traced& Capture::traced(const Tensor& tensor) const {
  auto* trace = static_cast<Traced*>(tensor.trace());
  check<kUncapturable>(trace && trace->capture == id_,
                       "a tensor of shape {} belongs to another program, or to a branch or loop "
                       "that has ended",
                       tensor.shape());
  return *trace;
}

Value Capture::value_of(Traced& trace) {
  check<kUncapturable>(
      !trace.root_view().doubtful,
      "depending on a branch, a loop or its sizes, this tensor may share memory with one "
      "that was written in place; clone one of them");
  std::vector<Traced*> stale;
  for (Traced* view = &trace; view->version != trace.root->version; view = view->parent_view())
    stale.push_back(view);
  for (Traced* view : stale | std::views::reverse) {
    const auto& [primitive, attributes, slot] = view->step;
    view->value = graph_.add(*primitive, {view->parent_view()->value}, attributes)[slot];
    view->version = trace.root->version;
  }
  return trace.value;
}

Value Capture::carrier_of(autograd::Edge edge) const {
  while (edge) {
    const auto found = carriers_.find({edge.node->sequence, edge.slot});
    if (found != carriers_.end()) return found->second;
    // What else the tape adds by itself only passes a gradient on.
    edge = edge.node->is_leaf() ? autograd::Edge() : edge.node->inputs[0];
  }
  return kAbsent;
}

Value Capture::operand(const Tensor& tensor, bool with_gradient) {
  if (!tensor) return kAbsent;
  if (tensor.has_data()) return graph_.add_constant(tensor);
  Traced& trace = traced(tensor);
  const Value carrier = with_gradient && kInexact.contains(tensor.dtype())
                            ? carrier_of(autograd::edge_of(tensor))
                            : kAbsent;
  Value data = value_of(trace);
  if (data == carrier) return data;
  if (graph_.is_differentiable(data)) {
    const auto [entry, is_new] = detached_.try_emplace(data);
    if (is_new) entry->second = graph_.add(kDetach, {data})[0];
    data = entry->second;
  }
  return carrier == kAbsent ? data : graph_.add(kReroute, {data, carrier})[0];
}

Tensors Capture::record(const Primitive& primitive, TensorList inputs, Attributes attributes,
                        const Specs& specs, Slots wanted) {
  assert(attributes.type() == primitive.attributes);
  if (primitive.has(kGradientNeedsSizes) && wanted.any() && !is_known(inputs[0].shape())) {
    return call_as_region(primitive, inputs, attributes, specs);
  }
  ++revision_;
  Node node{.primitive = &primitive, .attributes = OwnedAttributes(attributes)};
  for (size_t i = 0; i < inputs.size(); ++i)
    node.inputs.push_back(operand(inputs[i], wanted.has(i)));
  if (options_.locate) node.location = options_.locate();
  const Values values = graph_.add(std::move(node), specs);

  Tensors outputs;
  for (Value value : values) outputs.push_back(handle(value));
  if (primitive.view && !inputs[0].has_data())
    make_views(primitive, inputs[0], attributes, outputs);
  if (!wanted.any()) return outputs;
  tape::record(primitive, inputs, attributes, outputs, wanted);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const autograd::Node* made = autograd::held_node(outputs[i])) {
      carriers_[{made->sequence, i}] = values[i];
    }
  }
  return outputs;
}

// Makes the outputs alias the input, if they would in eager mode.
void Capture::make_views(const Primitive& primitive, const Tensor& input, Attributes attributes,
                         Tensors& outputs) {
  // A program knows no offsets, and so not whether pairs are aligned.
  const bool may_copy =
      &primitive == &ops::kAsComplex ||
      (&primitive == &ops::kReshape && depends_on_strides(input, outputs[0].shape()));
  if (may_copy) may_alias(outputs[0], input);
  Substitution typical = Substitution::typical();
  SmallVector<Geometry, 1> geometries;
  for (const Tensor& output : outputs) geometries.push_back({substituted(output.shape(), typical)});
  if (!primitive.view({substituted(input.shape(), typical), input.strides()},
                      substituted(attributes, typical), geometries))
    return;
  const OwnedAttributes owned(attributes);
  for (size_t slot = 0; slot < outputs.size(); ++slot) {
    TensorImpl& view = outputs[slot].impl();
    view.contiguous = geometries[slot].is_contiguous();
    view.geometry.strides = std::move(geometries[slot].strides);
    Traced& trace = traced(outputs[slot]);
    if (may_copy) {
      trace.has_open_strides = traced(input).has_open_strides || !input.is_contiguous();
      return;
    }
    trace.parent = input.impl().trace;
    trace.root = trace.parent->root;
    trace.version = input.version();
    trace.step = {&primitive, owned, slot};
    const bool is_open = !is_known(input.shape()) || !is_known(outputs[slot].shape());
    trace.has_open_strides = traced(input).has_open_strides ||
                             (is_open && (&primitive != &ops::kReshape || !input.is_contiguous()));
    tape::link_view(outputs[slot], input);
  }
}

// A region is differentiated when it runs, and so when its sizes are known.
Tensors Capture::call_as_region(const Primitive& primitive, TensorList inputs,
                                Attributes attributes, const Specs& specs) {
  Program body;
  Node node{.primitive = &primitive, .attributes = OwnedAttributes(attributes)};
  Tensors arguments;
  Symbols symbols;
  for (const Tensor& input : inputs) {
    node.inputs.push_back(input ? body.inputs.emplace_back(body.add_value(input.spec())) : kAbsent);
    if (!input) continue;
    arguments.push_back(input);
    collect_symbols(input.shape(), symbols);
  }
  for (const TensorSpec& spec : specs) {
    node.outputs.push_back(body.outputs.emplace_back(body.add_value(spec)));
  }
  if (options_.locate) node.location = options_.locate();
  body.nodes.push_back(std::move(node));
  const Shape sizes = body.sizes = Shape(symbols.begin(), symbols.end());
  Tensors results = apply(kCall, arguments,
                          Control{.body = shared(std::move(body)), .sizes = sizes, .taped = true});
  results.pop_back();
  return results;
}

bool Capture::knows(Dim size) const {
  Symbols symbols;
  collect_symbols(size, symbols);
  return std::ranges::all_of(symbols, [&](Dim symbol) {
    return symbols_.contains(symbol) || (options_.parent && options_.parent->knows(symbol));
  });
}

bool Capture::is_constant(const Tensor& tensor) {
  auto* trace = static_cast<Traced*>(tensor.trace());
  return trace && trace->capture == id_ && graph_.is_constant(value_of(*trace));
}

Tensor Capture::evaluate(const Tensor& tensor) { return graph_.evaluate(value_of(traced(tensor))); }

bool Capture::truth(const Tensor& tensor) {
  const auto known = is_constant(tensor) ? std::nullopt : graph_.integers(value_of(traced(tensor)));
  return known ? ops::presume_nonzero((*known)[0]) : evaluate(tensor).item().to<bool>();
}

Shape Capture::read_sizes(const Tensor& integers) {
  if (std::optional<Shape> known = graph_.integers(value_of(traced(integers)))) return *known;
  Shape sizes;
  for (const Tensor& item : integers.rank() == 0 ? Tensors{integers} : ops::unbind(integers, 0)) {
    const Dim symbol = Dim::fresh(true);
    apply(ops::kReadSize, {item}, ops::ReadSize{symbol});
    symbols_.insert(symbol);
    sizes.push_back(symbol);
  }
  return sizes;
}

Tensor Capture::fitted(const Tensor& value, const TensorSpec& target) {
  const Tensor moved = ops::transfer(ops::cast(value, target.dtype), target.place);
  return moved.shape() == target.shape ? moved : ops::broadcast_to(moved, target.shape);
}

void Capture::write(const Tensor& target, const Tensor& value) {
  Traced& root = traced(target).root_view();
  Value contents = value_of(traced(value));
  if (target.trace() != &root) {
    const GradMode no_grad(false);
    contents = value_of(
        traced(write_along(steps_between(&root, target.trace()), handle(value_of(root)), value)));
  }
  for (Traced* other : possible_aliases(root)) {
    if (other == &root) continue;
    check<kUncapturable>(
        !input_at(*other),
        "depending on a branch, a loop or its sizes, this tensor may share memory with "
        "one from outside, and so cannot be written in place; clone it first");
    other->doubtful = true;
  }
  root.value = contents;
  ++root.version;
  ++revision_;
}

void Capture::may_alias(const Tensor& a, const Tensor& b) {
  may_alias_.emplace_back(Ref<Traced>::share(&traced(a).root_view()),
                          Ref<Traced>::share(&traced(b).root_view()));
}

void Capture::doubt(const Tensor& tensor) {
  for (Traced* root : possible_aliases(traced(tensor).root_view())) {
    check<kUncapturable>(!input_at(*root),
                         "a loop both writes in place into a tensor from outside and replaces it; "
                         "clone it first");
    root->doubtful = true;
  }
}

std::vector<Traced*> Capture::possible_aliases(Traced& root) const {
  std::vector<Traced*> found = {&root};
  for (size_t i = 0; i < found.size(); ++i) {
    for (const auto& [a, b] : may_alias_) {
      Traced* other = a.get() == found[i] ? b.get() : b.get() == found[i] ? a.get() : nullptr;
      if (other && std::ranges::find(found, other) == found.end()) found.push_back(other);
    }
  }
  return found;
}

Tensor Capture::snapshot(const Tensor& tensor) {
  Tensor copy = tensor.alias();
  copy.impl().trace = handle(value_of(traced(tensor))).impl().trace;
  return copy;
}

Tensor Capture::reread(const Tensor& base, const Tensor& view) {
  Tensor result = base;
  for (const ViewStep& step : steps_between(base.trace(), view.trace())) result = step.from(result);
  return result;
}

Tensor Capture::updated(const Tensor& base, const Tensor& view, const Tensor& value) {
  return write_along(steps_between(base.trace(), view.trace()), base, value);
}

Tensors Capture::with_gradient(TensorList inputs, TensorList outputs, TensorList saved,
                               const Rule& backward) {
  CustomGradient custom{.outputs = std::ssize(outputs), .inputs = std::ssize(inputs)};
  Tensors operands;
  for (const Tensor& output : outputs) operands.push_back(output.alias());
  operands.append(inputs);
  try {
    const auto region = std::make_shared<Capture>(Options{.parent = shared_from_this(),
                                                          .differentiable = true,
                                                          .follows_views = false,
                                                          .locate = options_.locate});
    const TracerMode inside(region.get());
    Tensors grads;
    for (const Tensor& output : outputs) grads.push_back(region->input(output.spec(), false));
    Tensors values(saved.begin(), saved.end());
    for (const Tensor& output : outputs) {
      const Tensor tracked = region->input(output.spec(), false);
      for (Tensor& value : values) {
        if (value.is(output) && !autograd::requires_grad(output)) value = tracked;
      }
    }
    const Tensors results = backward(grads, values);
    check(results.size() == inputs.size(), "needs {} gradients, one for each input, but got {}",
          inputs.size(), results.size());
    Tensors given;
    Ints positions;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i]) continue;
      given.push_back(results[i]);
      positions.push_back(custom.outputs + static_cast<int64_t>(i));
    }
    const auto [function, externals] = region->finish(given);
    Program body = *function->program();
    for (const Write& write : function->interface().writes) {
      check<kUncapturable>(write.input < 2 * outputs.size(),
                           "the backward of a PyLayer writes into a tensor from outside it");
    }
    body.outputs.resize(given.size());
    custom.sizes = body.sizes;
    custom.given = positions;
    custom.body = shared(std::move(body));
    operands.append(externals);
  } catch (const std::exception&) {
    // Nobody may ever ask a program that is being saved for this gradient.
    const Capture* outermost = this;
    while (outermost->options_.parent) outermost = outermost->options_.parent.get();
    if (!outermost->options_.differentiable) throw;
  }
  return apply(kCustomGradient, operands, custom);
}

}  // namespace paddle::ir
