#pragma once

#include <algorithm>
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

// Where part i begins, if `count` items make parts that differ by at most one.
constexpr int64_t part_start(int64_t count, int64_t parts, int64_t i) {
  return i * (count / parts) + std::min(i, count % parts);
}

// A borrowed function of two integers, which never allocates.
class BodyRef {
 public:
  template <class Body>
  BodyRef(const Body& body)
      : body_(&body), call_([](const void* erased, int64_t a, int64_t b) {
          (*static_cast<const Body*>(erased))(a, b);
        }) {}
  void operator()(int64_t a, int64_t b) const { call_(body_, a, b); }

 private:
  const void* body_;
  void (*call_)(const void*, int64_t, int64_t);
};

// Calls `body(begin, end)` on a range of [0, count) in each of at most `shares` threads.
void share_range(int64_t count, int64_t shares, BodyRef body);

// Calls `body(begin, end)` on ranges that cover [0, count), one for each thread that has enough to
// do when an item costs `cost` element operations. The first exception is rethrown here.
template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  const double shares = static_cast<double>(count) * static_cast<double>(cost) / kGrain;
  if (shares < 2 || count < 2) return count > 0 ? body(0, count) : void();
  share_range(count, shares < static_cast<double>(count) ? static_cast<int64_t>(shares) : count,
              body);
}

// Cores seldom run equally fast: some are smaller, or are shared. So a thread that has finished its
// own pieces takes those that its neighbours have not begun. Calls `body(owner, piece)`.
void share_pieces(int64_t owners, int64_t pieces, BodyRef body);

// How many pieces one thread's part is worth, if it costs this many element operations.
inline int64_t pieces_for(double cost) {
  return static_cast<int64_t>(std::clamp(cost / (4 * kGrain), 1.0, 8.0));
}

// `parallel_for` in pieces, for a body that is cheap to start. Its ranges don't depend on who runs
// them, so results repeat.
template <class Body>
void balanced_for(int64_t count, int64_t cost, const Body& body) {
  const double total = static_cast<double>(count) * static_cast<double>(cost);
  const int64_t threads = total < 16 * kGrain ? 1 : thread_count();
  const int64_t pieces =
      std::min(pieces_for(total / static_cast<double>(threads)), count / threads);
  if (threads == 1 || pieces < 2) return parallel_for(count, cost, body);
  share_pieces(threads, pieces, [&](int64_t owner, int64_t piece) {
    const int64_t first = part_start(count, threads, owner);
    const int64_t own = part_start(count, threads, owner + 1) - first;
    body(first + part_start(own, pieces, piece), first + part_start(own, pieces, piece + 1));
  });
}

}  // namespace paddle::cpu
