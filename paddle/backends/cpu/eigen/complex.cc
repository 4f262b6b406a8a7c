#include "paddle/backends/cpu/eigen/problem.h"

namespace paddle::cpu::PADDLE_EIGEN_BUILD {

// Reflections make the matrix bidiagonal and real, so one solver serves both kinds.
bool factor_singular(const Eigen::MatrixXcd& x, ops::Basis basis,
                     SingularFactors<Complex128>& factors) {
  if (x.rows() < x.cols()) {
    const bool converged = factor_singular(Eigen::MatrixXcd(x.adjoint()), basis, factors);
    factors.u.swap(factors.v);
    return converged;
  }
  Eigen::internal::UpperBidiagonalization<Eigen::MatrixXcd> reduced(x.rows(), x.cols());
  reduced.computeUnblocked(x);
  SingularFactors<double> inner;
  if (!factor_singular(reduced.bidiagonal().toDenseMatrix(), basis, inner)) return false;
  factors.values = inner.values;
  if (!basis.wanted) return true;
  factors.u.setIdentity(x.rows(), basis.complete ? x.rows() : x.cols());
  factors.u.topLeftCorner(x.cols(), x.cols()) = inner.u;
  factors.v = inner.v;
  reduced.householderU().applyThisOnTheLeft(factors.u);
  reduced.householderV().applyThisOnTheLeft(factors.v);
  return true;
}

void decompose_complex(Method method, const Call& call) {
  Problem<Complex128>::solve_all(method, call);
}

}  // namespace paddle::cpu::PADDLE_EIGEN_BUILD
