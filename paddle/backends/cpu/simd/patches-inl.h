// The patches [pixels, taps * channels] of an image: each window of a convolution as one row.
#if defined(PADDLE_SIMD_PATCHES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_PATCHES_INL_H
#undef PADDLE_SIMD_PATCHES_INL_H
#else
#define PADDLE_SIMD_PATCHES_INL_H
#endif

#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/backends/cpu/simd/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

inline constexpr int64_t kCols = kPanelCols<float>;
inline constexpr int64_t kStep = kLanes<float>;

// These write whole vectors, so a patch is filled in order and has a vector to spare.
HWY_INLINE void copy_run(const float* source, int64_t count, float* target) {
  each_vector<float>(count, [=](auto at) PADDLE_VECTOR {
    hn::StoreU(at.load(source), Tag<float>(), target + at.index);
  });
}

HWY_INLINE void clear_run(int64_t count, float* target) {
  for (int64_t i = 0; i < count; i += kStep) hn::StoreU(splat(0.0F), Tag<float>(), target + i);
}

// Each group's filters as panels, whose rows are in the order of a patch.
inline Ref<Storage> packed_filters(const ConvProblem& problem) {
  const Tensor& weight = problem.weight;
  const int64_t groups = problem.conv.groups;
  const int64_t outputs = weight.size(0) / groups;
  const int64_t inputs = weight.size(1);
  const int64_t depth = weight.numel() / weight.size(0);
  const int64_t taps = depth / inputs;
  const int64_t panels = ceil_div(outputs, kCols);
  const auto pack = [&](std::byte* bytes) {
    parallel_for(groups * panels, depth * kCols, [&](int64_t begin, int64_t end) HWY_ATTR {
      const Scratch<float> by_channel(depth * kCols);
      for (int64_t panel = begin; panel < end; ++panel) {
        const int64_t first = panel % panels * kCols;
        float* target = reinterpret_cast<float*>(bytes) + panel * depth * kCols;
        pack_panels<float>(
            {weight.data<float>() + (panel / panels * outputs + first) * depth, 1, depth}, depth,
            std::min(kCols, outputs - first), taps == 1 ? target : by_channel.data());
        for (int64_t k = 0; taps > 1 && k < depth; ++k)
          copy_run(by_channel.data() + k * kCols, kCols,
                   target + (k % taps * inputs + k / taps) * kCols);
      }
    });
  };
  return problem.packed_weight(0, groups * panels * depth * kCols * sizeof(float), std::cref(pack));
}

class Patches {
 public:
  explicit Patches(const ConvProblem& problem)
      : down(problem, 1),
        across(problem, 0),
        channels(problem.x.size(1)),
        inputs(problem.weight.size(1)),
        depth(down.taps * across.taps * inputs),
        count(problem.x.size(0) * down.results * across.results),
        x_(problem.x.data<float>()),
        end_(x_ + problem.x.numel()) {}

  bool are_pixels() const { return down.is_plain() && across.is_plain(); }

  int64_t buffer_size(int64_t pixels) const { return are_pixels() ? 0 : pixels * pitch(); }

  // The patches of consecutive result pixels, in one group's channels.
  Matrix<const float> cut(int64_t first, int64_t pixels, int64_t group, float* buffer) const {
    if (are_pixels()) return {x_ + first * channels + group * inputs, channels, 1};
    float* target = buffer;
    for (int64_t pixel = first, run = 0; pixel < first + pixels; pixel += run) {
      const int64_t row = pixel / across.results;
      const int64_t col = pixel % across.results;
      run = std::min(first + pixels - pixel, across.results - col);
      const float* image = x_ + row / down.results * down.size * across.size * channels;
      cut_along_row(*this, image + group * inputs, down.start(row % down.results),
                    across.start(col), run, target);
      target += run * pitch();
    }
    return {buffer, pitch(), 1};
  }

  ConvAxis down, across;
  int64_t channels, inputs, depth, count;

 private:
  int64_t pitch() const { return depth + kStep; }

  // Takes a copy, which no store can alias.
  static HWY_INLINE void cut_along_row(const Patches self, const float* image, int64_t top,
                                       int64_t left, int64_t pixels, float* patches) {
    const auto& [down, across, channels, inputs, depth, count, x, end] = self;
    const int64_t line = across.taps * inputs;
    const bool is_dense = across.dilation == 1 && inputs == channels;
    for (int64_t row = top; row < top + down.reach(); row += down.dilation, patches += line) {
      float* target = patches;
      if (!down.holds(row)) {
        for (int64_t i = 0; i < pixels; ++i, target += self.pitch()) clear_run(line, target);
        continue;
      }
      const float* source = image + row * across.size * channels;
      // Up to this column a row of a window is one run, and reading a vector past it is safe.
      const int64_t last_easy =
          is_dense ? std::min(across.size, (end - source - kStep) / channels) - across.taps : -1;
      for (int64_t col = left; col < left + pixels * across.stride;
           col += across.stride, target += self.pitch()) {
        if (0 <= col && col <= last_easy) [[likely]] {
#pragma GCC unroll 1
          for (int64_t i = 0; i < line; i += kStep)
            hn::StoreU(hn::LoadU(Tag<float>(), source + col * channels + i), Tag<float>(),
                       target + i);
          continue;
        }
        for (int64_t tap = 0, at = col; tap < across.taps; ++tap, at += across.dilation) {
          across.holds(at) ? copy_run(source + at * channels, inputs, target + tap * inputs)
                           : clear_run(inputs, target + tap * inputs);
        }
      }
    }
  }

  const float *x_, *end_;
};

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
