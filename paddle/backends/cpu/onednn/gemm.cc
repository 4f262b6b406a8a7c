#include <cstdlib>

#include "paddle/backends/cpu/onednn/onednn.h"
#include "paddle/backends/cpu/onednn/plans.h"
#include "paddle/backends/cpu/parallel.h"

namespace paddle::cpu::onednn {
namespace {

using dnnl::memory;

// Whether rows or columns are dense, and apart.
bool is_plain(const Matrix<const float>& matrix, int64_t rows, int64_t cols) {
  return (matrix.col_stride == 1 && matrix.row_stride >= cols) ||
         (matrix.row_stride == 1 && matrix.col_stride >= rows);
}

}  // namespace

bool try_gemm(const Gemm<float>& product) {
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  static const bool on = getenv("DNNLMM");
  if (!on || k == 0 || accumulate || !is_plain(a, m, k) || !is_plain(b, k, n)) return false;

  const PlanKey key = {m,
                       n,
                       k,
                       a.row_stride,
                       a.col_stride,
                       b.row_stride,
                       b.col_stride,
                       c.row_stride,
                       bias != nullptr,
                       thread_count()};
  Plan& plan = cached_plan(key, [&product] {
    const auto layout = [](int64_t rows, int64_t cols, const auto& matrix) {
      return memory::desc({rows, cols}, memory::data_type::f32,
                          {matrix.row_stride, matrix.col_stride});
    };
    const Argument left{DNNL_ARG_SRC, layout(product.m, product.k, product.a)};
    const Argument right{DNNL_ARG_WEIGHTS, layout(product.k, product.n, product.b)};
    const Argument result{DNNL_ARG_DST, layout(product.m, product.n, product.c), true};
    const Argument addend{DNNL_ARG_BIAS,
                          product.bias ? layout(1, product.n, product.c) : memory::desc()};
    return Plan(dnnl::matmul::primitive_desc(engine(), left.layout, right.layout, addend.layout,
                                             result.layout, plan_attributes()),
                {left, right, addend, result});
  });
  plan.run({a.data, b.data, bias, c.data});
  return true;
}

}  // namespace paddle::cpu::onednn
