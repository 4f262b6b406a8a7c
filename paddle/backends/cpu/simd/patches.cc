// A convolution as a matrix product: the patches of a few pixels at a time, cut out while they fit
// in cache, by the filters [taps * channels, outputs].

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/patches.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/epilogue-inl.h"
#include "paddle/backends/cpu/simd/patches-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

void finish(const ConvProblem& problem, int64_t first_pixel, int64_t pixels, int64_t first_channel,
            int64_t channels) {
  if (problem.epilogue.is_empty()) return;
  const int64_t pitch = problem.y.size(1);
  float* y = problem.y.data<float>();
  if (channels == pitch && !problem.epilogue.factor) channels *= std::exchange(pixels, 1);
  with_epilogue(problem.epilogue, [&](auto finished) PADDLE_VECTOR {
    for (int64_t pixel = first_pixel * pitch; pixels > 0; --pixels, pixel += pitch) {
      each_vector<float>(first_channel, first_channel + channels, [&](auto at) PADDLE_VECTOR {
        at.store(y + pixel, finished(at, pixel, at.load(y + pixel)));
      });
    }
  });
}

// Small filters stay in the L2 cache, so the pixels can stay in L1. Others are read less often by
// more pixels at a time.
int64_t pixels_at_once(int64_t depth, int64_t outputs, int64_t groups) {
  const bool filters_stay = groups * depth * outputs <= 32768;
  return filters_stay ? std::max<int64_t>(4096 / (depth + outputs), 2 * kTileRows) : 18 * kTileRows;
}

bool forward(const ConvProblem& problem) {
  if (problem.x.rank() > 4) return false;
  const Patches patches(problem);
  const int64_t groups = problem.conv.groups;
  const int64_t pitch = problem.y.size(1);
  const int64_t outputs = pitch / groups;
  const int64_t depth = patches.depth;
  const int64_t group_size = packed_size<float>(depth, outputs);
  const Ref<Storage> copy = packed_filters(problem);
  const auto* filters = reinterpret_cast<const float*>(copy->data());
  float* y = problem.y.data<float>();

  // Threads divide the channels by groups if there are several.
  const int64_t unit = groups > 1 ? outputs : kCols;
  Piece piece{.rows = pixels_at_once(depth, outputs, groups)};
  // Otherwise each piece would cut the same patches.
  if (patches.are_pixels() || groups > 1) piece.cols = unit;
  const Bounds* bounds = problem.epilogue.bounds();
  share_result<float>(
      patches.count, pitch, depth, unit, kReadingRows, piece, [&](const Rectangle& part) HWY_ATTR {
        const int64_t cols = std::min(part.cols, outputs);
        const int64_t block =
            even_part(part.rows, pixels_at_once(depth, cols, part.cols / cols), kTileRows);
        const Scratch<float> buffer(patches.buffer_size(block));
        for (int64_t first = part.row; first < part.row + part.rows; first += block) {
          const int64_t count = std::min(block, part.row + part.rows - first);
          for (int64_t col = part.col; col < part.col + part.cols; col += cols) {
            const int64_t group = col / outputs;
            multiply_by_panels<float>({count,
                                       cols,
                                       depth,
                                       patches.cut(first, count, group, buffer.data()),
                                       {filters + group * group_size + col % outputs * depth},
                                       {y + first * pitch + col, pitch, 1},
                                       problem.bias ? problem.bias + col : nullptr},
                                      bounds);
          }
          if (!bounds) finish(problem, first, count, part.col, part.cols);
        }
      });
  return true;
}

void register_kernels() {
  finish_pixels = finish;
  patches::forward = forward;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
