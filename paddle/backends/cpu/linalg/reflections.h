#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "paddle/backends/cpu/linalg/columns.h"

// Householder's reductions; see Golub and Van Loan, Matrix Computations, 5.2, 5.4 and 8.3. Signs
// are chosen as LAPACK chooses them. The largest item of a matrix must be near 1.
namespace paddle::cpu {

// A product of reflections I - tau v v^H. Column k of `vectors` holds the v of the k-th, from row
// k + `shift` on.
template <class T>
class Reflections {
 public:
  Reflections(const Columns<T>& vectors, int64_t count, int64_t shift)
      : vectors_(vectors), count_(count), shift_(shift), taus_(count) {}

  // Turns column k into the reflection whose adjoint would leave only a real first item of it,
  // and returns that item.
  double make(int64_t k) {
    T* v = vector(k);
    const T first = std::exchange(v[0], 1);
    const double rest = std::real(column_kernels::dot<T>(v + 1, v + 1, length(k) - 1));
    if (rest + std::norm(std::imag(first)) <= std::numeric_limits<double>::min()) {
      taus_[k] = 0;
      return std::real(first);
    }
    const double kept = -std::copysign(std::sqrt(std::norm(first) + rest), std::real(first));
    const T factor = 1.0 / (first - kept);
    for (int64_t i = 1; i < length(k); ++i) v[i] *= factor;
    taus_[k] = (kept - first) / kept;
    return kept;
  }

  T* vector(int64_t k) const { return vectors_[k] + k + shift_; }
  int64_t length(int64_t k) const { return vectors_.rows - k - shift_; }
  T tau(int64_t k) const { return taus_[k]; }

  // Applies the adjoints of reflections [first, last) to columns [begin, end) of x.
  void reduce(int64_t first, int64_t last, const Columns<T>& x, int64_t begin, int64_t end) const {
    for (int64_t k = first; k < last; ++k) reflect(k, conjugate(tau(k)), x, begin, end);
  }

  // x = the product * x. If x is the identity, no reflection reaches the columns before its own.
  void multiply(const Columns<T>& x, bool is_identity) const {
    for (int64_t last = count_; last > 0; last -= kPanel) {
      const int64_t first = std::max<int64_t>(last - kPanel, 0);
      in_groups(last - first, x, is_identity ? first : 0, [&](int64_t begin, int64_t end) {
        for (int64_t k = last; k-- > first;) reflect(k, tau(k), x, begin, end);
      });
    }
  }

  void write_product(const Columns<T>& x) const {
    x.set_identity();
    multiply(x, true);
  }

  // This many reflections stay in the L2 cache, while a few columns at a time meet them all in L1.
  static constexpr int64_t kPanel = 32;

  template <class Body>
  static void in_groups(int64_t reflections, const Columns<T>& x, int64_t first, const Body& body) {
    constexpr int64_t kGroup = 4;
    balanced_for(ceil_div(x.cols - first, kGroup), reflections * kGroup * x.rows / 2,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t col = first + begin * kGroup; begin < end; ++begin, col += kGroup)
                     body(col, std::min(col + kGroup, x.cols));
                 });
  }

 private:
  void reflect(int64_t k, T tau, const Columns<T>& x, int64_t begin, int64_t end) const {
    for (int64_t col = begin; tau != 0.0 && col < end; ++col) {
      T* column = x[col] + k + shift_;
      column_kernels::add_multiple<T>(-tau * column_kernels::dot<T>(vector(k), column, length(k)),
                                      vector(k), column, length(k));
    }
  }

  const Columns<T>& vectors_;
  int64_t count_, shift_;
  Scratch<T> taus_;
};

// a = Q R. It leaves R above the diagonal of a, and Q below.
template <class T>
class Triangular {
 public:
  explicit Triangular(const Columns<T>& a)
      : size(std::min(a.rows, a.cols)), q(a, size, 0), a_(a), diagonal_(size) {
    for (int64_t first = 0; first < size; first += q.kPanel) {
      const int64_t last = std::min(first + q.kPanel, size);
      for (int64_t k = first; k < last; ++k) {
        diagonal_[k] = q.make(k);
        q.reduce(k, k + 1, a, k + 1, last);
      }
      q.in_groups(last - first, a, last,
                  [&](int64_t begin, int64_t end) { q.reduce(first, last, a, begin, end); });
    }
  }

  T r(int64_t row, int64_t col) const {
    return row < col ? a_[col][row] : row == col ? diagonal_[row] : 0;
  }

  const int64_t size;
  Reflections<T> q;

 private:
  const Columns<T>& a_;
  Scratch<double> diagonal_;
};

// A real matrix with a diagonal, and one item fewer beside it.
struct Band {
  explicit Band(int64_t size) : size(size), diagonal(size), beside(size) {}

  int64_t size;
  Scratch<double> diagonal, beside;
};

// A Hermitian a = Q band Q^H, where the band is symmetric.
template <class T>
struct Tridiagonal {
  explicit Tridiagonal(const Columns<T>& a) : band(a.rows), q(a, a.rows - 1, 1) {
    using column_kernels::add_multiple, column_kernels::dot;
    const Columns<T> room(a.rows, 1);
    for (int64_t k = 0; k + 1 < a.rows; ++k) {
      band.beside[k] = q.make(k);
      if (q.tau(k) == 0.0) continue;
      const int64_t n = q.length(k);
      const T* v = q.vector(k);
      T* w = room[0] + k + 1;
      const auto each_column = [&](const auto& body) {
        parallel_for(n, n / 2, [&](int64_t begin, int64_t end) {
          for (int64_t j = begin; j < end; ++j) body(j, a[k + 1 + j] + k + 1);
        });
      };
      each_column([&](int64_t j, const T* column) { w[j] = q.tau(k) * dot<T>(column, v, n); });
      add_multiple<T>(-0.5 * q.tau(k) * dot<T>(w, v, n), v, w, n);
      each_column([&](int64_t j, T* column) {
        add_multiple<T>(-conjugate(w[j]), v, column, n);
        add_multiple<T>(-conjugate(v[j]), w, column, n);
      });
    }
    for (int64_t k = 0; k < a.rows; ++k) band.diagonal[k] = std::real(a[k][k]);
  }

  Band band;
  Reflections<T> q;
};

// a = U band V^H, where the band is upper triangular. It has no more columns than rows.
template <class T>
struct Bidiagonal {
  explicit Bidiagonal(const Columns<T>& a)
      : band(a.cols), rows(a.cols, a.cols), u(a, a.cols, 0), v(rows, a.cols - 1, 1) {
    using column_kernels::add_multiple;
    const Columns<T> room(a.rows, 1);
    for (int64_t k = 0; k < a.cols; ++k) {
      band.diagonal[k] = u.make(k);
      if (k + 1 == a.cols) break;
      u.reduce(k, k + 1, a, k + 1, a.cols);
      T* row = rows[k];
      for (int64_t j = k + 1; j < a.cols; ++j) row[j] = conjugate(a[j][k]);
      band.beside[k] = v.make(k);
      if (v.tau(k) == 0.0) continue;
      const int64_t n = a.rows - k - 1;
      T* sum = room[0] + k + 1;
      std::fill_n(sum, n, 0);
      // Backwards, since the last columns are the ones still in cache.
      for (int64_t j = a.cols; --j > k;) add_multiple<T>(row[j], a[j] + k + 1, sum, n);
      for (int64_t j = k + 1; j < a.cols; ++j)
        add_multiple<T>(-v.tau(k) * conjugate(row[j]), sum, a[j] + k + 1, n);
    }
  }

  Band band;
  Columns<T> rows;
  Reflections<T> u, v;
};

}  // namespace paddle::cpu
