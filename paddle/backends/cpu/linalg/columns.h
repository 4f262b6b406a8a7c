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

// A temporary matrix whose columns are dense.
template <class T>
class Columns {
 public:
  // An odd number of cache lines apart, so that they don't evict each other.
  Columns(int64_t rows, int64_t cols)
      : rows(rows),
        cols(cols),
        pitch(rows < kLine ? rows : (ceil_div(rows, kLine) | 1) * kLine),
        items_(cols * pitch) {}

  T* operator[](int64_t col) const { return items_.data() + col * pitch; }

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

// The loops that take nearly all the time, from simd/column_kernels.cc.
namespace column_kernels {
// The sum of conjugate(x) * y.
template <class T>
inline T (*dot)(const T* x, const T* y, int64_t count) = nullptr;
// y += factor * x
template <class T>
inline void (*add_multiple)(T factor, const T* x, T* y, int64_t count) = nullptr;
// Rotates the first `rows` items of columns that lie `pitch` apart.
inline void (*rotate)(std::span<const Rotation> rotations, double* columns, int64_t pitch,
                      int64_t rows) = nullptr;
}  // namespace column_kernels

}  // namespace paddle::cpu
