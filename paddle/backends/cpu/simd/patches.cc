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

// These write whole vectors, so a patch is filled in order and has a vector to spare.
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

// For the input's gradient: each row of taps as the panels of [outputs, taps across * channels].
class FiltersByRow {
 public:
  FiltersByRow(const Tensor& weight, int64_t rows)
      : depth_(weight.size(0)),
        line_(weight.numel() / depth_ / rows),
        size_(packed_size<float>(depth_, line_)),
        panels_(rows * size_) {
    const int64_t channels = weight.size(1);
    const int64_t taps = rows * line_ / channels;
    const Scratch<float> by_tap(weight.numel());
    for (int64_t k = 0; k < weight.numel(); k += taps * channels)
      transpose(by_tap.data() + k, channels, weight.data<float>() + k, taps, taps, channels);
    for (int64_t row = 0; row < rows; ++row)
      pack_panels<float>({by_tap.data() + row * line_, rows * line_, 1}, depth_, line_,
                         panels_.data() + row * size_);
  }

  // What some pixels of the result's gradient give to one row of each of their windows.
  void multiply(int64_t row, const float* grad, int64_t pixels, int64_t cols, float* runs) const {
    multiply_by_panels<float>(
        {pixels, cols, depth_, {grad, depth_, 1}, {panels_.data() + row * size_}, {runs, cols, 1}});
  }

 private:
  int64_t depth_, line_, size_;
  Scratch<float> panels_;
};

// Where windows tile the image, as in the usual upsampling, the products are the result.
void spread_over_tiles(const ConvProblem& problem, const ConvAxis& down, const ConvAxis& across) {
  const FiltersByRow filters(problem.weight, down.taps);
  const int64_t depth = problem.y.size(1);
  const int64_t line = across.taps * problem.x.size(1);
  const int64_t width = across.results;
  parallel_for(problem.x.size(0) * down.size, width * line * (depth + 8) / kStep + 1,
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t row = begin; row < end; ++row) {
                   filters.multiply(row % down.taps,
                                    problem.y.data<float>() + row / down.taps * width * depth,
                                    width, line, problem.x.data<float>() + row * width * line);
                 }
               });
}

// Otherwise they are added up in a padded image.
void spread_and_add(const ConvProblem& problem, const ConvAxis& down, const ConvAxis& across) {
  const FiltersByRow filters(problem.weight, down.taps);
  const int64_t depth = problem.y.size(1);
  const int64_t channels = problem.x.size(1);
  const int64_t line = across.taps * channels;
  const int64_t cols = round_up(line, kStep);
  const int64_t pitch = across.padded_size() * channels;
  const int64_t pixels = down.results * across.results;
  const int64_t block = std::max<int64_t>(4096 / cols / across.results, 1);
  parallel_for(
      problem.x.size(0), pixels * down.taps * cols * (depth + 8) / kStep,
      [&, down, across](int64_t begin, int64_t end) HWY_ATTR {
        const Tag<float> tag;
        const Scratch<float> runs(block * across.results * cols);
        const Scratch<float> sums(down.padded_size() * pitch + kStep);
        for (int64_t image = begin; image < end; ++image) {
          clear_run(down.padded_size() * pitch, sums.data());
          for (int64_t top = 0; top < down.results; top += block) {
            const int64_t rows = std::min(block, down.results - top);
            const float* grad =
                problem.y.data<float>() + (image * pixels + top * across.results) * depth;
            for (int64_t tap = 0; tap < down.taps; ++tap) {
              filters.multiply(tap, grad, rows * across.results, cols, runs.data());
              // Neighbours in a row overlap, and a load that overlaps a recent store is slow.
              for (int64_t col = 0; col < across.results; ++col) {
                for (int64_t row = 0; row < rows; ++row) {
                  const float* run = runs.data() + (row * across.results + col) * cols;
                  float* target = sums.data() +
                                  ((top + row) * down.stride + tap * down.dilation) * pitch +
                                  col * across.stride * channels;
                  each_vector<float>(line, [=](auto at) PADDLE_VECTOR {
                    const auto terms = at.pad(hn::LoadU(tag, run + at.index), splat(0.0F));
                    hn::StoreU(hn::LoadU(tag, target + at.index) + terms, tag, target + at.index);
                  });
                }
              }
            }
          }
          for (int64_t row = 0; row < down.size; ++row) {
            std::copy_n(
                sums.data() + (row + down.padding) * pitch + across.padding * channels,
                across.size * channels,
                problem.x.data<float>() + (image * down.size + row) * across.size * channels);
          }
        }
      });
}

bool input_grad(const ConvProblem& problem) {
  if (problem.x.rank() > 4 || problem.conv.groups != 1) return false;
  const ConvAxis down(problem, 1);
  const ConvAxis across(problem, 0);
  if (down.taps * across.taps == 1) return false;
  const auto tiles = [](const ConvAxis& axis) {
    return axis.taps == axis.stride && axis.reach() == axis.taps && axis.padding == 0 &&
           axis.results * axis.taps == axis.size;
  };
  if (tiles(down) && tiles(across)) {
    spread_over_tiles(problem, down, across);
    return true;
  }
  // oneDNN is as fast once the channels fill its vectors, and can share one image among threads.
  const auto is_snug = [](const ConvAxis& axis) { return axis.padded_size() <= 4 * axis.size; };
  if (problem.x.size(1) >= 16 || problem.x.size(0) < thread_count() || across.dilation != 1 ||
      !is_snug(down) || !is_snug(across))
    return false;
  spread_and_add(problem, down, across);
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
