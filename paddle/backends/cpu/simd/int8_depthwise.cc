// A depthwise filter has no second channel to pair up with, so its levels become floats. Each
// thread keeps the padded rows that its windows span, for a few vectors of channels at a time.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/int8_depthwise.cc"
#include <hwy/foreach_target.h>

#include <numeric>

#include "paddle/backends/cpu/int8_products.h"
#include "paddle/backends/cpu/simd/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kStep = kLanes<float>;

class DepthwiseProduct {
 public:
  explicit DepthwiseProduct(const Int8Problem& problem)
      : problem_(problem),
        down_(problem.axis(1)),
        across_(problem.axis(0)),
        channels_(problem.inputs()),
        taps_(down_.taps * across_.taps),
        results_(round_up(across_.results, kPixels)),
        width_((results_ - 1) * across_.stride + across_.reach()) {}

  void run() const {
    const int64_t size = round_up(channels_, kStep) * taps_;
    const Ref<Storage> weight =
        packed(problem_.weight, {int8::kFilters}, size * sizeof(float), [&](std::byte* bytes) {
          auto* filters = reinterpret_cast<float*>(bytes);
          const int8_t* levels = problem_.weight.data<int8_t>();
          for (int64_t i = 0; i < size; ++i) {
            const int64_t channel = i / kStep / taps_ * kStep + i % kStep;
            filters[i] = channel < channels_ ? levels[channel * taps_ + i / kStep % taps_] : 0;
          }
        });
    const auto* filters = reinterpret_cast<const float*>(weight->data());
    const int64_t rows = problem_.y_shape[0].value() * down_.results;
    parallel_for(rows, across_.results * size / 4, [&](int64_t begin, int64_t end) {
      const Scratch<float> ring(down_.reach() * width_ * kChannels);
      const Scratch<int32_t> sums((kBandPixels + results_) * kChannels);
      const Scratch<int64_t> pixels(kBandPixels + results_);
      std::fill_n(ring.data(), down_.reach() * width_ * kChannels, 0);
      for (int64_t channel = 0; channel < channels_; channel += kChannels)
        convolve(begin, end, channel, filters, {ring.data(), sums.data(), pixels.data()});
    });
  }

 private:
  static constexpr int kPixels = 7;
  static constexpr int64_t kChannels = 64;
  static constexpr int64_t kBandPixels = 48;

  struct Buffers {
    float* ring;  // [reach, kChannels / kStep, width, kStep]
    int32_t* sums;
    int64_t* pixels;
  };

  // The columns of padding are never written, and so stay zero.
  void fill_row(int64_t image, int64_t row, int64_t channel, int64_t count, float* target) const {
    const int64_t pitch = channels_;
    const int64_t cols = std::min(across_.size, width_ - across_.padding);
    if (!down_.holds(row)) return void(std::fill_n(target, width_ * round_up(count, kStep), 0));
    const int8_t* source =
        problem_.x.data<int8_t>() + (image * down_.size + row) * across_.size * pitch + channel;
    each_vector<float>(count, [&](auto at) PADDLE_VECTOR {
      float* const line = target + at.index * width_ + across_.padding * kStep;
      for (int64_t col = 0; col < cols; ++col)
        hn::Store(to_float(load_levels(at, source + col * pitch)), Tag<float>(),
                  line + col * kStep);
    });
  }

  // One row of results, for one vector of channels, which lies at `offset` in each of the lines.
  HWY_INLINE void add_windows(std::span<const float* const> lines, int64_t offset,
                              const float* filters, int32_t* sums) const {
    const Tag<float> tag;
    const ConvAxis across = across_;
    const int64_t pitch = across.stride * kStep;
    for (int64_t col = 0; col < across.results; col += kPixels) {
      Vec<float> totals[kPixels];
#pragma GCC unroll 7
      for (auto& total : totals) total = hn::Zero(tag);
      const float* filter = filters;
      for (const float* line : lines) {
        line += offset + col * pitch;
        for (int64_t k = across.taps; k > 0;
             --k, line += across.dilation * kStep, filter += kStep) {
          const auto weight = hn::LoadU(tag, filter);
#pragma GCC unroll 7
          for (int p = 0; p < kPixels; ++p)
            totals[p] = hn::MulAdd(hn::Load(tag, line + p * pitch), weight, totals[p]);
        }
      }
#pragma GCC unroll 7
      for (int p = 0; p < kPixels; ++p) {
        hn::Store(hn::ConvertInRangeTo(Tag<int32_t>(), totals[p]), Tag<int32_t>(),
                  sums + (col + p) * kChannels);
      }
    }
  }

  // These rows of results, which are counted through all images.
  void convolve(int64_t begin, int64_t end, int64_t channel, const float* filters,
                Buffers buffers) const {
    const int64_t count = std::min(kChannels, channels_ - channel);
    std::vector<const float*> lines(down_.taps);
    std::vector<int64_t> held(down_.reach(), -1);  // the row in each place of the ring
    int64_t waiting = 0;
    for (int64_t result = begin; result < end; ++result) {
      const int64_t image = result / down_.results;
      if (result % down_.results == 0) std::ranges::fill(held, -1);
      for (int64_t tap = 0; tap < down_.taps; ++tap) {
        const int64_t row = result % down_.results * down_.stride + tap * down_.dilation;
        const int64_t place = row % down_.reach();
        float* const line = buffers.ring + place * width_ * kChannels;
        if (std::exchange(held[place], row) != row)
          fill_row(image, row - down_.padding, channel, count, line);
        lines[tap] = line;
      }
      for (int64_t i = 0; i < count; i += kStep) {
        add_windows(lines, i * width_, filters + (channel + i) * taps_,
                    buffers.sums + waiting * kChannels + i);
      }
      std::iota(buffers.pixels + waiting, buffers.pixels + waiting + across_.results,
                result * across_.results);
      waiting += across_.results;
      if (waiting < kBandPixels && result + 1 < end) continue;
      int8::write_results(
          problem_, {buffers.sums, kChannels, std::span(buffers.pixels, std::exchange(waiting, 0)),
                     channel, count});
    }
  }

  const Int8Problem& problem_;
  ConvAxis down_, across_;
  int64_t channels_, taps_, results_, width_;
};

void register_kernels() {
  int8::depthwise = [](const Int8Problem& problem) { DepthwiseProduct(problem).run(); };
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
