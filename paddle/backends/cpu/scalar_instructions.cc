// The base instructions that have no vector form: integer division, powers and shifts, and
// complex numbers.

#include <cmath>

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/tiles.h"

namespace paddle::cpu {
namespace {

using enum expr::Opcode;

template <class T, expr::Opcode kOpcode, class Fn>
void define(Fn /*instruction*/) {
  tile_loop(kDTypeOf<T>, kOpcode) = [](void* result, const TileOperand* operands, int64_t count) {
    [&]<size_t... k>(std::index_sequence<k...>) {
      for (int64_t i = 0; i < count; ++i) {
        static_cast<T*>(result)[i] =
            T(Fn()(static_cast<const T*>(operands[k].data)[i & operands[k].mask]...));
      }
    }(std::make_index_sequence<expr::operand_count(kOpcode)>());
  };
}

// As in Python: the quotient rounds down, and the remainder has the sign of the divisor.
template <class T>
std::pair<T, T> divide_down(T a, T b) {
  check(b != 0, "integer division by zero, of {}", int64_t{a});
  if (b == -1) return {-a, 0};  // the lowest integer over -1 would trap
  const T quotient = a / b;
  const T remainder = a % b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) return {quotient - 1, remainder + b};
  return {quotient, remainder};
}

template <class T>
T power_by_squaring(T base, uint64_t exponent) {
  T power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

template <class T>
void define_integer() {
  define<T, kFloorDiv>([](T a, T b) { return divide_down(a, b).first; });
  define<T, kMod>([](T a, T b) { return divide_down(a, b).second; });
  // A negative power is a fraction, which truncates to 0, unless the base is 1 or -1.
  define<T, kPow>(
      [](T a, T b) { return b < 0 && a != 1 && a != -1 ? 0 : power_by_squaring(a, b); });
}

void define_complex() {
  using C = Complex128;
  define<C, kCopy>([](C a) { return a; });
  define<C, kNeg>([](C a) { return -a; });
  define<C, kConj>([](C a) { return std::conj(a); });
  define<C, kSqrt>([](C a) { return std::sqrt(a); });
  define<C, kExp>([](C a) { return std::exp(a); });
  define<C, kLog>([](C a) { return std::log(a); });
  define<C, kLog2>([](C a) { return std::log(a) / std::log(2.0); });
  define<C, kLog10>([](C a) { return std::log10(a); });
  define<C, kSin>([](C a) { return std::sin(a); });
  define<C, kCos>([](C a) { return std::cos(a); });
  define<C, kTan>([](C a) { return std::tan(a); });
  define<C, kAsin>([](C a) { return std::asin(a); });
  define<C, kAcos>([](C a) { return std::acos(a); });
  define<C, kAtan>([](C a) { return std::atan(a); });
  define<C, kSinh>([](C a) { return std::sinh(a); });
  define<C, kCosh>([](C a) { return std::cosh(a); });
  define<C, kTanh>([](C a) { return std::tanh(a); });
  define<C, kAsinh>([](C a) { return std::asinh(a); });
  define<C, kAcosh>([](C a) { return std::acosh(a); });
  define<C, kAtanh>([](C a) { return std::atanh(a); });
  define<C, kSigmoid>([](C a) { return 1.0 / (1.0 + std::exp(-a)); });
  define<C, kAdd>(std::plus<C>());
  define<C, kSub>(std::minus<C>());
  define<C, kMul>(std::multiplies<C>());
  define<C, kDiv>(std::divides<C>());
  define<C, kEqual>(std::equal_to<C>());
  define<C, kNotEqual>(std::not_equal_to<C>());
  define<C, kMulAdd>([](C a, C b, C c) { return a * b + c; });
  define<C, kSelect>([](C condition, C a, C b) { return condition != 0.0 ? a : b; });
  define<C, kPow>([](C a, C b) {
    const bool small_whole = b == std::round(b.real()) && b.real() >= 0 && b.real() <= 64;
    return small_whole ? power_by_squaring(a, static_cast<uint64_t>(b.real())) : std::pow(a, b);
  });
}

const KernelFile file([] {
  define_integer<int8_t>();
  define_integer<int32_t>();
  define_integer<int64_t>();

  define_complex();
});

}  // namespace
}  // namespace paddle::cpu
