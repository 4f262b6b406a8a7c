// The gradients of a convolution as matrix products.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/patch_gradients.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/patches-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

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

  if (problem.x.size(1) >= 16 || problem.x.size(0) < thread_count() || across.dilation != 1 ||
      !down.is_snug() || !across.is_snug())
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
  patches::input_grad = input_grad;
  patches::weight_grad = weight_grad;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
