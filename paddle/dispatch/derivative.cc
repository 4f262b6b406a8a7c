// Reverse-mode differentiation of expressions: one rule for each base instruction gives every
// elementwise op its gradients, to any order, each as a single pass over memory.

#include <numbers>
#include <optional>

#include "paddle/dispatch/expression.h"

namespace paddle::expr {
namespace {

using std::numbers::inv_sqrtpi;

// The share of `g`, the gradient of y = opcode(a, b, ...), that goes to one operand.
std::optional<Term> pull_back(Opcode opcode, int operand, Term a, Term b, Term c, Term y, Term g) {
  using enum Opcode;
  const bool first = operand == 0;
  switch (opcode) {
    case kCopy:
    case kAdd: return g;
    case kNeg: return -g;
    case kAbs: return g * sign(a);
    case kConj: return Term(kConj, g);
    case kRelu: return Term(kGate, y, g);
    case kSqrt: return 0.5 * g / y;
    case kExp: return g * y;
    case kExpm1: return g * exp(a);
    case kLog: return g / a;
    case kLog1p: return g / (1 + a);
    case kLog2: return g / (a * std::numbers::ln2);
    case kLog10: return g / (a * std::numbers::ln10);
    case kSin: return g * Term(kCos, a);
    case kCos: return -(g * Term(kSin, a));
    case kTan: return g * (1 + y * y);
    case kAsin: return g / sqrt(1 - a * a);
    case kAcos: return -g / sqrt(1 - a * a);
    case kAtan: return g / (1 + a * a);
    case kSinh: return g * Term(kCosh, a);
    case kCosh: return g * Term(kSinh, a);
    case kTanh: return g * (1 - y * y);
    case kAsinh: return g / Term(kCosh, y);
    case kAcosh: return g / (sqrt(a - 1) * sqrt(a + 1));
    case kAtanh: return g / (1 - a * a);
    case kErf: return g * (2 * inv_sqrtpi) * exp(-(a * a));
    case kErfinv: return g * (0.5 / inv_sqrtpi) * exp(y * y);
    case kSigmoid: return g * y * (1 - y);
    case kSoftplus: return g * sigmoid(a);
    case kNormalCdf: return g * Term(kNormalPdf, a);
    case kNormalPdf: return -(g * a * y);
    case kSub: return first ? g : -g;
    case kMul: return g * (first ? b : a);
    case kDiv: return first ? g / b : -(g * (a / b) / b);
    case kMod: return first ? g : -(g * Term(kFloorDiv, a, b));
    // The selects give 0^0 and 0^b the derivatives of their limits instead of NaN.
    case kPow:
      return first ? g * b * pow(a, select(equal(b, 0), 0, b - 1))
                   : g * pow(a, b) * log(select(equal(a, 0), 1, a));
    case kMax:
    case kMin:
      return select(equal(a, b), 0.5 * g, select(first == (opcode == kMax) ? a < b : b < a, 0, g));
    case kAtan2: return g * (first ? b : -a) / (a * a + b * b);
    case kHypot: return g * (first ? a : b) / select(equal(y, 0), 1, y);
    case kGate: return first ? std::nullopt : std::optional(Term(kGate, a, g));
    case kSelect:
      if (first) return std::nullopt;
      return operand == 1 ? select(a, g, 0) : select(a, 0, g);
    case kLeaky: return first ? select(a > 0, g, g * b) : select(a > 0, 0, g * a);
    case kMulAdd: return operand == 2 ? g : g * (first ? b : a);
    case kSaturate:
      if (first) return select(a <= b, 0, select(a >= c, 0, g));
      [[fallthrough]];
    case kClamp:
      if (first) return select(a < b, 0, select(a > c, 0, g));
      return operand == 1 ? select(a < b, select(b > c, 0, g), 0) : select(max(a, b) > c, g, 0);
    default: return std::nullopt;  // piecewise constant
  }
}

}  // namespace

Expression Expression::gradient(int arity, int position, bool complex) const {
  return Expression([&]() -> Term {
    std::vector<Term> values;
    for (Instruction instruction : code_) {
      for (int i = 0; i < operand_count(instruction.opcode); ++i) {
        instruction.operands[i] = values[instruction.operands[i]].index();
      }
      values.emplace_back(instruction);
    }
    values.back() = Term::input(arity);

    // For complex values, the gradient is g times the conjugate of the derivative.
    const auto conjugate = [&](Term term) { return complex ? Term(Opcode::kConj, term) : term; };
    std::vector<std::optional<Term>> grads(code_.size());
    grads.back() = conjugate(Term::input(arity + 1));
    for (size_t i = code_.size(); i-- > 0;) {
      const auto& [opcode, operands, constant] = code_[i];
      const std::optional<Term> grad = grads[i];
      if (!grad) continue;
      if (opcode == Opcode::kInput && operands[0] == position) return conjugate(*grad);
      for (int operand = 0; operand < operand_count(opcode); ++operand) {
        const auto share = pull_back(opcode, operand, values[operands[0]], values[operands[1]],
                                     values[operands[2]], values[i], *grad);
        std::optional<Term>& total = grads[operands[operand]];
        if (share) total = total ? *total + *share : *share;
      }
    }
    return 0;
  });
}

}  // namespace paddle::expr
