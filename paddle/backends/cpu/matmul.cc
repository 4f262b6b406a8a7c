#include "paddle/ops/matmul.h"

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/gemm.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/onednn/onednn.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/ops/fused.h"

namespace paddle::cpu {
namespace {

// Smaller than the set-up of a vector kernel.
template <class T>
void multiply_tiny(const Gemm<T>& product) {
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  for (int64_t row = 0; row < m; ++row) {
    for (int64_t col = 0; col < n; ++col) {
      T sum = accumulate ? *c.at(row, col).data : bias ? bias[col] : 0;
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

// With one row, a product reads the weight once as it lies. With very many, packing is repaid at
// once.
bool try_packed(Gemm<float> product, const Tensor& weight) {
  constexpr int64_t kMostRows = 384;
  if (product.m < 2 || product.m > kMostRows || product.k == 0 || !weight.storage().is_versioned())
    return false;
  const Ref<Storage> copy =
      packed(weight, {}, panels.bytes(product.k, product.n), [&](std::byte* target) {
        panels.pack(product.b, product.k, product.n, reinterpret_cast<float*>(target));
      });
  product.b.data = reinterpret_cast<const float*>(copy->data());
  panels.multiply(product);
  return true;
}

struct Options {
  bool accumulate = false;
  bool steady = false;
};

template <class T>
void matmul_as(TensorList inputs, const Tensor& output, Options options = {}) {
  Tensor x = inputs[0].physical();
  const Tensor y = inputs[1].physical();
  const Tensor bias = row_major(inputs[2]);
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
                      data_or_null<T>(bias),
                      options.accumulate};
  if constexpr (std::is_same_v<T, float>) {
    if (options.steady && fold && try_packed(first, y)) return;
  }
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
    case DType::kFloat32: return matmul_as<float>(call.inputs, call.outputs[0]);
    case DType::kFloat64: return matmul_as<double>(call.inputs, call.outputs[0]);
    case DType::kInt32: return matmul_as<int32_t>(call.inputs, call.outputs[0]);
    default: return matmul_as<int64_t>(call.inputs, call.outputs[0]);
  }
}

void fused_matmul(const Call& call) {
  const Tensor& output = call.outputs[0];
  const Tensor& addend = call.inputs[0];
  output.bytes();  // row-major, whatever the addend's layout
  if (addend && !output.shares_storage(addend)) copy(addend, output);
  matmul_as<float>(call.inputs.subspan(1), output,
                   {static_cast<bool>(addend), call.attributes.as<ops::FusedMatmul>().steady});
}

// A tile starts from the addend or from the bias.
bool has_one_start(TensorList inputs, Attributes /*attributes*/) {
  return inputs[1].dtype() == DType::kFloat32 && !(inputs[0] && inputs[3]);
}

const KernelFile file([] {
  ops::kFusedMatmul.implement(DeviceKind::kCpu, {DType::kFloat32}, fused_matmul, has_one_start);
  ops::kMatmul.implement(DeviceKind::kCpu, kWideFloats | DTypeSet{DType::kInt32, DType::kInt64},
                         matmul);
});

}  // namespace
}  // namespace paddle::cpu
