#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "paddle/dispatch/primitive.h"

namespace paddle::autograd {

class Node;

// One output of a node: where the gradient of a tensor is sent.
struct Edge {
  Ref<Node> node;
  uint32_t slot = 0;

  explicit operator bool() const { return static_cast<bool>(node); }
};

// Code of the embedding language that the tape calls. Its owner's garbage collector must see it.
class Callback {
 public:
  virtual ~Callback() = default;
  virtual Tensors call(TensorList grads, TensorList saved) = 0;
};

// What happens to the gradient of one output on its way into a node.
struct Tap {
  std::vector<std::pair<int64_t, std::shared_ptr<Callback>>> hooks;
  bool retains = false;
  Tensor grad;
  bool cleared = false;  // with no `grad`: it reads as zeros
  bool widens = false;   // the gradients of a half tensor are kept, and add up, in float32
};

// One step of the backward pass. A node without inputs is a leaf, and only keeps its gradient.
class Node : public RefCounted {
 public:
  using Edges = SmallVector<Edge, 3>;

  Node(Edges inputs, Specs outputs);

  virtual std::string_view name() const { return "leaf"; }
  // One gradient for each wanted input, given one for each output, undefined where none arrived.
  // Under a capture as many again may follow: for each, whether it arrives when the program runs.
  virtual Tensors backward(TensorList /*grads*/, Slots /*wanted*/) { return {}; }
  // Lets go of saved values, after which `backward` raises.
  virtual void release_saved() {}
  // Says that `release_saved` will follow the next `backward`, which may then do it sooner.
  virtual void expect_release() {}
  virtual bool is_released() const { return false; }
  virtual bool has_saved() const { return false; }
  // Raises unless `grads[slot]` is that output's whole gradient.
  virtual void check_complete(TensorList /*grads*/, uint32_t /*slot*/) const {}
  virtual Callback* callback() const { return nullptr; }

  bool is_leaf() const { return inputs.empty(); }
  Tap& tap(uint32_t slot);

  const Edges inputs;
  Specs outputs;
  // Every node is younger than its inputs, so descending age is an order to run them in.
  const uint64_t sequence;
  std::vector<Tap> taps;  // empty, or one for each output

 private:
  void destroy() final;
};

// Takes over a value that the tape would keep. Called with nothing, the result gives it back.
using Packer = std::shared_ptr<Callback> (*)(const Tensor& value);
// That of this thread, if it has one.
Packer& packer();

// A value kept for the backward pass, without its history, which would form a cycle.
class Saved {
 public:
  Saved() = default;
  explicit Saved(const Tensor& tensor);
  // The same, but a packer may take the value.
  static Saved offered(const Tensor& tensor);

  explicit operator bool() const { return value_ || restore_; }
  // Raises if it was overwritten. While a graph of the backward pass is being recorded, the result
  // has the history `origin`.
  Tensor unpack(Node* origin, uint32_t slot) const;

 private:
  Tensor value_;
  uint32_t version_ = 0;
  std::shared_ptr<Callback> restore_;  // in place of `value_`
};

[[noreturn]] void fail_released();

}  // namespace paddle::autograd
