#pragma once

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/core/dtype.h"

// What the decompositions work on. T is double or Complex128.
namespace paddle::cpu {

template <class T>
constexpr bool kIsComplex = kComplexes.contains(kDTypeOf<T>);

template <class T>
T conjugate(T value) {
  if constexpr (kIsComplex<T>) return std::conj(value);
  return value;
}

// Rows [first_row, last_row) of neighbouring columns. Each column fills whole cache lines.
template <class T>
struct Panel {
  T* data;
  int64_t pitch, cols, first_row, last_row;
};

// A temporary matrix whose columns are dense.
template <class T>
class Columns {
 public:
  // An odd number of cache lines apart, so that they don't evict each other.
  Columns(int64_t rows, int64_t cols)
      : rows(rows), cols(cols), pitch((ceil_div(rows, kLine) | 1) * kLine), items_(cols * pitch) {}

  T* operator[](int64_t col) const { return items_.data() + col * pitch; }
  // Columns [begin, end), from `row` down.
  Panel<T> panel(int64_t row, int64_t begin, int64_t end) const {
    return {(*this)[begin], pitch, end - begin, row, rows};
  }

  void set_identity() const {
    std::fill_n(items_.data(), cols * pitch, 0);
    for (int64_t i = 0; i < std::min(rows, cols); ++i) (*this)[i][i] = 1;
  }

  const int64_t rows, cols, pitch;

 private:
  static constexpr int64_t kLine = 64 / sizeof(T);

  Scratch<T> items_;
};

// Columns a and b become cosine * a + sine * b and cosine * b - sine * a.
struct Rotation {
  int64_t a, b;
  double cosine, sine;
};

// The loops that take nearly all the time, from simd/column_kernels.cc. x is a whole column too, of
// which they read the panel's rows.
namespace column_kernels {
// sums[j] = the sum of conjugate(x) * y[j]
template <class T>
inline void (*dots)(const T* x, const Panel<T>& y, T* sums) = nullptr;
// y[j] += factors[j] * x
template <class T>
inline void (*add_multiples)(const T* factors, const T* x, const Panel<T>& y) = nullptr;
// The rows must be a strip, or what is left of one at the end.
inline constexpr int64_t kStripRows = 16;
inline void (*rotate)(std::span<const Rotation> rotations, const Panel<double>& strip) = nullptr;
}  // namespace column_kernels

}  // namespace paddle::cpu
