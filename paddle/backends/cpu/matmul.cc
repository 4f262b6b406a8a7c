#include "paddle/ops/matmul.h"

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/gemm.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/onednn/onednn.h"
#include "paddle/backends/cpu/parallel.h"

namespace paddle::cpu {
namespace {

// Smaller than the set-up of a vector kernel.
template <class T>
void multiply_tiny(const Gemm<T>& product) {
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  for (int64_t row = 0; row < m; ++row) {
    for (int64_t col = 0; col < n; ++col) {
      T sum = bias ? bias[col] : 0;
      for (int64_t i = 0; i < k; ++i) sum += *a.at(row, i).data * *b.at(i, col).data;
      *c.at(row, col).data = sum;
    }
  }
}

template <class T>
void multiply(const Gemm<T>& product) {
  if (product.m * product.n * product.k <= 128) return multiply_tiny(product);
  if constexpr (std::is_same_v<T, float>) {
    if (onednn::try_gemm(product)) return;
  }
  gemm<T>(product);
}

// Where matrix `index` of a batch starts in an operand that is broadcast over it.
int64_t batch_offset(const Tensor& operand, const Tensor& output, int64_t index) {
  int64_t offset = 0;
  for (int back = 3; back <= operand.rank(); ++back) {
    const bool outermost = back == output.rank();
    const int64_t position = outermost ? index : index % output.size(-back);
    if (operand.size(-back) > 1) offset += position * operand.stride(-back);
    if (!outermost) index /= output.size(-back);
  }
  return offset;
}

// Whether all rows of all matrices are evenly spaced, so that they form one tall matrix.
bool is_one_matrix(const Tensor& x) {
  for (int axis = 0; axis + 2 < x.rank(); ++axis) {
    if (x.stride(axis) != x.stride(axis + 1) * x.size(axis + 1)) return false;
  }
  return true;
}

template <class T>
void matmul_as(const Call& call) {
  const Tensor& output = call.outputs[0];
  Tensor x = call.inputs[0].physical();
  const Tensor y = call.inputs[1].physical();
  const Tensor bias = row_major(call.inputs[2]);
  const bool fold = y.rank() == 2;
  if (fold && !is_one_matrix(x)) x = row_major(x);

  const int64_t n = output.size(-1);
  const int64_t m = fold ? output.numel() / n : output.size(-2);
  const Gemm<T> first{m,
                      n,
                      x.size(-1),
                      {x.data<T>(), x.stride(-2), x.stride(-1)},
                      {y.data<T>(), y.stride(-2), y.stride(-1)},
                      {output.data<T>(), n, 1},
                      data_or_null<T>(bias)};
  const int64_t batch = output.numel() / (m * n);
  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Gemm<T> product = first;
      product.a.data += batch_offset(x, output, i);
      product.b.data += batch_offset(y, output, i);
      product.c.data += i * m * n;
      multiply(product);
    }
  };
  // Threads take whole matrices if that keeps them evenly busy, and otherwise share each one.
  const int threads = thread_count();
  if (batch % threads != 0 && batch < 4 * threads) return run(0, batch);
  parallel_for(batch, m * n * (first.k + 8) / 8 + 64, run);
}

void matmul(const Call& call) {
  switch (call.inputs[0].dtype()) {
    case DType::kFloat32: return matmul_as<float>(call);
    case DType::kFloat64: return matmul_as<double>(call);
    case DType::kInt32: return matmul_as<int32_t>(call);
    default: return matmul_as<int64_t>(call);
  }
}

const KernelFile file([] {
  ops::kMatmul.implement(DeviceKind::kCpu, kWideFloats | DTypeSet{DType::kInt32, DType::kInt64},
                         matmul);
});

}  // namespace
}  // namespace paddle::cpu
