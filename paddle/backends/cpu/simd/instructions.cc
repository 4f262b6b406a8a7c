// The vector loop of each base instruction. scalar_instructions.cc has those with no vector form.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/instructions.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/math-inl.h"
#include "paddle/backends/cpu/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace sleef {
PADDLE_UNARY(exp2, u10)
}
namespace {

using enum expr::Opcode;

template <class T, class Fn, size_t... kOperand>
HWY_INLINE void run_loop(void* result, const TileOperand* operands, int64_t count,
                         std::index_sequence<kOperand...> /*unused*/) {
  constexpr int64_t kGroup = kRepeatBytes / sizeof(T);
  const TileOperand sources[] = {operands[kOperand]...};
  const auto run_group = [&](int64_t first, int64_t length) PADDLE_VECTOR {
    const T* from[] = {static_cast<const T*>(sources[kOperand].data) +
                       (first & sources[kOperand].mask)...};
    T* to = static_cast<T*>(result) + first;
    each_vector<T>(length,
                   [&](auto at) PADDLE_VECTOR { at.store(to, Fn()(at.load(from[kOperand])...)); });
  };
  int64_t i = 0;
  for (; i + kGroup <= count; i += kGroup) run_group(i, kGroup);
  if (i < count) run_group(i, count - i);
}

template <class T, expr::Opcode kOpcode, class Fn>
void loop(void* result, const TileOperand* operands, int64_t count) {
  run_loop<T, Fn>(result, operands, count,
                  std::make_index_sequence<expr::operand_count(kOpcode)>());
}

template <class T, expr::Opcode kOpcode, class Fn>
void define(Fn /*instruction*/) {
  tile_loop(kDTypeOf<T>, kOpcode) = loop<T, kOpcode, Fn>;
}

// Unlike the square root, this is 0 at -0, and infinity at minus infinity.
template <class T>
HWY_INLINE Vec<T> half_power(Vec<T> x) {
  return hn::Sqrt(hn::IfThenElse(hn::IsInf(x), hn::Abs(x), x + splat<T>(0)));
}

// Programs mostly raise to small fixed powers, and so do the gradients of those.
template <class T>
void power_loop(void* result, const TileOperand* operands, int64_t count) {
  using V = Vec<T>;
  const auto run = [&]<class Fn>(Fn /*power*/) { loop<T, kCopy, Fn>(result, operands, count); };
  if (operands[1].mask == 0) {
    const T exponent = *static_cast<const T*>(operands[1].data);
    if (exponent == 0) return run([](V) PADDLE_VECTOR { return splat<T>(1); });
    if (exponent == 1) return run([](V x) PADDLE_VECTOR { return x; });
    if (exponent == 2) return run([](V x) PADDLE_VECTOR { return x * x; });
    if (exponent == 3) return run([](V x) PADDLE_VECTOR { return x * x * x; });
    if (exponent == -1) return run([](V x) PADDLE_VECTOR { return splat<T>(1) / x; });
    if (exponent == 0.5) return run([](V x) PADDLE_VECTOR { return half_power<T>(x); });
    if (exponent == -0.5)
      return run([](V x) PADDLE_VECTOR { return splat<T>(1) / half_power<T>(x); });
  }
  if (operands[0].mask == 0 && *static_cast<const T*>(operands[0].data) == 2) {
    const auto exp2 = [](V y) PADDLE_VECTOR { return sleef::exp2(y); };
    return loop<T, kCopy, decltype(exp2)>(result, operands + 1, count);
  }
  const auto power = [](V x, V y) PADDLE_VECTOR { return sleef::pow(x, y); };
  loop<T, kPow, decltype(power)>(result, operands, count);
}

template <class T>
HWY_INLINE Vec<T> flag(hn::Mask<Tag<T>> mask) {
  return hn::IfThenElseZero(mask, splat<T>(1));
}

// SLEEF's hyperbolic functions give up before the range of T ends. Out there they are e^|x| / 2,
// and their inverses are log(2|x|).
template <class T>
HWY_INLINE Vec<T> or_half_exp(Vec<T> near, Vec<T> x) {
  const auto far = hn::Gt(hn::Abs(x), splat<T>(40));
  if (hn::AllFalse(Tag<T>(), far)) return near;
  const auto root = math::exp(hn::Abs(x) * splat<T>(0.5));
  return hn::IfThenElse(far, root * splat<T>(0.5) * root, near);
}

template <class T>
HWY_INLINE Vec<T> or_log_of_twice(Vec<T> near, Vec<T> x) {
  const auto far = hn::Gt(x, splat<T>(1e15));
  if (hn::AllFalse(Tag<T>(), far)) return near;
  return hn::IfThenElse(far, sleef::log(x) + splat(std::numbers::ln2_v<T>), near);
}

// The same holds for log1p, which is just log there.
template <class T>
HWY_INLINE Vec<T> log1p(Vec<T> x) {
  const auto far = hn::Gt(x, splat<T>(1e30));
  const auto near = sleef::log1p(x);
  return hn::AllFalse(Tag<T>(), far) ? near : hn::IfThenElse(far, sleef::log(x), near);
}

HWY_INLINE Vec<double> erfinv(Vec<double> x) { return math::erfinv(x); }

// Giles, Approximating the erfinv function (2010).
HWY_INLINE Vec<float> erfinv(Vec<float> x) {
  const auto one = splat(1.0F);
  const auto w = hn::Neg(sleef::log((one - x) * (one + x)));
  const auto central = math::polynomial(w - splat(2.5F), 2.81022636e-08, 3.43273939e-07,
                                        -3.5233877e-06, -4.39150654e-06, 0.00021858087,
                                        -0.00125372503, -0.00417768164, 0.246640727, 1.50140941);
  const auto tail = math::polynomial(hn::Sqrt(w) - splat(3.0F), -0.000200214257, 0.000100950558,
                                     0.00134934322, -0.00367342844, 0.00573950773, -0.0076224613,
                                     0.00943887047, 1.00167406, 2.83297682);
  return x * hn::IfThenElse(hn::IsInf(w), w, hn::IfThenElse(hn::Lt(w, splat(5.0F)), central, tail));
}

// The remainder of x / y rounded towards zero, which is always exact.
template <class T>
HWY_INLINE Vec<T> fmod(Vec<T> x, Vec<T> y) {
  const Tag<T> tag;
  // A quotient that T holds exactly is at most one too large, and a fused product makes no error.
  const auto quotient = hn::Trunc(hn::Abs(x / y));
  const auto simple =
      hn::And(hn::Lt(quotient, splat(1 / std::numeric_limits<T>::epsilon())), hn::IsFinite(y));
  if (HWY_NATIVE_FMA && hn::AllTrue(tag, simple)) {
    const auto rest = hn::NegMulAdd(quotient, hn::Abs(y), hn::Abs(x));
    return hn::CopySign(hn::IfThenElse(hn::Lt(rest, splat<T>(0)), rest + hn::Abs(y), rest), x);
  }
  HWY_ALIGN T xs[kLanes<T>], ys[kLanes<T>];
  hn::Store(x, tag, xs);
  hn::Store(y, tag, ys);
  for (int64_t i = 0; i < kLanes<T>; ++i) xs[i] = std::fmod(xs[i], ys[i]);
  return hn::Load(tag, xs);
}

// As in Python: the quotient rounds down, and the remainder has the sign of the divisor.
template <class T>
struct Division {
  Vec<T> quotient, remainder;
};

template <class T>
HWY_INLINE Division<T> divide_down(Vec<T> x, Vec<T> y) {
  const auto zero = splat<T>(0);
  const auto rest = fmod<T>(x, y);
  const auto wraps = hn::AndNot(hn::Eq(rest, zero), hn::Xor(hn::Lt(rest, zero), hn::Lt(y, zero)));
  return {hn::IfThenElse(hn::Eq(y, zero), x / y, hn::Round((x - rest) / y) - flag<T>(wraps)),
          hn::CopySign(rest + hn::IfThenElseZero(wraps, y), y)};
}

#undef UNARY
#undef BINARY
#define UNARY(opcode, value) define<T, opcode>([](Vec<T> x) PADDLE_VECTOR { return value; })
#define BINARY(opcode, value) \
  define<T, opcode>([](Vec<T> x, Vec<T> y) PADDLE_VECTOR { return value; })

template <class T>
void define_common() {
  UNARY(kCopy, x);
  UNARY(kDetach, x);
  UNARY(kConj, x);
  UNARY(kNeg, hn::Neg(x));
  UNARY(kAbs, hn::Abs(x));
  UNARY(kRelu, hn::IfThenZeroElse(hn::Le(x, splat<T>(0)), x));
  BINARY(kAdd, x + y);
  BINARY(kSub, x - y);
  BINARY(kMul, x * y);
  BINARY(kMax, nan_max(x, y));
  BINARY(kMin, nan_min(x, y));
  BINARY(kEqual, flag<T>(hn::Eq(x, y)));
  BINARY(kNotEqual, flag<T>(hn::Not(hn::Eq(x, y))));
  BINARY(kLess, flag<T>(hn::Lt(x, y)));
  BINARY(kLessEqual, flag<T>(hn::Le(x, y)));
  BINARY(kLeaky, hn::IfThenElse(hn::Gt(x, splat<T>(0)), x, x * y));
  BINARY(kGate, hn::IfThenElseZero(hn::Gt(x, splat<T>(0)), y));
  for (expr::Opcode opcode : {kClamp, kSaturate}) {
    const auto clamp = [](Vec<T> x, Vec<T> low, Vec<T> high) PADDLE_VECTOR {
      const auto raised = hn::IfThenElse(hn::Lt(x, low), low, x);
      return hn::IfThenElse(hn::Gt(raised, high), high, raised);
    };
    tile_loop(kDTypeOf<T>, opcode) = loop<T, kClamp, decltype(clamp)>;
  }
  define<T, kMulAdd>([](Vec<T> x, Vec<T> y, Vec<T> z)
                         PADDLE_VECTOR { return hn::MulAdd(x, y, z); });
  define<T, kSelect>([](Vec<T> condition, Vec<T> x, Vec<T> y) PADDLE_VECTOR {
    return hn::IfThenElse(hn::Eq(condition, splat<T>(0)), y, x);
  });
}

// A count past the width, or below 0, shifts every bit out.
template <class T>
HWY_INLINE Vec<T> capped(Vec<T> count) {
  const hn::RebindToUnsigned<Tag<T>> tag;
  return hn::BitCast(Tag<T>(), hn::Min(hn::BitCast(tag, count), hn::Set(tag, 8 * sizeof(T) - 1)));
}

template <class T>
void define_integer() {
  define_common<T>();
  for (expr::Opcode rounding : {kFloor, kCeil, kRound, kTrunc}) {
    tile_loop(kDTypeOf<T>, rounding) = tile_loop(kDTypeOf<T>, kCopy);
  }
  UNARY(kBitNot, hn::Not(x));
  BINARY(kBitAnd, hn::And(x, y));
  BINARY(kBitOr, hn::Or(x, y));
  BINARY(kBitXor, hn::Xor(x, y));
  BINARY(kShiftLeft, hn::IfThenElseZero(hn::Eq(y, capped<T>(y)), hn::Shl(x, capped<T>(y))));
  BINARY(kShiftRight, hn::Shr(x, capped<T>(y)));
}

template <class T>
void define_float() {
  define_common<T>();
  // On SSE2, Highway rounds -0 to 0.
  UNARY(kFloor, hn::CopySign(hn::Floor(x), x));
  UNARY(kCeil, hn::CopySign(hn::Ceil(x), x));
  UNARY(kRound, hn::CopySign(hn::Round(x), x));
  UNARY(kTrunc, hn::Trunc(x));
  UNARY(kSqrt, hn::Sqrt(x));
  UNARY(kExp, math::exp(x));
  UNARY(kExpm1, sleef::expm1(x));
  UNARY(kLog, sleef::log(x));
  UNARY(kLog1p, log1p<T>(x));
  UNARY(kLog2, sleef::log2(x));
  UNARY(kLog10, sleef::log10(x));
  UNARY(kSin, sleef::sin(x));
  UNARY(kCos, sleef::cos(x));
  UNARY(kTan, sleef::tan(x));
  UNARY(kAsin, sleef::asin(x));
  UNARY(kAcos, sleef::acos(x));
  UNARY(kAtan, sleef::atan(x));
  UNARY(kSinh, hn::CopySign(or_half_exp<T>(sleef::sinh(x), x), x));
  UNARY(kCosh, or_half_exp<T>(sleef::cosh(x), x));
  UNARY(kTanh, math::tanh(x));
  UNARY(kAsinh, hn::CopySign(or_log_of_twice<T>(sleef::asinh(x), hn::Abs(x)), x));
  UNARY(kAcosh, or_log_of_twice<T>(sleef::acosh(x), x));
  UNARY(kAtanh, sleef::atanh(x));
  UNARY(kErf, math::erf(x));
  UNARY(kErfinv, erfinv(x));
  UNARY(kSigmoid, math::sigmoid(x));
  UNARY(kSoftplus, math::softplus(x));
  UNARY(kNormalCdf, math::normal_cdf(x));
  UNARY(kNormalPdf, math::normal_pdf(x));
  BINARY(kDiv, x / y);
  BINARY(kFloorDiv, divide_down<T>(x, y).quotient);
  BINARY(kMod, divide_down<T>(x, y).remainder);
  BINARY(kAtan2, sleef::atan2(x, y));
  BINARY(kHypot, sleef::hypot(x, y));
  tile_loop(kDTypeOf<T>, kPow) = power_loop<T>;
}

void register_kernels() {
  define_integer<int8_t>();
  define_integer<int32_t>();
  define_integer<int64_t>();
  define_float<float>();
  define_float<double>();
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
