#include "paddle/dispatch/expression.h"

#include <algorithm>
#include <utility>

namespace paddle::expr {
namespace {

thread_local std::vector<Instruction> traced;

template <class InstructionType>
auto operands_of(InstructionType& instruction) {
  return std::span(instruction.operands).first(operand_count(instruction.opcode));
}

}  // namespace

std::string_view name_of(Opcode opcode) {
  static constexpr std::array kNames = {
      "input",     "constant",   "copy",       "detach",      "neg",    "abs",    "conj",
      "bit_not",   "floor",      "ceil",       "round",       "trunc",  "relu",   "sqrt",
      "exp",       "expm1",      "log",        "log1p",       "log2",   "log10",  "sin",
      "cos",       "tan",        "asin",       "acos",        "atan",   "sinh",   "cosh",
      "tanh",      "asinh",      "acosh",      "atanh",       "erf",    "erfinv", "sigmoid",
      "softplus",  "normal_cdf", "normal_pdf", "add",         "sub",    "mul",    "div",
      "floor_div", "mod",        "pow",        "max",         "min",    "atan2",  "hypot",
      "equal",     "not_equal",  "less",       "less_equal",  "gate",   "leaky",  "bit_and",
      "bit_or",    "bit_xor",    "shift_left", "shift_right", "select", "clamp",  "saturate",
      "mul_add"};
  static_assert(kNames.size() == kOpcodeCount);
  return kNames[static_cast<int>(opcode)];
}

Term::Term(const Instruction& instruction)
    : index_(static_cast<int>(std::ranges::find(traced, instruction) - traced.begin())) {
  if (std::cmp_equal(index_, traced.size())) traced.push_back(instruction);
}

Expression::Expression(const std::function<Term()>& body) {
  traced.clear();
  Term result = body();
  if (operand_count(traced[result.index()].opcode) == 0) result = Term(Opcode::kCopy, result);

  const int count = result.index() + 1;
  std::vector<bool> live(count);
  live.back() = true;
  for (int i = count; i-- > 0;) {
    if (!live[i]) continue;
    for (int operand : operands_of(traced[i])) live[operand] = true;
  }
  std::vector<int> renumbered(count);
  for (int i = 0; i < count; ++i) {
    if (!live[i]) continue;
    renumbered[i] = static_cast<int>(code_.size());
    for (int& operand : operands_of(code_.emplace_back(traced[i]))) operand = renumbered[operand];
  }
  assign_registers();
}

void Expression::assign_registers() {
  std::vector<size_t> last_use(code_.size());
  for (size_t i = 0; i < code_.size(); ++i) {
    for (int operand : operands_of(code_[i])) last_use[operand] = i;
  }
  std::vector<size_t> busy_until;
  for (size_t i = 0; i < code_.size(); ++i) {
    auto free = std::ranges::find_if(busy_until, [&](size_t end) { return end <= i; });
    if (free == busy_until.end()) free = busy_until.insert(free, 0);
    *free = last_use[i];
    registers_.push_back(static_cast<int>(free - busy_until.begin()));
  }
  register_count_ = static_cast<int>(busy_until.size());
}

Term Expression::inlined(const std::function<Term(int)>& argument) const {
  std::vector<Term> values;
  for (Instruction instruction : code_) {
    for (int& operand : operands_of(instruction)) operand = values[operand].index();
    values.push_back(instruction.opcode == Opcode::kInput ? argument(instruction.operands[0])
                                                          : Term(instruction));
  }
  return code_.back().opcode == Opcode::kCopy ? values[code_.back().operands[0]] : values.back();
}

bool Expression::reads(int position) const {
  return std::ranges::find(code_, Instruction{Opcode::kInput, {position}}) != code_.end();
}

}  // namespace paddle::expr
