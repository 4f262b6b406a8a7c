#pragma once

#include "paddle/core/tensor.h"

// `seeds` holds the gradient of each output, or an undefined tensor for ones.
namespace paddle::autograd {

// Adds to the gradient of every leaf that the outputs depend on.
void backward(TensorList outputs, TensorList seeds, bool retain_graph);

// The gradient for each input, undefined if it is not reached. Nothing flows through `blocked`.
Tensors grad(TensorList outputs, TensorList seeds, TensorList inputs, TensorList blocked,
             bool retain_graph, bool create_graph);

}  // namespace paddle::autograd
