// With few channels, cutting a patch costs as much as multiplying it. So the windows of such a
// convolution are read where they lie, in a padded copy of some rows.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/windows.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/patches-inl.h"
#include "paddle/backends/cpu/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMostPixels = 8;
// The weight's gradient takes neighbours in threes, which then need only one register for an
// offset.
constexpr int kRun = 3;
constexpr int kMostRuns = kTileRows * kTileVectors / kRun;

// The windows of some consecutive pixels of the result.
struct Band {
  const float* image;
  const int64_t* corners;  // of each pixel's window in the image, and kMostPixels spare
  int64_t first_pixel, pixels;
};

class Windows {
 public:
  explicit Windows(const ConvProblem& problem)
      : x_(problem.x),
        down_(problem, 1),
        across_(problem, 0),
        channels_(x_.size(1)),
        outputs_(problem.y.size(1)),
        pitch_(across_.padded_size() * channels_),
        band_(
            even_part(down_.results, std::max<int64_t>(6144 / (across_.results * outputs_), 1), 1)),
        depth_(down_.taps * across_.taps * channels_),
        corners_(band_ * across_.results + kMostPixels),
        offsets_(depth_) {
    int64_t* corner = corners_.data();
    for (int64_t row = 0; row < band_; ++row)
      corner = count_from(row * down_.stride * pitch_, across_.stride * channels_, across_.results,
                          corner);
    std::fill_n(corner, kMostPixels, 0);
    int64_t* offset = offsets_.data();
    for (int64_t row = 0; row < down_.reach(); row += down_.dilation) {
      for (int64_t col = 0; col < across_.reach(); col += across_.dilation)
        offset = count_from(row * pitch_ + col * channels_, 1, channels_, offset);
    }
  }

  static bool suit(const ConvProblem& problem) {
    if (problem.x.rank() > 4 || problem.conv.groups != 1 || problem.x.size(1) >= 16) return false;
    const ConvAxis down(problem, 1);
    const ConvAxis across(problem, 0);
    return !(down.is_plain() && across.is_plain()) && down.is_snug() && across.is_snug();
  }

  // Of each element of a patch from its corner.
  std::span<const int64_t> offsets() const { return {offsets_.data(), offsets_.data() + depth_}; }
  int64_t rows() const { return x_.size(0) * down_.results; }
  int64_t row_cost() const { return across_.results * ceil_div(outputs_, kStep) * (depth_ + 8); }

  template <class Body>
  void each_band(int64_t begin, int64_t end, const Body& body) const {
    const auto rows_read = [&](int64_t rows) { return (rows - 1) * down_.stride + down_.reach(); };
    const Scratch<float> padded(rows_read(band_) * pitch_ + kRun);
    std::fill_n(padded.data(), rows_read(band_) * pitch_ + kRun, 0);
    for (int64_t i = begin, count = 0; i < end; i += count) {
      const int64_t top = i % down_.results;
      count = std::min({band_, end - i, down_.results - top});
      copy_rows(i / down_.results, down_.start(top), rows_read(count), padded.data());
      body(Band{padded.data(), corners_.data(), i * across_.results, count * across_.results});
    }
  }

 private:
  static int64_t* count_from(int64_t first, int64_t step, int64_t count, int64_t* target) {
    for (int64_t i = 0; i < count; ++i) target[i] = first + i * step;
    return target + count;
  }

  void copy_rows(int64_t image, int64_t top, int64_t count, float* target) const {
    const int64_t line = across_.size * channels_;
    const int64_t channel_stride = channels_ > 1 ? x_.stride(1) : 1;
    const int64_t col_stride = x_.stride(-1);
    const int64_t row_stride = x_.rank() == 4 ? x_.stride(2) : 0;
    float* const corner = x_.data<float>() + image * x_.stride(0);
    target += across_.padding * channels_;
    for (int64_t row = top; row < top + count; ++row, target += pitch_) {
      float* const source = corner + row * row_stride;
      if (!down_.holds(row)) {
        std::fill_n(target, line, 0);
      } else if (channel_stride == 1 && col_stride == channels_) {
        each_vector<float>(line, [=](auto at) PADDLE_VECTOR { at.store(target, at.load(source)); });
      } else {
        block_copy(DType::kFloat32, DType::kFloat32)(
            {reinterpret_cast<std::byte*>(target), channels_, 1},
            {reinterpret_cast<std::byte*>(source), col_stride, channel_stride}, across_.size,
            channels_);
      }
    }
  }

  const Tensor& x_;
  ConvAxis down_, across_;
  int64_t channels_, outputs_, pitch_, band_, depth_;
  Scratch<int64_t> corners_, offsets_;
};

template <int kVectors>
Lanes<float, true> last_of(int64_t cols) {
  return {(kVectors - 1) * kStep, static_cast<size_t>(cols - (kVectors - 1) * kStep)};
}

// y [pixels, cols] = the bias + the patches * one panel of filters.
template <int kVectors>
HWY_NOINLINE void multiply(const Band band, std::span<const int64_t> offsets, const float* panel,
                           const float* bias, Matrix<float> y, int64_t cols) {
  constexpr int kPixels = kVectors == 1 ? kMostPixels : kTileRows;
  const Tag<float> tag;
  HWY_ALIGN float start[kCols] = {};
  if (bias) std::copy_n(bias, cols, start);
  const auto last = last_of<kVectors>(cols);
  for (int64_t first = 0; first < band.pixels; first += kPixels) {
    const float* corners[kPixels];
    Vec<float> sums[kPixels][kVectors];
#pragma GCC unroll 24
    for (int i = 0; i < kPixels * kVectors; ++i) {
      corners[i / kVectors] = band.image + band.corners[first + i / kVectors];
      sums[i / kVectors][i % kVectors] = hn::Load(tag, start + i % kVectors * kStep);
    }
    const float* filters = panel;
    for (const int64_t offset : offsets) {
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
      if (first + p == band.pixels) break;
      float* pixel = y.at(first + p, 0).data;
#pragma GCC unroll 4
      for (int v = 0; v + 1 < kVectors; ++v) hn::StoreU(sums[p][v], tag, pixel + v * kStep);
      last.store(pixel, sums[p][kVectors - 1]);
    }
  }
}

bool forward(const ConvProblem& problem) {
  static constexpr auto kKernels = []<int... i>(std::integer_sequence<int, i...>) {
    return std::array{multiply<i + 1>...};
  }(std::make_integer_sequence<int, kTileVectors>());
  if (!Windows::suit(problem)) return false;
  const Windows windows(problem);
  if (windows.rows() < thread_count()) return false;
  const Ref<Storage> copy = packed_filters(problem);
  const auto* filters = reinterpret_cast<const float*>(copy->data());
  const int64_t outputs = problem.y.size(1);
  const Matrix<float> y{problem.y.data<float>(), outputs, 1};
  balanced_for(windows.rows(), windows.row_cost(), [&](int64_t begin, int64_t end) {
    windows.each_band(begin, end, [&](const Band& band) {
      for (int64_t col = 0; col < outputs; col += kCols) {
        const int64_t cols = std::min(kCols, outputs - col);
        kKernels[(cols - 1) / kStep](
            band, windows.offsets(), filters + col * std::ssize(windows.offsets()),
            problem.bias ? problem.bias + col : nullptr, y.at(band.first_pixel, col), cols);
      }
      finish_pixels(problem, band.first_pixel, band.pixels, 0, outputs);
    });
  });
  return true;
}

// sums [kRuns * kRun, cols] += the runs of the patches, transposed, * grad [pixels, cols].
template <int kRuns, int kVectors>
HWY_NOINLINE void correlate(const Band band, const int64_t* runs, Matrix<const float> grad,
                            Matrix<float> sums, int64_t cols) {
  const Tag<float> tag;
  const auto last = last_of<kVectors>(cols);
  const float* starts[kRuns];
  Vec<float> tile[kRuns * kRun][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRuns * kRun * kVectors; ++i) {
    starts[i / kVectors / kRun] = band.image + runs[i / kVectors / kRun];
    tile[i / kVectors][i % kVectors] = hn::Zero(tag);
  }
  const float* pixel = grad.data;
  for (const int64_t corner : std::span(band.corners, band.pixels)) {
    Vec<float> factors[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v + 1 < kVectors; ++v) factors[v] = hn::LoadU(tag, pixel + v * kStep);
    factors[kVectors - 1] = last.load(pixel);
    pixel += grad.row_stride;
#pragma GCC unroll 24
    for (int k = 0; k < kRuns * kRun; ++k) {
      const auto input = splat(starts[k / kRun][corner + k % kRun]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) add_product(tile[k][v], input, factors[v]);
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < kRuns * kRun * kVectors; ++i) {
    float* sum = sums.at(i / kVectors, i % kVectors * kStep).data;
    hn::StoreU(hn::LoadU(tag, sum) + tile[i / kVectors][i % kVectors], tag, sum);
  }
}

void correlate_band(const Band& band, std::span<const int64_t> runs, Matrix<const float> grad,
                    Matrix<float> sums, int64_t outputs) {
  static constexpr auto kKernels = []<int... i>(std::integer_sequence<int, i...>) {
    return std::array{correlate<std::min(i % kMostRuns + 1, kMostRuns / (i / kMostRuns + 1)),
                                i / kMostRuns + 1>...};
  }(std::make_integer_sequence<int, kTileVectors * kMostRuns>());
  for (int64_t col = 0; col < outputs; col += kCols) {
    const int64_t cols = std::min(kCols, outputs - col);
    const int64_t vectors = ceil_div(cols, kStep);
    for (int64_t run = 0, count = 0; run < std::ssize(runs); run += count) {
      count = even_part(std::ssize(runs) - run, kMostRuns / vectors, 1);
      for (int64_t first = 0; first < band.pixels; first += kShortSum) {
        Band part = band;
        part.corners += first;
        part.pixels = std::min(kShortSum, band.pixels - first);
        kKernels[(vectors - 1) * kMostRuns + count - 1](part, &runs[run],
                                                        grad.at(band.first_pixel + first, col),
                                                        sums.at(run * kRun, col), cols);
      }
    }
  }
}

bool weight_grad(const ConvProblem& problem) {
  if (!Windows::suit(problem)) return false;
  const Windows windows(problem);
  std::vector<int64_t> runs;
  std::vector<int64_t> rows;  // of the sums, for each element of a patch
  for (const int64_t offset : windows.offsets()) {
    if (runs.empty() || offset >= runs.back() + kRun) runs.push_back(offset);
    rows.push_back((std::ssize(runs) - 1) * kRun + offset - runs.back());
  }
  const int64_t outputs = problem.y.size(1);
  const int64_t pitch = round_up(outputs, kStep);
  const Matrix<const float> grad{problem.y.data<float>(), outputs, 1};
  const ParallelSum<float> sums(windows.rows(), windows.row_cost(), std::ssize(runs) * kRun * pitch,
                                [&](int64_t begin, int64_t end, float* own) {
                                  windows.each_band(begin, end, [&](const Band& band) {
                                    correlate_band(band, runs, grad, {own, pitch, 1}, outputs);
                                  });
                                });

  const int64_t channels = problem.x.size(1);
  float* weight = problem.weight.data<float>();
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (size_t k = channel; k < rows.size(); k += channels)
        *weight++ = sums.data()[rows[k] * pitch + output];
    }
  }
  return true;
}

void register_kernels() {
  windows::forward = forward;
  windows::weight_grad = weight_grad;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
