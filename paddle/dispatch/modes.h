#pragma once

#include <utility>

namespace paddle {

// Switches that each thread has for itself.
struct Modes {
  bool grad = true;
  bool exclusive = false;  // even long kernels keep the interpreter's lock
};

inline Modes& modes() {
  static constinit thread_local Modes current;
  return current;
}

// Sets a mode for a scope.
template <bool Modes::* kMode>
class ScopedMode {
 public:
  explicit ScopedMode(bool enabled) : previous_(std::exchange(modes().*kMode, enabled)) {}
  ScopedMode(const ScopedMode&) = delete;
  ScopedMode& operator=(const ScopedMode&) = delete;
  ~ScopedMode() { modes().*kMode = previous_; }

 private:
  bool previous_;
};

using GradMode = ScopedMode<&Modes::grad>;
using ExclusiveMode = ScopedMode<&Modes::exclusive>;

// The lock of the interpreter that embeds us. It guards tensors' metadata and the tape, and is
// let go only while a long kernel runs.
struct InterpreterLock {
  void* (*release)() = nullptr;
  void (*reacquire)(void* token) = nullptr;
};
inline InterpreterLock interpreter_lock;

}  // namespace paddle
