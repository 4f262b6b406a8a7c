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

// Lays out each group's filters as panels, whose rows are in the order of a patch.
void pack_filters(const ConvProblem& problem, const Patches& patches, float* packed) {
  const int64_t outputs = problem.weight.size(0) / problem.conv.groups;
  const int64_t panels = ceil_div(outputs, kCols);
  const int64_t depth = patches.depth;
  const int64_t taps = depth / patches.inputs;
  parallel_for(
      problem.conv.groups * panels, depth * kCols, [&](int64_t begin, int64_t end) HWY_ATTR {
        const Scratch<float> by_channel(depth * kCols);
        for (int64_t panel = begin; panel < end; ++panel) {
          const int64_t first = panel % panels * kCols;
          float* target = packed + panel * depth * kCols;
          pack_panels<float>(
              {problem.weight.data<float>() + (panel / panels * outputs + first) * depth, 1, depth},
              depth, std::min(kCols, outputs - first), taps == 1 ? target : by_channel.data());
          for (int64_t k = 0; taps > 1 && k < depth; ++k) {
            copy_run(by_channel.data() + k * kCols, kCols,
                     target + (k % taps * patches.inputs + k / taps) * kCols);
          }
        }
      });
}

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

// With few channels, cutting a patch costs as much as multiplying it. So the windows are read where
// they lie, in a padded copy of some rows.
struct Windows {
  const float* image;
  std::span<const int64_t> corners;  // of each pixel's window in the image, and kMostPixels spare
  std::span<const int64_t> offsets;  // of each element of a patch from its corner
  const float *panel, *bias;
  Matrix<float> y;
  int64_t pixels, cols;

  static constexpr int kMostPixels = 8;
};

template <int kVectors>
HWY_NOINLINE void multiply_windows(const Windows windows) {
  constexpr int kPixels = kVectors == 1 ? Windows::kMostPixels : kTileRows;
  const Tag<float> tag;
  HWY_ALIGN float bias[kCols] = {};
  if (windows.bias) std::copy_n(windows.bias, windows.cols, bias);
  const Lanes<float, true> last{(kVectors - 1) * kStep,
                                static_cast<size_t>(windows.cols - (kVectors - 1) * kStep)};
  for (int64_t first = 0; first < windows.pixels; first += kPixels) {
    const float* corners[kPixels];
    Vec<float> sums[kPixels][kVectors];
#pragma GCC unroll 24
    for (int i = 0; i < kPixels * kVectors; ++i) {
      corners[i / kVectors] = windows.image + windows.corners[first + i / kVectors];
      sums[i / kVectors][i % kVectors] = hn::Load(tag, bias + i % kVectors * kStep);
    }
    const float* filters = windows.panel;
    for (const int64_t offset : windows.offsets) {
      Vec<float> weights[kVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) weights[v] = hn::LoadU(tag, filters + v * kStep);
      filters += kCols;
#pragma GCC unroll 8
      for (int p = 0; p < kPixels; ++p) {
        const auto input = splat(corners[p][offset]);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) add_product(sums[p][v], input, weights[v]);
      }
    }
#pragma GCC unroll 8
    for (int p = 0; p < kPixels; ++p) {
      if (first + p == windows.pixels) break;
      float* y = windows.y.at(first + p, 0).data;
#pragma GCC unroll 4
      for (int v = 0; v + 1 < kVectors; ++v) hn::StoreU(sums[p][v], tag, y + v * kStep);
      last.store(y, sums[p][kVectors - 1]);
    }
  }
}

void convolve_in_place(const ConvProblem& problem, const Patches& patches, const float* filters) {
  static constexpr auto kKernels = []<int... i>(std::integer_sequence<int, i...>) {
    return std::array{multiply_windows<i + 1>...};
  }(std::make_integer_sequence<int, kTileVectors>());
  const auto& [down, across] = std::tie(patches.down, patches.across);
  const int64_t channels = patches.channels;
  const int64_t outputs = problem.y.size(1);
  const int64_t width = across.results;
  const int64_t pitch = across.padded_size() * channels;
  const int64_t band = even_part(down.results, std::max<int64_t>(6144 / (width * outputs), 1), 1);
  std::vector<int64_t> corners(band * width + Windows::kMostPixels);
  for (int64_t row = 0; row < band; ++row) {
    for (int64_t col = 0; col < width; ++col)
      corners[row * width + col] = row * down.stride * pitch + col * across.stride * channels;
  }
  std::vector<int64_t> offsets;
  for (int64_t row = 0; row < down.reach(); row += down.dilation) {
    for (int64_t col = 0; col < across.reach(); col += across.dilation) {
      for (int64_t channel = 0; channel < channels; ++channel)
        offsets.push_back(row * pitch + col * channels + channel);
    }
  }
  const int64_t cost = width * ceil_div(outputs, kStep) * (patches.depth + 8);
  parallel_for(problem.x.size(0) * down.results, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
    const auto rows_read = [&](int64_t rows) { return (rows - 1) * down.stride + down.reach(); };
    const Scratch<float> padded(rows_read(band) * pitch);
    std::fill_n(padded.data(), rows_read(band) * pitch, 0);
    const int64_t line = across.size * channels;
    for (int64_t i = begin, rows = 0; i < end; i += rows) {
      const int64_t top = i % down.results;
      rows = std::min({band, end - i, down.results - top});
      const float* image = problem.x.data<float>() + i / down.results * down.size * line;
      for (int64_t k = 0, row = down.start(top); k < rows_read(rows); ++k, ++row) {
        float* target = padded.data() + k * pitch + across.padding * channels;
        if (down.holds(row)) {
          each_vector<float>(line, [&, source = image + row * line](auto at)
                                       PADDLE_VECTOR { at.store(target, at.load(source)); });
        } else {
          std::fill_n(target, line, 0);
        }
      }
      for (int64_t col = 0; col < outputs; col += kCols) {
        const int64_t cols = std::min(kCols, outputs - col);
        kKernels[(cols - 1) / kStep](
            {padded.data(),
             corners,
             offsets,
             filters + col * patches.depth,
             problem.bias ? problem.bias + col : nullptr,
             {problem.y.data<float>() + i * width * outputs + col, outputs, 1},
             rows * width,
             cols});
      }
      finish(problem, i * width, rows * width, 0, outputs);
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
  const Ref<Storage> copy = problem.packed_weight(
      0, groups * group_size * sizeof(float),
      [&](std::byte* target) { pack_filters(problem, patches, reinterpret_cast<float*>(target)); });
  const auto* filters = reinterpret_cast<const float*>(copy->data());
  if (groups == 1 && patches.inputs < 16 && !patches.are_pixels() && patches.down.is_snug() &&
      patches.across.is_snug() && problem.x.size(0) * patches.down.results >= thread_count()) {
    convolve_in_place(problem, patches, filters);
    return true;
  }
  float* y = problem.y.data<float>();

  // Threads divide the channels by groups if there are several.
  const int64_t unit = groups > 1 ? outputs : kCols;
  share_result<float>(
      patches.count, pitch, depth, unit, kReadingRows, [&](const Rectangle& part) HWY_ATTR {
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
                                       problem.bias ? problem.bias + col : nullptr});
          }
          finish(problem, first, count, part.col, part.cols);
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
