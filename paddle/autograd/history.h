#pragma once

#include "paddle/autograd/node.h"
#include "paddle/dispatch/tape.h"

// A tensor's history: its node, its gradient and its hooks, and how views and writes change it.
namespace paddle::autograd {

using tape::requires_grad;

// The node that a tensor holds, whether or not it is up to date or in use.
inline Node* held_node(const Tensor& tensor) {
  return static_cast<Node*>(tensor.impl().history.node.get());
}

// The tensor that this one is a view of, unless that one has since moved to other elements.
Tensor base_of(const Tensor& tensor);

// Where the tensor's gradient goes; nowhere if it needs none.
Edge edge_of(const Tensor& tensor);
void set_edge(const Tensor& tensor, Edge edge);
void set_requires_grad(const Tensor& tensor, bool required);
bool is_leaf(const Tensor& tensor);

// A tensor's gradient just as it is kept, for a program that takes over from the tape.
struct KeptGradient {
  Tensor grad;
  bool cleared = false;  // with no `grad`: it reads as zeros
  bool hooked = false;
};
KeptGradient kept_gradient(const Tensor& tensor);
void keep_gradient(const Tensor& tensor, const Tensor& grad, bool cleared);

// From now on, if the tensor has a half type, its gradient is kept in float32.
void widen_gradient(const Tensor& tensor);
DType gradient_dtype(const Tensor& tensor);

Tensor grad_of(const Tensor& tensor);
void set_grad(const Tensor& tensor, const Tensor& grad);
void clear_grad(const Tensor& tensor, bool set_to_zero);
void retain_grad(const Tensor& tensor);

// A hook gets the gradient, and gives a replacement or nothing. Returns a key to remove it by.
int64_t add_hook(const Tensor& tensor, std::shared_ptr<Callback> hook);
bool remove_hook(const Tensor& tensor, int64_t key);

// Makes `tensor` name the elements of `source`, keeping its own history or taking that too.
void share_elements(const Tensor& tensor, const Tensor& source);
void become(const Tensor& tensor, const Tensor& source);

}  // namespace paddle::autograd
