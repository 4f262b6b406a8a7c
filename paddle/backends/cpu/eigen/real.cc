// Eigen would rather have the options of an SVD as template arguments: three times the code.
#define EIGEN_NO_DEPRECATED_WARNING

#include "paddle/backends/cpu/eigen/problem.h"

namespace paddle::cpu::PADDLE_EIGEN_BUILD {

bool factor_singular(const Eigen::MatrixXd& x, ops::Basis basis, SingularFactors<double>& factors) {
  const unsigned vectors = basis.complete ? Eigen::ComputeFullU | Eigen::ComputeFullV
                                          : Eigen::ComputeThinU | Eigen::ComputeThinV;
  const Eigen::BDCSVD<Eigen::MatrixXd> svd(x, basis.wanted ? vectors : 0);
  factors.values = svd.singularValues();
  if (basis.wanted) {
    factors.u = svd.matrixU();
    factors.v = svd.matrixV();
  }
  return svd.info() == Eigen::Success;
}

void decompose_real(Method method, const Call& call) { Problem<double>::solve_all(method, call); }

}  // namespace paddle::cpu::PADDLE_EIGEN_BUILD
