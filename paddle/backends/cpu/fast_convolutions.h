#pragma once

#include "paddle/backends/cpu/gemm.h"
#include "paddle/core/tensor.h"
#include "paddle/ops/fused.h"

// Our own convolutions, which need no plan for a new shape. Each method returns false for the
// problems that it doesn't suit.
namespace paddle::cpu {

// A weight gradient adds up this many terms at a time, which keeps its long sums accurate.
inline constexpr int64_t kShortSum = 2048;

// oneDNN's time and scratch memory grow with these, however small the image is. Any method of ours
// may decline, so a float32 convolution beyond them goes straight to its definition.
inline bool is_ordinary(const ops::Convolution& conv) {
  return std::ranges::max(conv.strides) <= 64 && std::ranges::max(conv.dilations) <= 4096 &&
         std::ranges::max(conv.pad_before) <= 8192 && std::ranges::max(conv.pad_after) <= 8192;
}

// What follows the forward form; see kFusedConv. The addend is laid out like y.
struct Epilogue {
  const float* addend = nullptr;
  const ops::Elementwise* activation = &ops::identity;
  const float* factor = nullptr;
  const float* shift = nullptr;

  bool is_empty() const { return !addend && activation == &ops::identity && !factor; }
  // If clipping is all that it does, which kernels can do in registers. Otherwise null.
  const Bounds* bounds() const;
};

// Images are float32 and channels-last, and the weight is row-major. Which of the three is the
// result depends on the function.
struct ConvProblem {
  const Tensor& x;
  const Tensor& weight;
  const Tensor& y;
  const float* bias;
  const ops::Convolution& conv;
  Epilogue epilogue;
  bool steady = false;

  // The weight as `pack` lays it out. A steady one is packed once.
  Ref<Storage> packed_weight(int64_t layout, size_t bytes,
                             const std::function<void(std::byte*)>& pack) const;
};

// How the windows of a convolution move along one axis.
struct ConvAxis {
  int64_t size = 1, results = 1, taps = 1, stride = 1, dilation = 1, padding = 0;

  // Counts spatial axes from the last, so that a sequence is an image with one row.
  ConvAxis(const ConvProblem& problem, int from_last);

  int64_t start(int64_t result) const { return result * stride - padding; }
  int64_t reach() const { return (taps - 1) * dilation + 1; }
  int64_t padded_size() const { return std::max(start(results - 1) + reach(), size) + padding; }
  bool is_snug() const { return padded_size() <= 4 * size; }  // so a padded copy is affordable
  bool is_plain() const { return taps == 1 && stride == 1 && results == size; }
  bool holds(int64_t position) const { return 0 <= position && position < size; }
};

// Runs the epilogue on a rectangle of y [pixels, channels].
inline void (*finish_pixels)(const ConvProblem&, int64_t first_pixel, int64_t pixels,
                             int64_t first_channel, int64_t channels) = nullptr;

// F(4x4, 3x3), which multiplies a quarter as often. It also declines when its result is not finite,
// since a NaN or an infinity would have spread over a whole tile.
namespace winograd {
inline bool (*forward)(const ConvProblem&) = nullptr;
inline bool (*input_grad)(const ConvProblem&) = nullptr;
inline bool (*weight_grad)(const ConvProblem&) = nullptr;
}  // namespace winograd

// Groups of one channel, or of a few.
namespace depthwise {
inline bool (*forward)(const ConvProblem&) = nullptr;
inline bool (*input_grad)(const ConvProblem&) = nullptr;
inline bool (*weight_grad)(const ConvProblem&) = nullptr;
}  // namespace depthwise

// Under 16 input channels. Here x may have any layout.
namespace windows {
inline bool (*forward)(const ConvProblem&) = nullptr;
inline bool (*weight_grad)(const ConvProblem&) = nullptr;
}  // namespace windows

// Matrix products with the image's patches.
namespace patches {
inline bool (*forward)(const ConvProblem&) = nullptr;
inline bool (*input_grad)(const ConvProblem&) = nullptr;
inline bool (*weight_grad)(const ConvProblem&) = nullptr;
}  // namespace patches

}  // namespace paddle::cpu
