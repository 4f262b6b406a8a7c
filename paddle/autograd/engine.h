#pragma once

#include <functional>
#include <vector>

#include "paddle/core/tensor.h"

// `seeds` holds the gradient of each output, or an undefined tensor for ones.
namespace paddle::autograd {

// Adds to the gradient of every leaf that the outputs depend on.
void backward(TensorList outputs, TensorList seeds, bool retain_graph);

// The same, but each of `leaves` gets its gradient as soon as that is complete, and not at the end.
// `on_kept` is then called with its position.
void backward_watching(TensorList outputs, TensorList seeds, bool retain_graph, TensorList leaves,
                       const std::function<void(size_t)>& on_kept);

// The gradient for each input, undefined if it is not reached. Nothing flows through `blocked`.
Tensors grad(TensorList outputs, TensorList seeds, TensorList inputs, TensorList blocked,
             bool retain_graph, bool create_graph);

// Under a capture, a gradient from a branch may or may not arrive when the program runs.
struct Gradient {
  Tensor value;
  Tensor arrives;  // a bool, or undefined if that is certain
};

// Like `grad` on a retained graph, but a value that doesn't arrive is garbage rather than zeros.
std::vector<Gradient> uncertain_grad(TensorList outputs, TensorList seeds, TensorList inputs);

}  // namespace paddle::autograd
