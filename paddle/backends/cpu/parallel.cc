#include "paddle/backends/cpu/parallel.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <exception>

namespace paddle::cpu {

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
  // The team is always whole: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel
  {
    const int64_t workers = std::min<int64_t>(shares, omp_get_num_threads());
    const int64_t worker = omp_get_thread_num();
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
