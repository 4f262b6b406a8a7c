#pragma once

#include "paddle/core/dtype.h"

namespace paddle::cpu {

template <class T>
struct Matrix {
  T* data;
  int64_t row_stride, col_stride;

  Matrix at(int64_t row, int64_t col) const {
    return {data + row * row_stride + col * col_stride, row_stride, col_stride};
  }
  Matrix transposed() const { return {data, col_stride, row_stride}; }
};

// c [m, n] = a [m, k] * b [k, n], plus c if `accumulate`, or else the bias [n] if there is one.
// The rows of c are dense.
template <class T>
struct Gemm {
  int64_t m, n, k;
  Matrix<const T> a, b;
  Matrix<T> c;
  const T* bias = nullptr;
  bool accumulate = false;
};

// What a result is clipped to. NaN stays NaN.
struct Bounds {
  float low, high;
};

// b as panels, for a product that meets it again and again.
struct Panels {
  size_t (*bytes)(int64_t k, int64_t n);
  void (*pack)(Matrix<const float> b, int64_t k, int64_t n, float* panels);
  // The product's b is the panels. It suits a few hundred rows.
  void (*multiply)(const Gemm<float>&);
};
inline Panels panels;

// Our own product, for float, double, int32_t and int64_t. It takes any strides, and uses all
// threads unless it is called inside a parallel loop.
template <class T>
inline void (*gemm)(const Gemm<T>&) = nullptr;

}  // namespace paddle::cpu
