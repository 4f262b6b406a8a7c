#pragma once

#include <utility>

namespace paddle {

class Autocast;
class Tracer;

// Switches that each thread has for itself.
struct Modes {
  bool grad = true;
  bool exclusive = false;  // even long kernels leave the interpreter's lock as it is
  Tracer* tracer = nullptr;
  const Autocast* autocast = nullptr;
};

inline Modes& modes() {
  static constinit thread_local Modes current;
  return current;
}

// Sets a mode for a scope.
template <class T, T Modes::* kMode>
class ScopedMode {
 public:
  explicit ScopedMode(T value) : previous_(std::exchange(modes().*kMode, value)) {}
  ScopedMode(const ScopedMode&) = delete;
  ScopedMode& operator=(const ScopedMode&) = delete;
  ~ScopedMode() { modes().*kMode = previous_; }

 private:
  T previous_;
};

using GradMode = ScopedMode<bool, &Modes::grad>;
using ExclusiveMode = ScopedMode<bool, &Modes::exclusive>;
using AutocastMode = ScopedMode<const Autocast*, &Modes::autocast>;
using TracerMode = ScopedMode<Tracer*, &Modes::tracer>;

// The lock of the interpreter that embeds us. It guards tensors' metadata and the tape, and is
// let go only while a long kernel or a program runs, on tensor handles of its own.
struct InterpreterLock {
  void* (*release)() = nullptr;
  void (*reacquire)(void* token) = nullptr;
  // Throws if the user has interrupted. It may be called with or without the lock.
  void (*poll)() = nullptr;
};
inline InterpreterLock interpreter_lock;

// Lets go of that lock for a scope, if `wanted` and if it may.
class Unlocked {
 public:
  explicit Unlocked(bool wanted = true)
      : token_(wanted && interpreter_lock.release && !modes().exclusive ? interpreter_lock.release()
                                                                        : nullptr),
        exclusive_(modes().exclusive || token_) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    if (token_) interpreter_lock.reacquire(token_);
  }

 private:
  void* token_;
  ExclusiveMode exclusive_;
};

}  // namespace paddle
