#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// Random primitives are pure functions of a key, an int64 [seed, offset] tensor that comes last
// among their inputs. So a draw is the same on any number of threads, and can be replayed.

struct Distribution : TensorSpec {
  double location;  // the lower bound, or the mean
  double extent;    // the upper bound, or the standard deviation
};
struct IntegerRange : TensorSpec {
  int64_t low, high;
};
struct Dropout {
  double probability;
  double scale;
};

extern const Primitive kUniform;
extern const Primitive kNormal;
extern const Primitive kRandint;
extern const Primitive kDropout;

std::pair<uint64_t, uint64_t> random_state();
void set_random_state(uint64_t seed, uint64_t offset);

Tensor uniform(const Shape& shape, double low, double high, DType dtype, Place place);
Tensor normal(const Shape& shape, double mean, double deviation, DType dtype, Place place);
Tensor randint(const Shape& shape, int64_t low, int64_t high, DType dtype, Place place);
Tensor dropout(const Tensor& x, double probability, double scale);

}  // namespace paddle::ops
