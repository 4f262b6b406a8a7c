// Every elementwise op. A line here gives it kernels on each device, gradients of each order, an
// in-place form and a Python binding.

#include <deque>
#include <limits>
#include <numbers>

#include "paddle/ops/elementwise.h"

namespace paddle::ops {
namespace {

using enum TypeRule;
using enum expr::Opcode;
using expr::Opcode;
using T = expr::Term;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::deque<Elementwise> definitions;
std::vector<const Elementwise*> catalog;

template <class Body>
const Elementwise& define(const char* name, TypeRule rule, Body body) {
  return *catalog.emplace_back(&definitions.emplace_back(name, rule, +body));
}

template <Opcode kOpcode>
const Elementwise& define(const char* name, TypeRule rule) {
  if constexpr (expr::operand_count(kOpcode) == 1) {
    return define(name, rule, [](T x) { return T(kOpcode, x); });
  } else if constexpr (expr::operand_count(kOpcode) == 2) {
    return define(name, rule, [](T x, T y) { return T(kOpcode, x, y); });
  } else {
    return define(name, rule, [](T x, T y, T z) { return T(kOpcode, x, y, z); });
  }
}

}  // namespace

const Elementwise identity("copy", kArithmetic, +[](T x) { return x; });

const Elementwise& add = define<kAdd>("add", kArithmetic);
const Elementwise& subtract = define<kSub>("subtract", kArithmetic);
const Elementwise& multiply = define<kMul>("multiply", kArithmetic);
const Elementwise& divide = define<kDiv>("divide", kFloating);
const Elementwise& floor_divide = define<kFloorDiv>("floor_divide", kArithmetic);
const Elementwise& remainder = define<kMod>("remainder", kArithmetic);
const Elementwise& pow = define<kPow>("pow", kArithmetic);
const Elementwise& maximum = define<kMax>("maximum", kArithmetic);
const Elementwise& minimum = define<kMin>("minimum", kArithmetic);
const Elementwise& neg = define<kNeg>("neg", kArithmetic);
const Elementwise& abs = define<kAbs>("abs", kArithmetic);
const Elementwise& conj = define<kConj>("conj", kArithmetic);
const Elementwise& relu = define<kRelu>("relu", kArithmetic);
const Elementwise& relu6 = define("relu6", kArithmetic, [](T x) { return T(kSaturate, x, 0, 6); });
const Elementwise& sqrt = define<kSqrt>("sqrt", kFloating);
const Elementwise& exp = define<kExp>("exp", kFloating);
const Elementwise& log = define<kLog>("log", kFloating);
const Elementwise& tanh = define<kTanh>("tanh", kFloating);
const Elementwise& sigmoid = define<kSigmoid>("sigmoid", kFloating);
const Elementwise& silu = define("silu", kFloating, [](T x) { return x * expr::sigmoid(x); });
const Elementwise& hardswish =
    define("hardswish", kFloating, [](T x) { return x * (T(kSaturate, x + 3, 0, 6) * (1.0 / 6)); });
const Elementwise& hypot = define<kHypot>("hypot", kFloating);
const Elementwise& square = define("square", kArithmetic, [](T x) { return x * x; });
const Elementwise& rsqrt = define("rsqrt", kFloating, [](T x) { return 1 / expr::sqrt(x); });
const Elementwise& where = define("where", kSelection, expr::select);
const Elementwise& scale = define<kMulAdd>("scale", kArithmetic);
const Elementwise& lerp =
    define("lerp", kFloating, [](T x, T y, T weight) { return x + weight * (y - x); });

const Elementwise& isnan = define("isnan", kComparison, expr::is_nan);
const Elementwise& equal = define<kEqual>("equal", kComparison);
const Elementwise& not_equal = define<kNotEqual>("not_equal", kComparison);
const Elementwise& less_than = define<kLess>("less_than", kComparison);
const Elementwise& less_equal = define<kLessEqual>("less_equal", kComparison);
const Elementwise& greater_than =
    define("greater_than", kComparison, [](T x, T y) { return x > y; });
const Elementwise& greater_equal =
    define("greater_equal", kComparison, [](T x, T y) { return x >= y; });
const Elementwise& logical_not =
    define("logical_not", kLogical, [](T x) { return expr::equal(x, 0); });
const Elementwise& logical_or =
    define("logical_or", kLogical, [](T x, T y) { return expr::select(x, x, y); });

const Elementwise& bitwise_and = define<kBitAnd>("bitwise_and", kBitwise);
const Elementwise& bitwise_or = define<kBitOr>("bitwise_or", kBitwise);
const Elementwise& bitwise_xor = define<kBitXor>("bitwise_xor", kBitwise);
const Elementwise& bitwise_not = define<kBitNot>("bitwise_not", kBitwise);
const Elementwise& bitwise_left_shift = define<kShiftLeft>("bitwise_left_shift", kBitwise);
const Elementwise& bitwise_right_shift = define<kShiftRight>("bitwise_right_shift", kBitwise);

namespace {

using expr::abs, expr::equal, expr::log, expr::sigmoid, expr::tanh;

T saturate(T x, T low, T high) { return {kSaturate, x, low, high}; }

// The branch that isn't taken must stay finite, or its zero gradient becomes NaN.
T exponential_unit(T x, T alpha, T divisor) {
  return select(x > 0, x, alpha * expm1(select(x > 0, 0, x) / divisor));
}

// x - x is NaN for infinities and NaN, and 0 for all else, integers and complex numbers included.
T is_finite(T x) { return equal(x - x, 0); }

// Keeps the loss of a certain mistake finite, as the reference does: a log is at least -100, and
// near 0 its slope is 1e12.
T bounded_log(T x, T exact) {
  const T tiny = x < 1e-30;
  return select(tiny, T(kDetach, max(log(x), -100)) + 1e12 * (x - T(kDetach, x)), exact);
}

T binary_cross_entropy(T p, T label) {
  // The branch that isn't taken must stay finite, or its zero gradient becomes NaN.
  const T log_p = bounded_log(p, log(select(p < 1e-30, 1, p)));
  const T log_rest = bounded_log(1 - p, T(kLog1p, -select(p < 1, p, 0)));
  return (label - 1) * log_rest - label * log_p;
}

void define_math() {
  define<kFloor>("floor", kArithmetic);
  define<kCeil>("ceil", kArithmetic);
  define<kRound>("round", kArithmetic);
  define<kTrunc>("trunc", kArithmetic);
  define<kExpm1>("expm1", kFloating);
  define<kLog1p>("log1p", kFloating);
  define<kLog2>("log2", kFloating);
  define<kLog10>("log10", kFloating);
  define<kSin>("sin", kFloating);
  define<kCos>("cos", kFloating);
  define<kTan>("tan", kFloating);
  define<kAsin>("asin", kFloating);
  define<kAcos>("acos", kFloating);
  define<kAtan>("atan", kFloating);
  define<kAtan2>("atan2", kFloating);
  define<kSinh>("sinh", kFloating);
  define<kCosh>("cosh", kFloating);
  define<kAsinh>("asinh", kFloating);
  define<kAcosh>("acosh", kFloating);
  define<kAtanh>("atanh", kFloating);
  define<kErf>("erf", kFloating);
  define<kErfinv>("erfinv", kFloating);
  define("sign", kArithmetic, expr::sign);
  define<kClamp>("clip", kArithmetic);
  define("reciprocal", kFloating, [](T x) { return 1 / x; });
  define("fmax", kArithmetic, [](T x, T y) { return select(x >= y, x, select(is_nan(y), x, y)); });
  define("fmin", kArithmetic, [](T x, T y) { return select(x <= y, x, select(is_nan(y), x, y)); });
  define("logaddexp", kFloating, [](T x, T y) {
    const T high = select(x < y, y, x);
    const T low = select(x < y, x, y);
    return high + softplus(select(equal(abs(low), kInfinity) * equal(x, y), 0, low - high));
  });
}

void define_predicates() {
  define("isfinite", kComparison, is_finite);
  define("isinf", kComparison, [](T x) { return select(is_finite(x), 0, equal(x, x)); });
  define("logical_and", kLogical, [](T x, T y) { return select(x, y, x); });
  define("logical_xor", kLogical, [](T x, T y) { return select(x, equal(y, 0), y); });
}

void define_activations() {
  define("hardtanh", kFloating, saturate);

  define("gelu", kFloating, [](T x) { return x * T(kNormalCdf, x); });
  define("gelu_tanh", kFloating, [](T x) {
    constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return x * sigmoid(x * (kScale + (kScale * 0.044715) * (x * x)));
  });
  define("mish", kFloating, [](T x) { return x * tanh(softplus(x)); });

  define("hardsigmoid", kFloating,
         [](T x, T slope, T offset) { return saturate(T(kMulAdd, x, slope, offset), 0, 1); });
  define("log_sigmoid", kFloating, [](T x) { return -softplus(-x); });
  define("softsign", kFloating, [](T x) { return x / (1 + abs(x)); });
  define("tanhshrink", kFloating, [](T x) { return x - tanh(x); });
  define<kLeaky>("leaky_relu", kFloating);
  define("elu", kFloating, [](T x, T alpha) { return exponential_unit(x, alpha, 1); });
  define("celu", kFloating, [](T x, T alpha) { return exponential_unit(x, alpha, alpha); });
  define("selu", kFloating,
         [](T x, T factor, T alpha) { return factor * exponential_unit(x, alpha, 1); });
  define("softplus", kFloating, [](T x, T beta, T threshold) {
    return select(x * beta > threshold, x, softplus(x * beta) / beta);
  });
  define("hardshrink", kFloating, [](T x, T bound) { return select(abs(x) <= bound, 0, x); });
  define("softshrink", kFloating, [](T x, T bound) { return x - T(kClamp, x, -bound, bound); });
  define("thresholded_relu", kFloating,
         [](T x, T threshold, T value) { return select(x <= threshold, value, x); });
}

void define_losses() {
  define("squared_error", kArithmetic, [](T x, T y) { return (x - y) * (x - y); });
  define("huber", kFloating, [](T x, T y, T delta) {
    const T error = x - y;
    return select(abs(error) <= delta, 0.5 * error * error, delta * (abs(error) - 0.5 * delta));
  });
  define("bce", kFloating, binary_cross_entropy);
  define("bce_with_logits", kFloating, [](T logit, T label) {
    constexpr double kIgnored = -100;
    return select(equal(label, kIgnored), 0,
                  (1 - label) * softplus(logit) + label * softplus(-logit));
  });
  define("kl_div", kFloating, [](T log_p, T target) {
    return select(target <= 0, 0, target * (log(select(target <= 0, 1, target)) - log_p));
  });
}

}  // namespace

std::span<const Elementwise* const> elementwise_catalog() {
  static std::once_flag defined;
  std::call_once(defined, [] {
    define_math();
    define_predicates();
    define_activations();
    define_losses();
  });
  return catalog;
}

}  // namespace paddle::ops
