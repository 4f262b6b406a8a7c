#pragma once

#include <utility>

namespace paddle {

// Switches that each thread has for itself.
struct Modes {
  bool grad = true;
};

inline Modes& modes() {
  static constinit thread_local Modes current;
  return current;
}

class GradMode {
 public:
  explicit GradMode(bool enabled) : previous_(std::exchange(modes().grad, enabled)) {}
  GradMode(const GradMode&) = delete;
  GradMode& operator=(const GradMode&) = delete;
  ~GradMode() { modes().grad = previous_; }

 private:
  bool previous_;
};

// The lock of the interpreter that embeds us. It guards tensors' metadata and the tape, and is
// let go only while a long kernel runs.
struct InterpreterLock {
  void* (*release)() = nullptr;
  void (*reacquire)(void* token) = nullptr;
};
inline InterpreterLock interpreter_lock;

}  // namespace paddle
