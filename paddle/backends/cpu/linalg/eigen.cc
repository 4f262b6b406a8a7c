#include "paddle/backends/cpu/linalg/eigen.h"

#include <Eigen/Eigenvalues>

namespace paddle::cpu {

template <class T>
bool solve_eigenproblem(const Columns<T>& a, Complex128* values, Complex128* vectors) {
  using Matrix = Eigen::MatrixX<T>;
  // The real solver keeps real values real, and conjugate pairs exact.
  using Solver = std::conditional_t<kIsComplex<T>, Eigen::ComplexEigenSolver<Matrix>,
                                    Eigen::EigenSolver<Matrix>>;
  const int64_t n = a.rows;
  // The solver walks along rows, whose items would all fall in a few sets of the cache. A row and
  // a column of zeros avoid that, and for the real solver add only a last value.
  const int64_t padded = n + (!kIsComplex<T> && n % 32 == 0);
  Matrix x = Matrix::Zero(padded, padded);
  for (int64_t col = 0; col < n; ++col) std::copy_n(a[col], n, &x(0, col));
  const Solver solver(x, vectors != nullptr);
  if (solver.info() != Eigen::Success) return false;
  std::copy_n(solver.eigenvalues().data(), n, values);
  if (vectors)
    Eigen::MatrixXcd::Map(vectors, n, n) = solver.eigenvectors().topLeftCorner(n, n).transpose();
  return true;
}

template bool solve_eigenproblem(const Columns<double>&, Complex128*, Complex128*);
template bool solve_eigenproblem(const Columns<Complex128>&, Complex128*, Complex128*);

}  // namespace paddle::cpu
