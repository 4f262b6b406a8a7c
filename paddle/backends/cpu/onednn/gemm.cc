#include <oneapi/dnnl/dnnl.h>

#include <algorithm>

#include "paddle/backends/cpu/onednn/onednn.h"
#include "paddle/backends/cpu/parallel.h"

namespace paddle::cpu::onednn {
namespace {

// Where any size is smaller, oneDNN's set-up and its split among threads lose to our own kernel.
constexpr int64_t kSmallestSize = 768;

// A matrix as BLAS describes it. The flag is 0 if neither its rows nor its columns are dense.
struct Blas {
  char flag = 0;
  int64_t leading = 0;
};

Blas describe(const Matrix<const float>& matrix, int64_t rows, int64_t cols) {
  if (matrix.col_stride == 1 && matrix.row_stride >= cols) return {'N', matrix.row_stride};
  if (matrix.row_stride == 1 && matrix.col_stride >= rows) return {'T', matrix.col_stride};
  return {};
}

}  // namespace

bool try_gemm(const Gemm<float>& product) {
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  if (std::min({m, n, k}) < kSmallestSize) return false;
  const Blas left = describe(a, m, k);
  const Blas right = describe(b, k, n);
  if (!left.flag || !right.flag) return false;
  if (bias) {
    parallel_for(m, n, [&product](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row)
        std::copy_n(product.bias, product.n, product.c.at(row, 0).data);
    });
  }
  return dnnl_sgemm(left.flag, right.flag, m, n, k, 1, a.data, left.leading, b.data, right.leading,
                    bias || accumulate ? 1 : 0, c.data, c.row_stride) == dnnl_success;
}

}  // namespace paddle::cpu::onednn
