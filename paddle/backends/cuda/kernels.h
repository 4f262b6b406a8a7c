#pragma once

#include "paddle/backends/cuda/launch.h"
#include "paddle/ops/elementwise.h"

// The kernels that others are built from. Results are on the GPU.
namespace paddle::cuda {

// Operands broadcast to the output, and may be on the host.
void evaluate(const ops::Elementwise& op, DType lane, TensorList operands, const Tensor& output);
void copy(const Tensor& source, const Tensor& target);
inline void fill(const Tensor& target, const Scalar& value) {
  copy(Tensor::literal(value), target);
}
Tensor iota(int64_t count);

// Running sums along the last axis. Both are row-major.
void scan(const Tensor& x, const Tensor& sums);
// Sorts two int64 vectors by the first, which is taken as unsigned and has only so many bits.
void sort_pairs(Tensor& keys, Tensor& values, int bits);

// For cuBLASLt and cuDNN, which take floats.
Element element_of(DType dtype);
// Writes x y + bias to the row-major output or, without a bias, may add x y to it.
void multiply(const Tensor& x, const Tensor& y, const Tensor& bias, const Tensor& output,
              bool accumulates);

}  // namespace paddle::cuda
