// From the integer sums of an int8 product to its values or levels.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/int8_results.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/int8_products.h"
#include "paddle/backends/cpu/simd/epilogue-inl.h"
#include "paddle/backends/cpu/simd/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

void write_results(const Int8Problem& problem, const int8::SumBlock block) {
  const bool adds_levels = problem.addend && problem.addend.dtype() == DType::kInt8;
  const int8_t* const added = adds_levels ? problem.addend.data<int8_t>() : nullptr;
  int8_t* const levels = problem.rounds() ? problem.y.data<int8_t>() : nullptr;
  float* const values = problem.values ? problem.values.data<float>() : nullptr;
  const float* const factors = problem.factor.data<float>();
  const float* const biases = problem.bias.data<float>();
  const int64_t outputs = problem.outputs();
  const auto added_step = splat(problem.addend_step);
  const auto per_step = splat(1 / problem.step);
  const auto low = splat<float>(problem.levels.low);
  const auto high = splat<float>(problem.levels.high);
  const Epilogue epilogue{.addend = adds_levels ? nullptr : data_or_null<float>(problem.addend),
                          .activation = problem.activation};

  // Copies, since a store of levels could alias anything.
  with_epilogue(epilogue, [=](auto finish) PADDLE_VECTOR {
    const int64_t first = block.channel;
    const int64_t end = first + block.channels;
    const int32_t* sums = block.sums - first;
    for (const int64_t pixel : block.pixels) {
      const int64_t start = pixel * outputs;
      const auto value = [=](auto at) PADDLE_VECTOR {
        auto y = hn::MulAdd(to_float(at.load(sums)), at.load(factors), at.load(biases));
        if (added) y = hn::MulAdd(to_float(load_levels(at, added + start)), added_step, y);
        y = finish(at, start, y);
        if (values) at.store(values + start, y);
        return y;
      };
      sums += block.pitch;
      if (pixel < 0) continue;
      if (levels) {
        store_levels(levels + start, first, end, low, high,
                     [=](auto at) PADDLE_VECTOR { return value(at) * per_step; });
      } else {
        each_vector<float>(first, end, value);
      }
    }
  });
}

void register_kernels() { int8::write_results = write_results; }

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
