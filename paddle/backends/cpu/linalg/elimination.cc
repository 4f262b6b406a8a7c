// Each algorithm halves its matrix until little is left, so that nearly all the work falls to our
// matrix product. Eigen's own would run on the baseline instruction set and one thread.

#include "paddle/ops/elimination.h"

#include <numeric>
#include <vector>

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/gemm.h"
#include "paddle/backends/cpu/linalg/columns.h"
#include "paddle/backends/cpu/linalg/matrix_batch.h"

namespace paddle::cpu {
namespace {

constexpr int64_t kLeaf = 8;

// Part of a row-major matrix.
template <class T>
struct Block {
  T* data;
  int64_t rows, cols, stride;

  T* operator[](int64_t row) const { return data + row * stride; }
  Block row_range(int64_t first, int64_t last) const {
    return {(*this)[first], last - first, cols, stride};
  }
  Block col_range(int64_t first, int64_t last) const {
    return {data + first, rows, last - first, stride};
  }
  Block square(int64_t first, int64_t last) const {
    return row_range(first, last).col_range(first, last);
  }
};

template <class T>
Block<T> matrix_at(const Tensor& batch, int64_t index) {
  const int64_t rows = batch.size(-2);
  const int64_t cols = batch.size(-1);
  return {batch.data<T>() + index * rows * cols, rows, cols, cols};
}

int64_t half_of(int64_t size) { return round_up(size / 2, kLeaf); }

template <class T>
void subtract_multiple(T* target, T factor, const T* source, int64_t count) {
  for (int64_t i = 0; i < count; ++i) target[i] -= factor * source[i];
}

// c -= a b
template <class T>
void subtract_product(Block<T> c, Block<T> a, Block<T> b) {
  if (c.rows == 0 || c.cols == 0) return;
  using Real = decltype(std::abs(T()));
  constexpr int64_t kParts = kIsComplex<T> ? 2 : 1;
  const auto parts = [](Block<T> x) { return reinterpret_cast<Real*>(x.data); };
  // Read as reals, a complex row times the rows of b and of i b, in turn, is the complex product.
  const Tensor room = Tensor::empty({b.rows * kParts, b.cols}, kDTypeOf<T>);
  const Block<T> negated = matrix_at<T>(room, 0);
  for (int64_t i = 0; i < b.rows; ++i) {
    for (int64_t j = 0; j < b.cols; ++j) {
      negated[i * kParts][j] = -b[i][j];
      if constexpr (kIsComplex<T>) negated[i * kParts + 1][j] = {b[i][j].imag(), -b[i][j].real()};
    }
  }
  gemm<Real>({.m = c.rows,
              .n = c.cols * kParts,
              .k = a.cols * kParts,
              .a = {parts(a), a.stride * kParts, 1},
              .b = {parts(negated), b.cols * kParts, 1},
              .c = {parts(c), c.stride * kParts, 1},
              .accumulate = true});
}

// Overwrites b with the solution of a triangular system.
template <class T>
void substitute(Block<T> a, Block<T> b, ops::Triangle triangle) {
  const int64_t n = a.rows;
  if (n <= kLeaf) {
    for (int64_t step = 0; step < n; ++step) {
      const int64_t i = triangle.upper ? n - 1 - step : step;
      const int64_t first = triangle.upper ? i + 1 : 0;
      for (int64_t k = first; k < first + step; ++k) subtract_multiple(b[i], a[i][k], b[k], b.cols);
      if (triangle.unit) continue;
      const T pivot = a[i][i];
      for (int64_t j = 0; j < b.cols; ++j) b[i][j] /= pivot;
    }
    return;
  }
  std::pair<int64_t, int64_t> early{0, half_of(n)};
  std::pair<int64_t, int64_t> late{half_of(n), n};
  if (triangle.upper) std::swap(early, late);
  const Block<T> known = b.row_range(early.first, early.second);
  const Block<T> rest = b.row_range(late.first, late.second);
  substitute(a.square(early.first, early.second), known, triangle);
  subtract_product(rest, a.row_range(late.first, late.second).col_range(early.first, early.second),
                   known);
  substitute(a.square(late.first, late.second), rest, triangle);
}

// The same, with the columns of b shared among threads.
template <class T>
void substitute_columns(Block<T> a, Block<T> b, ops::Triangle triangle) {
  constexpr int64_t kStrip = 64;
  parallel_for(
      ceil_div(b.cols, kStrip), a.rows * a.rows * kStrip / 16, [&](int64_t begin, int64_t end) {
        substitute(a, b.col_range(begin * kStrip, std::min(end * kStrip, b.cols)), triangle);
      });
}

// From the upper triangle of a, puts the lower factor below the diagonal and its adjoint above.
template <class T>
bool factor_cholesky(Block<T> a) {
  const int64_t n = a.rows;
  if (n <= kLeaf) {
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t k = 0; k < i; ++k) subtract_multiple(a[i] + i, a[i][k], a[k] + i, n - i);
      if (std::real(a[i][i]) <= 0) return false;
      const auto root = std::sqrt(std::real(a[i][i]));
      a[i][i] = root;
      for (int64_t j = i + 1; j < n; ++j) a[j][i] = conjugate(a[i][j] /= root);
    }
    return true;
  }
  const int64_t half = half_of(n);
  const Block<T> beside = a.row_range(0, half).col_range(half, n);
  const Block<T> below = a.row_range(half, n).col_range(0, half);
  if (!factor_cholesky(a.square(0, half))) return false;
  substitute_columns(a.square(0, half), beside, {.upper = false, .unit = false});
  for (int64_t i = 0; i < below.rows; ++i) {
    for (int64_t j = 0; j < half; ++j) below[i][j] = conjugate(beside[j][i]);
  }
  subtract_product(a.square(half, n), below, beside);
  return factor_cholesky(a.square(half, n));
}

// Eliminates below the diagonal in columns [first, last).
// Rows are swapped whole. Pivots count from 1, and are chosen as LAPACK chooses them.
template <class T>
void eliminate(Block<T> a, int64_t first, int64_t last, int32_t* pivots) {
  if (last - first > kLeaf) {
    const int64_t middle = first + half_of(last - first);
    eliminate(a, first, middle, pivots);
    const Block<T> beside = a.row_range(first, middle).col_range(middle, last);
    const Block<T> lower = a.row_range(middle, a.rows);
    substitute_columns(a.square(first, middle), beside, {.upper = false, .unit = true});
    subtract_product(lower.col_range(middle, last), lower.col_range(first, middle), beside);
    return eliminate(a, middle, last, pivots);
  }
  const auto size = [](T value) { return std::abs(std::real(value)) + std::abs(std::imag(value)); };
  for (int64_t k = first; k < last; ++k) {
    int64_t best = k;
    auto largest = size(a[k][k]);
    for (int64_t i = k + 1; i < a.rows; ++i) {
      if (size(a[i][k]) > largest) largest = size(a[best = i][k]);
    }
    pivots[k] = static_cast<int32_t>(best + 1);
    if (best != k) std::swap_ranges(a[k], a[k] + a.cols, a[best]);
    const T pivot = a[k][k];
    for (int64_t i = k + 1; i < a.rows; ++i) {
      if (pivot != T(0)) a[i][k] /= pivot;
      subtract_multiple(a[i] + k + 1, a[i][k], a[k] + k + 1, last - k - 1);
    }
  }
}

template <class T>
void factor_lu(Block<T> a, int32_t* pivots) {
  const int64_t k = std::min(a.rows, a.cols);
  eliminate(a, 0, k, pivots);
  substitute_columns(a.square(0, k), a.row_range(0, k).col_range(k, a.cols),
                     {.upper = false, .unit = true});
}

// Calls `body(index, factors, pivots)` with the LU factors of each square matrix.
template <class Body>
void for_each_lu(const Tensor& x, int64_t right_sides, const Body& body) {
  const Tensor factors = Tensor::empty(x.shape(), x.dtype());
  const int64_t n = x.size(-1);
  std::vector<int32_t> pivots(matrix_count(x) * n);
  copy_elements(x, factors);
  for_each_matrix(x, n * n * (n + right_sides), [&]<class T>(int64_t i) {
    const Block<T> a = matrix_at<T>(factors, i);
    factor_lu(a, pivots.data() + i * n);
    body(i, a, pivots.data() + i * n);
  });
}

void cholesky(const Call& call) {
  const Tensor& factors = call.outputs[0];
  const int64_t n = factors.size(-1);
  copy_elements(call.inputs[0], factors);
  for_each_matrix(factors, n * n * n, [&]<class T>(int64_t index) {
    const Block<T> a = matrix_at<T>(factors, index);
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = i + 1; j < n; ++j) a[i][j] = conjugate(a[j][i]);
    }
    check(factor_cholesky(a), "matrix {} of {} is not positive definite", index,
          matrix_count(factors));
    for (int64_t i = 0; i < n; ++i) std::fill(a[i] + i + 1, a[i] + n, T(0));
  });
}

void lu(const Call& call) {
  const Tensor& factors = call.outputs[0];
  const int64_t k = call.outputs[1].size(-1);
  copy_elements(call.inputs[0], factors);
  for_each_matrix(factors, factors.size(-2) * factors.size(-1) * k, [&]<class T>(int64_t i) {
    factor_lu(matrix_at<T>(factors, i), call.outputs[1].data<int32_t>() + i * k);
  });
}

void row_order(const Call& call) {
  const Tensor pivots = row_major(call.inputs[0], DType::kInt64);
  const Tensor& orders = call.outputs[0];
  const int64_t rows = orders.size(-1);
  const int64_t* pivot = pivots.data<int64_t>();
  for (int64_t start = 0; start < orders.numel(); start += rows) {
    int64_t* order = orders.data<int64_t>() + start;
    std::iota(order, order + rows, 0);
    for (int64_t k = 0; k < pivots.size(-1); ++k, ++pivot) {
      check(1 <= *pivot && *pivot <= rows, "pivots must be in [1, {}], but got {}", rows, *pivot);
      std::swap(order[k], order[*pivot - 1]);
    }
  }
}

void triangular_solve(const Call& call) {
  const Tensor a = row_major(call.inputs[0]);
  const Tensor& b = call.outputs[0];
  copy_elements(call.inputs[1], b);
  for_each_matrix(a, a.size(-1) * a.size(-1) * b.size(-1), [&]<class T>(int64_t i) {
    substitute_columns(matrix_at<T>(a, i), matrix_at<T>(b, i), call.attributes.as<ops::Triangle>());
  });
}

void solve(const Call& call) {
  const Tensor& solutions = call.outputs[0];
  copy_elements(call.inputs[1], solutions);
  for_each_lu(call.inputs[0], solutions.size(-1),
              [&]<class T>(int64_t index, Block<T> a, const int32_t* pivots) {
                const Block<T> b = matrix_at<T>(solutions, index);
                for (int64_t k = 0; k < a.rows; ++k) {
                  check(a[k][k] != T(0), "matrix {} of {} is singular", index,
                        matrix_count(solutions));
                  if (pivots[k] != k + 1) std::swap_ranges(b[k], b[k] + b.cols, b[pivots[k] - 1]);
                }
                substitute_columns(a, b, {.upper = false, .unit = true});
                substitute_columns(a, b, {.upper = true, .unit = false});
              });
}

void det(const Call& call) {
  for_each_lu(call.inputs[0], 0, [&]<class T>(int64_t index, Block<T> a, const int32_t* pivots) {
    // With a wider exponent, a partial product rarely overflows unless the whole does.
    using Wide = std::conditional_t<kIsComplex<T>, std::complex<long double>, long double>;
    Wide product = 1;
    for (int64_t k = 0; k < a.rows; ++k) product *= Wide(pivots[k] == k + 1 ? a[k][k] : -a[k][k]);
    call.outputs[0].data<T>()[index] = static_cast<T>(product) + T(0);  // never -0
  });
}

const KernelFile file([] {
  ops::kCholesky.implement(DeviceKind::kCpu, kMatrixDTypes, cholesky);
  ops::kLu.implement(DeviceKind::kCpu, kMatrixDTypes, lu);
  ops::kRowOrder.implement(DeviceKind::kCpu, {DType::kInt32, DType::kInt64}, row_order);
  ops::kTriangularSolve.implement(DeviceKind::kCpu, kMatrixDTypes, triangular_solve);
  ops::kSolve.implement(DeviceKind::kCpu, kMatrixDTypes, solve);
  ops::kDet.implement(DeviceKind::kCpu, kMatrixDTypes, det);
});

}  // namespace
}  // namespace paddle::cpu
