// The vector loop of each base instruction. scalar_instructions.cc has those with no vector form.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/instructions.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/math-inl.h"
#include "paddle/backends/cpu/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

using enum expr::Opcode;

template <class T, class Fn, size_t... kOperand>
HWY_INLINE void run_loop(void* result, const TileOperand* operands, int64_t count,
                         std::index_sequence<kOperand...> /*unused*/) {
  const TileOperand sources[] = {operands[kOperand]...};
  each_vector<T>(count, [&](auto at) PADDLE_VECTOR {
    const auto load = [&](const TileOperand& source) PADDLE_VECTOR {
      auto from = at;
      from.index &= source.mask;
      return from.load(static_cast<const T*>(source.data));
    };
    at.store(static_cast<T*>(result), Fn()(load(sources[kOperand])...));
  });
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

// Programs mostly raise to small fixed powers, and so do the gradients of those.
template <class T>
void power_loop(void* result, const TileOperand* operands, int64_t count) {
  using V = Vec<T>;
  const auto run = [&]<class Fn>(Fn /*power*/) { loop<T, kCopy, Fn>(result, operands, count); };
  if (operands[1].mask == 0) {
    const T exponent = *static_cast<const T*>(operands[1].data);
    if (exponent == 1) return run([](V x) PADDLE_VECTOR { return x; });
    if (exponent == 2) return run([](V x) PADDLE_VECTOR { return x * x; });
    if (exponent == 3) return run([](V x) PADDLE_VECTOR { return x * x * x; });
    if (exponent == -1) return run([](V x) PADDLE_VECTOR { return splat<T>(1) / x; });
    if (exponent == 0.5) return run([](V x) PADDLE_VECTOR { return hn::Sqrt(x); });
    if (exponent == -0.5) return run([](V x) PADDLE_VECTOR { return splat<T>(1) / hn::Sqrt(x); });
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
  BINARY(kGate, hn::IfThenElseZero(hn::Gt(x, splat<T>(0)), y));
  define<T, kSelect>([](Vec<T> condition, Vec<T> x, Vec<T> y) PADDLE_VECTOR {
    return hn::IfThenElse(hn::Eq(condition, splat<T>(0)), y, x);
  });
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
}

template <class T>
void define_float() {
  define_common<T>();
  UNARY(kFloor, hn::Floor(x));
  UNARY(kCeil, hn::Ceil(x));
  UNARY(kRound, hn::Round(x));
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
  UNARY(kErfinv, math::erfinv(x));
  UNARY(kSigmoid, math::sigmoid(x));
  UNARY(kSoftplus, math::softplus(x));
  UNARY(kNormalCdf, math::normal_cdf(x));
  UNARY(kNormalPdf, math::normal_pdf(x));
  BINARY(kDiv, x / y);
  BINARY(kAtan2, sleef::atan2(x, y));
  BINARY(kHypot, sleef::hypot(x, y));
  tile_loop(kDTypeOf<T>, kPow) = power_loop<T>;
}

void register_kernels() {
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
