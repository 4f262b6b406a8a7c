#pragma once

#include "paddle/backends/cpu/linalg/columns.h"

namespace paddle::cpu {

// Eigen's solver for any finite square matrix, which is slow to compile. `vectors` are row-major,
// or null. False if it did not converge.
template <class T>
bool solve_eigenproblem(const Columns<T>& a, Complex128* values, Complex128* vectors);

}  // namespace paddle::cpu
