#pragma once

#include <cstdint>

namespace paddle::cpu {

// About how many cheap element operations repay waking another thread.
inline constexpr int64_t kGrain = 16384;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

// The size of equal parts, each a multiple of `unit` and at most about `most`.
constexpr int64_t even_part(int64_t total, int64_t most, int64_t unit) {
  return round_up(ceil_div(total, ceil_div(total, most)), unit);
}

// The threads that a loop started here may use: 1 inside another loop.
int thread_count();
void make_threads_fork_safe();

namespace detail {
void run_parallel(int64_t count, int64_t shares, const void* body,
                  void (*run)(const void*, int64_t, int64_t));
}

// Calls `body(begin, end)` on ranges that cover [0, count), one for each thread that has enough to
// do when an item costs `cost` element operations. The first exception is rethrown here.
template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  const double shares = static_cast<double>(count) * static_cast<double>(cost) / kGrain;
  if (shares < 2 || count < 2) return count > 0 ? body(0, count) : void();
  detail::run_parallel(count,
                       shares < static_cast<double>(count) ? static_cast<int64_t>(shares) : count,
                       &body, [](const void* erased, int64_t begin, int64_t end) {
                         (*static_cast<const Body*>(erased))(begin, end);
                       });
}

}  // namespace paddle::cpu
