

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/backends/cpu/gemm.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"

namespace paddle::cpu {
namespace {

// Lays out the [window rows, window columns, channels] patches of consecutive result pixels.
void cut_patches(const ConvProblem& problem, int64_t first, int64_t count, float* patch) {
  const auto& [x, weight, y, bias, conv, addend, activation, steady] = problem;
  const int64_t channels = x.size(1);
  const int64_t height = x.size(2);
  const int64_t width = x.size(3);
  const int64_t window_rows = weight.size(2);
  const int64_t line = weight.size(3) * channels;
  const int64_t result_rows = y.size(2);
  const int64_t result_cols = y.size(3);
  for (int64_t pixel = first; pixel < first + count; ++pixel) {
    const float* image =
        x.data<float>() + pixel / (result_rows * result_cols) * height * width * channels;
    const int64_t top = pixel / result_cols % result_rows * conv.strides[0] - conv.pad_before[0];
    const int64_t left = (pixel % result_cols * conv.strides[1] - conv.pad_before[1]) * channels;
    const int64_t begin = std::clamp<int64_t>(-left, 0, line);
    const int64_t end = std::clamp<int64_t>(width * channels - left, 0, line);
    for (int64_t row = top; row < top + window_rows; ++row, patch += line) {
      const bool inside = 0 <= row && row < height && begin < end;
      if (!inside || end - begin < line) std::fill_n(patch, line, 0);
      if (inside)
        std::copy_n(image + (row * width * channels + left + begin), end - begin, patch + begin);
    }
  }
}

}  // namespace

bool patches::weight_grad(const ConvProblem& problem) {
  constexpr int64_t kPixelsAtOnce = 192;
  const Tensor& weight = problem.weight;
  if (problem.conv.dilations != Ints{1, 1} || problem.conv.groups != 1) return false;
  const int64_t outputs = weight.size(0);
  const int64_t taps = weight.numel() / outputs;
  const int64_t pixels = problem.y.numel() / outputs;
  if (outputs < 16 || taps == weight.size(1)) return false;

  // Each thread sums over its own pixels.
  const int64_t shares = std::min<int64_t>(thread_count(), ceil_div(pixels, 2 * kPixelsAtOnce));
  const Tensor partial = Tensor::empty({shares, taps, outputs}, DType::kFloat32);
  float* sums = partial.data<float>();
  const float* grad = problem.y.data<float>();

  const auto add_share = [&](int64_t share) {
    const int64_t begin = pixels * share / shares;
    const int64_t end = pixels * (share + 1) / shares;
    const int64_t step = even_part(end - begin, kPixelsAtOnce, 1);
    const Scratch<float> cut(step * taps);
    for (int64_t first = begin; first < end; first += step) {
      const int64_t count = std::min(step, end - first);
      cut_patches(problem, first, count, cut.data());
      gemm<float>({taps,
                   outputs,
                   count,
                   {cut.data(), 1, taps},
                   {grad + first * outputs, outputs, 1},
                   {sums + share * taps * outputs, outputs, 1},
                   nullptr,
                   first > begin});
    }
  };
  parallel_for(shares, kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t share = begin; share < end; ++share) add_share(share);
  });
  add_up_shares(sums, shares, taps * outputs);

  const int64_t channels = weight.size(1);
  const int64_t window = taps / channels;

  const Shape shape = {outputs, channels, window};
  copy(partial.alias({shape, {1, outputs, channels * outputs}}),
       weight.alias({shape, row_major_strides(shape)}));
  return true;
}

}  // namespace paddle::cpu
