#include "paddle/autograd/engine.h"

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "paddle/autograd/history.h"
#include "paddle/dispatch/tracer.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/reduction.h"

namespace paddle::autograd {
namespace {

bool can_reuse(const Tensor& tensor) { return tensor.is_sole_owner() && !modes().grad; }

void accumulate(Tensor& total, Tensor addend) {
  if (!total) {
    total = std::move(addend);
    return;
  }
  if (!can_reuse(total)) std::swap(total, addend);
  if (can_reuse(total)) {
    ops::add.call_in_place({total, addend});
  } else {
    total = total + addend;
  }
}

// Whatever followed from a gradient that did not arrive is garbage, and may well be NaN.
void settle(Tensor& grad, Tensor& arrives) {
  if (arrives) grad = ops::where(std::exchange(arrives, {}), grad, 0);
}

Tensor either(const Tensor& a, const Tensor& b) {
  return a && b ? ops::logical_or(a, b) : Tensor();
}
Tensor both(const Tensor& a, const Tensor& b) {
  return a && b ? ops::bitwise_and(a, b) : a ? a : b;
}

void keep(Node& node, uint32_t slot, Tensor grad) {
  const ExclusiveMode exclusive(true);  // other threads may be adding to the same gradient
  if (const Tensor total = node.tap(slot).grad) {
    ops::add.call_in_place({total, grad});
    return;
  }
  if (node.tap(slot).widens) grad = ops::cast(grad, widened(grad.dtype()));
  // A view that nothing else sees is as good as its base.
  if (grad.impl().unique()) grad.impl().history.base = {};
  if (!grad.is_sole_owner() || requires_grad(grad)) grad = ops::clone(grad);
  node.tap(slot).grad = std::move(grad);
}

// One backward pass. Nodes run youngest first, so each has all of its gradients when its turn
// comes, and nothing recurses.
class Pass {
 public:
  explicit Pass(bool retain_graph) : retain_graph_(retain_graph) {}

  // Gives each of the leaves a turn just after the last node that sends to it. Precedes `seed`.
  void watch(TensorList outputs, TensorList leaves, const std::function<void(size_t)>& on_kept) {
    on_kept_ = &on_kept;
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (Edge edge = edge_of(leaves[i])) watched_.try_emplace(edge.node.get(), Watched{edge, i});
    }
    std::vector<Node*> reached;
    std::unordered_set<Node*> seen;
    const auto reach = [&](const Edge& edge) {
      if (edge && seen.insert(edge.node.get()).second) reached.push_back(edge.node.get());
    };
    for (const Tensor& output : outputs) reach(edge_of(output));
    while (!reached.empty()) {
      const Node* node = reached.back();
      reached.pop_back();
      for (const Edge& edge : node->inputs) {
        reach(edge);
        if (const auto leaf = watched_.find(edge.node.get()); leaf != watched_.end())
          leaf->second.follows = std::min(leaf->second.follows, node->sequence);
      }
    }
  }

  void seed(TensorList outputs, TensorList seeds) {
    check(seeds.size() == outputs.size(), "{} outputs need as many gradients, but got {}",
          outputs.size(), seeds.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& output = outputs[i];
      check(!seeds[i] || may_equal(seeds[i].shape(), output.shape()),
            "a gradient of shape {} does not fit an output of shape {}",
            (seeds[i] ? seeds[i] : output).shape(), output.shape());
      if (const Edge edge = edge_of(output)) {
        send(edge,
             seeds[i] ? seeds[i] : ops::full(output.shape(), 1, output.dtype(), output.place()));
      }
    }
  }

  void block(TensorList tensors) {
    for (const Tensor& tensor : tensors) {
      if (Edge edge = edge_of(tensor)) blocked_.push_back(std::move(edge));
    }
  }

  // Collects the gradients of `inputs`, in place of adding to leaves, and runs only what leads to
  // them.
  void aim_at(TensorList inputs) {
    aimed_ = true;
    results_.resize(inputs.size());
    uint64_t oldest = UINT64_MAX;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Edge edge = inputs[i] ? edge_of(inputs[i]) : Edge();
      if (!edge) continue;
      check<ErrorKind::kUncapturable>(
          !inputs[i].trace() || !inputs[i].trace()->bypassed,
          "cannot take the gradient of a view that a branch or a loop reads; clone it first");
      oldest = std::min(oldest, edge.node->sequence);
      useful_.insert(edge.node.get());
      targets_.emplace(edge.node.get(), Target{edge, i});
    }

    std::vector<Node*> reached;
    std::unordered_set<Node*> seen;
    for (const auto& [turn, pending] : pending_) {
      if (seen.insert(pending.node.get()).second) reached.push_back(pending.node.get());
    }
    for (size_t i = 0; i < reached.size(); ++i) {
      for (const Edge& edge : reached[i]->inputs) {
        if (edge && edge.node->sequence > oldest && seen.insert(edge.node.get()).second) {
          reached.push_back(edge.node.get());
        }
      }
    }
    std::ranges::sort(reached, {}, &Node::sequence);
    for (Node* node : reached) {
      if (wanted_inputs(*node).any()) useful_.insert(node);
    }
  }

  std::vector<Gradient> run() {
    while (!pending_.empty()) {
      auto [node, grads, arrivals] =
          std::move(pending_.extract(std::prev(pending_.end())).mapped());
      try {
        deliver(*node, grads, arrivals);
        step(*node, grads, arrivals.empty() ? Tensor() : any_arrives(grads, arrivals));
      } catch (Error& error) {
        error.blame(format("the gradient of {}", node->name()));
        throw;
      }
    }
    return std::move(results_);
  }

 private:
  struct Pending {
    Ref<Node> node;
    Tensors grads;
    std::vector<Tensor> arrivals;  // for each gradient, if any is uncertain
  };
  struct Target {
    Edge edge;
    size_t position;
  };

  struct Watched {
    Edge edge;
    size_t position;
    uint64_t follows = UINT64_MAX;
  };
  // The greatest goes first.
  using Turn = std::pair<uint64_t, uint64_t>;

  const Watched* watched(const Node& node) const {
    const auto found = watched_.empty() ? watched_.end() : watched_.find(&node);
    return found == watched_.end() ? nullptr : &found->second;
  }

  Turn turn_of(const Node& node) const {
    const Watched* leaf = watched(node);
    return leaf ? Turn{leaf->follows, node.sequence} : Turn{node.sequence, UINT64_MAX};
  }

  bool wants(const Edge& edge) const {
    return edge && (!aimed_ || useful_.contains(edge.node.get())) &&
           std::ranges::none_of(blocked_, [&](const Edge& blocked) {
             return blocked.node == edge.node && blocked.slot == edge.slot;
           });
  }

  Slots wanted_inputs(const Node& node) const {
    Slots wanted;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (wants(node.inputs[i])) wanted.add(i);
    }
    return wanted;
  }

  static Tensor fitted(const Tensor& grad, const TensorSpec& spec) {
    return ops::transfer(ops::cast(ops::sum_to(grad, spec.shape), spec.dtype), spec.place);
  }

  void send(const Edge& edge, Tensor grad, Tensor arrives = {}) {
    grad = fitted(grad, edge.node->outputs[edge.slot]);
    Pending& pending = pending_[turn_of(*edge.node)];
    if (!pending.node) pending = {edge.node, Tensors(edge.node->outputs.size())};
    Tensor& total = pending.grads[edge.slot];
    if (arrives || !pending.arrivals.empty()) [[unlikely]] {
      pending.arrivals.resize(pending.grads.size());
      Tensor& earlier = pending.arrivals[edge.slot];
      if (total && !earlier.is(arrives)) {
        Tensor joint = either(earlier, arrives);
        settle(total, earlier);
        settle(grad, arrives);
        arrives = std::move(joint);
      }
      earlier = std::move(arrives);
    }
    accumulate(total, std::move(grad));
  }

  // Whether a node runs at all. If it does, its gradients that don't arrive must be zeros.
  static Tensor any_arrives(Tensors& grads, std::vector<Tensor>& arrivals) {
    std::vector<size_t> given;
    for (size_t slot = 0; slot < grads.size(); ++slot) {
      if (grads[slot]) given.push_back(slot);
    }
    Tensor any = arrivals[given[0]];
    if (std::ranges::all_of(given, [&](size_t slot) { return arrivals[slot].is(any); })) return any;
    for (size_t slot : given) {
      any = either(any, arrivals[slot]);
      settle(grads[slot], arrivals[slot]);
    }
    return any;
  }

  // Passes a node's finished gradients to hooks, and to whoever keeps or asked for them.
  void deliver(Node& node, Tensors& grads, const std::vector<Tensor>& arrivals) {
    const auto arrival = [&](uint32_t slot) {
      return arrivals.empty() ? Tensor() : arrivals[slot];
    };
    for (uint32_t slot = 0; slot < node.taps.size(); ++slot) {
      Tensor& grad = grads[slot];
      const bool keeps = !aimed_ && node.taps[slot].retains;
      if (keeps || !node.taps[slot].hooks.empty()) node.check_complete(grads, slot);
      if (!grad) continue;
      // A hook may add or remove hooks, or write into a gradient that others share.
      for (const auto& [key, hook] : std::vector(node.taps[slot].hooks)) {
        if (!grad.is_sole_owner()) grad = ops::clone(grad);
        const Tensors replaced = hook->call({grad}, {});
        if (!replaced.empty()) grad = fitted(replaced[0], node.outputs[slot]);
      }
      if (!keeps) continue;
      Tensor arrives = arrival(slot);
      settle(grad, arrives);
      keep(node, slot, node.is_leaf() ? std::move(grad) : grad);
      if (const Watched* leaf = watched(node)) (*on_kept_)(leaf->position);
    }
    for (auto [target, last] = targets_.equal_range(&node); target != last; ++target) {
      const uint32_t slot = target->second.edge.slot;
      node.check_complete(grads, slot);
      results_[target->second.position] = {grads[slot], arrival(slot)};
    }
  }

  void step(Node& node, Tensors& grads, const Tensor& runs) {
    const Slots wanted = wanted_inputs(node);
    if (!wanted.any()) return;
    if (!retain_graph_) node.expect_release();
    Tensors input_grads = node.backward(grads, wanted);
    grads.clear();
    if (!retain_graph_) node.release_saved();
    const size_t count = node.inputs.size();
    check(input_grads.size() <= count || input_grads.size() == 2 * count,
          "it gives {} gradients for {} inputs", input_grads.size(), count);
    for (size_t i = 0; i < std::min(count, input_grads.size()); ++i) {
      if (!input_grads[i] || !wants(node.inputs[i])) continue;
      send(node.inputs[i], std::move(input_grads[i]),
           both(runs, input_grads.size() > count ? input_grads[count + i] : Tensor()));
    }
  }

  AutocastMode as_recorded_{nullptr};
  bool retain_graph_;
  bool aimed_ = false;
  std::map<Turn, Pending> pending_;
  std::unordered_map<const Node*, Watched> watched_;
  const std::function<void(size_t)>* on_kept_ = nullptr;
  std::vector<Edge> blocked_;
  std::unordered_multimap<Node*, Target> targets_;
  std::unordered_set<Node*> useful_;
  std::vector<Gradient> results_;
};

}  // namespace

void backward(TensorList outputs, TensorList seeds, bool retain_graph) {
  backward_watching(outputs, seeds, retain_graph, {}, {});
}

void backward_watching(TensorList outputs, TensorList seeds, bool retain_graph, TensorList leaves,
                       const std::function<void(size_t)>& on_kept) {
  if (modes().tracer) tracer().touch_gradients();
  const GradMode no_grad(false);
  Pass pass(retain_graph);
  if (!leaves.empty()) pass.watch(outputs, leaves, on_kept);
  pass.seed(outputs, seeds);
  pass.run();
}

Tensors grad(TensorList outputs, TensorList seeds, TensorList inputs, TensorList blocked,
             bool retain_graph, bool create_graph) {
  const GradMode mode(create_graph);
  Pass pass(retain_graph);
  pass.seed(outputs, seeds);
  pass.block(blocked);
  pass.aim_at(inputs);
  Tensors results;
  for (auto& [value, arrives] : pass.run()) {
    settle(value, arrives);
    // The caller may write into a result, so it must not be a seed, a broadcast or another result.
    results.push_back(!value || value.is_sole_owner() ? std::move(value) : ops::clone(value));
  }
  return results;
}

std::vector<Gradient> uncertain_grad(TensorList outputs, TensorList seeds, TensorList inputs) {
  const GradMode no_grad(false);
  Pass pass(true);
  pass.seed(outputs, seeds);
  pass.aim_at(inputs);
  return pass.run();
}

}  // namespace paddle::autograd
