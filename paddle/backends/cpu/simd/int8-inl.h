// The register kernel of int8 products. Each 32-bit lane adds up the products of two 16-bit
// factors or, with VNNI, of four bytes. Nothing saturates.
#if defined(PADDLE_SIMD_INT8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_INT8_INL_H
#undef PADDLE_SIMD_INT8_INL_H
#else
#define PADDLE_SIMD_INT8_INL_H
#endif

#include "paddle/backends/cpu/int8_products.h"
#include "paddle/backends/cpu/simd/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

inline constexpr bool kHasVnni = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL;

using Sums = Vec<int32_t>;

inline constexpr int64_t kStep = kLanes<int32_t>;
// The outputs of a panel of weights, which is [depth / kPerLane, kPanel, kPerLane].
inline constexpr int64_t kPanel = kPanelCols<int32_t>;

template <class Input>
inline constexpr int64_t kPerLane = sizeof(int32_t) / sizeof(Input);
template <class Input>
inline constexpr int64_t kDepthUnit = 2 * kPerLane<Input>;

template <class Input>
constexpr int64_t place_in_panel(int64_t k, int64_t output) {
  return (k / kPerLane<Input> * kPanel + output) * kPerLane<Input> + k % kPerLane<Input>;
}

// A vector of levels, each as wide as an `Input`.
template <class Input, class At, class Level>
HWY_INLINE Vec<Input> load_as(At at, const Level* levels) {
  if constexpr (sizeof(Input) == sizeof(Level)) {
    return hn::BitCast(Tag<Input>(), at.load(levels));
  } else {
    return hn::PromoteTo(Tag<Input>(), at.load(levels));
  }
}

// In assembly, or GCC would put off the additions and run out of registers.
template <class V>
HWY_INLINE void add_lane_products(Sums& sums, V inputs, V weights) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  if constexpr (sizeof(hn::TFromV<V>) == 1) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(inputs.raw), "v"(weights.raw));
  } else {
    asm("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(inputs.raw), "v"(weights.raw));
  }
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  Sums products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sums.raw), "=&v"(products.raw)
      : "v"(inputs.raw), "v"(weights.raw));
#else
  sums = sums + hn::WidenMulPairwiseAdd(Tag<int32_t>(), inputs, weights);
#endif
}

// sums [rows, cols] = start [cols] + a [rows, depth] * one panel.
template <class Input, class Weight>
struct PanelProduct {
  const Input* a;
  int64_t a_pitch;
  const Weight* panel;
  int32_t* sums;
  int64_t sums_pitch, depth;
  const int32_t* start = nullptr;

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply_tile(int64_t top, const Weight* upcoming, int64_t pace) const {
    Sums tile[kRows][kVectors];
    const Input* rows[kRows];
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      rows[row] = a + (top + row) * a_pitch;
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        tile[row][v] = start ? hn::LoadU(Tag<int32_t>(), start + v * kStep) : splat(0);
    }
    const Weight* b = panel;
    for (int64_t k = 0, end = depth; k < end; k += kDepthUnit<Input>) {
#pragma GCC unroll 2
      for (int lane = 0; lane < 2; ++lane, b += kPerLane<Input> * kPanel, upcoming += pace) {
        if (lane == 0 || kTileVectors > 2) __builtin_prefetch(upcoming, 0, 2);
        Vec<Input> right[kVectors];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v)
          right[v] = load_as<Input>(Lanes<Input, false>{v * kLanes<Input>}, b);
#pragma GCC unroll 6
        for (int row = 0; row < kRows; ++row) {
          // Broadcasting a float is a plain load.
          const auto* factors = rows[row] + k + lane * kPerLane<Input>;
          const auto left =
              hn::BitCast(Tag<Input>(), splat(*reinterpret_cast<const float*>(factors)));
#pragma GCC unroll 4
          for (int v = 0; v < kVectors; ++v) add_lane_products(tile[row][v], left, right[v]);
        }
      }
    }
    int32_t* const corner = sums + top * sums_pitch;
    const int64_t pitch = sums_pitch;
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      hn::StoreU(tile[i / kVectors][i % kVectors], Tag<int32_t>(),
                 corner + i / kVectors * pitch + i % kVectors * kStep);
    }
  }

  // Each tile fetches its share of the panel that follows this one.
  void run(int64_t rows, int64_t cols) const {
    static constexpr auto kKernels = []<int... i>(std::integer_sequence<int, i...>) {
      return std::array{
          &PanelProduct::multiply_tile<i / kTileVectors + 1, i % kTileVectors + 1>...};
    }(std::make_integer_sequence<int, kTileRows * kTileVectors>());
    const int64_t vectors = ceil_div(std::min(cols, kPanel), kStep);
    const int64_t pace = ceil_div(kPerLane<Input> * kPanel, ceil_div(rows, kTileRows));
    const Weight* upcoming = panel + depth * kPanel;
    for (int64_t top = 0, count = 0; top < rows; top += count) {
      count = next_tile_rows(rows - top);
      (this->*kKernels[(count - 1) * kTileVectors + vectors - 1])(top, upcoming, pace);
      upcoming += depth / kPerLane<Input> * pace;
    }
  }
};

// How many of these rows to take at a time.
inline int64_t block_rows(int64_t rows, int64_t bytes_each, int64_t fewest, int64_t most) {
  // What a thread's block of inputs may take of its L2 cache.
  constexpr int64_t kBlockBytes = 192 << 10;
  return even_part(rows, std::clamp(kBlockBytes / bytes_each, fewest, most), kTileRows);
}

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
