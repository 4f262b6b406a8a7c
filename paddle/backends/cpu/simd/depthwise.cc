// A depthwise convolution, a vector of channels at a time. The inputs of a few neighbouring results
// are listed once for all channels, with zeros in place of the padding, so no window has an edge.
// Groups that fit in a vector work the same way: for each of a group's inputs there is a plane of
// taps, for which that input fills the lanes of its group.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/depthwise.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

using V = Vec<float>;

constexpr int64_t kStep = kLanes<float>;
// Eight sums hide the latency of the multiplications.
constexpr int kPixels = 8;

// Filters, and the sums of their gradients, lie as [vectors, planes, rows, columns, kStep].
struct Depthwise {
  explicit Depthwise(const ConvProblem& problem)
      : down(problem, 1),
        across(problem, 0),
        x(problem.x.data<float>()),
        y(problem.y.data<float>()),
        channels(problem.x.size(1)),
        planes(problem.weight.size(1)),
        area(down.taps * across.taps),
        rows(problem.x.size(0) * down.results) {}

  // Without a stride, the input's gradient is a convolution of y by the flipped filters.
  void reverse() {
    std::swap(x, y);
    rows = rows / down.results * down.size;
    for (ConvAxis* axis : {&down, &across}) {
      std::swap(axis->size, axis->results);
      axis->padding = axis->reach() - 1 - axis->padding;
    }
  }

  int64_t taps() const { return planes * area; }
  int64_t vectors() const { return ceil_div(channels, kStep); }
  int64_t packed_size() const { return vectors() * taps() * kStep; }
  // The last vector overlaps the one before, and so is whole unless it is the only one.
  int64_t first_channel(int64_t vector) const {
    return std::min(vector * kStep, channels - lanes());
  }
  int64_t lanes() const { return std::min(kStep, channels); }

  // Threads take rows, as they do in the layers around. If those are too few, they take lines of
  // one vector of channels.
  int64_t parts() const { return rows < 2 * threads ? channels / lanes() : 1; }
  int64_t line_count() const { return rows * parts(); }
  int64_t line_cost() const { return across.results * channels * (taps() + 8) / 8 / parts() + 1; }

  ConvAxis down, across;
  float *x, *y;
  int64_t channels, planes, area, rows;
  int64_t threads = thread_count();
};

// Up to kPixels results in one row, which start at that element of y.
struct Segment {
  int64_t start, pixels;
};

// The sums arrive in registers. One copy of this serves all kernels, which keeps the build short.
template <class At, class... Sums>
HWY_NOINLINE void store_results(const Depthwise& conv, const Epilogue& epilogue, Segment segment,
                                At at, Sums... sums) {
  with_epilogue(epilogue, [&, y = conv.y, channels = conv.channels](auto finish) PADDLE_VECTOR {
    const auto store = [&](V sum) PADDLE_VECTOR {
      at.store(y + segment.start, finish(at, segment.start, sum));
      segment.start += channels;
      return --segment.pixels > 0;
    };
    (store(sums) && ...);
  });
}

// Neighbouring results share the inputs of a run of kTaps taps. With 1, any window will do.
template <int kTaps, int kStride, bool kGrouped = false, bool kPartial = false>
class Kernel {
 public:
  static void convolve(const Depthwise& conv, const float* filters, const float* bias,
                       const Epilogue& epilogue, int64_t begin, int64_t end) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const bool only_clips = epilogue.is_empty() || epilogue.bounds();
    const Bounds bounds = epilogue.bounds() ? *epilogue.bounds() : Bounds{-kInfinity, kInfinity};
    each_segment(conv, begin, end,
                 [&](Segment segment, auto at, const auto& each_run) PADDLE_VECTOR {
                   V sums[kPixels];
#pragma GCC unroll 8
                   for (V& sum : sums) sum = bias ? at.load(bias) : splat(0.0F);
                   each_run([&](int64_t place, const auto& input) PADDLE_VECTOR {
                     V weights[kTaps];
#pragma GCC unroll 7
                     for (int tap = 0; tap < kTaps; ++tap)
                       weights[tap] = hn::LoadU(Tag<float>(), filters + place + tap * kStep);
#pragma GCC unroll 8
                     for (int p = 0; p < kPixels; ++p) {
#pragma GCC unroll 7
                       for (int tap = 0; tap < kTaps; ++tap)
                         sums[p] = hn::MulAdd(input(p * kStride + tap), weights[tap], sums[p]);
                     }
                   });
                   if (!only_clips) {
                     return store_results(conv, epilogue, segment, at, sums[0], sums[1], sums[2],
                                          sums[3], sums[4], sums[5], sums[6], sums[7]);
                   }
                   const V low = splat(bounds.low);
                   const V high = splat(bounds.high);
                   float* pixel = conv.y + segment.start;
                   const int64_t pitch = conv.channels;
#pragma GCC unroll 8
                   for (int p = 0; p < kPixels; ++p, pixel += pitch) {
                     if (p == segment.pixels) break;
                     at.store(pixel, clipped(sums[p], low, high));
                   }
                 });
  }

  static void correlate(const Depthwise& conv, float* sums, int64_t begin, int64_t end) {
    each_segment(conv, begin, end,
                 [sums, y = conv.y, channels = conv.channels](Segment segment, auto at,
                                                              const auto& each_run) PADDLE_VECTOR {
                   each_run([&](int64_t place, const auto& input) PADDLE_VECTOR {
                     V terms[kTaps];
#pragma GCC unroll 7
                     for (V& term : terms) term = splat(0.0F);
                     const float* pixel = y + segment.start;
#pragma GCC unroll 8
                     for (int p = 0; p < kPixels; ++p, pixel += channels) {
                       if (p == segment.pixels) break;
                       const V grad = at.load(pixel);
#pragma GCC unroll 7
                       for (int tap = 0; tap < kTaps; ++tap)
                         terms[tap] = hn::MulAdd(input(p * kStride + tap), grad, terms[tap]);
                     }
#pragma GCC unroll 7
                     for (int tap = 0; tap < kTaps; ++tap) {
                       float* sum = sums + place + tap * kStep;
                       hn::Store(hn::Load(Tag<float>(), sum) + terms[tap], Tag<float>(), sum);
                     }
                   });
                 });
  }

 private:
  static constexpr int kSpan = (kPixels - 1) * kStride + kTaps;

  struct Run {
    const float* pixels[kSpan];
    int64_t first_tap;
  };

  // Lists the runs that meet the image, for the windows from this row and column of the result.
  static HWY_INLINE std::span<const Run> list_runs(const Depthwise& conv, const float* image,
                                                   int64_t row, int64_t col, const float* zeros,
                                                   Run* runs) {
    const auto& [down, across] = std::tie(conv.down, conv.across);
    const int64_t gap = kTaps == 1 ? across.stride : 1;
    Run* run = runs;
    for (int64_t i = 0, source = down.start(row); i < down.taps; ++i, source += down.dilation) {
      for (int64_t j = 0; j < across.taps && down.holds(source); j += kTaps, ++run) {
        const int64_t left = across.start(col) + j * across.dilation;
        const float* pixels = image + (source * across.size + left) * conv.channels;
        for (int k = 0; k < kSpan; ++k)
          run->pixels[k] = across.holds(left + k * gap) ? pixels + k * gap * conv.channels : zeros;
        run->first_tap = i * across.taps + j;
      }
    }
    return {runs, run};
  }

  // Calls `body(where its filters lie, input)` for each run in each plane.
  template <class At, class Body>
  static HWY_INLINE void each_run(const Depthwise& conv, std::span<const Run> runs, int64_t vector,
                                  At at, const Body& body) {
    const int64_t planes = kGrouped ? conv.planes : 1;
    const auto group_start = hn::And(hn::Iota(Tag<int32_t>(), 0), splat<int32_t>(-planes));
    for (int64_t plane = 0; plane < planes; ++plane) {
      const auto lanes = hn::IndicesFromVec(Tag<float>(), group_start + splat<int32_t>(plane));
      const int64_t first_tap = (vector * planes + plane) * conv.area;
      for (const Run& run : runs) {
        body((first_tap + run.first_tap) * kStep, [&](int i) PADDLE_VECTOR {
          const V input = at.load(run.pixels[i]);
          return kGrouped ? hn::TableLookupLanes(input, lanes) : input;
        });
      }
    }
  }

  // Calls `body(segment, lanes, each_run)` over these lines of the result.
  template <class Body>
  static HWY_INLINE void each_segment(const Depthwise conv, int64_t begin, int64_t end,
                                      const Body& body) {
    const auto& [down, across] = std::tie(conv.down, conv.across);
    const Scratch<Run> space(conv.area / kTaps);
    const Scratch<float> zeros(conv.channels);
    std::fill_n(zeros.data(), conv.channels, 0);
    for (int64_t line = begin; line < end; ++line) {
      const int64_t row = line % conv.rows;
      const int64_t part = line / conv.rows;
      const int64_t last = part + 1 < conv.parts() ? part + 1 : conv.vectors();
      const float* image = conv.x + row / down.results * down.size * across.size * conv.channels;
      for (int64_t col = 0; col < across.results; col += kPixels) {
        const auto runs =
            list_runs(conv, image, row % down.results, col, zeros.data(), space.data());
        const Segment segment{(row * across.results + col) * conv.channels,
                              std::min<int64_t>(kPixels, across.results - col)};
        for (int64_t vector = part; vector < last; ++vector) {
          const Lanes<float, kPartial> at{conv.first_channel(vector),
                                          static_cast<size_t>(conv.lanes())};
          body(segment, at,
               [&](const auto& visit) PADDLE_VECTOR { each_run(conv, runs, vector, at, visit); });
        }
      }
    }
  }
};

template <class Body>
void with_kernel(const Depthwise& conv, const Body& body) {
  const auto is = [&axis = conv.across](int64_t taps, int64_t stride) {
    return axis.taps == taps && axis.stride == stride && axis.dilation == 1;
  };
  if (conv.channels < kStep) return body(Kernel<1, 1, true, true>());
  if (conv.planes > 1) return is(3, 1) ? body(Kernel<3, 1, true>()) : body(Kernel<1, 1, true>());
  if (is(3, 1)) return body(Kernel<3, 1>());
  if (is(3, 2)) return body(Kernel<3, 2>());
  if (is(5, 1)) return body(Kernel<5, 1>());
  if (is(5, 2)) return body(Kernel<5, 2>());
  if (is(7, 1)) return body(Kernel<7, 1>());
  body(Kernel<1, 1>());
}

void convolve(const ConvProblem& problem, const Depthwise& conv, bool flipped) {
  const int64_t taps = conv.taps();
  const auto pack = [&](std::byte* bytes) {
    auto* target = reinterpret_cast<float*>(bytes);
    std::fill_n(target, conv.packed_size(), 0);
    for (int64_t vector = 0; vector < conv.vectors(); ++vector, target += kStep * taps) {
      transpose(flipped ? target + (taps - 1) * kStep : target, flipped ? -kStep : kStep,
                problem.weight.data<float>() + conv.first_channel(vector) * taps, taps, taps,
                conv.lanes());
    }
  };
  const Ref<Storage> copy =
      problem.packed_weight(flipped ? -2 : -1, conv.packed_size() * sizeof(float), pack);
  const auto* filters = reinterpret_cast<const float*>(copy->data());
  balanced_for(conv.line_count(), conv.line_cost(), [&](int64_t begin, int64_t end) {
    with_kernel(conv, [&](auto kernel) {
      kernel.convolve(conv, filters, problem.bias, problem.epilogue, begin, end);
    });
  });
}

bool is_depthwise(const ConvProblem& problem) {
  return problem.x.rank() <= 4 && problem.x.size(1) == problem.y.size(1) &&
         problem.conv.groups > 1 && kStep % problem.weight.size(1) == 0;
}

bool forward(const ConvProblem& problem) {
  if (!is_depthwise(problem)) return false;
  convolve(problem, Depthwise(problem), false);
  return true;
}

bool input_grad(const ConvProblem& problem) {
  if (!is_depthwise(problem)) return false;
  Depthwise conv(problem);
  if (conv.planes > 1 || conv.down.stride > 1 || conv.across.stride > 1) return false;
  // The reversed convolution multiplies its padding too.
  const std::span weights(problem.weight.data<float>(), problem.weight.numel());
  if (!std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight); }))
    return false;
  conv.reverse();
  convolve(problem, conv, true);
  return true;
}

bool weight_grad(const ConvProblem& problem) {
  if (!is_depthwise(problem)) return false;
  const Depthwise conv(problem);
  const int64_t size = conv.packed_size();
  const int64_t lines = ceil_div(kShortSum * conv.parts(), conv.across.results);
  const ParallelSum<float> sums(
      conv.line_count(), conv.line_cost(), size, [&](int64_t begin, int64_t end, float* own) {
        const Scratch<float> recent(size);
        for (int64_t line = begin; line < end; line += lines) {
          std::fill_n(recent.data(), size, 0);
          with_kernel(conv, [&](auto kernel) {
            kernel.correlate(conv, recent.data(), line, std::min(line + lines, end));
          });
          std::transform(own, own + size, recent.data(), own, std::plus());
        }
      });
  const int64_t taps = conv.taps();
  for (int64_t vector = 0; vector < conv.vectors(); ++vector) {
    transpose(problem.weight.data<float>() + conv.first_channel(vector) * taps, taps,
              sums.data() + vector * kStep * taps, kStep, conv.lanes(), taps);
  }
  return true;
}

void register_kernels() {
  depthwise::forward = forward;
  depthwise::input_grad = input_grad;
  depthwise::weight_grad = weight_grad;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
