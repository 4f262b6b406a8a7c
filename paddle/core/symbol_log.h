#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace paddle {

// While one exists, its thread's new symbols are those of `numbers`, in order, and any further ones
// are added there. Sizes are interned for good, so a program that is built again from the same
// symbols takes no more memory.
class SymbolLog {
 public:
  explicit SymbolLog(std::vector<int64_t>& numbers);
  SymbolLog(const SymbolLog&) = delete;
  SymbolLog& operator=(const SymbolLog&) = delete;
  ~SymbolLog();

  // The number of this thread's next symbol, with or without a log.
  static int64_t next_number();

 private:
  std::vector<int64_t>& numbers_;
  size_t used_ = 0;
  SymbolLog* outer_;
};

}  // namespace paddle
