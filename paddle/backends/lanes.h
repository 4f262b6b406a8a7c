#pragma once

#include "paddle/core/tensor.h"

namespace paddle {

// The type that an elementwise expression runs in, on every device.
inline DType lane_dtype(DType compute, TensorList inputs) {
  if (kComplexes.contains(compute)) return DType::kComplex128;
  if (kFloats.contains(compute)) return widened(compute);
  const auto is_bool = [](const Tensor& input) { return !input || input.dtype() == DType::kBool; };
  if (compute == DType::kBool && std::ranges::all_of(inputs, is_bool)) return DType::kInt8;
  const auto is_wide = [](const Tensor& input) { return input && input.dtype() == DType::kInt64; };
  return compute == DType::kInt64 || std::ranges::any_of(inputs, is_wide) ? DType::kInt64
                                                                          : DType::kInt32;
}

}  // namespace paddle
