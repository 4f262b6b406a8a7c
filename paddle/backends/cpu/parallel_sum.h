#pragma once

#include <algorithm>

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/parallel.h"

namespace paddle::cpu {

// An array of `size` sums over the items [0, count), as in `parallel_for`. Each thread's
// `body(begin, end, sums)` adds to zeros of its own.
template <class T>
class ParallelSum {
 public:
  template <class Body>
  ParallelSum(int64_t count, int64_t cost, int64_t size, const Body& body)
      : shares_(std::clamp<int64_t>(count / ceil_div(kGrain, cost), 1, thread_count())),
        sums_(shares_ * size) {
    parallel_for(shares_, kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t share = begin; share < end; ++share) {
        T* const own = sums_.data() + share * size;
        std::fill_n(own, size, 0);
        body(count * share / shares_, count * (share + 1) / shares_, own);
      }
    });
    parallel_for(size, shares_ - 1, [&](int64_t begin, int64_t end) {
      for (const T* own = data() + size; own < data() + shares_ * size; own += size) {
        for (int64_t i = begin; i < end; ++i) sums_[i] += own[i];
      }
    });
  }

  const T* data() const { return sums_.data(); }

 private:
  int64_t shares_;
  Scratch<T> sums_;
};

}  // namespace paddle::cpu
