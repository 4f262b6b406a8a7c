#pragma once

#include <functional>

#include "paddle/dispatch/modes.h"
#include "paddle/dispatch/primitive.h"

namespace paddle {

// What `apply` and the tape tell the program that this thread is capturing. ir/ implements it.
class Tracer {
 public:
  virtual ~Tracer() = default;

  // Adds a node, and puts it on the tape if any input is `wanted`.
  virtual Tensors record(const Primitive& primitive, TensorList inputs, Attributes attributes,
                         const Specs& specs, Slots wanted) = 0;
  // Whether a primitive without a kernel stays whole, rather than giving way to its definition.
  virtual bool keeps_composites() const = 0;
  // The integers in a tensor of at most one axis.
  virtual Shape read_sizes(const Tensor& integers) = 0;

  // The value as a write would leave it: broadcast, cast and moved.
  virtual Tensor fitted(const Tensor& value, const TensorSpec& target) = 0;
  // From here on `target` and its aliases hold `value`, which has the same shape and dtype.
  virtual void write(const Tensor& target, const Tensor& value) = 0;
  // The present value, which later writes don't reach.
  virtual Tensor snapshot(const Tensor& tensor) = 0;
  // In pure ops, with history: `view` taken from `base` again, and `base` after a write to `view`.
  virtual Tensor reread(const Tensor& base, const Tensor& view) = 0;
  virtual Tensor updated(const Tensor& base, const Tensor& view, const Tensor& value) = 0;

  // Notes that the program depends on the gradients that its inputs keep.
  virtual void touch_gradients() = 0;
  // The outputs, with the gradient that `backward(grads, saved)` gives.
  using Rule = std::function<Tensors(TensorList grads, TensorList saved)>;
  virtual Tensors with_gradient(TensorList inputs, TensorList outputs, TensorList saved,
                                const Rule& backward) = 0;
};

// The tracer, for code that has met a tensor without data.
inline Tracer& tracer() {
  check<ErrorKind::kUncapturable>(modes().tracer != nullptr,
                                  "a tensor of a program has no value outside that program");
  return *modes().tracer;
}

}  // namespace paddle
