#include "paddle/ops/random.h"

#include <atomic>
#include <random>

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"

namespace paddle::ops {
namespace {

std::atomic<uint64_t> current_seed = std::random_device()();
std::atomic<uint64_t> current_offset = 0;

Tensor next_key() {
  Tensor key = Tensor::empty({2}, DType::kInt64);
  key.data<uint64_t>()[0] = current_seed;
  key.data<uint64_t>()[1] = current_offset++;
  key.impl().placeless = true;
  return key;
}

}  // namespace

const Primitive kUniform{
    .name = "uniform", .infer = infer_as_given<Distribution>, .traits = kCreates};

const Primitive kNormal{
    .name = "normal", .infer = infer_as_given<Distribution>, .traits = kCreates};

const Primitive kRandint{
    .name = "randint",
    .infer = [](TensorList, Attributes attributes) -> Specs {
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
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const double probability = attributes.as<Dropout>().probability;
      check(0 <= probability && probability <= 1, "p must be in [0, 1], but got {}", probability);
      check_dtype(inputs[0], kFloats, "x");
      return {inputs[0].spec()};
    },
    .gradient = [](const Backward& b) -> Tensors {
      return {apply1(kDropout, {b.grad(), b.inputs[1]}, b.attributes)};
    },
    .saves = {.inputs = {1}},
};

std::pair<uint64_t, uint64_t> random_state() { return {current_seed, current_offset}; }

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
