// Vector math that follows IEEE at NaN, the infinities and the ends of the range. SLEEF does most
// of it; the float32 functions that models call all the time are inline here.
#if defined(PADDLE_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_MATH_INL_H
#undef PADDLE_SIMD_MATH_INL_H
#else
#define PADDLE_SIMD_MATH_INL_H
#endif

#include <numbers>

#include "paddle/backends/cpu/simd/vectors-inl.h"

// sleef.h declares only what the compiler's command line enables, so we name the functions here.
#undef PADDLE_SLEEF
#if HWY_TARGET == HWY_AVX3
#define PADDLE_SLEEF(name, accuracy) \
  Sleef_##name##f16_##accuracy##avx512f, Sleef_##name##d8_##accuracy##avx512f
#elif HWY_TARGET == HWY_AVX2
#define PADDLE_SLEEF(name, accuracy) \
  Sleef_##name##f8_##accuracy##avx2, Sleef_##name##d4_##accuracy##avx2
#elif HWY_ARCH_X86
#define PADDLE_SLEEF(name, accuracy) \
  Sleef_##name##f4_##accuracy##sse2, Sleef_##name##d2_##accuracy##sse2
#else
#define PADDLE_SLEEF(name, accuracy) \
  Sleef_##name##f4_##accuracy##advsimd, Sleef_##name##d2_##accuracy##advsimd
#endif

#ifndef PADDLE_UNARY
#define PADDLE_WRAP_UNARY(name, for_float, for_double)                              \
  extern "C" RawFloat for_float(RawFloat);                                          \
  extern "C" RawDouble for_double(RawDouble);                                       \
  HWY_INLINE Vec<float> name(Vec<float> x) { return Vec<float>{for_float(x.raw)}; } \
  HWY_INLINE Vec<double> name(Vec<double> x) { return Vec<double>{for_double(x.raw)}; }
#define PADDLE_WRAP_BINARY(name, for_float, for_double)       \
  extern "C" RawFloat for_float(RawFloat, RawFloat);          \
  extern "C" RawDouble for_double(RawDouble, RawDouble);      \
  HWY_INLINE Vec<float> name(Vec<float> x, Vec<float> y) {    \
    return Vec<float>{for_float(x.raw, y.raw)};               \
  }                                                           \
  HWY_INLINE Vec<double> name(Vec<double> x, Vec<double> y) { \
    return Vec<double>{for_double(x.raw, y.raw)};             \
  }
#define PADDLE_EXPAND(macro, ...) macro(__VA_ARGS__)
#define PADDLE_UNARY(name, accuracy) \
  PADDLE_EXPAND(PADDLE_WRAP_UNARY, name, PADDLE_SLEEF(name, accuracy))
#define PADDLE_BINARY(name, accuracy) \
  PADDLE_EXPAND(PADDLE_WRAP_BINARY, name, PADDLE_SLEEF(name, accuracy))
#endif

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

// The suffix bounds the error: u10 is 1.0 ulp, and u35 is 3.5.
namespace sleef {
using RawFloat = decltype(Vec<float>::raw);
using RawDouble = decltype(Vec<double>::raw);
PADDLE_UNARY(exp, u10)
PADDLE_UNARY(expm1, u10)
PADDLE_UNARY(log, u35)
PADDLE_UNARY(log1p, u10)
PADDLE_UNARY(log2, u10)
PADDLE_UNARY(log10, u10)
PADDLE_UNARY(sin, u35)
PADDLE_UNARY(cos, u35)
PADDLE_UNARY(tan, u10)
PADDLE_UNARY(asin, u10)
PADDLE_UNARY(acos, u10)
PADDLE_UNARY(atan, u10)
PADDLE_UNARY(sinh, u10)
PADDLE_UNARY(cosh, u10)
PADDLE_UNARY(tanh, u10)
PADDLE_UNARY(asinh, u10)
PADDLE_UNARY(acosh, u10)
PADDLE_UNARY(atanh, u10)
PADDLE_UNARY(erf, u10)
PADDLE_UNARY(erfc, u15)
PADDLE_BINARY(pow, u10)
PADDLE_BINARY(atan2, u10)
PADDLE_BINARY(hypot, u05)
}  // namespace sleef

namespace math {

template <class V>
HWY_INLINE V constant(double value) {
  return splat(static_cast<hn::TFromV<V>>(value));
}

// Coefficients from the highest power down.
template <class V, class... Rest>
HWY_INLINE V polynomial(V x, double highest, Rest... rest) {
  V sum = constant<V>(highest);
  ((sum = hn::MulAdd(sum, x, constant<V>(rest))), ...);
  return sum;
}

// NaN passes through.
template <class V>
HWY_INLINE V clamp(V x, double low, double high) {
  if constexpr (HWY_ARCH_X86) {  // minps and maxps give their second operand if either is NaN
    return hn::Min(constant<V>(high), hn::Max(constant<V>(low), x));
  } else {
    return nan_min(nan_max(x, constant<V>(low)), constant<V>(high));
  }
}

template <bool kMayBePositive = true>
HWY_INLINE Vec<double> exp(Vec<double> x) {
  return sleef::exp(x);
}
HWY_INLINE Vec<double> tanh(Vec<double> x) { return sleef::tanh(x); }
HWY_INLINE Vec<double> erf(Vec<double> x) { return sleef::erf(x); }

// 2^n * e^r with |r| <= ln(2) / 2, and Cephes' polynomial for e^r.
template <bool kMayBePositive = true>
HWY_INLINE Vec<float> exp(Vec<float> x) {
  const Tag<float> tag;
  const Tag<int32_t> ints;
  // Where the result is 0, computing it as an underflow would take a slow microcode path.
  const auto vanishes = hn::Lt(x, splat(-104.0F));
  x = hn::IfThenZeroElse(vanishes, x);
  if constexpr (kMayBePositive) x = clamp(x, -104, 89);
  // Leaves the nearest integer in the low mantissa bits, as the exponent of 2^(n + 63).
  const auto shifter = splat(0x1.8p23F + 127 + 63);
  const auto shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), shifter);
  const auto n = shifted - shifter;
  const auto r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));
  const auto power = polynomial(r, 1.9875691500e-4, 1.3981999507e-3, 8.3334519073e-3,
                                4.1665795894e-2, 1.6666665459e-1, 0.5, 1, 1);
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)  // one instruction there
    return hn::IfThenZeroElse(vanishes, hn::MulByFloorPow2(power, n));
  // Two factors, since 2^n alone may be out of range when the result is not.
  if constexpr (!kMayBePositive) {
    const auto raised = hn::BitCast(tag, hn::ShiftLeft<23>(hn::BitCast(ints, shifted)));
    return power * hn::IfThenZeroElse(vanishes, splat(0x1p-63F)) * raised;
  }
  const auto exponent = hn::BitCast(ints, shifted) - hn::BitCast(ints, shifter) + splat(2 * 127);
  const auto half = hn::ShiftRight<1>(exponent);
  return hn::IfThenZeroElse(vanishes, power * hn::BitCast(tag, hn::ShiftLeft<23>(half)) *
                                          hn::BitCast(tag, hn::ShiftLeft<23>(exponent - half)));
}

// Quicker, for an x that is at most 0, or NaN.
template <class V>
HWY_INLINE V decay(V x) {
  return exp<false>(x);
}

// Cephes' odd polynomial near 0, where the form with exp would cancel.
HWY_INLINE Vec<float> tanh(Vec<float> x) {
  const auto size = hn::Abs(x);
  const auto square = x * x;
  const auto series = polynomial(square, -5.70498872745e-3, 2.06390887954e-2, -5.37397155531e-2,
                                 1.33314422036e-1, -3.33332819422e-1);
  const auto near = hn::MulAdd(series * square, size, size);
  const auto far = splat(1.0F) - splat(2.0F) / (exp(size + size) + splat(1.0F));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, splat(0.625F)), near, far), x);
}

// A rational minimax fit, with the coefficients that XLA uses.
HWY_INLINE Vec<float> erf(Vec<float> x) {
  constexpr double kSaturated = 3.832506856900711;
  const auto bounded = clamp(x, -kSaturated, kSaturated);
  const auto square = bounded * bounded;
  const auto ratio =
      bounded *
      polynomial(square, 2.2905065861350646e-4, 3.4082910107109506e-3, 5.0955695062380861e-2,
                 0.18520832239976145, 1.128379143519084) /
      polynomial(square, -1.1791602954361697e-7, 2.3547966471313185e-5, 1.0179625278914885e-3,
                 1.4070470171167667e-2, 0.11098505178285362, 0.49746925110067538, 1);
  return hn::IfThenElse(hn::Ge(hn::Abs(x), splat<float>(kSaturated)),
                        hn::CopySignToAbs(splat(1.0F), x), clamp(ratio, -1, 1));
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  const V one = constant<V>(1);
  const V small = decay(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(hn::Lt(x, constant<V>(0)), small, one) / (one + small);
}

// From 0 to 1, log(1 + x) is 2 atanh(s), whose series is short because s is at most a third.
HWY_INLINE Vec<double> log1p_of_fraction(Vec<double> x) { return sleef::log1p(x); }
HWY_INLINE Vec<float> log1p_of_fraction(Vec<float> x) {
  const auto s = x / (splat(2.0F) + x);
  // A tiny s would square to a subnormal number, which is slow and adds nothing.
  const auto square = hn::IfThenZeroElse(hn::Lt(s, splat(1e-9F)), s) * s;
  const auto rest =
      polynomial(square, 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3);
  // 2s is x - x s, which keeps the leading term exact.
  return hn::NegMulAdd(s, hn::NegMulAdd(rest, square, x), x);
}

template <class V>
HWY_INLINE V softplus(V x) {
  return nan_max(x, constant<V>(0)) + log1p_of_fraction(decay(hn::Neg(hn::Abs(x))));
}

template <class V>
HWY_INLINE V normal_cdf(V x) {
  const V half = constant<V>(0.5);
  return hn::MulAdd(erf(x * constant<V>(1 / std::numbers::sqrt2)), half, half);
}

template <class V>
HWY_INLINE V normal_pdf(V x) {
  return decay(x * x * constant<V>(-0.5)) *
         constant<V>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

// Winitzki's approximation, good to 0.2%, then Halley's method, which triples the digits each step.
template <class V>
HWY_INLINE V erfinv(V x) {
  constexpr double kShape = 0.147;
  const V one = constant<V>(1);
  const V size = hn::Abs(x);
  const V log_gap = sleef::log1p(hn::Neg(size)) + sleef::log1p(size);
  const V t = hn::MulAdd(log_gap, constant<V>(0.5), constant<V>(2 / (std::numbers::pi * kShape)));
  const V scale = constant<V>(0.5 / std::numbers::inv_sqrtpi);
  const auto central = hn::Lt(size, constant<V>(0.5));
  V y = hn::IfThenElse(hn::Lt(size, constant<V>(0.05)), size * scale,
                       hn::Sqrt(hn::Sqrt(t * t - log_gap / constant<V>(kShape)) - t));
  for (size_t step = 0; step < 1 + sizeof(hn::TFromV<V>) / 4; ++step) {
    const V error = hn::IfThenElse(central, erf(y) - size, (one - size) - sleef::erfc(y));
    const V newton = error * scale * exp(y * y);
    y = y - newton / hn::MulAdd(y, newton, one);
  }
  return hn::CopySign(hn::IfThenElse(hn::Eq(size, one), hn::Inf(hn::DFromV<V>()), y), x);
}

}  // namespace math
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
