#include "paddle/backends/cpu/parallel.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <exception>

#include "paddle/core/small_vector.h"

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

void share_range(int64_t count, int64_t shares, BodyRef body) {
  if (thread_count() == 1) return body(0, count);
  std::exception_ptr failure;
  const int leader = sched_getcpu();

  // The team is always whole: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel
  {
    const int64_t workers = std::min<int64_t>(shares, omp_get_num_threads());
    const int64_t worker = omp_get_thread_num();
    if (worker > 0 && leader >= 0 && sched_getcpu() == leader) leave_processor(leader);
    try {
      if (worker < workers)
        body(part_start(count, workers, worker), part_start(count, workers, worker + 1));
    } catch (...) {
#pragma omp critical(paddle_failure)
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void share_pieces(int64_t owners, int64_t pieces, BodyRef body) {
  // Looking further would cost many threads more than it gains.
  constexpr int64_t kNeighbours = 3;
  struct alignas(64) Cursor {
    int64_t next = 0;
  };
  SmallVector<Cursor, 16> cursors(owners);
  share_range(owners, owners, [&](int64_t begin, int64_t end) {
    const int64_t last = std::min(end + (pieces > 1 ? kNeighbours : 0), begin + owners);
    for (int64_t i = begin; i < last; ++i) {
      const std::atomic_ref next(cursors[i % owners].next);
      while (next.load(std::memory_order_relaxed) < pieces) {
        const int64_t piece = next.fetch_add(1, std::memory_order_relaxed);
        if (piece < pieces) body(i % owners, piece);
      }
    }
  });
}

}  // namespace paddle::cpu
