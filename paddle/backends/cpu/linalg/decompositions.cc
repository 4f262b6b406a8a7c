// QR, the SVD and eigenproblems, in double precision whatever the dtype.

#include "paddle/ops/decompositions.h"

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/linalg/eigen.h"
#include "paddle/backends/cpu/linalg/matrix_batch.h"
#include "paddle/backends/cpu/linalg/rotations.h"

namespace paddle::cpu {
namespace {

enum class Method : uint8_t { kQr, kSvd, kEigh, kEig };

template <class T, class Item>
void fill(const Columns<T>& a, const Item& item) {
  for (int64_t row = 0; row < a.rows; ++row) {
    for (int64_t col = 0; col < a.cols; ++col) a[col][row] = item(row, col);
  }
}

// Divides by a power of two, which it returns, so that sums of squares stay in range.
template <class T>
double normalize(const Panel<T>& a) {
  const auto each_item = [&](const auto& body) {
    for (int64_t col = 0; col < a.cols; ++col)
      std::for_each(a.data + col * a.pitch + a.first_row, a.data + col * a.pitch + a.last_row,
                    body);
  };
  double largest = 0;
  each_item([&](T item) {
    largest = std::max(largest, std::max(std::abs(std::real(item)), std::abs(std::imag(item))));
  });
  if (largest == 0 || std::isinf(largest)) return 1;
  const double scale = std::ldexp(1.0, std::clamp(std::ilogb(largest), -1022, 1022));
  each_item([factor = 1 / scale](T& item) { item *= factor; });
  return scale;
}

// a = u values v^H, for a matrix that is not wide. u and v are given together, or are null.
template <class T>
bool factor_singular(const Columns<T>& a, double* values, const Columns<T>* u,
                     const Columns<T>* v) {
  const int64_t n = a.cols;
  if (a.rows >= 2 * n) {
    const Triangular<T> tall(a);
    const Columns<T> r(n, n);
    fill(r, [&](int64_t row, int64_t col) { return tall.r(row, col); });
    if (!u) return factor_singular(r, values, u, v);
    const Columns<T> inner(n, n);
    if (!factor_singular(r, values, &inner, v)) return false;
    u->set_identity();
    for (int64_t col = 0; col < n; ++col) std::copy_n(inner[col], n, (*u)[col]);
    tall.q.multiply(*u, false);
    return true;
  }
  const Bidiagonal<T> reduced(a);
  if (u) {
    reduced.u.write_product(*u);
    reduced.v.write_product(*v);
  }
  const bool converged = find_singular_values(reduced.band, Basis(u), Basis(v));
  std::copy_n(reduced.band.diagonal.data(), n, values);
  return converged;
}

// One matrix of a call.
template <class T>
class Problem {
 public:
  Problem(const Call& call, int64_t index)
      : call_(call),
        index_(index),
        rows_(call.inputs[0].size(-2)),
        cols_(call.inputs[0].size(-1)),
        items_(call.inputs[0].data<T>() + index * rows_ * cols_),
        basis_(call.attributes.as<ops::Basis>()) {}

  void solve(Method method) {
    // Without a complete basis, an empty matrix has no results, and no kernel runs.
    if (rows_ == 0 || cols_ == 0) {
      for (size_t slot = 1; slot < call_.outputs.size(); ++slot)
        set(slot, [](int64_t row, int64_t col) { return row == col; });
      return;
    }
    switch (method) {
      case Method::kQr: return qr();
      case Method::kSvd: return svd();
      case Method::kEigh: return eigh();
      case Method::kEig: return eig();
    }
  }

 private:
  void qr() {
    const Columns<T> a(rows_, cols_);
    fill(a, [&](int64_t row, int64_t col) { return at(row, col); });
    const Scratch<double> scales(cols_);
    for (int64_t col = 0; col < cols_; ++col) scales[col] = normalize(a.panel(0, col, col + 1));
    const Triangular<T> factors(a);
    set(0, [&](int64_t row, int64_t col) { return factors.r(row, col) * scales[col]; });
    if (!basis_.wanted) return;
    const Columns<T> q(rows_, call_.outputs[1].size(-1));
    factors.q.write_product(q);
    set(1, q);
  }

  // A wide matrix has the factors of its adjoint, swapped.
  void svd() {
    const bool is_wide = rows_ < cols_;
    const Columns<T> a(std::max(rows_, cols_), std::min(rows_, cols_));
    require(load(a, [&](int64_t row,
                        int64_t col) { return is_wide ? conjugate(at(col, row)) : at(row, col); }),
            "has NaN or infinity");
    const Columns<T> u(a.rows, !basis_.wanted ? 0 : basis_.complete ? a.rows : a.cols);
    const Columns<T> v(a.cols, basis_.wanted ? a.cols : 0);
    double* values = output<double>(0, a.cols);
    require(factor_singular(a, values, basis_.wanted ? &u : nullptr, basis_.wanted ? &v : nullptr),
            "did not converge");
    for (double& value : std::span(values, a.cols)) value *= scale_;
    if (!basis_.wanted) return;
    set(1, is_wide ? v : u);
    set(2, [&right = is_wide ? u : v](int64_t row, int64_t col) {
      return conjugate(right[row][col]);
    });
  }

  void eigh() {
    const Columns<T> a(rows_, rows_);
    double* values = output<double>(0, rows_);
    const auto from_lower = [&](int64_t row, int64_t col) -> T {
      return row > col   ? at(row, col)
             : row < col ? conjugate(at(col, row))
                         : std::real(at(row, row));
    };
    if (!load(a, from_lower)) {
      std::fill_n(values, rows_, NAN);
      if (basis_.wanted) set(1, [](int64_t, int64_t) { return NAN; });
      return;
    }
    const Tridiagonal<T> reduced(a);
    const Columns<T> q(rows_, basis_.wanted ? rows_ : 0);
    if (basis_.wanted) reduced.q.write_product(q);
    require(find_eigenvalues(reduced.band, Basis(basis_.wanted ? &q : nullptr)),
            "did not converge");
    for (int64_t i = 0; i < rows_; ++i) values[i] = reduced.band.diagonal[i] * scale_;
    if (basis_.wanted) set(1, q);
  }

  void eig() {
    const Columns<T> a(rows_, rows_);
    require(load(a, [&](int64_t row, int64_t col) { return at(row, col); }), "has NaN or infinity");
    Complex128* values = output<Complex128>(0, rows_);
    Complex128* vectors = basis_.wanted ? output<Complex128>(1, rows_ * rows_) : nullptr;
    require(solve_eigenproblem(a, values, vectors), "did not converge");
    for (Complex128& value : std::span(values, rows_)) value *= scale_;
  }

  T at(int64_t row, int64_t col) const { return items_[row * cols_ + col]; }

  // Returns whether all items are finite. Only the first output depends on the scale.
  template <class Item>
  bool load(const Columns<T>& a, const Item& item) {
    bool is_finite = true;
    fill(a, [&](int64_t row, int64_t col) {
      const T value = item(row, col);
      is_finite &= std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
      return value;
    });
    scale_ = normalize(a.panel(0, 0, a.cols));
    return is_finite;
  }

  template <class Item>
  Item* output(size_t slot, int64_t size) const {
    return call_.outputs[slot].data<Item>() + index_ * size;
  }

  template <class Item>
  void set(size_t slot, const Item& item) const {
    const int64_t rows = call_.outputs[slot].size(-2);
    const int64_t cols = call_.outputs[slot].size(-1);
    T* target = output<T>(slot, rows * cols);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t col = 0; col < cols; ++col) *target++ = item(row, col);
    }
  }
  void set(size_t slot, const Columns<T>& a) const {
    set(slot, [&](int64_t row, int64_t col) { return a[col][row]; });
  }

  void require(bool condition, std::string_view fault) const {
    check(condition, "matrix {} of {} {}", index_, matrix_count(call_.inputs[0]), fault);
  }

  const Call& call_;
  int64_t index_, rows_, cols_;
  const T* items_;
  ops::Basis basis_;
  double scale_ = 1;
};

template <Method kMethod>
void decompose(const Call& call) {
  const auto wide = [](const Tensor& x) { return promote(x.dtype(), DType::kFloat64); };
  const Tensor x = row_major(call.inputs[0], wide(call.inputs[0]));
  Tensors outputs;
  for (const Tensor& output : call.outputs) {
    outputs.push_back(output.dtype() == wide(output) ? output
                                                     : Tensor::empty(output.shape(), wide(output)));
  }
  const Call widened{TensorList(&x, 1), call.attributes, outputs};
  const int64_t cost = 16 * x.size(-2) * x.size(-1) * std::min(x.size(-2), x.size(-1));
  for_each_matrix(x, cost, [&]<class T>(int64_t index) {
    if constexpr (std::is_same_v<decltype(std::abs(T())), double>)
      Problem<T>(widened, index).solve(kMethod);
  });
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].is(call.outputs[i])) copy_elements(outputs[i], call.outputs[i]);
  }
}

const KernelFile file([] {
  ops::kQr.implement(DeviceKind::kCpu, kMatrixDTypes, decompose<Method::kQr>);
  ops::kSvd.implement(DeviceKind::kCpu, kMatrixDTypes, decompose<Method::kSvd>);
  ops::kEigh.implement(DeviceKind::kCpu, kMatrixDTypes, decompose<Method::kEigh>);
  ops::kEig.implement(DeviceKind::kCpu, kMatrixDTypes, decompose<Method::kEig>);
});

}  // namespace
}  // namespace paddle::cpu
