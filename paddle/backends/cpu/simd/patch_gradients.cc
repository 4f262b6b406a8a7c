// The gradients of a convolution as matrix products.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/patch_gradients.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/patches-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// A row of the padded image meets every stride-th row of taps, starting from its phase. For each
// phase these are the panels of [such rows, last first, by outputs, taps across * channels].
class FiltersByPhase {
 public:
  FiltersByPhase(const Tensor& weight, const ConvAxis& down)
      : down_(down),
        outputs_(weight.size(0)),
        line_(weight.numel() / outputs_ / down.taps),
        most_(ceil_div(down.taps, down.stride)),
        size_(packed_size<float>(most_ * outputs_, line_)),
        panels_(std::min(down.stride, down.taps) * size_) {
    const int64_t channels = weight.size(1);
    const int64_t taps = down.taps * line_ / channels;
    const Scratch<float> by_tap(weight.numel());
    for (int64_t k = 0; k < weight.numel(); k += taps * channels)
      transpose(by_tap.data() + k, channels, weight.data<float>() + k, taps, taps, channels);
    for (int64_t row = 0; row < down.taps; ++row) {
      for (int64_t col = 0; col < line_; col += kCols) {
        pack_panels<float>({by_tap.data() + row * line_ + col, down.taps * line_, 1}, outputs_,
                           std::min(kCols, line_ - col), start(row) + col * most_ * outputs_);
      }
    }
  }

  // What one row of the padded image gets from the windows at each column. The result's gradient
  // `grad` is [columns, rows, outputs], of which the first row is `top`.
  void multiply(int64_t row, Matrix<const float> grad, int64_t top, int64_t columns, int64_t cols,
                float* runs) const {
    const int64_t first = std::max<int64_t>(ceil_div(row - down_.taps + 1, down_.stride), 0);
    const int64_t last = std::min(row / down_.stride, down_.results - 1);
    if (first > last) return void(std::fill_n(runs, columns * cols, 0));
    multiply_few_rows<float>(grad.at(0, (first - top) * outputs_),
                             start(row - first * down_.stride), most_ * outputs_ * kCols, {},
                             {runs, cols, 1}, columns, (last - first + 1) * outputs_, cols);
  }

 private:
  float* start(int64_t tap) const {
    return &panels_[tap % down_.stride * size_ +
                    (most_ - 1 - tap / down_.stride) * outputs_ * kCols];
  }

  ConvAxis down_;
  int64_t outputs_, line_, most_, size_;
  Scratch<float> panels_;
};

// Where windows tile the image, as in the usual upsampling, the products are the result.
void spread_over_tiles(const ConvProblem& problem, const ConvAxis& down, const ConvAxis& across) {
  const FiltersByPhase filters(problem.weight, down);
  const int64_t depth = problem.y.size(1);
  const int64_t line = across.taps * problem.x.size(1);
  const int64_t width = across.results;
  parallel_for(problem.x.size(0) * down.size, width * line * (depth + 8) / kStep + 1,
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 for (int64_t row = begin; row < end; ++row) {
                   const float* grad = problem.y.data<float>() + row / down.taps * width * depth;
                   filters.multiply(row % down.taps, {grad, depth, 1}, 0, width, line,
                                    problem.x.data<float>() + row * width * line);
                 }
               });
}

// Otherwise those of a row overlap, and are added up in a padded row.
void spread_and_add(const ConvProblem& problem, const ConvAxis& down, const ConvAxis& across) {
  const FiltersByPhase filters(problem.weight, down);
  const int64_t depth = problem.y.size(1);
  const int64_t channels = problem.x.size(1);
  const int64_t line = across.taps * channels;
  const int64_t cols = round_up(line, kStep);
  const int64_t pitch = across.padded_size() * channels + kStep;
  const int64_t width = across.results;
  const int64_t band = even_part(down.size, 16, 1);
  const int64_t column = ((band + down.taps) / down.stride + 1) * depth + kStep;
  parallel_for(
      problem.x.size(0) * down.size,
      width * ceil_div(down.taps, down.stride) * cols * (depth + 8) / kStep,
      [&, down, across](int64_t begin, int64_t end) HWY_ATTR {
        const Tag<float> tag;
        const Scratch<float> grad(width * column);
        const Scratch<float> runs(band * width * cols);
        const Scratch<float> sums(band * pitch);
        for (int64_t i = begin, rows = 0; i < end; i += rows) {
          const int64_t first = i % down.size + down.padding;
          rows = std::min({band, end - i, down.size - i % down.size});
          const int64_t top = std::max<int64_t>(ceil_div(first - down.taps + 1, down.stride), 0);
          for (int64_t row = top; row < down.results && row * down.stride < first + rows; ++row) {
            const float* pixel =
                problem.y.data<float>() + (i / down.size * down.results + row) * width * depth;
            for (int64_t col = 0; col < width; ++col, pixel += depth)
              copy_run(pixel, depth, &grad[col * column + (row - top) * depth]);
          }
          for (int64_t row = 0; row < rows; ++row)
            filters.multiply(first + row, {grad.data(), column, 1}, top, width, cols,
                             &runs[row * width * cols]);
          std::fill_n(sums.data(), rows * pitch, 0);
          // Neighbours in a row overlap, and a load that overlaps a recent store is slow.
          for (int64_t col = 0; col < width; ++col) {
            for (int64_t row = 0; row < rows; ++row) {
              const float* run = &runs[(row * width + col) * cols];
              float* target = &sums[row * pitch + col * across.stride * channels];
              each_vector<float>(line, [=](auto at) PADDLE_VECTOR {
                const auto terms = at.pad(hn::LoadU(tag, run + at.index), splat(0.0F));
                hn::StoreU(hn::LoadU(tag, target + at.index) + terms, tag, target + at.index);
              });
            }
          }
          for (int64_t row = 0; row < rows; ++row) {
            std::copy_n(&sums[row * pitch + across.padding * channels], across.size * channels,
                        problem.x.data<float>() + (i + row) * across.size * channels);
          }
        }
      });
}

bool input_grad(const ConvProblem& problem) {
  if (problem.x.rank() > 4 || problem.conv.groups != 1) return false;
  const ConvAxis down(problem, 1);
  const ConvAxis across(problem, 0);
  if (down.is_plain() && across.is_plain()) {
    const int64_t inputs = problem.x.size(1);
    const int64_t outputs = problem.y.size(1);
    gemm<float>({problem.x.numel() / inputs,
                 inputs,
                 outputs,
                 {problem.y.data<float>(), outputs, 1},
                 {problem.weight.data<float>(), inputs, 1},
                 {problem.x.data<float>(), inputs, 1}});
    return true;
  }
  if (down.taps * across.taps == 1) return false;
  const auto tiles = [](const ConvAxis& axis) {
    return axis.taps == axis.stride && axis.reach() == axis.taps && axis.padding == 0 &&
           axis.results * axis.taps == axis.size;
  };
  if (tiles(down) && tiles(across)) {
    spread_over_tiles(problem, down, across);
    return true;
  }
  // oneDNN is as fast once the channels fill its vectors.
  if (problem.x.size(1) >= 16 || down.dilation != 1 || across.dilation != 1 || !down.is_snug() ||
      !across.is_snug())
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
  if (patches.are_pixels()) {
    gemm<float>({outputs,
                 depth,
                 patches.count,
                 {problem.y.data<float>(), 1, outputs},
                 {problem.x.data<float>(), depth, 1},
                 {weight.data<float>(), depth, 1}});
    return true;
  }
  if (outputs < 16) return false;

  const float* grad = problem.y.data<float>();
  const auto add_pixels = [&](int64_t begin, int64_t end, float* own) HWY_ATTR {
    const int64_t step = even_part(end - begin, kPixelsAtOnce, 1);
    const Scratch<float> buffer(patches.buffer_size(step));
    for (int64_t first = begin; first < end; first += step) {
      const int64_t count = std::min(step, end - first);
      gemm<float>({depth,
                   outputs,
                   count,
                   patches.cut(first, count, 0, buffer.data()).transposed(),
                   {grad + first * outputs, outputs, 1},
                   {own, outputs, 1},
                   nullptr,
                   first > begin});
    }
  };
  const ParallelSum<float> sums(patches.count, kGrain / kPixelsAtOnce, depth * outputs, add_pixels);

  // From [taps, inputs, outputs], a cache line of outputs at a time.
  const int64_t taps = depth / patches.inputs;
  parallel_for(ceil_div(outputs, 16), 16 * depth, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch<float> by_tap(16 * depth);
    for (int64_t first = begin * 16; first < end * 16; first += 16) {
      const int64_t count = std::min<int64_t>(16, outputs - first);
      transpose(by_tap.data(), depth, sums.data() + first, outputs, count, depth);
      for (int64_t i = 0; i < count; ++i) {
        transpose(weight.data<float>() + (first + i) * depth, taps, by_tap.data() + i * depth,
                  patches.inputs, patches.inputs, taps);
      }
    }
  });
  return true;
}

void register_kernels() {
  patches::input_grad = input_grad;
  patches::weight_grad = weight_grad;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
