#pragma once

#include <cstdint>
#include <memory>

// DUCC's Fourier transforms. It fixes its vectors when compiled, so it is built twice.
namespace paddle::cpu::ducc {

// Transforms of one length. Signals lie side by side: the first number of each, then the second of
// each, and so on. The spectrum of a real signal is packed: the mean's real part comes first, and
// the imaginary parts that are always 0 are left out.
template <class T>
class Plan {
 public:
  virtual ~Plan() = default;

  // How many signals one run takes.
  virtual int64_t width() const = 0;
  // How many numbers of spare memory it needs.
  virtual int64_t room() const = 0;
  // The result is in `signals` or in `spare`. Both are aligned to a vector.
  virtual T* run(T* signals, T* spare, T scale, bool inverse) const = 0;
};

struct Problem {
  int64_t length;
  bool is_real;
  bool abreast;  // a signal for each lane of a vector, in place of a single one

  bool operator==(const Problem&) const = default;
};

template <class T>
using Planner = std::shared_ptr<const Plan<T>>(const Problem&);

namespace baseline {
template <class T>
Planner<T> plan;
}
namespace avx2 {
template <class T>
Planner<T> plan;
}

}  // namespace paddle::cpu::ducc
