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

bool Expression::reads(int position) const {
  return std::ranges::find(code_, Instruction{Opcode::kInput, {position}}) != code_.end();
}

}  // namespace paddle::expr
