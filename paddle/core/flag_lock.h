#pragma once

#include <atomic>

namespace paddle {

// Holds a lock of one byte, which is almost never contended.
class FlagLock {
 public:
  explicit FlagLock(std::atomic_flag& flag);
  FlagLock(const FlagLock&) = delete;
  FlagLock& operator=(const FlagLock&) = delete;
  ~FlagLock();

  // Makes a fork wait until none is held, since nobody in the child could release it. Call it after
  // any lock that a holder may need has registered its own fork handlers.
  static void make_fork_safe();

 private:
  std::atomic_flag& flag_;
};

}  // namespace paddle
