#pragma once

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

#include "paddle/backends/cpu/eigen/decompose.h"

#ifndef PADDLE_EIGEN_BUILD
#define PADDLE_EIGEN_BUILD baseline
#endif

namespace paddle::cpu::PADDLE_EIGEN_BUILD {

template <class T>
struct SingularFactors {
  Eigen::VectorXd values;
  Eigen::MatrixX<T> u, v;
};

// Of a matrix that is finite and not empty. False if that did not converge.
bool factor_singular(const Eigen::MatrixXd& x, ops::Basis basis, SingularFactors<double>& factors);
bool factor_singular(const Eigen::MatrixXcd& x, ops::Basis basis,
                     SingularFactors<Complex128>& factors);

// One matrix of a call.
template <class T>
class Problem {
  using Matrix = Eigen::MatrixX<T>;

 public:
  static void solve_all(Method method, const Call& call) {
    const Tensor& x = call.inputs[0];
    const int64_t cost = 16 * x.size(-2) * x.size(-1) * std::min(x.size(-2), x.size(-1));
    parallel_for(matrix_count(x), cost, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        Problem problem(call, index);
        switch (method) {
          case Method::kQr: problem.qr(); break;
          case Method::kSvd: problem.svd(); break;
          case Method::kEigh: problem.eigh(); break;
          case Method::kEig: problem.eig(); break;
        }
      }
    });
  }

 private:
  Problem(const Call& call, int64_t index)
      : call_(call),
        index_(index),
        basis_(call.attributes.as<ops::Basis>()),
        x_(call.inputs[0].size(-2), call.inputs[0].size(-1)) {
    const T* source = call.inputs[0].data<T>() + index * x_.size();
    double largest = 0;
    for (int64_t i = 0; i < x_.rows(); ++i) {
      for (int64_t j = 0; j < x_.cols(); ++j, ++source) {
        x_(i, j) = *source;
        largest = std::max({largest, std::abs(std::real(*source)), std::abs(std::imag(*source))});
      }
    }
    // Eigen adds up squares, which must stay in range. Only the first output depends on the scale.
    if (largest > 0x1p400 || largest < 0x1p-400) {
      scale_ = largest > 1 ? 0x1p600 : 0x1p-600;
      x_ *= 1 / scale_;
    }
  }

  void qr() {
    const int64_t k = std::min(x_.rows(), x_.cols());
    // Without a complete basis, an empty matrix has no results, and no kernel runs.
    if (k == 0) return set(1, identity(x_.rows(), x_.rows()));
    const Eigen::HouseholderQR<Matrix> qr(x_);
    set(0, Matrix(qr.matrixQR().topRows(k).template triangularView<Eigen::Upper>()));
    if (!basis_.wanted) return;
    Matrix q = identity(x_.rows(), basis_.complete ? x_.rows() : k);
    qr.householderQ().applyThisOnTheLeft(q);
    set(1, q);
  }

  void svd() {
    SingularFactors<T> factors;
    if (x_.size() == 0) {
      factors = {{}, identity(x_.rows(), x_.rows()), identity(x_.cols(), x_.cols())};
    } else {
      require(x_.allFinite(), "has NaN or infinity");
      require(factor_singular(x_, basis_, factors), "did not converge");
    }
    set(0, factors.values);
    if (!basis_.wanted) return;
    set(1, factors.u);
    set(2, Matrix(factors.v.adjoint()));
  }

  void eigh() {
    x_.template triangularView<Eigen::StrictlyUpper>().setZero();
    if (!x_.allFinite()) {
      set(0, Eigen::VectorXd(Eigen::VectorXd::Constant(x_.rows(), NAN)));
      if (basis_.wanted) set(1, x_.setConstant(NAN));
      return;
    }
    set_spectrum(Eigen::SelfAdjointEigenSolver<Matrix>(
                     x_, basis_.wanted ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly),
                 x_.rows());
  }

  void eig() {
    // The real solver keeps real values real, and conjugate pairs exact.
    using Solver = std::conditional_t<std::is_same_v<T, double>, Eigen::EigenSolver<Matrix>,
                                      Eigen::ComplexEigenSolver<Matrix>>;
    require(x_.allFinite(), "has NaN or infinity");
    // The solver walks along rows, whose items would all fall in a few sets of the cache. A row and
    // a column of zeros avoid that, and for the real solver add only a last value.
    const int64_t n = x_.rows();
    if (std::is_same_v<T, double> && n % 32 == 0)
      x_.conservativeResizeLike(Matrix::Zero(n + 1, n + 1));
    set_spectrum(Solver(x_, basis_.wanted), n);
  }

  template <class Solver>
  void set_spectrum(const Solver& solver, int64_t n) {
    require(solver.info() == Eigen::Success, "did not converge");
    set(0, solver.eigenvalues().head(n).eval());
    if (basis_.wanted) set(1, solver.eigenvectors().topLeftCorner(n, n).eval());
  }

  template <class Item, int kColumns>
  void set(size_t slot, const Eigen::Matrix<Item, Eigen::Dynamic, kColumns>& value) const {
    Item* target = call_.outputs[slot].data<Item>() + index_ * value.size();
    const double scale = slot == 0 ? scale_ : 1;
    for (int64_t i = 0; i < value.rows(); ++i) {
      for (int64_t j = 0; j < value.cols(); ++j) *target++ = value(i, j) * scale;
    }
  }

  static Matrix identity(int64_t rows, int64_t cols) { return Matrix::Identity(rows, cols); }

  void require(bool condition, std::string_view fault) const {
    check(condition, "matrix {} of {} {}", index_, matrix_count(call_.inputs[0]), fault);
  }

  const Call& call_;
  int64_t index_;
  ops::Basis basis_;
  Matrix x_;
  double scale_ = 1;
};

}  // namespace paddle::cpu::PADDLE_EIGEN_BUILD
