#pragma once

#include <string>

#include "paddle/autograd/node.h"

namespace paddle::autograd {

// Puts a user's function, which has already run, on the tape, and returns its outputs with their
// history. `backward` gets the outputs' gradients and `saved`, and gives one gradient per input.
Tensors record_function(std::string name, TensorList inputs, TensorList outputs, TensorList saved,
                        std::shared_ptr<Callback> backward);

}  // namespace paddle::autograd
