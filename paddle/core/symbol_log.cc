#include "paddle/core/symbol_log.h"

#include <atomic>
#include <utility>

namespace paddle {
namespace {

std::atomic<int64_t> symbol_count = 0;
thread_local SymbolLog* current = nullptr;

}  // namespace

SymbolLog::SymbolLog(std::vector<int64_t>& numbers)
    : numbers_(numbers), outer_(std::exchange(current, this)) {}

SymbolLog::~SymbolLog() { current = outer_; }

int64_t SymbolLog::next_number() {
  if (!current) return symbol_count++;
  if (current->used_ == current->numbers_.size()) current->numbers_.push_back(symbol_count++);
  return current->numbers_[current->used_++];
}

}  // namespace paddle
