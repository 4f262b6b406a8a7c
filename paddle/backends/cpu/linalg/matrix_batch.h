#pragma once

#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/layout.h"

namespace paddle::cpu {

inline constexpr DTypeSet kMatrixDTypes = kWideFloats | kComplexes;

inline int64_t matrix_count(const Tensor& x) {
  return product(axes_of(x.shape(), 0, x.rank() - 2)).value();
}

// Calls `body<T>(index)` for each matrix of x, which has elements of type T and takes about `cost`
// operations.
template <class Body>
void for_each_matrix(const Tensor& x, int64_t cost, const Body& body) {
  constexpr int64_t kOverhead = 64;
  visit_dtype(x.dtype(), [&]<class T>() {
    if constexpr (kMatrixDTypes.contains(kDTypeOf<T>)) {
      parallel_for(matrix_count(x), cost + kOverhead, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) body.template operator()<T>(i);
      });
    }
  });
}

}  // namespace paddle::cpu
