#pragma once

#include <vector>

#include "paddle/backends/cpu/linalg/reflections.h"

// The implicitly shifted QR iteration, which makes a band diagonal by plane rotations; see Golub
// and Van Loan, Matrix Computations, 8.3 and 8.6.
namespace paddle::cpu {

// The vectors that follow those rotations, if any are wanted. It applies many at a time, so that
// each thread takes a strip of rows through them all.
class Basis {
 public:
  template <class T>
  explicit Basis(const Columns<T>* vectors) {
    if (!vectors) return;
    constexpr int64_t kParts = kIsComplex<T> ? 2 : 1;
    vectors_ = {reinterpret_cast<double*>((*vectors)[0]), kParts * vectors->pitch, vectors->cols, 0,
                kParts * vectors->rows};
  }

  void rotate(const Rotation& rotation);
  void catch_up();
  void negate(int64_t col);
  void swap(int64_t a, int64_t b);

 private:
  std::span<double> column(int64_t col) const {
    return {vectors_.data + col * vectors_.pitch, static_cast<size_t>(vectors_.last_row)};
  }

  Panel<double> vectors_{};
  std::vector<Rotation> pending_;
};

// Each leaves the values on the band's diagonal, and is false if it did not converge.

// Rising eigenvalues, of a symmetric band.
bool find_eigenvalues(const Band& band, Basis q);
// Falling singular values, of an upper triangular band.
bool find_singular_values(const Band& band, Basis u, Basis v);

}  // namespace paddle::cpu
