#include "paddle/autograd/node.h"

#include <new>

#include "paddle/autograd/history.h"
#include "paddle/dispatch/tracer.h"

namespace paddle::autograd {
namespace {

std::atomic<uint64_t> next_sequence = 0;

}  // namespace

Node::Node(Edges inputs, Specs outputs)
    : inputs(std::move(inputs)), outputs(std::move(outputs)), sequence(next_sequence++) {}

Tap& Node::tap(uint32_t slot) {
  taps.resize(outputs.size());
  return taps[slot];
}

// Deleting a node releases its inputs. They queue up instead of recursing, so that a graph of any
// depth can be freed.
void Node::destroy() {
  static constinit thread_local SmallVector<Node*, 16>* doomed = nullptr;
  if (doomed) {
    try {
      doomed->push_back(this);
    } catch (const std::bad_alloc&) {  // Freeing must work when memory has run out.
      delete this;
    }
    return;
  }
  SmallVector<Node*, 16> queue = {this};
  doomed = &queue;
  while (!queue.empty()) {
    const Node* node = queue.back();
    queue.pop_back();
    delete node;
  }
  doomed = nullptr;
}

Packer& packer() {
  static constinit thread_local Packer current = nullptr;
  return current;
}

Saved::Saved(const Tensor& tensor)
    : value_(tensor.has_data() ? tensor.alias() : tracer().snapshot(tensor)),
      version_(value_.version()) {}

Saved Saved::offered(const Tensor& tensor) {
  if (!packer() || modes().tracer || !tensor.has_data() || tensor.is_literal()) [[likely]]
    return Saved(tensor);
  Saved saved;
  saved.restore_ = packer()(tensor.alias());
  return saved;
}

Tensor Saved::unpack(Node* origin, uint32_t slot) const {
  // The callback may run a backward pass of its own, which may release this.
  if (const std::shared_ptr<Callback> restore = restore_) [[unlikely]]
    return Saved(restore->call({}, {})[0]).unpack(origin, slot);
  if (!value_) return {};
  check<ErrorKind::kPermissionDenied>(
      value_.version() == version_,
      "a tensor of shape {} that the gradient needs has been modified by an inplace operation",
      value_.shape());
  if (!origin || !modes().grad) return value_;
  Tensor tracked = value_.alias();
  set_edge(tracked, {Ref<Node>::share(origin), slot});
  return tracked;
}

void fail_released() {
  fail<ErrorKind::kFatal>(
      "an earlier backward pass freed the values that this one needs; give the earlier one "
      "retain_graph=True");
}

}  // namespace paddle::autograd
