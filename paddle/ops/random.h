#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// Random primitives are pure functions of a key, an int64 [seed, offset] tensor that comes last
// among their inputs. So a draw is the same on any number of threads, and can be replayed.

struct Distribution : TensorSpec {
  double location;  // the lower bound, or the mean
  double extent;    // the upper bound, or the standard deviation

  Fields fields() {
    return {{"shape", &shape},
            {"dtype", &dtype},
            {"place", &place},
            {"location", &location},
            {"extent", &extent}};
  }
};
struct IntegerRange : TensorSpec {
  int64_t low, high;

  Fields fields() {
    return {
        {"shape", &shape}, {"dtype", &dtype}, {"place", &place}, {"low", &low}, {"high", &high}};
  }
};
struct Dropout {
  double probability;
  double scale;

  Fields fields() { return {{"probability", &probability}, {"scale", &scale}}; }
};

extern const Primitive kRandomKey;  // the next key of the process's stream
extern const Primitive kUniform;
extern const Primitive kNormal;
extern const Primitive kRandint;
extern const Primitive kDropout;

using RandomKey = std::pair<uint64_t, uint64_t>;

// While one exists, the keys that its thread draws are added to `keys`, or taken from there again.
class KeyLog {
 public:
  KeyLog(std::vector<RandomKey>& keys, bool replays);
  KeyLog(const KeyLog&) = delete;
  KeyLog& operator=(const KeyLog&) = delete;
  ~KeyLog();

  static RandomKey next();

 private:
  std::vector<RandomKey>& keys_;
  bool replays_;
  size_t position_ = 0;
  KeyLog* outer_;
};

RandomKey random_state();
void set_random_state(uint64_t seed, uint64_t offset);

Tensor uniform(const Shape& shape, double low, double high, DType dtype, Place place);
Tensor normal(const Shape& shape, double mean, double deviation, DType dtype, Place place);
Tensor randint(const Shape& shape, int64_t low, int64_t high, DType dtype, Place place);
Tensor dropout(const Tensor& x, double probability, double scale);

}  // namespace paddle::ops
