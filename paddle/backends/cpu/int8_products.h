#pragma once

#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/ops/int8.h"

// The ways to compute ops::kInt8Product. All give the exact integer sums.
namespace paddle::cpu {

// A call, as a convolution of channels-last images. The rows of a matrix product are the pixels of
// one sequence, and its weight is [inputs, outputs].
struct Int8Problem {
  explicit Int8Problem(const Call& call);

  // Counts spatial axes from the last.
  ConvAxis axis(int from_last) const;
  int64_t inputs() const { return x_shape[1].value(); }
  int64_t outputs() const { return y_shape[1].value(); }
  bool rounds() const { return y.dtype() == DType::kInt8; }

  bool is_matmul, is_unsigned;
  ops::Convolution conv;
  Tensor x, weight, factor, bias, addend, y;
  Tensor values;  // y if that is float32, or else the second result, if any
  Shape x_shape, weight_shape, y_shape;
  const ops::Elementwise* activation;
  ops::Levels levels;
  float addend_step, step;  // 1 where there is none
};

namespace int8 {

// Our own, for sequences and 2-D images. Nothing saturates in them.
inline bool has_vnni = false;
inline void (*by_patches)(const Int8Problem&) = nullptr;
inline void (*depthwise)(const Int8Problem&) = nullptr;
// False if the problem doesn't suit it.
inline bool (*by_winograd)(const Int8Problem&) = nullptr;

// Names of their packed weights.
enum Layout : int8_t { kPatchPanels = -81, kPointPanels, kLargestSum, kFilters };

// A line of sums for each pixel. A negative pixel is none.
struct SumBlock {
  const int32_t* sums;
  int64_t pitch;
  std::span<const int64_t> pixels;
  int64_t channel, channels;
};
inline void (*write_results)(const Int8Problem&, SumBlock) = nullptr;

// oneDNN's, which a build may lack.
struct Library {
  bool has_vnni, has_amx;
  bool (*takes)(const Tensor& weight, const ops::Int8Product&);
  void (*multiply)(const Int8Problem&);
};
inline Library (*library)() = nullptr;

}  // namespace int8
}  // namespace paddle::cpu
