#include "paddle/backends/cpu/parallel.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <exception>

namespace paddle::cpu {
namespace {

// Linux often wakes a thread on the processor of its waker. Two that then take turns to sleep never
// look busy enough to be parted, and are slower than one. So the worker moves, now and then.
void leave_processor(int processor) {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next_move;
  if (Clock::now() < next_move) return;
  next_move = Clock::now() + std::chrono::milliseconds(1);
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0)
    sched_setaffinity(0, sizeof(allowed), &allowed);
}

}  // namespace

int thread_count() { return omp_in_parallel() ? 1 : omp_get_max_threads(); }

// A child would wait forever for pool threads that it didn't inherit. Without a pool, parent and
// child each start a new one when they next need it.
void make_threads_fork_safe() {
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}

void detail::run_parallel(int64_t count, int64_t shares, const void* body,
                          void (*run)(const void*, int64_t, int64_t)) {
  if (thread_count() == 1) return run(body, 0, count);
  std::exception_ptr failure;
  const int leader = sched_getcpu();

  // The team is always whole: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel
  {
    const int64_t workers = std::min<int64_t>(shares, omp_get_num_threads());
    const int64_t worker = omp_get_thread_num();
    if (worker > 0 && leader >= 0 && sched_getcpu() == leader) leave_processor(leader);
    const auto boundary = [&](int64_t i) {
      return i * (count / workers) + std::min(i, count % workers);
    };
    try {
      if (worker < workers) run(body, boundary(worker), boundary(worker + 1));
    } catch (...) {
#pragma omp critical(paddle_failure)
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace paddle::cpu
