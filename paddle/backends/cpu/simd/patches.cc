// A convolution as a matrix product: the patches [pixels, taps * channels] of a few pixels at a
// time, cut out while they fit in cache, by the filters [taps * channels, outputs].

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/patches.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/epilogue-inl.h"
#include "paddle/backends/cpu/simd/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kCols = kPanelCols<float>;
constexpr int64_t kStep = kLanes<float>;

// These write whole vectors, so a buffer is filled in order and has a vector to spare.
HWY_INLINE void copy_run(const float* source, int64_t count, float* target) {
  each_vector<float>(count, [=](auto at) PADDLE_VECTOR {
    hn::StoreU(at.load(source), Tag<float>(), target + at.index);
  });
}

HWY_INLINE void clear_run(int64_t count, float* target) {
  for (int64_t i = 0; i < count; i += kStep) hn::StoreU(splat(0.0F), Tag<float>(), target + i);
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

  bool are_pixels() const {
    const auto is_plain = [](const ConvAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.results == axis.size;
    };
    return is_plain(down) && is_plain(across);
  }

  int64_t buffer_size(int64_t pixels) const { return are_pixels() ? 0 : pixels * depth + kStep; }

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
      target += run * depth;
    }
    return {buffer, depth, 1};
  }

  ConvAxis down, across;
  int64_t channels, inputs, depth, count;

 private:
  // Takes a copy, which no store can alias.
  static HWY_INLINE void cut_along_row(const Patches self, const float* image, int64_t top,
                                       int64_t left, int64_t pixels, float* target) {
    const auto& [down, across, channels, inputs, depth, count, x, end] = self;
    const int64_t line = across.taps * inputs;
    const int64_t pitch = down.dilation * across.size * channels;
    const int64_t bottom = top + down.reach() - 1;
    // Then a row of a window is one run, and reading a vector past it is safe.
    const bool is_easy = across.dilation == 1 && inputs == channels && top >= 0 &&
                         bottom < down.size &&
                         end - image >= (bottom + 1) * across.size * channels + kStep;
    for (; pixels > 0; --pixels, left += across.stride) {
      if (is_easy && left >= 0 && left + across.taps <= across.size) {
        const float* source = image + (top * across.size + left) * channels;
        for (int64_t y = 0; y < down.taps; ++y, source += pitch, target += line) {
#pragma GCC unroll 1
          for (int64_t i = 0; i < line; i += kStep) {
            hn::StoreU(hn::LoadU(Tag<float>(), source + i), Tag<float>(), target + i);
          }
        }
        continue;
      }
      for (int64_t row = top; row <= bottom; row += down.dilation) {
        for (int64_t col = left; col < left + across.reach();
             col += across.dilation, target += inputs) {
          down.holds(row) && across.holds(col)
              ? copy_run(image + (row * across.size + col) * channels, inputs, target)
              : clear_run(inputs, target);
        }
      }
    }
  }

  const float *x_, *end_;
};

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

// Where windows tile the image, as in the usual upsampling, each row of taps is one product.
bool input_grad(const ConvProblem& problem) {
  if (problem.x.rank() > 4 || problem.conv.groups != 1) return false;
  const ConvAxis down(problem, 1);
  const ConvAxis across(problem, 0);
  const auto tiles = [](const ConvAxis& axis) {
    return axis.taps == axis.stride && axis.reach() == axis.taps && axis.padding == 0 &&
           axis.results * axis.taps == axis.size;
  };
  const int64_t taps = down.taps * across.taps;
  if (!tiles(down) || !tiles(across) || taps == 1) return false;
  const int64_t depth = problem.weight.size(0);
  const int64_t channels = problem.x.size(1);
  const int64_t line = across.taps * channels;

  const Scratch<float> by_tap(depth * taps * channels);
  for (int64_t k = 0; k < depth * taps * channels; k += taps * channels)
    transpose(by_tap.data() + k, channels, problem.weight.data<float>() + k, taps, taps, channels);
  const int64_t size = packed_size<float>(depth, line);
  const Scratch<float> filters(down.taps * size);
  for (int64_t tap = 0; tap < down.taps; ++tap) {
    pack_panels<float>({by_tap.data() + tap * line, taps * channels, 1}, depth, line,
                       filters.data() + tap * size);
  }
  const int64_t width = across.results;
  parallel_for(problem.x.size(0) * down.size, width * line * (depth + 8) / kStep + 1,
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t row = begin; row < end; ++row) {
                   multiply_by_panels<float>(
                       {width,
                        line,
                        depth,
                        {problem.y.data<float>() + row / down.taps * width * depth, depth, 1},
                        {filters.data() + row % down.taps * size},
                        {problem.x.data<float>() + row * width * line, line, 1}});
                 }
               });
  return true;
}

// One long product of the patches and the result's gradient.
bool weight_grad(const ConvProblem& problem) {
  constexpr int64_t kPixelsAtOnce = 192;
  const Tensor& weight = problem.weight;
  if (problem.x.rank() > 4 || problem.conv.groups != 1) return false;
  const Patches patches(problem);
  const int64_t outputs = weight.size(0);
  const int64_t depth = patches.depth;
  if (outputs < 16 || depth == patches.inputs) return false;

  // Each thread sums over its own pixels.
  const int64_t shares =
      std::min<int64_t>(thread_count(), ceil_div(patches.count, 2 * kPixelsAtOnce));
  const Tensor partial = Tensor::empty({shares, depth, outputs}, DType::kFloat32);
  float* sums = partial.data<float>();
  const float* grad = problem.y.data<float>();

  const auto add_share = [&](int64_t share) HWY_ATTR {
    const int64_t begin = patches.count * share / shares;
    const int64_t end = patches.count * (share + 1) / shares;
    const int64_t step = even_part(end - begin, kPixelsAtOnce, 1);
    const Scratch<float> buffer(patches.buffer_size(step));
    for (int64_t first = begin; first < end; first += step) {
      const int64_t count = std::min(step, end - first);
      gemm<float>({depth,
                   outputs,
                   count,
                   patches.cut(first, count, 0, buffer.data()).transposed(),
                   {grad + first * outputs, outputs, 1},
                   {sums + share * depth * outputs, outputs, 1},
                   nullptr,
                   first > begin});
    }
  };
  parallel_for(shares, kGrain, [&](int64_t begin, int64_t end) {
    for (int64_t share = begin; share < end; ++share) add_share(share);
  });
  add_up_shares(sums, shares, depth * outputs);

  const Shape shape = {outputs, patches.inputs, depth / patches.inputs};
  copy(partial.alias({shape, {1, outputs, patches.inputs * outputs}}),
       weight.alias({shape, row_major_strides(shape)}));
  return true;
}

void register_kernels() {
  finish_pixels = finish;
  patches::forward = forward;
  patches::input_grad = input_grad;
  patches::weight_grad = weight_grad;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
