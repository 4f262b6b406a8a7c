#include "paddle/core/flag_lock.h"

#include <pthread.h>

#include <thread>

namespace paddle {
namespace {

// The locks that are held or awaited. A fork makes it negative.
alignas(64) std::atomic<int> claims = 0;
constexpr int kForking = -(1 << 30);

}  // namespace

FlagLock::FlagLock(std::atomic_flag& flag) : flag_(flag) {
  if (++claims < 0) {
    while (claims < 0) std::this_thread::yield();
  }
  while (flag_.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
}

FlagLock::~FlagLock() {
  flag_.clear(std::memory_order_release);
  --claims;
}

void FlagLock::make_fork_safe() {
  const auto prepare = [] {
    for (int none = 0; !claims.compare_exchange_weak(none, kForking); none = 0)
      std::this_thread::yield();
  };
  pthread_atfork(prepare, [] { claims -= kForking; }, [] { claims = 0; });
}

}  // namespace paddle
