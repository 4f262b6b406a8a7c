#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

// Elementwise math, written once. An expression is a short program over base instructions that
// each backend knows how to run, and its derivatives are expressions too.
namespace paddle::expr {

// All values of a run have one type. Comparisons give 0 or 1, and conditions test for nonzero.
enum class Opcode : uint8_t {
  kInput,
  kConstant,
  // One operand
  kCopy,
  kDetach,  // a copy through which no gradient passes

  kNeg,
  kAbs,
  kConj,
  kBitNot,
  kFloor,
  kCeil,
  kRound,
  kTrunc,
  kRelu,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kLog2,
  kLog10,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kErf,
  kErfinv,
  kSigmoid,
  kSoftplus,
  kNormalCdf,
  kNormalPdf,
  // Two operands
  kAdd,
  kSub,
  kMul,
  kDiv,
  kFloorDiv,
  kMod,
  kPow,
  kMax,
  kMin,
  kAtan2,
  kHypot,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGate,   // a > 0 ? b : 0
  kLeaky,  // a > 0 ? a : a * b
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
  // Three operands
  kSelect,
  kClamp,     // a, limited to [b, c]; the gradient passes at the bounds
  kSaturate,  // the same, but there it does not
  kMulAdd,
};
inline constexpr int kOpcodeCount = static_cast<int>(Opcode::kMulAdd) + 1;

constexpr int operand_count(Opcode opcode) {
  return (opcode >= Opcode::kCopy) + (opcode >= Opcode::kAdd) + (opcode >= Opcode::kSelect);
}

// In snake case, as saved programs hold it.
std::string_view name_of(Opcode opcode);

struct Instruction {
  Opcode opcode;
  std::array<int, 3> operands{};  // earlier instructions; for kInput, the argument's position
  double constant = 0;

  bool operator==(const Instruction&) const = default;
};

// A value in the expression that this thread is building.
class Term {
 public:
  Term(double constant) : Term(Instruction{Opcode::kConstant, {}, constant}) {}
  explicit Term(const Instruction& instruction);
  Term(Opcode opcode, Term a) : Term(Instruction{opcode, {a.index_}}) {}
  Term(Opcode opcode, Term a, Term b) : Term(Instruction{opcode, {a.index_, b.index_}}) {}
  Term(Opcode opcode, Term a, Term b, Term c)
      : Term(Instruction{opcode, {a.index_, b.index_, c.index_}}) {}

  static Term input(int position) { return Term(Instruction{Opcode::kInput, {position}}); }
  int index() const { return index_; }

 private:
  int index_;
};

inline Term operator-(Term a) { return {Opcode::kNeg, a}; }
inline Term operator+(Term a, Term b) { return {Opcode::kAdd, a, b}; }
inline Term operator-(Term a, Term b) { return {Opcode::kSub, a, b}; }
inline Term operator*(Term a, Term b) { return {Opcode::kMul, a, b}; }
inline Term operator/(Term a, Term b) { return {Opcode::kDiv, a, b}; }
inline Term operator<(Term a, Term b) { return {Opcode::kLess, a, b}; }
inline Term operator>(Term a, Term b) { return b < a; }
inline Term operator<=(Term a, Term b) { return {Opcode::kLessEqual, a, b}; }
inline Term operator>=(Term a, Term b) { return b <= a; }
inline Term equal(Term a, Term b) { return {Opcode::kEqual, a, b}; }
inline Term not_equal(Term a, Term b) { return {Opcode::kNotEqual, a, b}; }
inline Term is_nan(Term a) { return not_equal(a, a); }
inline Term select(Term condition, Term a, Term b) { return {Opcode::kSelect, condition, a, b}; }
inline Term max(Term a, Term b) { return {Opcode::kMax, a, b}; }
inline Term min(Term a, Term b) { return {Opcode::kMin, a, b}; }
inline Term pow(Term a, Term b) { return {Opcode::kPow, a, b}; }
inline Term abs(Term a) { return {Opcode::kAbs, a}; }
inline Term sign(Term a) { return select(is_nan(a), a, (a > 0) - (a < 0)); }
inline Term sqrt(Term a) { return {Opcode::kSqrt, a}; }
inline Term exp(Term a) { return {Opcode::kExp, a}; }
inline Term expm1(Term a) { return {Opcode::kExpm1, a}; }
inline Term log(Term a) { return {Opcode::kLog, a}; }
inline Term tanh(Term a) { return {Opcode::kTanh, a}; }
inline Term sigmoid(Term a) { return {Opcode::kSigmoid, a}; }
inline Term softplus(Term a) { return {Opcode::kSoftplus, a}; }

class Expression {
 public:
  // Traces `body`, then drops repeated and dead instructions.
  explicit Expression(const std::function<Term()>& body);

  // The last instruction is the result, and is never an input or a constant.
  std::span<const Instruction> code() const { return code_; }
  // A scratch buffer for each instruction, shared among values whose lives don't overlap.
  std::span<const int> registers() const { return registers_; }
  int register_count() const { return register_count_; }

  bool reads(int position) const;
  // Adds this code to the expression that is being built, with the given arguments.
  Term inlined(const std::function<Term(int position)>& argument) const;
  // The gradient for one of `arity` arguments. It takes those arguments, then this expression's
  // result, then the gradient of that result.
  Expression gradient(int arity, int position, bool complex) const;

 private:
  void assign_registers();

  std::vector<Instruction> code_;
  std::vector<int> registers_;
  int register_count_ = 0;
};

}  // namespace paddle::expr
