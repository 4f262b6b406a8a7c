#include "paddle/autograd/history.h"

#include "paddle/dispatch/tracer.h"
#include "paddle/ops/complex.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/reduction.h"

namespace paddle::autograd {
namespace {

// A view and its base, located in the span of storage that the base covers. Gradients move between
// the two through a buffer laid out like that span, whatever chain of ops made the view. If only
// one of them is complex, the buffer holds parts.
class Overlay {
 public:
  Overlay(const Tensor& base, const Tensor& view) : base_(base, view), view_(view, base) {
    const auto [low, high] = base_.geometry.extent();
    span_ = {{high - low}, base_.is_split ? view.dtype() : base.dtype(), base.place()};
    base_.geometry.offset -= low;
    view_.geometry.offset -= low;
  }

  // The base's gradient, when `grad` is that of the view.
  Tensor spread(const Tensor& grad) const {
    Geometry distinct = view_.geometry;
    for (size_t axis = 0; axis < distinct.shape.size(); ++axis) {
      if (distinct.strides[axis] == 0 && distinct.shape[axis] != 0) distinct.shape[axis] = 1;
    }
    const Tensor buffer = ops::zeros(span_);
    ops::assign(window(buffer, distinct), ops::sum_to(view_.split(grad), distinct.shape));
    return base_.joined(window(buffer, base_.geometry));
  }

  // The base's gradient, divided into what lies outside the view and what lies inside.
  Tensors divide(const Tensor& grad) const {
    const Tensor buffer = ops::zeros(span_);
    ops::assign(window(buffer, base_.geometry), base_.split(grad));
    Tensor inside = view_.joined(ops::clone(window(buffer, view_.geometry)));
    ops::assign(window(buffer, view_.geometry), Tensor::literal(0));
    return {base_.joined(window(buffer, base_.geometry)), std::move(inside)};
  }

 private:
  struct Side {
    Side(const Tensor& own, const Tensor& other)
        : is_split(kComplexes.contains(own.dtype()) && !kComplexes.contains(other.dtype())),
          geometry(is_split ? own.geometry().parts() : own.geometry()) {}

    Tensor split(const Tensor& x) const { return is_split ? ops::view_as_real(x) : x; }
    Tensor joined(const Tensor& x) const { return is_split ? ops::view_as_complex(x) : x; }

    bool is_split;
    Geometry geometry;
  };

  static Tensor window(const Tensor& buffer, const Geometry& geometry) {
    Tensor view = buffer.alias(geometry);
    History& history = view.impl().history;
    history.base = Ref<TensorImpl>::share(&buffer.impl());
    history.rewrites = UINT64_MAX;  // stale, so that `edge_of` derives its history
    return view;
  }

  Side base_, view_;
  TensorSpec span_;
};

// A view whose base was rewritten after the view was made.
class ViewNode final : public Node {
 public:
  ViewNode(Edge origin, const Tensor& base, const Tensor& view)
      : Node({std::move(origin)}, {view.spec()}), overlay_(base, view) {}

  std::string_view name() const override { return "view"; }
  Tensors backward(TensorList grads, Slots /*wanted*/) override {
    return {overlay_.spread(grads[0])};
  }

 private:
  Overlay overlay_;
};

// A base after a write through one of its views.
class ViewWriteNode final : public Node {
 public:
  ViewWriteNode(const Tensor& base, const Tensor& view, const Tensor& value)
      : Node({edge_of(base), edge_of(value)}, {base.spec()}), overlay_(base, view) {}

  std::string_view name() const override { return "set_value"; }
  Tensors backward(TensorList grads, Slots /*wanted*/) override {
    return overlay_.divide(grads[0]);
  }

 private:
  Overlay overlay_;
};

// A tensor whose elements were all replaced.
class WriteNode final : public Node {
 public:
  WriteNode(const Tensor& target, const Tensor& value) : Node({edge_of(value)}, {target.spec()}) {}

  std::string_view name() const override { return "assign"; }
  Tensors backward(TensorList grads, Slots /*wanted*/) override { return {grads[0]}; }
};

bool lies_within(const TensorImpl& view, const TensorImpl& base) {
  if (view.trace) return view.trace->is_within(base.trace.get());
  if (view.storage != base.storage) return false;
  const auto [low, high] = view.byte_extent();
  const auto [base_low, base_high] = base.byte_extent();
  return low == high || (base_low <= low && high <= base_high);
}

// An overlay needs strides. A program has none, but knows the ops that made each view.
Ref<Node> view_node(Edge origin, const Tensor& base, const Tensor& view) {
  if (view.has_data()) return Ref<ViewNode>::make(std::move(origin), base, view);
  const GradMode recording(true);
  const Tensor source = base.alias();
  set_edge(source, std::move(origin));
  return Ref<WriteNode>::make(view, tracer().reread(source, view));
}

Ref<Node> view_write_node(const Tensor& base, const Tensor& view, const Tensor& value) {
  if (view.has_data()) return Ref<ViewWriteNode>::make(base, view, value);
  return Ref<WriteNode>::make(base, tracer().updated(base, view, value));
}

Edge held_edge(const Tensor& tensor) {
  return {Ref<Node>::share(held_node(tensor)), tensor.impl().history.slot};
}

Tap* tap_of(const Tensor& tensor) {
  Node* node = held_node(tensor);
  return node && !node->taps.empty() ? &node->tap(tensor.impl().history.slot) : nullptr;
}

Ref<Node> make_leaf(const Tensor& tensor) {
  auto leaf = Ref<Node>::make(Node::Edges(), Specs{tensor.spec()});
  leaf->tap(0).retains = true;
  return leaf;
}

Tap& ensure_tap(const Tensor& tensor) {
  History& history = tensor.impl().history;
  if (!edge_of(tensor) && !history.node) history.node = make_leaf(tensor);
  return held_node(tensor)->tap(history.slot);
}

void touch_gradient(const Tensor& tensor) {
  if (!tensor.has_data() && modes().tracer) tracer().touch_gradients();
}

void rewrite(const Tensor& tensor, Edge edge) {
  Tap* old = tap_of(tensor);
  if (old && old->retains && !held_node(tensor)->is_leaf()) {
    old->retains = false;
    edge.node->tap(edge.slot).retains = true;
  }
  set_edge(tensor, std::move(edge));
  ++tensor.impl().history.rewrites;
}

bool have_same_spec(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() && a.place() == b.place();
}

void take_elements(TensorImpl& impl, const TensorImpl& source) {
  impl.storage = source.storage;
  impl.trace = source.trace;
  impl.geometry = source.geometry;
  impl.dtype = source.dtype;
  impl.contiguous = source.contiguous;
  impl.numel = source.numel;
}

}  // namespace

Tensor base_of(const Tensor& tensor) {
  Ref<TensorImpl>& base = tensor.impl().history.base;
  if (base && !lies_within(tensor.impl(), *base)) base = {};
  return Tensor(base);
}

Edge edge_of(const Tensor& tensor) {
  History& history = tensor.impl().history;
  if (history.base && history.base->history.rewrites != history.rewrites) {
    // A base that has since been told to stop gradients still holds the history of the write.
    if (const Tensor base = base_of(tensor);
        base && (requires_grad(base) || (history.requires_grad && held_node(base)))) {
      Edge origin = requires_grad(base) ? edge_of(base) : held_edge(base);
      rewrite(tensor, {view_node(std::move(origin), base, tensor)});
      history.rewrites = base.impl().history.rewrites;
    }
  }
  if (!history.requires_grad) return {};
  if (!history.node) history.node = make_leaf(tensor);
  return held_edge(tensor);
}

void set_edge(const Tensor& tensor, Edge edge) {
  History& history = tensor.impl().history;
  history.requires_grad = static_cast<bool>(edge);
  history.slot = edge.slot;
  history.node = std::move(edge.node);
}

void set_requires_grad(const Tensor& tensor, bool required) {
  if (required == requires_grad(tensor)) return;
  edge_of(tensor);
  History& history = tensor.impl().history;
  history.base = {};  // from here on, its history is its own
  history.requires_grad = required;
}

bool is_leaf(const Tensor& tensor) {
  edge_of(tensor);
  return !held_node(tensor) || held_node(tensor)->is_leaf();
}

KeptGradient kept_gradient(const Tensor& tensor) {
  const Tap* tap = tap_of(tensor);
  return tap ? KeptGradient{tap->grad, tap->cleared && !tap->grad, !tap->hooks.empty()}
             : KeptGradient();
}

void keep_gradient(const Tensor& tensor, const Tensor& grad, bool cleared) {
  Tap& tap = ensure_tap(tensor);
  tap.grad = grad ? grad.alias() : Tensor();  // a handle of its own, which may be rebound
  tap.cleared = cleared;
}

void widen_gradient(const Tensor& tensor) {
  Tap& tap = ensure_tap(tensor);
  tap.widens = true;
  if (tap.grad) tap.grad = ops::cast(tap.grad, gradient_dtype(tensor));
}

DType gradient_dtype(const Tensor& tensor) {
  const Tap* tap = tap_of(tensor);
  return tap && tap->widens ? widened(tensor.dtype()) : tensor.dtype();
}

Tensor grad_of(const Tensor& tensor) {
  touch_gradient(tensor);
  Tap* tap = tap_of(tensor);
  if (!tap) return {};
  if (!tap->grad && tap->cleared)
    tap->grad = ops::zeros({tensor.shape(), gradient_dtype(tensor), tensor.place()});
  if (!tap->grad) return {};
  // History that the caller adds to it would lead back here, as a cycle.
  Tensor grad = tap->grad.alias();
  grad.impl().history.kept = Ref<TensorImpl>::share(&tap->grad.impl());
  return grad;
}

void set_grad(const Tensor& tensor, const Tensor& grad) {
  if (!grad) return clear_grad(tensor, false);
  touch_gradient(tensor);
  const DType dtype = gradient_dtype(tensor);
  check(grad.shape() == tensor.shape() && (grad.dtype() == tensor.dtype() || grad.dtype() == dtype),
        "a {} gradient of shape {} does not fit a {} tensor of shape {}", grad.dtype(),
        grad.shape(), tensor.dtype(), tensor.shape());
  // Later passes add to it in place, which must not reach the caller's tensor.
  Tensor own = ops::clone(ops::transfer(ops::cast(grad.alias(), dtype), tensor.place()));
  ensure_tap(tensor).grad = std::move(own);
}

void clear_grad(const Tensor& tensor, bool set_to_zero) {
  touch_gradient(tensor);
  Tap* tap = tap_of(tensor);
  if (!tap) return;
  tap->cleared = set_to_zero && (tap->grad || tap->cleared);
  if (set_to_zero && tap->grad && !tap->grad.is_sole_owner()) {
    // Whoever else holds the gradient sees it zeroed, as in the reference.
    ops::assign(tap->grad.alias(), Tensor::literal(0));
  } else {
    tap->grad = {};
  }
}

void retain_grad(const Tensor& tensor) {
  if (requires_grad(tensor)) ensure_tap(tensor).retains = true;
}

int64_t add_hook(const Tensor& tensor, std::shared_ptr<Callback> hook) {
  static std::atomic<int64_t> next_key = 0;
  check<ErrorKind::kUncapturable>(tensor.has_data(), "a program cannot call a gradient hook");
  check<ErrorKind::kPreconditionNotMet>(requires_grad(tensor),
                                        "a tensor with stop_gradient=True cannot have a hook");
  return ensure_tap(tensor).hooks.emplace_back(next_key++, std::move(hook)).first;
}

bool remove_hook(const Tensor& tensor, int64_t key) {
  Tap* tap = tap_of(tensor);
  if (!tap) return false;
  // Dropping a hook may run its owner's code, so that waits until the list is whole again.
  const auto alive = tap->hooks;
  return std::erase_if(tap->hooks, [&](const auto& hook) { return hook.first == key; }) > 0;
}

void share_elements(const Tensor& tensor, const Tensor& source) {
  const bool same_spec = have_same_spec(tensor, source);
  History& history = tensor.impl().history;
  if (const Tensor kept(history.kept); kept && have_same_spec(kept, source)) {
    // Later passes add to it in place, which must not reach the caller's tensor.
    take_elements(kept.impl(), ops::clone(source.alias()).impl());
    take_elements(tensor.impl(), kept.impl());
  } else {
    take_elements(tensor.impl(), source.impl());
    history.kept = {};
  }
  history.base = {};
  if (same_spec || !history.node) return;
  // The old node describes the old elements. Hooks move to a new one, and so does a gradient that
  // still has the right shape.
  Ref<Node> leaf = make_leaf(tensor);
  if (Tap* old = tap_of(tensor)) {
    leaf->tap(0).hooks = old->hooks;
    leaf->tap(0).widens = old->widens;
    if (old->grad && old->grad.shape() == tensor.shape()) {
      const DType dtype = old->widens ? widened(tensor.dtype()) : tensor.dtype();
      leaf->tap(0).grad = ops::transfer(ops::cast(old->grad.alias(), dtype), tensor.place());
    }
  }
  history.node = std::move(leaf);
  history.slot = 0;
}

void become(const Tensor& tensor, const Tensor& source) {
  if (tensor.is(source)) return;
  if (modes().grad) tape::check_writable(tensor);
  const Tensor base = base_of(source);
  if (Edge edge = edge_of(source)) {
    take_elements(tensor.impl(), source.impl());
    rewrite(tensor, std::move(edge));
  } else {
    if (!is_leaf(tensor)) set_edge(tensor, {});
    share_elements(tensor, source);
  }
  History& history = tensor.impl().history;
  history.base = {};
  if (base && !base.is(tensor)) {
    history.base = source.impl().history.base;
    history.rewrites = base.impl().history.rewrites;
  }
}

}  // namespace paddle::autograd

namespace paddle::tape {

using namespace autograd;

void link_view(const Tensor& view, const Tensor& source) {
  if (!modes().grad && requires_grad(source)) return;  // as if detached
  const Tensor base = base_of(source);
  TensorImpl& root = (base ? base : source).impl();
  view.impl().history.base = Ref<TensorImpl>::share(&root);
  view.impl().history.rewrites = root.history.rewrites;
}

void check_writable(const Tensor& target) {
  const Tensor base = base_of(target);
  const Tensor& root = base ? base : target;
  check(!requires_grad(root) || !is_leaf(root),
        "a leaf tensor with stop_gradient=False, or a view of one, can't use an inplace strategy "
        "outside no_grad; its shape is {}",
        root.shape());
  check(!base || !base.geometry().repeats_elements(),
        "cannot write into a view of a broadcast tensor of shape {}", root.shape());
}

void record_write(const Tensor& target, const Tensor& value) {
  if (!kInexact.contains(target.dtype())) return;
  if (const Tensor base = base_of(target)) {
    rewrite(base, {view_write_node(base, target, value)});
  } else {
    rewrite(target, {Ref<WriteNode>::make(target, value)});
  }
}

}  // namespace paddle::tape
