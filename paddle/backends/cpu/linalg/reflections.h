#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "paddle/backends/cpu/linalg/columns.h"

// Householder's reductions; see Golub and Van Loan, Matrix Computations, 5.2, 5.4 and 8.3. Signs
// are chosen as LAPACK chooses them. The largest item of a matrix must be near 1.
namespace paddle::cpu {

// The kernels take this many columns at once, which stay in L1 from one pass to the next.
inline constexpr int64_t kGroup = 4;

// Calls `body(begin, end)` on groups that cover columns [first, last), each of which costs `cost`.
template <class Body>
void in_groups(int64_t first, int64_t last, int64_t cost, const Body& body) {
  balanced_for(ceil_div(last - first, kGroup), kGroup * cost, [&](int64_t begin, int64_t end) {
    for (int64_t col = first + begin * kGroup; begin < end; ++begin, col += kGroup)
      body(col, std::min(col + kGroup, last));
  });
}

template <class T>
T dot(const T* x, const Panel<T>& column) {
  T sum;
  column_kernels::dots<T>(x, column, &sum);
  return sum;
}

// group -= tau x y^H, where the group starts at column `begin`.
template <class T>
void subtract_product(T tau, const T* x, const T* y, const Panel<T>& group, int64_t begin) {
  T factors[kGroup];
  for (int64_t j = 0; j < group.cols; ++j) factors[j] = -tau * conjugate(y[begin + j]);
  column_kernels::add_multiples<T>(factors, x, group);
}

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
    T* v = vectors_[k];
    const int64_t top = k + shift_;
    const T first = std::exchange(v[top], 1);
    const double rest = std::real(dot(v, vectors_.panel(top + 1, k, k + 1)));
    if (rest + std::norm(std::imag(first)) <= std::numeric_limits<double>::min()) {
      taus_[k] = 0;
      return std::real(first);
    }
    const double kept = -std::copysign(std::sqrt(std::norm(first) + rest), std::real(first));
    const T factor = 1.0 / (first - kept);
    for (int64_t i = top + 1; i < vectors_.rows; ++i) v[i] *= factor;
    taus_[k] = (kept - first) / kept;
    return kept;
  }

  T tau(int64_t k) const { return taus_[k]; }

  // Applies the adjoints of reflections [first, last) to columns [begin, end) of x.
  void reduce(int64_t first, int64_t last, const Columns<T>& x, int64_t begin, int64_t end) const {
    in_groups(begin, end, (last - first) * x.rows / 2, [&](int64_t left, int64_t right) {
      for (int64_t k = first; k < last; ++k) reflect(k, conjugate(tau(k)), x, left, right);
    });
  }

  // x = the product * x. If x is the identity, no reflection reaches the columns before its own.
  void multiply(const Columns<T>& x, bool is_identity) const {
    for (int64_t last = count_; last > 0; last -= kPanel) {
      const int64_t first = std::max<int64_t>(last - kPanel, 0);
      in_groups(is_identity ? first : 0, x.cols, (last - first) * x.rows / 2,
                [&](int64_t begin, int64_t end) {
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

 private:
  void reflect(int64_t k, T tau, const Columns<T>& x, int64_t begin, int64_t end) const {
    if (tau == 0.0) return;
    const Panel<T> group = x.panel(k + shift_, begin, end);
    T factors[kGroup];
    column_kernels::dots<T>(vectors_[k], group, factors);
    for (T& factor : std::span(factors, group.cols)) factor *= -tau;
    column_kernels::add_multiples<T>(factors, vectors_[k], group);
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
      q.reduce(first, last, a, last, a.cols);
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
    const int64_t n = a.rows;
    const Columns<T> room(n, 1);
    T* w = room[0];
    for (int64_t k = 0; k + 1 < n; ++k) {
      band.beside[k] = q.make(k);
      if (q.tau(k) == 0.0) continue;
      const T* v = a[k];
      in_groups(k + 1, n, (n - k) / 2, [&](int64_t begin, int64_t end) {
        column_kernels::dots<T>(v, a.panel(k + 1, begin, end), w + begin);
        for (T& item : std::span(w + begin, w + end)) item = q.tau(k) * conjugate(item);
      });
      const T overlap = -0.5 * q.tau(k) * dot(w, a.panel(k + 1, k, k + 1));
      column_kernels::add_multiples<T>(&overlap, v, room.panel(k + 1, 0, 1));
      in_groups(k + 1, n, (n - k) / 2, [&](int64_t begin, int64_t end) {
        subtract_product<T>(1, v, w, a.panel(k + 1, begin, end), begin);
        subtract_product<T>(1, w, v, a.panel(k + 1, begin, end), begin);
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
    const Columns<T> room(a.rows, 1);
    for (int64_t k = 0; k < a.cols; ++k) {
      band.diagonal[k] = u.make(k);
      if (k + 1 == a.cols) break;
      u.reduce(k, k + 1, a, k + 1, a.cols);
      T* row = rows[k];
      for (int64_t j = k + 1; j < a.cols; ++j) row[j] = conjugate(a[j][k]);
      band.beside[k] = v.make(k);
      if (v.tau(k) == 0.0) continue;
      std::fill_n(room[0], a.rows, 0);
      // Backwards, since the last columns are the ones still in cache.
      for (int64_t j = a.cols; --j > k;)
        column_kernels::add_multiples<T>(row + j, a[j], room.panel(k + 1, 0, 1));
      in_groups(k + 1, a.cols, (a.rows - k) / 2, [&](int64_t begin, int64_t end) {
        subtract_product(v.tau(k), room[0], row, a.panel(k + 1, begin, end), begin);
      });
    }
  }

  Band band;
  Columns<T> rows;
  Reflections<T> u, v;
};

}  // namespace paddle::cpu
