#include "paddle/ops/random.h"

#include <atomic>
#include <random>

#include "paddle/ops/checks.h"

namespace paddle::ops {
namespace {

std::atomic<uint64_t> current_seed = std::random_device()();
std::atomic<uint64_t> current_offset = 0;

thread_local KeyLog* current_log = nullptr;

Tensors draw_key(TensorList /*inputs*/, Attributes /*attributes*/) {
  Tensor key = Tensor::empty({2}, DType::kInt64);
  std::tie(key.data<uint64_t>()[0], key.data<uint64_t>()[1]) = KeyLog::next();
  key.impl().placeless = true;
  return {key};
}

Tensor next_key() {
  Tensor key = modes().tracer ? apply1(kRandomKey, {}) : draw_key({}, {})[0];
  key.impl().placeless = true;
  return key;
}

void check_key(const Tensor& key) {
  check(key.dtype() == DType::kInt64 && key.shape() == Shape{2} && key.is_contiguous(),
        "a random key is two int64 values");
}

Specs infer_draw(TensorList inputs, Attributes attributes) {
  check_key(inputs[0]);
  return {attributes.as<Distribution>()};
}

}  // namespace

KeyLog::KeyLog(std::vector<RandomKey>& keys, bool replays)
    : keys_(keys), replays_(replays), outer_(std::exchange(current_log, this)) {}

KeyLog::~KeyLog() { current_log = outer_; }

RandomKey KeyLog::next() {
  KeyLog* log = current_log;
  if (log && log->replays_) return log->keys_.at(log->position_++);
  const RandomKey key(current_seed, current_offset++);
  if (log) log->keys_.push_back(key);
  return key;
}

const Primitive kRandomKey{
    .name = "random_key",
    .operands = "",
    .infer = [](TensorList, Attributes) -> Specs { return {{{2}, DType::kInt64}}; },
    .definition = draw_key,
    .traits = kOpaque | kEffect,
};

const Primitive kUniform{.name = "uniform",
                         .attributes = &kAttributes<Distribution>,
                         .infer = infer_draw,
                         .traits = kCreates};

const Primitive kNormal{.name = "normal",
                        .attributes = &kAttributes<Distribution>,
                        .infer = infer_draw,
                        .traits = kCreates};

const Primitive kRandint{
    .name = "randint",
    .attributes = &kAttributes<IntegerRange>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      check_key(inputs[0]);
      const auto& range = attributes.as<IntegerRange>();
      check(range.low < range.high, "low must be less than high, but got {} and {}", range.low,
            range.high);
      check(range.dtype != DType::kInt32 || (range.low >= INT32_MIN && range.high - 1 <= INT32_MAX),
            "the range [{}, {}) does not fit in int32", range.low, range.high);
      return {range};
    },
    .traits = kCreates,
};

// Dropout is linear in x, so its gradient is dropout with the same key, and no mask is kept.
const Primitive kDropout{
    .name = "dropout",
    .operands = "xx",
    .attributes = &kAttributes<Dropout>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const double probability = attributes.as<Dropout>().probability;
      check(0 <= probability && probability <= 1, "p must be in [0, 1], but got {}", probability);
      check_dtype(inputs[0], kFloats, "x");
      check_key(inputs[1]);
      return {inputs[0].spec()};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {apply1(kDropout, {b.grad(), b.inputs[1]}, b.attributes)};
    },
    .saves = {.inputs = {1}},
};

RandomKey random_state() { return {current_seed, current_offset}; }

void set_random_state(uint64_t seed, uint64_t offset) {
  current_seed = seed;
  current_offset = offset;
}

Tensor uniform(const Shape& shape, double low, double high, DType dtype, Place place) {
  return apply1(kUniform, {next_key()}, Distribution{{shape, dtype, place}, low, high});
}

Tensor normal(const Shape& shape, double mean, double deviation, DType dtype, Place place) {
  return apply1(kNormal, {next_key()}, Distribution{{shape, dtype, place}, mean, deviation});
}

Tensor randint(const Shape& shape, int64_t low, int64_t high, DType dtype, Place place) {
  return apply1(kRandint, {next_key()}, IntegerRange{{shape, dtype, place}, low, high});
}

Tensor dropout(const Tensor& x, double probability, double scale) {
  return apply1(kDropout, {x, next_key()}, Dropout{probability, scale});
}

}  // namespace paddle::ops
