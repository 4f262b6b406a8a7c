// The register kernel of our matrix product, and the packing that feeds it.
#if defined(PADDLE_SIMD_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_GEMM_INL_H
#undef PADDLE_SIMD_GEMM_INL_H
#else
#define PADDLE_SIMD_GEMM_INL_H
#endif

#include "paddle/backends/cpu/gemm.h"
#include "paddle/backends/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

// A tile of the result stays in registers: 12 of AVX2's 16, or 24 of 32 elsewhere.
inline constexpr int kTileRows = 6;
inline constexpr int kTileVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;
template <class T>
inline constexpr int64_t kPanelCols = kTileVectors * kLanes<T>;

// One tile: c [rows, cols] = start + a [rows, depth] * b [depth, cols]. `start` has rows of its
// own stride, which is 0 for a bias, or is null. The rows of b hold whole vectors.
template <class T>
struct Tile {
  Matrix<const T> a;
  const T* b;
  int64_t b_stride;
  const T* start;
  int64_t start_stride;
  T* c;
  int64_t c_stride;
  int64_t depth, cols;
};

template <class T, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Tile<T>& tile) {
  constexpr int64_t kStep = kLanes<T>;
  const Tag<T> tag;
  Vec<T> sums[kRows][kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(tag);
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
    const T* line = tile.c + row * tile.c_stride;
    for (size_t i = 0; i < kVectors * kStep; i += 64 / sizeof(T)) __builtin_prefetch(line + i, 1);
    __builtin_prefetch(line + kVectors * kStep - 1, 1);
  }

  const T* a = tile.a.data;
  const T* b = tile.b;
  const int64_t a_row = tile.a.row_stride;
  const int64_t a_step = tile.a.col_stride;
  const int64_t b_step = tile.b_stride;
#pragma GCC unroll 4
  for (int64_t k = tile.depth; k > 0; --k, a += a_step, b += b_step) {
    Vec<T> right[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) right[v] = hn::LoadU(tag, b + v * kStep);
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      const auto left = splat(a[row * a_row]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[row][v] = hn::MulAdd(left, right[v], sums[row][v]);
    }
  }

  const T* start = tile.start;
  T* c = tile.c;
  const size_t last = tile.cols - (kVectors - 1) * kStep;
#pragma GCC unroll 6
  for (int row = 0; row < kRows; ++row) {
    const auto finish = [&](auto at, Vec<T> sum) PADDLE_VECTOR {
      if (start) sum = sum + at.load(start + row * tile.start_stride);
      at.store(c + row * tile.c_stride, sum);
    };
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      if (v + 1 < kVectors || last == kStep) {
        finish(Lanes<T, false>{v * kStep}, sums[row][v]);
      } else {
        finish(Lanes<T, true>{v * kStep, last}, sums[row][v]);
      }
    }
  }
}

template <class T>
HWY_INLINE void multiply_tile(const Tile<T>& tile, int64_t rows) {
  static constexpr auto kKernels = []<int... i>(std::integer_sequence<int, i...>) {
    return std::array<void (*)(const Tile<T>&), sizeof...(i)>{
        multiply_tile<T, i / kTileVectors + 1, i % kTileVectors + 1>...};
  }(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  kKernels[(rows - 1) * kTileVectors + (tile.cols - 1) / kLanes<T>](tile);
}

// The rows for the next tile. The last two share evenly, since a very flat tile is slow.
HWY_INLINE int64_t next_tile_rows(int64_t remaining) {
  return remaining <= kTileRows ? remaining : std::min<int64_t>(kTileRows, (remaining + 1) / 2);
}

template <class T>
int64_t packed_size(int64_t depth, int64_t cols) {
  return depth * round_up(cols, kPanelCols<T>);
}

// Lays b [depth, cols] out as panels of [depth, kPanelCols], the last one padded with zeros.
template <class T>
void pack_panels(Matrix<const T> b, int64_t depth, int64_t cols, T* packed) {
  constexpr int64_t kCols = kPanelCols<T>;
  if (const int64_t whole = cols / kCols * kCols; whole < cols) {
    std::fill_n(packed + whole * depth, depth * kCols, 0);
  }
  if (b.col_stride == 1) {
    for (int64_t k = 0; k < depth; ++k) {
      const T* row = b.at(k, 0).data;
      each_vector<T>(cols, [=](auto at) PADDLE_VECTOR {
        const size_t col = at.index;
        __builtin_prefetch(row + 4 * b.row_stride + col);
        hn::StoreU(at.load(row), Tag<T>(),
                   packed + (col / kCols * depth + k) * kCols + col % kCols);
      });
    }
    return;
  }
  for (int64_t col = 0; col < cols; col += kCols, packed += depth * kCols) {
    const int64_t width = std::min(kCols, cols - col);
    if (b.row_stride == 1) {
      transpose(packed, kCols, b.at(0, col).data, b.col_stride, depth, width);
      continue;
    }
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < width; ++j) packed[k * kCols + j] = *b.at(k, col + j).data;
    }
  }
}

// c [rows, cols] = start + a * b, with b packed. For a few rows, which stay in cache while each
// panel is read once.
template <class T>
void multiply_few_rows(Matrix<const T> a, const T* packed, Matrix<const T> start, Matrix<T> c,
                       int64_t rows, int64_t depth, int64_t cols) {
  constexpr int64_t kCols = kPanelCols<T>;
  for (int64_t col = 0; col < cols; col += kCols) {
    for (int64_t row = 0, count = 0; row < rows; row += count) {
      count = next_tile_rows(rows - row);
      multiply_tile<T>({a.at(row, 0), packed + col * depth, kCols,
                        start.data ? start.at(row, col).data : nullptr, start.row_stride,
                        c.at(row, col).data, c.row_stride, depth, std::min(kCols, cols - col)},
                       count);
    }
  }
}

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
