// Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016). A 6x6 patch and a 3x3
// filter are each taken to 36 points, where convolving them is a product; summed over channels,
// that is 36 matrix products.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/winograd.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/epilogue-inl.h"
#include "paddle/backends/cpu/simd/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

using V = Vec<float>;

constexpr int kPatch = 6;
constexpr int kOutputs = 4;
constexpr int kTaps = 3;
constexpr int kPoints = kPatch * kPatch;
constexpr int64_t kCols = kPanelCols<float>;
// Keeps the 36 matrices from sharing cache sets.
constexpr int64_t kStagger = 16;

// Along one axis the points are 0, a, -a, b, -b and infinity. These lose fewer digits than the
// usual 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;
constexpr float kAA = kA * kA;
constexpr float kBB = kB * kB;

// The denominator of each point's Lagrange polynomial goes with the filter.
constexpr std::array<float, kPoints> kScales = [] {
  constexpr double kAtA = 2 * kAA * (kAA - kBB);
  constexpr double kAtB = 2 * kBB * (kBB - kAA);
  constexpr std::array<double, kPatch> kDenominators = {kAA * kBB, kAtA, kAtA, kAtB, kAtB, 1};
  std::array<float, kPoints> scales{};
  for (int i = 0; i < kPoints; ++i)
    scales[i] = 1 / (kDenominators[i / kPatch] * kDenominators[i % kPatch]);
  return scales;
}();

HWY_INLINE V mad(float factor, V x, V addend) { return hn::MulAdd(splat(factor), x, addend); }

// The polynomial with N coefficients, at each point.
template <int N>
struct Evaluate {
  static constexpr int kIn = N, kOut = kPatch;
  static HWY_INLINE void apply(const V* in, V* out) {
    out[0] = in[0];
    for (const auto& [slot, point] : {std::pair(1, kA), std::pair(3, kB)}) {
      const V even = mad(point * point, in[2], in[0]);
      const V odd = N == 4 ? mad(point * point, in[N - 1], in[1]) : in[1];
      out[slot] = mad(point, odd, even);
      out[slot + 1] = mad(-point, odd, even);
    }
    out[5] = in[N - 1];
  }
};

// The transpose of Evaluate.
template <int N>
struct Collect {
  static constexpr int kIn = kPatch, kOut = N;
  static HWY_INLINE void apply(const V* in, V* out) {
    const V sum_a = in[1] + in[2], gap_a = in[1] - in[2];
    const V sum_b = in[3] + in[4], gap_b = in[3] - in[4];
    out[0] = in[0] + sum_a + sum_b;
    out[1] = mad(kA, gap_a, splat(kB) * gap_b);
    out[2] = mad(kAA, sum_a, N == 3 ? mad(kBB, sum_b, in[5]) : splat(kBB) * sum_b);
    if constexpr (N == 4) out[3] = mad(kAA * kA, gap_a, mad(kBB * kB, gap_b, in[5]));
  }
};

// The transpose of Lagrange interpolation, less its denominators.
struct Spread {
  static constexpr int kIn = kPatch, kOut = kPatch;
  static HWY_INLINE void apply(const V* in, V* out) {
    out[0] = mad(kAA * kBB, in[0], mad(-kAA - kBB, in[2], in[4]));
    out[5] = mad(kAA * kBB, in[1], mad(-kAA - kBB, in[3], in[5]));
    for (const auto& [slot, point, other] : {std::tuple(1, kA, kBB), std::tuple(3, kB, kAA)}) {
      const V even = mad(-other, in[2], in[4]);
      const V odd = mad(-other, in[1], in[3]);
      out[slot] = mad(point, odd, even);
      out[slot + 1] = mad(-point, odd, even);
    }
  }
};

// Applies a transform along both axes of a square. `load` and `store` take row-major positions.
template <class Transform, class Load, class Store>
HWY_INLINE void transform(const Load& load, const Store& store) {
  constexpr int kIn = Transform::kIn, kOut = Transform::kOut;
  V half[kIn][kOut];
  V in[kIn];
  V out[kOut];
#pragma GCC unroll 6
  for (int row = 0; row < kIn; ++row) {
#pragma GCC unroll 6
    for (int col = 0; col < kIn; ++col) in[col] = load(row * kIn + col);
    Transform::apply(in, half[row]);
  }
#pragma GCC unroll 6
  for (int col = 0; col < kOut; ++col) {
#pragma GCC unroll 6
    for (int row = 0; row < kIn; ++row) in[row] = half[row][col];
    Transform::apply(in, out);
#pragma GCC unroll 6
    for (int row = 0; row < kOut; ++row) store(row * kOut + col, out[row]);
  }
}

// A matrix for each point.
class Stack {
 public:
  // Without `values`, it has memory of its own.
  Stack(int64_t rows, int64_t cols, std::byte* values = nullptr)
      : pitch(rows * cols + kStagger),
        cols_(cols),
        own_(values ? 0 : kPoints * pitch),
        values_(values ? reinterpret_cast<float*>(values) : own_.data()) {}

  static size_t bytes(int64_t rows, int64_t cols) {
    return kPoints * (rows * cols + kStagger) * sizeof(float);
  }

  float* row(int64_t index, int point = 0) const { return values_ + point * pitch + index * cols_; }
  template <class T = const float>
  Matrix<T> matrix(int point) const {
    return {row(0, point), cols_, 1};
  }

  const int64_t pitch;

 private:
  int64_t cols_;
  Scratch<float> own_;
  float* values_;
};

// With a dilation, that many tiles interleave along an axis.
int64_t tiles_along(int64_t size, int64_t dilation) {
  const int64_t span = kOutputs * dilation;
  return size / span * dilation + std::min(size % span, dilation);
}

// An image, cut into the overlapping squares that belong to the 4x4 tiles of `tiled`.
class Squares {
 public:
  Squares(const Tensor& image, const Tensor& tiled, int64_t dilation, int64_t top = 0,
          int64_t left = 0)
      : channels(image.size(1)),
        data_(image.data<float>()),
        height_(image.size(2)),
        width_(image.size(3)),
        dilation_(dilation),
        top_(top),
        left_(left),
        down_(tiles_along(tiled.size(2), dilation)),
        across_(tiles_along(tiled.size(3), dilation)),
        count_(image.size(0) * down_ * across_),
        zeros_(channels) {}

  int64_t count() const { return count_; }

  // Writes the transform of one square to a row of each matrix.
  template <class Transform>
  void read(int64_t tile, const Stack& stack, int64_t row) const {
    const auto pixels = locate<Transform::kIn>(tile, zeros_.data());
    float* target = stack.row(row);
    const int64_t pitch = stack.pitch;
    each_vector<float>(channels, [&](auto at) PADDLE_VECTOR {
      transform<Transform>([&](int i) PADDLE_VECTOR { return at.load(pixels[i]); },
                           [&](int i, V value)
                               PADDLE_VECTOR { at.store(target + i * pitch, value); });
    });
  }

  // Writes some channels of one tile from a row of each matrix. Returns whether its sums are
  // finite.
  bool write(int64_t tile, const Rectangle& part, const Stack& stack, int64_t row,
             const ConvProblem& problem) const {
    const auto pixels = locate<kOutputs, float>(tile, nullptr);
    const float* source = stack.row(row) - part.col;
    const int64_t pitch = stack.pitch;
    const float* bias = problem.bias ? problem.bias : zeros_.data();
    V spoiled = splat(0.0F);
    with_epilogue(problem.epilogue, [&, y = data_](auto finish) PADDLE_VECTOR {
      each_vector<float>(part.col, part.col + part.cols, [&](auto at) PADDLE_VECTOR {
        V sums[kOutputs * kOutputs];
        transform<Collect<kOutputs>>([&](int i)
                                         PADDLE_VECTOR { return at.load(source + i * pitch); },
                                     [&](int i, V value) PADDLE_VECTOR { sums[i] = value; });
        const V start = at.load(bias);
#pragma GCC unroll 2
        for (int i = 0; i < kOutputs * kOutputs; ++i) {
          spoiled = hn::Or(spoiled, sums[i] * splat(0.0F));
          if (pixels[i]) at.store(pixels[i], finish(at, pixels[i] - y, sums[i] + start));
        }
      });
    });
    return hn::AllFalse(Tag<float>(), hn::IsNaN(spoiled));
  }

  const int64_t channels;

 private:
  HWY_INLINE std::array<int64_t, 3> corner(int64_t tile) const {
    const auto start = [&](int64_t i) { return i * kOutputs - i % dilation_ * (kOutputs - 1); };
    return {tile / (down_ * across_), start(tile / across_ % down_) - top_,
            start(tile % across_) - left_};
  }

  template <int kSide, class T>
  HWY_INLINE std::array<T*, kSide * kSide> locate(int64_t tile, T* outside) const {
    const auto [image, top, left] = corner(tile);
    std::array<T*, kSide * kSide> pixels;
    for (int64_t y = top, i = 0; y < top + kSide * dilation_; y += dilation_) {
      for (int64_t x = left; x < left + kSide * dilation_; x += dilation_) {
        const bool inside = 0 <= y && y < height_ && 0 <= x && x < width_;
        pixels[i++] = inside ? data_ + ((image * height_ + y) * width_ + x) * channels : outside;
      }
    }
    return pixels;
  }

  float* data_;
  int64_t height_, width_, dilation_, top_, left_, down_, across_, count_;
  std::vector<float> zeros_;
};

// The transforms must be repaid by enough channels and tiles, and tiles must not be mostly empty.
bool pays(const ConvProblem& problem, const Tensor& tiled) {
  const auto& [x, weight, y, bias, conv, epilogue, steady] = problem;
  const int64_t dilation = conv.dilations[0];
  if (conv.strides != Ints{1, 1} || conv.dilations[1] != dilation || conv.groups != 1) return false;
  if (weight.size(2) != kTaps || weight.size(3) != kTaps) return false;
  const int64_t tiles = tiles_along(tiled.size(2), dilation) * tiles_along(tiled.size(3), dilation);
  return std::min(x.size(1), y.size(1)) >= (steady ? 16 : 32) &&
         tiles * x.size(0) >= (steady ? 12 : 32) &&
         (steady ? 3 : 2) * tiled.size(2) * tiled.size(3) > tiles * kOutputs * kOutputs;
}

// A weight as a matrix [inputs, outputs] of filters.
struct Filters {
  Matrix<const float> first_taps;
  bool flipped;
};

// Fills each matrix with the packed panels of the filters' transforms.
void pack_filters(const Filters& filters, int64_t inputs, int64_t outputs, const Stack& packed) {
  constexpr int kArea = kTaps * kTaps;
  parallel_for(
      ceil_div(outputs, kCols), inputs * kCols * kPoints, [&](int64_t begin, int64_t end) HWY_ATTR {
        for (int64_t panel = begin; panel < end; ++panel) {
          HWY_ALIGN float taps[kArea * kCols] = {};
          for (int64_t input = 0; input < inputs; ++input) {
            transpose(taps, kCols, filters.first_taps.at(input, panel * kCols).data,
                      filters.first_taps.col_stride, kArea,
                      std::min(kCols, outputs - panel * kCols));
            float* target = packed.row(panel * inputs + input);
            each_vector<float>(kCols, [&, pitch = packed.pitch](auto at) PADDLE_VECTOR {
              transform<Evaluate<kTaps>>(
                  [&](int i) PADDLE_VECTOR {
                    return at.load(taps + (filters.flipped ? kArea - 1 - i : i) * kCols);
                  },
                  [&](int i, V value)
                      PADDLE_VECTOR { at.store(target + i * pitch, value * splat(kScales[i])); });
            });
          }
        }
      });
}

// Each thread takes a few tiles at a time through all three stages, while they are in its cache.
// If the tiles are few, it takes them all, and reads only its own part of the filters.
bool convolve(const Squares& patches, const Filters& filters, const ConvProblem& problem,
              const Squares& tiles) {
  constexpr int64_t kBlockTiles = 8 * kTileRows;
  const int64_t inputs = patches.channels;
  const int64_t outputs = tiles.channels;
  const int64_t rows = ceil_div(outputs, kCols) * inputs;
  const Ref<Storage> copy =
      problem.packed_weight(kPoints, Stack::bytes(rows, kCols), [&](std::byte* target) {
        pack_filters(filters, inputs, outputs, Stack(rows, kCols, target));
      });
  const Stack packed(rows, kCols, copy->data());

  const int64_t at_once = inputs + outputs > 128 ? kBlockTiles : kBlockTiles / 2;
  std::atomic<bool> finite = true;
  share_result<float>(
      tiles.count(), outputs, kPoints * inputs, kCols, 2 * kTileRows, {.rows = at_once},
      [&](const Rectangle& part) {
        const int64_t block = even_part(part.rows, at_once, kTileRows);
        const Stack sources(block, inputs);
        const Stack products(block, part.cols);
        for (int64_t first = part.row; first < part.row + part.rows; first += block) {
          const int64_t count = std::min(block, part.row + part.rows - first);
          for (int64_t i = 0; i < count; ++i) patches.read<Spread>(first + i, sources, i);
          for (int point = 0; point < kPoints; ++point) {
            multiply_few_rows(sources.matrix(point), packed.row(part.col / kCols * inputs, point),
                              inputs * kCols, {}, products.matrix<float>(point), count, inputs,
                              part.cols);
          }
          for (int64_t i = 0; i < count; ++i) {
            if (!tiles.write(first + i, part, products, i, problem)) finite = false;
          }
        }
      });
  return finite;
}

bool forward(const ConvProblem& problem) {
  const auto& [x, weight, y, bias, conv, epilogue, steady] = problem;
  return pays(problem, y) &&
         convolve({x, y, conv.dilations[0], conv.pad_before[0], conv.pad_before[1]},
                  {{weight.data<float>(), weight.stride(1), weight.stride(0)}, false}, problem,
                  {y, y, conv.dilations[0]});
}

bool input_grad(const ConvProblem& problem) {
  const auto& [x, weight, y, bias, conv, epilogue, steady] = problem;
  const int64_t dilation = conv.dilations[0];
  const int64_t gap = (kTaps - 1) * dilation;
  return pays(problem, x) &&
         convolve({y, x, dilation, gap - conv.pad_before[0], gap - conv.pad_before[1]},
                  {{weight.data<float>(), weight.stride(0), weight.stride(1)}, true}, problem,
                  {x, x, dilation});
}

// Takes [outputs, inputs] sums at each point back to filters. Returns whether they are finite.
bool collect_filters(const Stack& sums, const Tensor& weight) {
  constexpr int kArea = kTaps * kTaps;
  const int64_t inputs = weight.size(1);
  float* filters = weight.data<float>();
  std::atomic<bool> finite = true;
  parallel_for(weight.size(0), inputs * kPoints, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch<float> taps(kArea * inputs);
    V spoiled = splat(0.0F);
    for (int64_t output = begin; output < end; ++output) {
      const float* source = sums.row(output);
      each_vector<float>(inputs, [&, pitch = sums.pitch](auto at) PADDLE_VECTOR {
        transform<Collect<kTaps>>(
            [&](int i) PADDLE_VECTOR { return at.load(source + i * pitch) * splat(kScales[i]); },
            [&](int i, V value) PADDLE_VECTOR {
              spoiled = hn::Or(spoiled, value * splat(0.0F));
              at.store(taps.data() + i * inputs, value);
            });
      });
      transpose(filters + output * inputs * kArea, kArea, taps.data(), inputs, inputs, kArea);
    }
    if (!hn::AllFalse(Tag<float>(), hn::IsNaN(spoiled))) finite = false;
  });
  return finite;
}

// The sum over tiles is the inner axis of the products, so here threads share out the points.
bool weight_grad(const ConvProblem& problem) {
  const Tensor& y = problem.y;
  if (!pays(problem, y)) return false;
  const ops::Convolution& conv = problem.conv;
  const Squares patches(problem.x, y, conv.dilations[0], conv.pad_before[0], conv.pad_before[1]);
  const Squares tiles(y, y, conv.dilations[0]);
  const int64_t inputs = patches.channels;
  const int64_t outputs = tiles.channels;
  const int64_t block = even_part(tiles.count(), 256, 1);
  const Stack sources(block, inputs);
  const Stack grads(block, outputs);
  const Stack sums(outputs, inputs);
  for (int64_t first = 0; first < tiles.count(); first += block) {
    const int64_t count = std::min(block, tiles.count() - first);
    parallel_for(count, kPoints * (inputs + outputs), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        patches.read<Spread>(first + i, sources, i);
        tiles.read<Evaluate<kOutputs>>(first + i, grads, i);
      }
    });
    parallel_for(kPoints, count * inputs * outputs, [&](int64_t begin, int64_t end) {
      for (auto point = static_cast<int>(begin); point < end; ++point) {
        gemm<float>({outputs, inputs, count, grads.matrix(point).transposed(),
                     sources.matrix(point), sums.matrix<float>(point), nullptr, first > 0});
      }
    });
  }
  return collect_filters(sums, problem.weight);
}

void register_kernels() {
  winograd::forward = forward;
  winograd::input_grad = input_grad;
  winograd::weight_grad = weight_grad;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
