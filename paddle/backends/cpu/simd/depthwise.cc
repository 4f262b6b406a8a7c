// A depthwise convolution does little arithmetic for each byte. So a band of rows is copied, a
// cache line of channels at a time, into a dense slab with its padding, where no window has an
// edge. Groups that fit in a vector work the same way: each row has a plane for each of a group's
// inputs, in which that input fills the lanes of its group.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/depthwise.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

using V = Vec<float>;

// Eight sums hide the latency of the multiplications.
constexpr int64_t kChannels = 16;
constexpr int kVectors = kChannels / kLanes<float>;
constexpr int kPixels = 8 / kVectors;
constexpr int64_t kSlabElements = 16384;

// Calls `body(lanes, i)` for vector i of the kChannels from `first`, of which some may be missing.
template <bool kWhole, class Body>
HWY_INLINE void each_of_block(int64_t first, int64_t channels, const Body& body) {
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i) {
    const int64_t channel = first + i * kLanes<float>;
    if (kWhole || channel + kLanes<float> <= channels) {
      body(Lanes<float, false>{channel}, i);
    } else if (channel < channels) {
      body(Lanes<float, true>{channel, static_cast<size_t>(channels - channel)}, i);
    }
  }
}

class Depthwise {
 public:
  explicit Depthwise(const ConvProblem& problem)
      : problem_(problem),
        down_(problem, 1),
        across_(problem, 0),
        channels_(problem.x.size(1)),
        blocks_(ceil_div(channels_, kChannels)),
        planes_(problem.weight.size(1)),
        taps_(planes_ * down_.taps * across_.taps),
        slab_cols_((round_up(across_.results, kPixels) - 1) * across_.stride + across_.reach()),
        band_(even_part(down_.results,
                        std::max(kSlabElements / (row_size() * down_.stride), 2 * down_.reach()),
                        1)) {
    for (int64_t plane = 0; plane < planes_; ++plane) {
      for (int64_t row = 0; row < down_.reach(); row += down_.dilation)
        lines_.push_back(row * row_size() + plane * slab_cols_ * kChannels);
    }
  }

  // Wide padding and long strides would make a slab far larger than what is read from it.
  bool suits() const {
    return slab_rows(band_) * planes_ * slab_cols_ <=
           64 * taps_ * band_ * (across_.results + kPixels);
  }

  void forward() const {
    const Ref<Storage> filters =
        problem_.packed_weight(-1, blocks_ * taps_ * kChannels * sizeof(float),
                               [&](std::byte* target) { pack(reinterpret_cast<float*>(target)); });
    parallel_for(line_count(), line_cost(), [&](int64_t begin, int64_t end) {
      each_band(begin, end, reinterpret_cast<float*>(filters->data()), [&](const Band& band) {
        band.channel + kChannels <= channels_ ? convolve<true>(band) : convolve<false>(band);
      });
    });
  }

  // Each thread sums over its own lines.
  void weight_grad() const {
    const int64_t size = blocks_ * taps_ * kChannels;
    const int64_t shares =
        std::clamp<int64_t>(line_count() * line_cost() / kGrain, 1, thread_count());
    const Scratch<float> sums(shares * size);
    parallel_for(shares, kGrain, [&](int64_t begin, int64_t end) {
      for (int64_t share = begin; share < end; ++share) {
        std::fill_n(sums.data() + share * size, size, 0);
        each_band(line_count() * share / shares, line_count() * (share + 1) / shares,
                  sums.data() + share * size, [&](const Band& band) {
                    band.channel + kChannels <= channels_ ? correlate<true>(band)
                                                          : correlate<false>(band);
                  });
      }
    });
    add_up_shares(sums.data(), shares, size);
    for (int64_t first = 0; first < channels_; first += kChannels) {
      transpose(problem_.weight.data<float>() + first * taps_, taps_, sums.data() + first * taps_,
                kChannels, std::min(kChannels, channels_ - first), taps_);
    }
  }

 private:
  struct Band {
    int64_t image, top, rows, channel;
    float* slab;
    float* filters;
  };

  // Threads take rows, as they do in the layers around. If those are too few, they take lines of
  // one block of channels.
  int64_t row_count() const { return problem_.x.size(0) * down_.results; }
  int64_t parts() const { return row_count() < 4 * threads_ ? blocks_ : 1; }
  int64_t line_count() const { return row_count() * parts(); }
  int64_t line_cost() const { return across_.results * channels_ * (taps_ + 8) / 8 / parts() + 1; }

  template <class Body>
  void each_band(int64_t begin, int64_t end, float* filters, const Body& body) const {
    const int64_t rows = row_count();
    const Scratch<float> slab(slab_rows(band_) * row_size());
    std::fill_n(slab.data(), slab_rows(band_) * row_size(), 0);
    for (int64_t i = begin, count = 0; i < end; i += count) {
      const int64_t top = i % down_.results;
      count = std::min({band_, end - i, down_.results - top});
      for (int64_t block = i / rows, last = block + blocks_ / parts(); block < last; ++block) {
        body(Band{i % rows / down_.results, top, count, block * kChannels, slab.data(),
                  filters + block * taps_ * kChannels});
      }
    }
  }

  int64_t slab_rows(int64_t rows) const { return (rows - 1) * down_.stride + down_.reach(); }

  int64_t row_size() const { return planes_ * slab_cols_ * kChannels; }

  // As [blocks, planes, rows, columns, kChannels].
  void pack(float* target) const {
    std::fill_n(target, blocks_ * taps_ * kChannels, 0);
    for (int64_t first = 0; first < channels_; first += kChannels) {
      transpose(target + first * taps_, kChannels, problem_.weight.data<float>() + first * taps_,
                taps_, taps_, std::min(kChannels, channels_ - first));
    }
  }

  // The columns of padding are never written, and so stay zero.
  template <bool kWhole>
  HWY_INLINE void fill_slab(const Band& band) const {
    const int64_t channels = channels_;
    const int64_t channel = band.channel;
    const int64_t cols = std::min(across_.size, slab_cols_ - across_.padding);
    const float* image =
        problem_.x.data<float>() + band.image * down_.size * across_.size * channels;
    const int64_t planes = planes_;
    const hn::RebindToSigned<Tag<float>> integers;
    const auto group_start = hn::And(hn::Iota(integers, 0), splat<int32_t>(-planes));
    for (int64_t line = 0; cols > 0 && line < slab_rows(band.rows) * planes; ++line) {
      float* target = band.slab + (line * slab_cols_ + across_.padding) * kChannels;
      const int64_t row = down_.start(band.top) + line / planes;
      if (!down_.holds(row)) {
        std::fill_n(target, cols * kChannels, 0);
        continue;
      }
      const float* source = image + row * across_.size * channels;
      const auto lanes =
          hn::IndicesFromVec(Tag<float>(), group_start + splat<int32_t>(line % planes));
      for (int64_t col = 0; col < cols; ++col, source += channels, target += kChannels) {
        each_of_block<kWhole>(channel, channels, [&](auto at, int i) PADDLE_VECTOR {
          const V inputs = at.load(source);
          hn::Store(planes == 1 ? inputs : hn::TableLookupLanes(inputs, lanes), Tag<float>(),
                    target + i * kLanes<float>);
        });
      }
    }
  }

  // Adds the windows of kPixels neighbours to their sums.
  HWY_INLINE void add_windows(const float* corner, const float* filters,
                              V (&sums)[kPixels][kVectors]) const {
    const Tag<float> tag;
    const int64_t pitch = across_.stride * kChannels;
    for (const int64_t line : lines_) {
      const float* source = corner + line;
      for (int64_t x = across_.taps; x > 0;
           --x, source += across_.dilation * kChannels, filters += kChannels) {
#pragma GCC unroll 4
        for (int i = 0; i < kVectors; ++i) {
          const V weight = hn::LoadU(tag, filters + i * kLanes<float>);
#pragma GCC unroll 8
          for (int p = 0; p < kPixels; ++p) {
            sums[p][i] = hn::MulAdd(hn::Load(tag, source + p * pitch + i * kLanes<float>), weight,
                                    sums[p][i]);
          }
        }
      }
    }
  }

  template <bool kWhole>
  void convolve(const Band& band) const {
    fill_slab<kWhole>(band);
    // Copies, which no store can alias.
    const Depthwise self = *this;
    const auto [image, top, rows, channel, slab, filters] = band;
    const int64_t width = across_.results;
    float* y = problem_.y.data<float>();
    V bias[kVectors];
    for (V& vector : bias) vector = splat(0.0F);
    if (problem_.bias) {
      each_of_block<kWhole>(channel, channels_, [&](auto at, int i) PADDLE_VECTOR {
        bias[i] = at.load(problem_.bias);
      });
    }
    with_epilogue(problem_.epilogue, [&](auto finish) PADDLE_VECTOR {
      for (int64_t row = 0; row < rows; ++row) {
        const float* line = slab + row * self.down_.stride * self.row_size();
        int64_t pixel = (image * self.down_.results + top + row) * width * self.channels_;
        for (int64_t col = 0; col < width; col += kPixels) {
          V sums[kPixels][kVectors];
#pragma GCC unroll 8
          for (int i = 0; i < kPixels * kVectors; ++i)
            sums[i / kVectors][i % kVectors] = bias[i % kVectors];
          self.add_windows(line + col * self.across_.stride * kChannels, filters, sums);
#pragma GCC unroll 8
          for (int p = 0; p < kPixels; ++p) {
            if (col + p == width) break;
            each_of_block<kWhole>(channel, self.channels_, [&](auto at, int i) PADDLE_VECTOR {
              at.store(y + pixel, finish(at, pixel, sums[p][i]));
            });
            pixel += self.channels_;
          }
        }
      }
    });
  }

  // Adds to the gradients of kTaps neighbouring taps, the first of which starts at `corner`.
  template <bool kWhole, int kTaps>
  void correlate_taps(const Band& band, const float* corner, float* filters) const {
    const Tag<float> tag;
    const int64_t channels = channels_;
    const int64_t gap = across_.dilation * kChannels;
    const float* grad = problem_.y.data<float>() +
                        (band.image * down_.results + band.top) * across_.results * channels;
    V sums[kTaps][kVectors];
#pragma GCC unroll 20
    for (int i = 0; i < kTaps * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(tag);
    for (int64_t row = 0; row < band.rows; ++row, corner += down_.stride * row_size()) {
      const float* source = corner;
      for (int64_t col = across_.results; col > 0;
           --col, source += across_.stride * kChannels, grad += channels) {
        each_of_block<kWhole>(band.channel, channels, [&](auto at, int i) PADDLE_VECTOR {
          const V factor = at.load(grad);
#pragma GCC unroll 5
          for (int tap = 0; tap < kTaps; ++tap)
            sums[tap][i] = hn::MulAdd(hn::Load(tag, source + tap * gap + i * kLanes<float>), factor,
                                      sums[tap][i]);
        });
      }
    }
#pragma GCC unroll 20
    for (int i = 0; i < kTaps * kVectors; ++i, filters += kLanes<float>)
      hn::StoreU(hn::LoadU(tag, filters) + sums[i / kVectors][i % kVectors], tag, filters);
  }

  template <bool kWhole>
  void correlate(const Band& band) const {
    fill_slab<kWhole>(band);
    float* filters = band.filters;
    for (const int64_t line : lines_) {
      for (int64_t tap = 0, count = 0; tap < across_.taps;
           tap += count, filters += count * kChannels) {
        const float* corner = band.slab + line + tap * across_.dilation * kChannels;
        const int64_t rest = across_.taps - tap;
        count = rest >= 5 ? 5 : rest >= 3 ? 3 : 1;
        count == 5   ? correlate_taps<kWhole, 5>(band, corner, filters)
        : count == 3 ? correlate_taps<kWhole, 3>(band, corner, filters)
                     : correlate_taps<kWhole, 1>(band, corner, filters);
      }
    }
  }

  const ConvProblem& problem_;

  ConvAxis down_, across_;
  int64_t channels_, blocks_, planes_, taps_, slab_cols_, band_;
  int64_t threads_ = thread_count();

  Ints lines_;  // where each row of a window starts in the slab
};

template <void (Depthwise::*kMethod)() const>
bool try_depthwise(const ConvProblem& problem) {
  if (problem.x.rank() > 4 || problem.x.size(1) != problem.y.size(1) || problem.conv.groups == 1 ||
      kLanes<float> % problem.weight.size(1) != 0)
    return false;
  const Depthwise depthwise(problem);
  if (!depthwise.suits()) return false;
  (depthwise.*kMethod)();
  return true;
}

void register_kernels() {
  depthwise::forward = try_depthwise<&Depthwise::forward>;
  depthwise::weight_grad = try_depthwise<&Depthwise::weight_grad>;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
