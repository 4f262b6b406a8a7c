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

// sum += a * b. Left to choose the instruction in an unrolled loop, GCC shuffles the sums between
// registers and reloads the operands, which costs a tenth of the speed.
template <class V>
HWY_INLINE void add_product(V& sum, V a, V b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (std::is_same_v<hn::TFromV<V>, float>) {
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return;
  }
#endif
  sum = hn::MulAdd(a, b, sum);
}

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
  const Bounds* bounds = nullptr;
};

// c = start + sums, of whose last vector in each row only `last` lanes count.
template <class T, int kRows, int kVectors>
HWY_INLINE void finish_tile(const Vec<T> (&sums)[kRows][kVectors], const T* start,
                            int64_t start_stride, T* c, int64_t c_stride, size_t last,
                            const Bounds* bounds) {
  constexpr int64_t kStep = kLanes<T>;
  const auto low = splat<T>(bounds ? bounds->low : 0);
  const auto high = splat<T>(bounds ? bounds->high : 0);
#pragma GCC unroll 8
  for (int row = 0; row < kRows; ++row) {
    const auto finish = [&](auto at, Vec<T> sum) PADDLE_VECTOR {
      if (start) sum = sum + at.load(start + row * start_stride);
      if (std::is_same_v<T, float> && bounds) sum = clipped(sum, low, high);
      at.store(c + row * c_stride, sum);
    };
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      if (v + 1 < kVectors || last == kStep) {
        finish(Lanes<T, false>{v * kStep}, sums[row][v]);
      } else {
        finish(Lanes<T, true>{v * kStep, last}, sums[row][v]);
      }
    }
  }
}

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
      for (int v = 0; v < kVectors; ++v) add_product(sums[row][v], left, right[v]);
    }
  }

  finish_tile(sums, tile.start, tile.start_stride, tile.c, tile.c_stride,
              tile.cols - (kVectors - 1) * kStep, tile.bounds);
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

HWY_INLINE int64_t whole_tiles(int64_t rows, int64_t height) {
  return rows / height - (rows > height && rows % height != 0 && rows % height < height - 2);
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

// Whole tiles in a line, down a panel or across several, where a has dense rows. With every step
// of the inner loop a constant, it is little but loads and multiplications.
template <class T>
struct Strip {
  Matrix<const T> a;
  const T* panels;
  int64_t pitch;  // from one panel to the next
  Matrix<const T> start;
  Matrix<T> c;
  int64_t depth, tiles;
  bool runs_down;
  const Bounds* bounds;
  size_t last = kLanes<T>;  // the lanes of a tile's last vector that hold results
};

template <class T, int kRows, int kVectors>
HWY_NOINLINE void multiply_strip(const Strip<T>& strip) {
  constexpr int64_t kCols = kPanelCols<T>;
  constexpr int64_t kLine = 64 / sizeof(T);
  const Tag<T> tag;
  const int64_t pitch = strip.pitch;
  const int64_t next_row = strip.runs_down ? kRows : 0;
  const int64_t next_col = strip.runs_down ? 0 : kVectors * kLanes<T>;
  // The next panel arrives during four tiles of this one.
  const T* upcoming = strip.panels + pitch * ceil_div(kVectors, kTileVectors);
  for (int64_t tile = 0; tile < strip.tiles; ++tile) {
    const int64_t top = tile * next_row;
    const int64_t left = tile * next_col;
    T* c = strip.c.data + top * strip.c.row_stride + left;
    const T* b = strip.panels + left / kCols * pitch;
    const T* a[kRows];
    Vec<T> sums[kRows][kVectors];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      a[row] = strip.a.data + (top + row) * strip.a.row_stride;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        sums[row][v] = hn::Zero(tag);
        if (v * kLanes<T> % kLine == 0)
          __builtin_prefetch(c + row * strip.c.row_stride + v * kLanes<T>, 1);
      }
    }
    const auto add_products = [&](int k) PADDLE_VECTOR {
      Vec<T> right[kVectors];
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        right[v] =
            hn::LoadU(tag, b + v / kTileVectors * pitch + k * kCols + v % kTileVectors * kLanes<T>);
      }
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
        const auto factor = splat(a[row][k]);
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v) add_product(sums[row][v], factor, right[v]);
      }
    };
    const auto advance = [&](int steps) PADDLE_VECTOR {
      b += steps * kCols;
#pragma GCC unroll 8
      for (const T*& row : a) row += steps;
    };
    if (tile % 4 == 0 && tile > 0) upcoming -= strip.depth / 4 * 4 * kCols;
    for (int64_t k = strip.depth / 4; k > 0; --k, advance(4), upcoming += kCols) {
      for (int i = 0; kRows > 1 && i < kCols; i += kLine) __builtin_prefetch(upcoming + i, 0, 2);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) add_products(i);
    }
#pragma GCC unroll 1
    for (int64_t k = strip.depth % 4; k > 0; --k, advance(1)) add_products(0);

    const int64_t c_stride = strip.c.row_stride;
    const int64_t start_stride = strip.start.row_stride;
    const T* start = strip.start.data ? strip.start.data + top * start_stride + left : nullptr;
    if (strip.last < kLanes<T>) {
      finish_tile(sums, start, start_stride, c, c_stride, strip.last, strip.bounds);
      continue;
    }
    if (start) {
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i) {
        Vec<T>& sum = sums[i / kVectors][i % kVectors];
        sum = sum + hn::LoadU(tag, start + i / kVectors * start_stride + i % kVectors * kLanes<T>);
      }
    }
    if (std::is_same_v<T, float> && strip.bounds) {
      const auto low = splat<T>(strip.bounds->low);
      const auto high = splat<T>(strip.bounds->high);
#pragma GCC unroll 24
      for (int i = 0; i < kRows * kVectors; ++i) {
        Vec<T>& sum = sums[i / kVectors][i % kVectors];
        sum = clipped(sum, low, high);
      }
    }
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      hn::StoreU(sums[i / kVectors][i % kVectors], tag,
                 c + i / kVectors * c_stride + i % kVectors * kLanes<T>);
    }
  }
}

// The rows of a tile that is this many vectors wide. A narrow one needs more, to hide the latency.
constexpr int strip_rows(int64_t vectors) {
  return vectors == 1 ? 8 : vectors > kTileVectors ? 4 : kTileRows;
}

// A strip down the last `cols` columns, which are at most a panel and a vector. Returns the rows
// done.
template <class T>
int64_t multiply_last_strip(Strip<T> strip, int64_t rows, int64_t cols) {
  static constexpr auto kKernels = []<int... i>(std::integer_sequence<int, i...>) {
    return std::array{multiply_strip<T, strip_rows(i + 1), i + 1>...};
  }(std::make_integer_sequence<int, kTileVectors + 1>());
  const int64_t vectors = ceil_div(cols, kLanes<T>);
  strip.tiles = whole_tiles(rows, strip_rows(vectors));
  strip.last = cols - (vectors - 1) * kLanes<T>;
  kKernels[vectors - 1](strip);
  return strip.tiles * strip_rows(vectors);
}

// c [rows, cols] = start + a * b, where b is panels that lie `pitch` apart. For a few rows, which
// stay in cache while each panel is read once.
template <class T>
void multiply_few_rows(Matrix<const T> a, const T* panels, int64_t pitch, Matrix<const T> start,
                       Matrix<T> c, int64_t rows, int64_t depth, int64_t cols,
                       const Bounds* bounds = nullptr) {
  constexpr int64_t kCols = kPanelCols<T>;
  const auto strip_at = [&](int64_t row, int64_t col, int64_t tiles, bool runs_down) {
    return Strip<T>{a.at(row, 0),   panels + col / kCols * pitch,
                    pitch,          start.data ? start.at(row, col) : start,
                    c.at(row, col), depth,
                    tiles,          runs_down,
                    bounds};
  };
  const auto finish_panel = [&](int64_t row, int64_t col) HWY_ATTR {
    for (int64_t count = 0; row < rows; row += count) {
      count = next_tile_rows(rows - row);
      const Strip<T> rest = strip_at(row, col, 1, true);
      multiply_tile<T>({rest.a, rest.panels, kCols, rest.start.data, start.row_stride, rest.c.data,
                        c.row_stride, depth, std::min(kCols, cols - col), bounds},
                       count);
    }
  };
  int64_t col = 0;
  if (a.col_stride == 1 && rows == 1) {
    // A lone row has too few sums in one panel to keep the multipliers busy.
    multiply_strip<T, 1, 8>(strip_at(0, 0, cols / (8 * kLanes<T>), false));
    col = cols / (8 * kLanes<T>)*(8 * kLanes<T>);
  } else if (a.col_stride == 1) {
    // So has a last panel of one vector, which joins the one before.
    const bool joins = cols > kCols && cols % kCols != 0 && cols % kCols <= kLanes<T>;
    const int64_t whole = cols / kCols - joins;
    const int64_t tiles = whole_tiles(rows, kTileRows);
    // If all panels stay in L1, the result is best written in the order in which it lies.
    const bool runs_down = depth * cols * int64_t{sizeof(T)} > 16384;
    for (int64_t tile = 0; !runs_down && whole > 0 && tile < tiles; ++tile)
      multiply_strip<T, kTileRows, kTileVectors>(strip_at(tile * kTileRows, 0, whole, false));
    for (; col < whole * kCols; col += kCols) {
      if (runs_down) multiply_strip<T, kTileRows, kTileVectors>(strip_at(0, col, tiles, true));
      finish_panel(tiles * kTileRows, col);
    }
    if (col == cols) return;
    const int64_t done = multiply_last_strip(strip_at(0, col, 0, true), rows, cols - col);
    for (; col < cols; col += kCols) finish_panel(done, col);
  }
  for (; col < cols; col += kCols) finish_panel(0, col);
}

// A product on this thread, whose b is the panels of all its depth.
template <class T>
void multiply_by_panels(const Gemm<T>& product, const Bounds* bounds = nullptr) {
  constexpr int64_t kMostDepth = 512;
  const auto& [m, n, k, a, b, c, bias, accumulate] = product;
  const int64_t block_depth = k <= kMostDepth ? k : even_part(k, kMostDepth, 4);
  for (int64_t level = 0; level < k; level += block_depth) {
    const bool adds = accumulate || level > 0;
    multiply_few_rows<T>(a.at(0, level), b.data + level * kPanelCols<T>, k * kPanelCols<T>,
                         {adds ? c.data : bias, adds ? c.row_stride : 0, 1}, c, m,
                         std::min(block_depth, k - level), n,
                         level + block_depth < k ? nullptr : bounds);
  }
}

// The threads that a product of these sizes can use.
template <class T>
int64_t threads_for(int64_t m, int64_t n, int64_t k) {
  const int64_t work = std::max<int64_t>(m, 4) * n * (k + 8) / kLanes<T>;
  return work < 2 * kGrain ? 1 : std::min<int64_t>(work / kGrain, thread_count());
}

// In rows of a product, what it costs to pack b, and to read it if it is packed already.
inline constexpr int64_t kPackingRows = 24;
inline constexpr int64_t kReadingRows = 8;

struct Rectangle {
  int64_t row, rows, col, cols;
};

// The least that a piece of a thread's rectangle may be. By default it stays whole.
struct Piece {
  int64_t rows = std::numeric_limits<int64_t>::max();
  int64_t cols = std::numeric_limits<int64_t>::max();
};

// Part i of `size` items, as its start and its length. Each starts at a multiple of `unit`.
inline std::pair<int64_t, int64_t> part_in_units(int64_t size, int64_t unit, int64_t parts,
                                                 int64_t i) {
  const int64_t start = part_start(size / unit, parts, i) * unit;
  return {start, (i + 1 == parts ? size : part_start(size / unit, parts, i + 1) * unit) - start};
}

// Gives each thread a rectangle of a result [m, n], which starts at a multiple of `unit` columns.
// Getting at its columns of b costs a thread as much as `setup` more rows. Threads that write into
// the same rows take cache lines from each other.
template <class T, class Body>
void share_result(int64_t m, int64_t n, int64_t k, int64_t unit, int64_t setup, Piece piece,
                  const Body& body) {
  const int64_t threads = threads_for<T>(m, n, k);
  int64_t rows = m;
  int64_t cols = n;
  double least = std::numeric_limits<double>::infinity();
  for (int64_t across = 1; across <= threads; ++across) {
    const int64_t height = ceil_div(m, threads / across);
    const int64_t width = round_up(ceil_div(n, across), unit);
    const double time = static_cast<double>(height + setup) * static_cast<double>(width + 12) *
                        static_cast<double>(k + (across > 1 ? 32 : 1));
    if (time < least) std::tie(least, rows, cols) = std::tuple(time, height, width);
  }
  const int64_t across = ceil_div(n, cols);
  const int64_t owners = ceil_div(m, rows) * across;
  if (owners == 1) return body(Rectangle{0, m, 0, n});
  const int64_t most =
      pieces_for(static_cast<double>(rows * cols) * static_cast<double>(k) / kLanes<T>);
  const int64_t high = std::clamp<int64_t>(rows / piece.rows, 1, most);
  const int64_t wide = std::clamp<int64_t>(cols / piece.cols, 1, most / high);
  share_pieces(owners, high * wide, [&](int64_t owner, int64_t i) {
    const int64_t row = owner / across * rows;
    const int64_t col = owner % across * cols;
    const auto [top, height] = part_in_units(std::min(rows, m - row), kTileRows, high, i / wide);
    const auto [left, width] = part_in_units(std::min(cols, n - col), unit, wide, i % wide);
    if (height > 0 && width > 0) body(Rectangle{row + top, height, col + left, width});
  });
}

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
