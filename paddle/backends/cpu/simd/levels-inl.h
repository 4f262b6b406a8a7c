// Between vectors of floats and arrays of int8 levels.
#if defined(PADDLE_SIMD_LEVELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_LEVELS_INL_H
#undef PADDLE_SIMD_LEVELS_INL_H
#else
#define PADDLE_SIMD_LEVELS_INL_H
#endif

#include "paddle/backends/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

HWY_INLINE Vec<float> to_float(Vec<int32_t> levels) { return hn::ConvertTo(Tag<float>(), levels); }

template <class At>
HWY_INLINE Vec<int32_t> load_levels(At at, const int8_t* levels) {
  return hn::PromoteTo(Tag<int32_t>(), at.load(levels));
}

// Fills [begin, end) with the levels nearest to `steps(lanes)`. A NaN gives 0.
template <class Steps>
HWY_INLINE void store_levels(int8_t* levels, int64_t begin, int64_t end, Vec<float> low,
                             Vec<float> high, const Steps& steps) {
  using Whole = Lanes<float, false>;
  constexpr int64_t kStep = kLanes<float>;
  const auto nearest = [&](auto at) PADDLE_VECTOR {
    // Adding this leaves the nearest integer in the lowest bits.
    const auto rounder = splat<float>(3 << 22);
    const Vec<float> x = steps(at);
    const auto sum = hn::Clamp(hn::IfThenZeroElse(hn::IsNaN(x), x), low, high) + rounder;
    return hn::BitCast(Tag<int32_t>(), sum) - hn::BitCast(Tag<int32_t>(), rounder);
  };
  const auto pair = [&](int64_t i) PADDLE_VECTOR {
    return hn::OrderedDemote2To(Tag<int16_t>(), nearest(Whole{i}), nearest(Whole{i + kStep}));
  };
  int64_t i = begin;
  for (; i + 4 * kStep <= end; i += 4 * kStep) {
    hn::StoreU(hn::OrderedDemote2To(Tag<int8_t>(), pair(i), pair(i + 2 * kStep)), Tag<int8_t>(),
               levels + i);
  }
  each_vector<float>(i, end, [&](auto at) PADDLE_VECTOR {
    at.store(levels, hn::DemoteTo(hn::Rebind<int8_t, Tag<float>>(), nearest(at)));
  });
}

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
