#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include <chrono>

#include "paddle/backends/cpu/simd/gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// A block of b is packed into the L2 cache, and six rows of a at a time pass over it from L1.
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kBlockBytes = int64_t{256} << 10;
// Up to this many elements of b stay in L1, and a tile is too short to repay a call of its own.
constexpr int64_t kSmallBlock = 4096;
// Rows of a that are packed together when its columns are the dense ones.
constexpr int64_t kPackedRows = 16 * kTileRows;

// A packed tile of a is [depth, kTileRows]. It is copied in wider runs, so it ends with some slack.
constexpr int64_t kRun = 8;
constexpr int64_t tile_pitch(int64_t depth) { return depth * kTileRows + 2 * kRun; }

// Lays a [rows, depth] out as such tiles. Its far-apart columns would evict each other.
template <class T>
HWY_INLINE void pack_rows(Matrix<const T> a, int64_t rows, int64_t depth, T* packed) {
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t row = 0; row < rows + 64 / static_cast<int64_t>(sizeof(T)); row += 64 / sizeof(T))
      __builtin_prefetch(a.at(row, k + 16).data);
    const T* column = a.at(0, k).data;
    T* tile = packed + k * kTileRows;
    int64_t row = 0;
    for (; row + 2 * kTileRows <= rows; row += kTileRows, tile += tile_pitch(depth)) {
      std::memcpy(tile, column + row, kRun * sizeof(T));
    }
    for (int64_t count = 0; row < rows; row += count, tile += tile_pitch(depth)) {
      count = next_tile_rows(rows - row);
#pragma GCC unroll 6
      for (int i = 0; i < kTileRows; ++i) tile[i] = column[row + std::min<int64_t>(i, count - 1)];
    }
  }
}

// c += the sum of kCount rows of b, each times its element of a.
template <class T, int kCount>
HWY_INLINE void add_scaled_rows(Matrix<const T> a, Matrix<const T> b, T* c, int64_t cols) {
  Vec<T> factors[kCount];
  for (int k = 0; k < kCount; ++k) factors[k] = splat(*a.at(0, k).data);
  each_vector<T>(cols, [&](auto at) PADDLE_VECTOR {
    Vec<T> sum = factors[0] * at.load(b.data);
    for (int k = 1; k < kCount; ++k) sum = hn::MulAdd(factors[k], at.load(b.at(k, 0).data), sum);
    hn::StoreU(hn::LoadU(Tag<T>(), c + at.index) + sum, Tag<T>(), c + at.index);
  });
}

// One row of a uses each element of b once, so b is read in the order in which it lies.
template <class T>
bool multiply_one_row(const Gemm<T>& product) {
  constexpr int64_t kStrip = 1024;
  constexpr int kGroup = 8;
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  // Longer sums need the blocks of the general path for their accuracy.
  const bool by_rows = b.col_stride == 1 && n > 1 && k <= 16384;
  if (m != 1 ||
      !(by_rows || (b.row_stride == 1 && a.col_stride == 1 && std::is_floating_point_v<T>)))
    return false;
  const T* start = accumulate ? c.data : bias;
  for (int64_t col = 0; col < n; col += kStrip) {
    const int64_t cols = std::min(kStrip, n - col);
    HWY_ALIGN T sums[kStrip];
    if (by_rows) {
      std::fill_n(sums, round_up(cols, kLanes<T>), 0);
      int64_t row = 0;
      for (; row + kGroup <= k; row += kGroup)
        add_scaled_rows<T, kGroup>(a.at(0, row), b.at(row, col), sums, cols);
      for (; row < k; ++row) add_scaled_rows<T, 1>(a.at(0, row), b.at(row, col), sums, cols);
    } else if (k < 8) {  // too short to repay adding up a vector's lanes
      std::fill_n(sums, cols, 0);
      for (int64_t i = 0; i < k; ++i) {
        const T factor = a.data[i];
        const T* row = b.at(i, col).data;
        for (int64_t j = 0, step = b.col_stride; j < cols; ++j) sums[j] += factor * row[j * step];
      }
    } else {
      for (int64_t j = 0; j < cols; ++j) {
        sums[j] = sum_of<T>(k, [left = a.data, right = b.at(0, col + j).data](auto at)
                                   PADDLE_VECTOR { return at.load(left) * at.load(right); });
      }
    }
    for (int64_t j = 0; j < cols; ++j) c.data[col + j] = start ? start[col + j] + sums[j] : sums[j];
  }
  return true;
}

template <class T>
void multiply_serial(const Gemm<T>& product);

// Keeps the rounding error of very long sums small.
template <class T>
void multiply_by_halves(const Gemm<T>& product) {
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  const Scratch<T> rest(m * n);
  multiply_serial<T>({m, n, k / 2, a, b, c, bias, accumulate});
  multiply_serial<T>({m, n, k - k / 2, a.at(0, k / 2), b.at(k / 2, 0), {rest.data(), n, 1}});
  for (int64_t row = 0; row < m; ++row) {
    for (int64_t col = 0; col < n; ++col) *c.at(row, col).data += rest[row * n + col];
  }
}

template <class T>
void multiply_serial(const Gemm<T>& product) {
  if (multiply_one_row(product)) return;
  if (product.k > 128 * kBlockDepth) return multiply_by_halves(product);
  constexpr int64_t kCols = kPanelCols<T>;
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  const int64_t block_depth = k == 0 ? 1 : even_part(k, kBlockDepth, 1);
  const int64_t block_cols =
      even_part(n, kBlockBytes / sizeof(T) / std::max<int64_t>(block_depth, 64), kCols);
  const bool packs_a = a.row_stride == 1 && a.col_stride > 48 && n > 64;
  const bool prefetches = a.col_stride == 1 && m > 48;
  // Whole panels that are used once are read where they lie.
  const bool packs_b = m > kTileRows || b.col_stride != 1;
  const Scratch<T> scratch(block_depth * block_cols +
                           kPackedRows / kTileRows * tile_pitch(block_depth));
  T* const packed_b = scratch.data();
  T* const packed_a = packed_b + block_depth * block_cols;

  for (int64_t col = 0; col < n; col += block_cols) {
    const int64_t cols = std::min(block_cols, n - col);
    const int64_t in_place = packs_b ? 0 : cols / kCols * kCols;
    for (int64_t level = 0; level < std::max<int64_t>(k, 1); level += block_depth) {
      const int64_t depth = std::min(block_depth, k - level);
      if (in_place < cols)
        pack_panels(b.at(level, col + in_place), depth, cols - in_place, packed_b);
      const bool adds = accumulate || level > 0;
      for (int64_t top = 0; top < m; top += kPackedRows) {
        const int64_t rows = std::min(kPackedRows, m - top);
        if constexpr (std::is_same_v<T, float>) {
          if (packs_b && a.col_stride == 1 && depth * cols <= kSmallBlock) {
            const Matrix<T> target = c.at(top, col);
            const T* start = adds ? target.data : bias ? bias + col : nullptr;
            multiply_few_rows<T>(a.at(top, level), packed_b, depth * kCols,
                                 {start, adds ? c.row_stride : 0, 1}, target, rows, depth, cols);
            continue;
          }
        }
        if (packs_a) pack_rows(a.at(top, level), rows, depth, packed_a);
        for (int64_t row = 0, count = 0, tile = 0; row < rows; row += count, ++tile) {
          count = next_tile_rows(rows - row);
          const Matrix<const T> left =
              packs_a ? Matrix<const T>{packed_a + tile * tile_pitch(depth), 1, kTileRows}
                      : a.at(top + row, level);
          for (int64_t j = 0; j < cols; j += kCols) {
            if (prefetches && j < depth) {
              // While these rows pass over the block, the next ones arrive, a cache line at a time.
              for (int next = 0; next < kTileRows; ++next)
                __builtin_prefetch(left.at(count + next, j).data, 0, 2);
            }
            T* target = c.at(top + row, col + j).data;
            const bool packed = j >= in_place;
            multiply_tile<T>(
                {left, packed ? packed_b + (j - in_place) * depth : b.at(level, col + j).data,
                 packed ? kCols : b.row_stride,
                 adds   ? target
                 : bias ? bias + col + j
                        : nullptr,
                 adds ? c.row_stride : 0, target, c.row_stride, depth, std::min(kCols, cols - j)},
                count);
          }
        }
      }
    }
  }
}

// With a small result and long sums, threads share the sums, and so each reads only its own part
// of both operands.
template <class T>
void multiply_by_depth(const Gemm<T>& product, int64_t shares) {
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  const ParallelSum<T> sums(shares, kGrain, m * n, [&](int64_t begin, int64_t end, T* own) {
    const int64_t first = k * begin / shares;
    multiply_serial<T>({m,
                        n,
                        k * end / shares - first,
                        a.at(0, first),
                        b.at(first, 0),
                        {own, n, 1},
                        begin == 0 && !accumulate ? bias : nullptr});
  });
  for (int64_t row = 0; row < m; ++row) {
    const T* sum = sums.data() + row * n;
    T* target = c.at(row, 0).data;
    for (int64_t col = 0; col < n; ++col)
      target[col] = accumulate ? target[col] + sum[col] : sum[col];
  }
}

template <class T>
Gemm<T> part_of(const Gemm<T>& product, const Rectangle& part, Matrix<const T> b) {
  return {part.rows,
          part.cols,
          product.k,
          product.a.at(part.row, 0),
          b,
          product.c.at(part.row, part.col),
          product.bias ? product.bias + part.col : nullptr,
          product.accumulate};
}

template <class T>
void multiply(const Gemm<T>& product) {
  const int64_t m = product.m;
  const int64_t n = product.n;
  if (n == 1 && m > 1 && product.c.row_stride == 1 && !product.bias) {
    return multiply<T>({1,
                        m,
                        product.k,
                        product.b.transposed(),
                        product.a.transposed(),
                        {product.c.data, m, 1},
                        nullptr,
                        product.accumulate});
  }
  const int64_t threads = threads_for<T>(m, n, product.k);
  if (threads == 1) return multiply_serial(product);
  if (product.k >= 2 * threads * (m + n)) return multiply_by_depth(product, threads);
  share_result<T>(m, n, product.k, kLanes<T>, kPackingRows, {}, [&](const Rectangle& part) {
    multiply_serial(part_of(product, part, product.b.at(0, part.col)));
  });
}

void multiply_packed(const Gemm<float>& product) {
  constexpr int64_t kBlockRows = 32 * kTileRows;
  share_result<float>(
      product.m, product.n, product.k, kPanelCols<float>, kReadingRows,
      {kBlockRows, kPanelCols<float>}, [&](const Rectangle& all) {
        const int64_t block = even_part(all.rows, kBlockRows, kTileRows);
        for (Rectangle part = all; part.row < all.row + all.rows; part.row += block) {
          part.rows = std::min(block, all.row + all.rows - part.row);
          multiply_by_panels(part_of(product, part, {product.b.data + part.col * product.k}));
        }
      });
}

template <class T>
double measure_peak() {
  constexpr int kChains = 12;
  constexpr int64_t kSteps = 4'000'000;
  const int threads = thread_count();
  double best = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    parallel_for(threads, kGrain, [](int64_t, int64_t) HWY_ATTR {
      volatile T seed = 0.5;
      const auto factor = splat<T>(seed);
      Vec<T> chains[kChains];
      for (auto& chain : chains) chain = splat<T>(seed);
      for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
        for (auto& chain : chains) chain = hn::MulAdd(chain, factor, factor);
      }
      for (const auto& chain : chains) seed = hn::GetLane(chain);
    });
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * threads * kChains * kSteps * kLanes<T> / time.count());
  }
  return best;
}

double peak_gflops(DType dtype) {
  check(kWideFloats.contains(dtype), "needs float32 or float64, but got {}", dtype);
  return dtype == DType::kFloat32 ? measure_peak<float>() : measure_peak<double>();
}

void register_kernels() {
  panels = {[](int64_t k, int64_t n) { return packed_size<float>(k, n) * sizeof(float); },
            pack_panels<float>, multiply_packed};
  gemm<float> = multiply<float>;
  gemm<double> = multiply<double>;
  gemm<int32_t> = multiply<int32_t>;
  gemm<int64_t> = multiply<int64_t>;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()

namespace paddle::cpu {
HWY_EXPORT(peak_gflops);
double fma_peak_gflops(DType dtype) { return HWY_DYNAMIC_DISPATCH(peak_gflops)(dtype); }
}  // namespace paddle::cpu
#endif
