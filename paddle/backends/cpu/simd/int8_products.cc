// Exact products of int8 levels, for processors without VNNI. Each 32-bit lane holds two 16-bit
// factors, and so one instruction does twice the multiplications of float32.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/int8_products.cc"
#include <hwy/foreach_target.h>

#include <numeric>

#include "paddle/backends/cpu/int8_products.h"
#include "paddle/backends/cpu/simd/epilogue-inl.h"
#include "paddle/backends/cpu/simd/gemm-inl.h"
#include "paddle/backends/cpu/simd/levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

using Words = Vec<int16_t>;
using Sums = Vec<int32_t>;

constexpr int64_t kStep = kLanes<int32_t>;
// The outputs of a panel of weights, which is [depth / 2, kPanel, 2].
constexpr int64_t kPanel = 2 * kStep;
constexpr int64_t kDepthUnit = 4;
// What a thread's block of inputs may take of its L2 cache.
constexpr int64_t kBlockBytes = 192 << 10;

constexpr int64_t place_in_panel(int64_t k, int64_t output) {
  return k / 2 * 2 * kPanel + output * 2 + k % 2;
}

HWY_INLINE Words load_words(const int16_t* words) { return hn::LoadU(Tag<int16_t>(), words); }
HWY_INLINE Words load_words(const int8_t* bytes) {
  return hn::PromoteTo(Tag<int16_t>(), Lanes<int16_t, false>{0}.load(bytes));
}

// From sums to results

HWY_NOINLINE void write_results(const Int8Problem& problem, const int8::SumBlock block) {
  const bool adds_levels = problem.addend && problem.addend.dtype() == DType::kInt8;
  const int8_t* const added = adds_levels ? problem.addend.data<int8_t>() : nullptr;
  int8_t* const levels = problem.rounds() ? problem.y.data<int8_t>() : nullptr;
  float* const values = levels ? nullptr : problem.y.data<float>();
  const float* const factors = problem.factor.data<float>();
  const float* const biases = problem.bias.data<float>();
  const int64_t outputs = problem.outputs();
  const auto added_step = splat(problem.addend_step);
  const auto per_step = splat(1 / problem.step);
  const auto low = splat<float>(problem.levels.low);
  const auto high = splat<float>(problem.levels.high);
  const Epilogue epilogue{.addend = adds_levels ? nullptr : data_or_null<float>(problem.addend),
                          .activation = problem.activation};

  with_epilogue(epilogue, [&](auto finish) PADDLE_VECTOR {
    const int64_t first = block.channel;
    const int64_t end = first + block.channels;
    for (size_t i = 0; i < block.pixels.size(); ++i) {
      if (block.pixels[i] < 0) continue;
      const int64_t start = block.pixels[i] * outputs;
      const int32_t* const sums = block.sums + (static_cast<int64_t>(i) * block.pitch - first);
      const auto value = [&](auto at) PADDLE_VECTOR {
        auto y = hn::MulAdd(to_float(at.load(sums)), at.load(factors), at.load(biases));
        if (added) y = hn::MulAdd(to_float(load_levels(at, added + start)), added_step, y);
        return finish(at, start, y);
      };
      if (levels) {
        store_levels(levels + start, first, end, low, high,
                     [&](auto at) PADDLE_VECTOR { return value(at) * per_step; });
      } else {
        each_vector<float>(first, end,
                           [&](auto at) PADDLE_VECTOR { at.store(values + start, value(at)); });
      }
    }
  });
}

// The register kernel

// As one statement, or GCC would put off the additions and run out of registers.
HWY_INLINE void add_pair_products(Sums& sums, Words a, Words b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  Sums products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sums.raw), "=&v"(products.raw)
      : "v"(a.raw), "v"(b.raw));
#else
  sums = sums + hn::WidenMulPairwiseAdd(Tag<int32_t>(), a, b);
#endif
}

// sums [rows, cols] = a [rows, depth] * one panel.
template <class Weight>
struct PanelProduct {
  const int16_t* a;
  int64_t a_pitch;
  const Weight* panel;
  int32_t* sums;
  int64_t sums_pitch, depth;

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply_tile(int64_t top, const Weight* upcoming, int64_t pace) const {
    Sums tile[kRows][kVectors];
    const int16_t* rows[kRows];
#pragma GCC unroll 6
    for (int row = 0; row < kRows; ++row) {
      rows[row] = a + (top + row) * a_pitch;
#pragma GCC unroll 2
      for (Sums& vector : tile[row]) vector = splat(0);
    }
    const Weight* b = panel;
    for (int64_t k = 0, end = depth; k < end; k += kDepthUnit, upcoming += pace) {
      __builtin_prefetch(upcoming, 0, 2);
#pragma GCC unroll 2
      for (int pair = 0; pair < kDepthUnit; pair += 2, b += 2 * kPanel) {
        const Words right[] = {load_words(b), load_words(b + 2 * kStep * (kVectors - 1))};
#pragma GCC unroll 6
        for (int row = 0; row < kRows; ++row) {
          // Broadcasting a float is a plain load.
          const auto left = hn::BitCast(
              Tag<int16_t>(), splat(*reinterpret_cast<const float*>(rows[row] + k + pair)));
#pragma GCC unroll 2
          for (int v = 0; v < kVectors; ++v) add_pair_products(tile[row][v], left, right[v]);
        }
      }
    }
    int32_t* const corner = sums + top * sums_pitch;
    const int64_t pitch = sums_pitch;
#pragma GCC unroll 12
    for (int i = 0; i < kRows * kVectors; ++i) {
      hn::StoreU(tile[i / kVectors][i % kVectors], Tag<int32_t>(),
                 corner + i / kVectors * pitch + i % kVectors * kStep);
    }
  }

  // Each tile fetches its share of the panel that follows this one.
  void run(int64_t rows, int64_t cols) const {
    static constexpr auto kKernels = []<int... i>(std::integer_sequence<int, i...>) {
      return std::array{&PanelProduct::multiply_tile<i / 2 + 1, i % 2 + 1>...};
    }(std::make_integer_sequence<int, 2 * kTileRows>());
    const int64_t pace = ceil_div(kDepthUnit * kPanel, ceil_div(rows, kTileRows));
    const Weight* upcoming = panel + depth * kPanel;
    for (int64_t top = 0, count = 0; top < rows; top += count) {
      count = next_tile_rows(rows - top);
      (this->*kKernels[2 * (count - 1) + (cols > kStep)])(top, upcoming, pace);
      upcoming += depth / kDepthUnit * pace;
    }
  }
};

// How many of these rows to take at a time.
int64_t block_rows(int64_t rows, int64_t bytes_each, int64_t fewest, int64_t most) {
  return even_part(rows, std::clamp(kBlockBytes / bytes_each, fewest, most), kTileRows);
}

// Patches times weights

class PatchProduct {
 public:
  explicit PatchProduct(const Int8Problem& problem)
      : problem_(problem),
        down_(problem.axis(1)),
        across_(problem.axis(0)),
        groups_(problem.conv.groups),
        inputs_(problem.inputs() / groups_),
        outputs_(problem.outputs() / groups_),
        taps_(down_.taps * across_.taps),
        depth_(round_up(taps_ * inputs_, kDepthUnit)),
        // A whole vector may spill past a patch. The weights that meet its padding are zeros.
        pitch_(round_up(depth_, kLanes<int16_t>) + kLanes<int16_t>),
        group_size_(depth_ * round_up(outputs_, kPanel)) {
    const bool rows_are_runs = groups_ == 1 && across_.dilation == 1;
    for (int64_t i = 0; i < down_.reach(); i += down_.dilation) {
      for (int64_t j = 0; j < (rows_are_runs ? 1 : across_.reach()); j += across_.dilation)
        runs_.push_back((i * across_.size + j) * problem.inputs());
    }
  }

  void run() const {
    const Ref<Storage> weight = packed(
        problem_.weight, {int8::kPatchPanels, groups_, problem_.is_matmul}, groups_ * group_size_,
        [&](std::byte* target) { pack(reinterpret_cast<int8_t*>(target)); });
    const auto* panels = reinterpret_cast<const int8_t*>(weight->data());
    const int64_t pixels = problem_.y.numel() / problem_.outputs();
    share_result<float>(pixels, outputs_, groups_ * depth_, kPanel, kTileRows,
                        [&](Rectangle part) { multiply(part, panels); });
  }

 private:
  // Outputs that are finished together: a cache line of levels.
  static constexpr int64_t kChunk = 64;

  void pack(int8_t* panels) const {
    const int8_t* weight = problem_.weight.data<int8_t>();
    const int64_t output_stride = problem_.is_matmul ? 1 : inputs_ * taps_;
    const int64_t input_stride = problem_.is_matmul ? outputs_ : taps_;
    std::fill_n(panels, groups_ * group_size_, 0);
    parallel_for(problem_.outputs(), depth_, [&](int64_t begin, int64_t end) {
      for (int64_t output = begin; output < end; ++output) {
        const int64_t col = output % outputs_;
        int8_t* panel = panels + output / outputs_ * group_size_ + col / kPanel * kPanel * depth_;
        for (int64_t tap = 0; tap < taps_; ++tap) {
          for (int64_t input = 0; input < inputs_; ++input) {
            panel[place_in_panel(tap * inputs_ + input, col % kPanel)] =
                weight[output * output_stride + input * input_stride + tap];
          }
        }
      }
    });
  }

  // For a window that meets the padding, or the end of the input.
  HWY_NOINLINE void gather_at_edge(int64_t corner, int64_t top, int64_t left,
                                   int16_t* patch) const {
    const int8_t* const x = problem_.x.data<int8_t>();
    const int64_t channels = problem_.inputs();
    for (int64_t i = 0; i < down_.reach(); i += down_.dilation) {
      for (int64_t j = 0; j < across_.reach(); j += across_.dilation, patch += inputs_) {
        if (down_.holds(top + i) && across_.holds(left + j)) {
          std::copy_n(x + (corner + (i * across_.size + j) * channels), inputs_, patch);
        } else {
          std::fill_n(patch, inputs_, 0);
        }
      }
    }
  }

  void gather(int64_t first, int64_t count, int64_t group, int16_t* patch) const {
    const ConvAxis down = down_;
    const ConvAxis across = across_;
    const int64_t channels = problem_.inputs();
    const int8_t* const x = problem_.x.data<int8_t>();
    const std::span runs = runs_;
    const int64_t run = taps_ * inputs_ / std::ssize(runs);
    const int64_t last_corner = problem_.x.numel() - runs.back() - round_up(run, kLanes<int16_t>);
    int64_t col = first % across.results;
    int64_t row = first / across.results % down.results;
    int64_t image = first / across.results / down.results;
    for (const int64_t pitch = pitch_; count > 0; --count, patch += pitch) {
      const int64_t top = down.start(row);
      const int64_t left = across.start(col);
      const int64_t corner =
          ((image * down.size + top) * across.size + left) * channels + group * inputs_;
      if (top < 0 || left < 0 || top + down.reach() > down.size ||
          left + across.reach() > across.size || corner > last_corner) {
        gather_at_edge(corner, top, left, patch);
      } else {
        int16_t* target = patch;
        for (const int64_t start : runs) {
          for (int64_t k = 0; k < run; k += kLanes<int16_t>)
            hn::StoreU(load_words(x + corner + start + k), Tag<int16_t>(), target + k);
          target += run;
        }
      }
      if (++col == across.results) col = 0, ++row;
      if (row == down.results) row = 0, ++image;
    }
  }

  void multiply(Rectangle part, const int8_t* panels) const {
    const int64_t height = block_rows(part.rows, 2 * pitch_, 54, 60);
    const Scratch<int16_t> patches(height * pitch_);
    const Scratch<int32_t> sums(height * kChunk);
    const Scratch<int64_t> pixels(height);
    for (int64_t top = part.row; top < part.row + part.rows; top += height) {
      const int64_t rows = std::min(height, part.row + part.rows - top);
      std::iota(pixels.data(), pixels.data() + rows, top);
      for (int64_t group = 0; group < groups_; ++group) {
        gather(top, rows, group, patches.data());
        for (int64_t left = part.col; left < part.col + part.cols; left += kChunk) {
          const int64_t cols = std::min(kChunk, part.col + part.cols - left);
          const int8_t* weights = panels + group * group_size_ + left * depth_;
          for (int64_t col = 0; col < cols; col += kPanel) {
            PanelProduct<int8_t>{patches.data(),    pitch_, weights + col * depth_,
                                 sums.data() + col, kChunk, depth_}
                .run(rows, cols - col);
          }
          write_results(problem_, {sums.data(), kChunk, std::span(pixels.data(), rows),
                                   group * outputs_ + left, cols});
        }
      }
    }
  }

  const Int8Problem& problem_;
  ConvAxis down_, across_;
  int64_t groups_, inputs_, outputs_, taps_, depth_, pitch_, group_size_;
  std::vector<int64_t> runs_;  // where the stretches of a window start that lie together in x
};

// Winograd's F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity. With its fractions multiplied
// out, both factors fit 16 bits, and the result is 576 times the sum. That may wrap around, but 9
// has an inverse modulo 2^32, which recovers any sum below 2^25.
class WinogradProduct {
 public:
  explicit WinogradProduct(const Int8Problem& problem)
      : problem_(problem),
        down_(problem.axis(1)),
        across_(problem.axis(0)),
        inputs_(problem.inputs()),
        depth_(round_up(inputs_, kDepthUnit)),
        pitch_(round_up(inputs_, kLanes<int16_t>)),
        tiles_down_(ceil_div(down_.results, kSide)),
        tiles_across_(ceil_div(across_.results, kSide)),
        tiles_(problem.y_shape[0].value() * tiles_down_ * tiles_across_) {}

  bool suits() const {
    const auto is_plain = [](const ConvAxis& axis) {
      return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    // The transforms cost a third again, and a few tiles only wait for their weights.
    const int64_t work = kPoints * std::max<int64_t>(tiles_, 10) * 4 / 3;
    return is_plain(down_) && is_plain(across_) && problem_.conv.groups == 1 && inputs_ >= 16 &&
           work < 9 * (problem_.y.numel() / problem_.outputs()) && largest_sum() < 1 << 25;
  }

  void run() const {
    const int64_t size = round_up(problem_.outputs(), kPanel) * kPoints * depth_;
    const Ref<Storage> weight = packed(
        problem_.weight, {int8::kPointPanels}, size * sizeof(int16_t),
        [&](std::byte* target) { pack(std::span(reinterpret_cast<int16_t*>(target), size)); });
    const auto* panels = reinterpret_cast<const int16_t*>(weight->data());
    share_result<float>(tiles_, problem_.outputs(), kPoints * depth_, kPanel, 2 * kTileRows,
                        [&](Rectangle part) { multiply(part, panels); });
  }

 private:
  static constexpr int kSide = 4;
  static constexpr int kPatch = 6;
  static constexpr int kPoints = kPatch * kPatch;
  static constexpr int64_t kChunk = 2 * kPanel;  // outputs that are finished together
  static constexpr auto kNinth = static_cast<int32_t>(0x38E38E39);
  static_assert(static_cast<uint32_t>(kNinth) * 9 == 1);

  // That any input could give.
  int64_t largest_sum() const {
    const auto find = [&](std::byte* target) {
      int64_t largest = 0;
      for (int64_t output = 0; output < problem_.outputs(); ++output) {
        int above = 0;
        int below = 0;
        for (const int level : filters_of(output)) {
          above += std::max(level, 0);
          below -= std::min(level, 0);
        }
        largest = std::max<int64_t>(largest,
                                    problem_.is_unsigned ? std::max(above, below) : above + below);
      }
      *reinterpret_cast<int64_t*>(target) = largest * 128;
    };
    return *reinterpret_cast<const int64_t*>(
        packed(problem_.weight, {int8::kLargestSum, problem_.is_unsigned}, sizeof(int64_t), find)
            ->data());
  }

  std::span<const int8_t> filters_of(int64_t output) const {
    return std::span(problem_.weight.data<int8_t>() + output * inputs_ * 9, inputs_ * 9);
  }

  // 24 times the usual matrix, but for a factor of 4 at infinity, which `collect` supplies.
  static std::array<int, kPatch> evaluate(int a, int b, int c) {
    return {6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
  }

  static HWY_INLINE void spread(const Words* in, int stride, Words* out) {
    const auto at = [=](int i) PADDLE_VECTOR { return in[i * stride]; };
    const Words even_gap = at(4) - at(2);
    const Words odd_gap = at(3) - at(1);
    const Words even = at(4) - hn::ShiftLeft<2>(at(2));
    const Words odd = at(3) - hn::ShiftLeft<2>(at(1));
    out[0] = hn::ShiftLeft<2>(at(0) - at(2)) + even_gap;
    out[1] = even + odd;
    out[2] = even - odd;
    out[3] = even_gap + (odd_gap + odd_gap);
    out[4] = even_gap - (odd_gap + odd_gap);
    out[5] = at(5) - at(3) - hn::ShiftLeft<2>(odd_gap);
  }

  static HWY_INLINE void collect(const Sums* in, int stride, Sums* out) {
    const auto at = [=](int i) PADDLE_VECTOR { return in[i * stride]; };
    const Sums near_sum = at(1) + at(2);
    const Sums near_gap = at(1) - at(2);
    const Sums far_sum = at(3) + at(4);
    const Sums far_gap = hn::ShiftLeft<1>(at(3) - at(4));
    out[0] = at(0) + near_sum + far_sum;
    out[1] = near_gap + far_gap;
    out[2] = near_sum + hn::ShiftLeft<2>(far_sum);
    out[3] = near_gap + hn::ShiftLeft<2>(far_gap + at(5));
  }

  // A panel for each point, and then those of the next outputs.
  void pack(std::span<int16_t> panels) const {
    std::ranges::fill(panels, 0);
    const int64_t outputs = problem_.outputs();
    const int64_t panel_size = depth_ * kPanel;
    parallel_for(ceil_div(outputs, kPanel), kPoints * panel_size, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * kPanel; first < end * kPanel; first += kPanel) {
        for (int64_t i = 0; i < inputs_ * kPanel; ++i) {
          if (first + i % kPanel >= outputs) continue;
          const int8_t* filter = &filters_of(first + i % kPanel)[i / kPanel * 9];
          const auto line = [=](int k) {
            return evaluate(filter[k], filter[k + 1], filter[k + 2]);
          };
          const std::array rows = {line(0), line(3), line(6)};
          int16_t* target =
              &panels[first * kPoints * depth_ + place_in_panel(i / kPanel, i % kPanel)];
          for (int col = 0; col < kPatch; ++col) {
            const auto points = evaluate(rows[0][col], rows[1][col], rows[2][col]);
            for (int row = 0; row < kPatch; ++row)
              target[(row * kPatch + col) * panel_size] = static_cast<int16_t>(points[row]);
          }
        }
      }
    });
  }

  // Takes a tile's patch to its points, which lie `pitch` apart, and lists the tile's pixels.
  HWY_NOINLINE void spread_tile(int64_t tile, const int8_t* zeros, int16_t* points, int64_t pitch,
                                int64_t* pixels) const {
    const int64_t left = tile % tiles_across_ * kSide;
    const int64_t top = tile / tiles_across_ % tiles_down_ * kSide;
    const int64_t image = tile / tiles_across_ / tiles_down_;
    const int8_t* const x = problem_.x.data<int8_t>() + image * down_.size * across_.size * inputs_;
    const int8_t* sources[kPatch][kPatch];
    for (int i = 0; i < kPatch; ++i) {
      for (int j = 0; j < kPatch; ++j) {
        const int64_t row = down_.start(top) + i;
        const int64_t col = across_.start(left) + j;
        const bool is_inside = down_.holds(row) && across_.holds(col);
        sources[i][j] = is_inside ? x + (row * across_.size + col) * inputs_ : zeros;
      }
    }
    for (int64_t row = top; row < top + kSide; ++row) {
      for (int64_t col = left; col < left + kSide; ++col) {
        const bool is_inside = row < down_.results && col < across_.results;
        *pixels++ = is_inside ? (image * down_.results + row) * across_.results + col : -1;
      }
    }
    each_vector<int16_t>(inputs_, [&](auto at) PADDLE_VECTOR {
      Words half[kPoints];
      Words line[kPatch];
#pragma GCC unroll 1
      for (int row = 0; row < kPatch; ++row) {
#pragma GCC unroll 6
        for (int col = 0; col < kPatch; ++col)
          line[col] = hn::PromoteTo(Tag<int16_t>(), at.load(sources[row][col]));
        spread(line, 1, half + row * kPatch);
      }
#pragma GCC unroll 1
      for (int col = 0; col < kPatch; ++col) {
        spread(half + col, kPatch, line);
#pragma GCC unroll 6
        for (int row = 0; row < kPatch; ++row)
          hn::Store(line[row], Tag<int16_t>(), points + (row * kPatch + col) * pitch + at.index);
      }
    });
  }

  // From one vector of each point's products to those of the tile's pixels.
  static HWY_INLINE void collect_tile(const int32_t* products, int64_t pitch, int32_t* sums) {
    Sums half[kPatch * kSide];
    Sums line[kPatch];
#pragma GCC unroll 6
    for (int row = 0; row < kPatch; ++row) {
#pragma GCC unroll 6
      for (int col = 0; col < kPatch; ++col, products += pitch)
        line[col] = hn::Load(Tag<int32_t>(), products);
      collect(line, 1, half + row * kSide);
    }
#pragma GCC unroll 4
    for (int col = 0; col < kSide; ++col) {
      collect(half + col, kSide, line);
#pragma GCC unroll 4
      for (int row = 0; row < kSide; ++row) {
        hn::Store(hn::ShiftRight<6>(line[row] * splat(kNinth)), Tag<int32_t>(),
                  sums + (row * kSide + col) * kChunk);
      }
    }
  }

  void multiply(Rectangle part, const int16_t* panels) const {
    constexpr int64_t kPixels = kSide * kSide;
    const int64_t height = block_rows(part.rows, 2 * kPoints * pitch_, 24, 30);
    // A cache line between the points keeps them from sharing cache sets.
    const int64_t point_pitch = height * pitch_ + 32;
    const int64_t product_pitch = height * kPanel + 16;
    const Scratch<int16_t> points(kPoints * point_pitch);
    const Scratch<int32_t> products(kPoints * product_pitch);
    const Scratch<int32_t> sums(height * kPixels * kChunk);
    const Scratch<int64_t> pixels(height * kPixels);
    const std::vector<int8_t> zeros(inputs_);
    for (int64_t first = part.row; first < part.row + part.rows; first += height) {
      const int64_t tiles = std::min(height, part.row + part.rows - first);
      for (int64_t i = 0; i < tiles; ++i)
        spread_tile(first + i, zeros.data(), &points[i * pitch_], point_pitch,
                    &pixels[i * kPixels]);
      for (int64_t left = part.col; left < part.col + part.cols; left += kChunk) {
        const int64_t cols = std::min(kChunk, part.col + part.cols - left);
        for (int64_t col = 0; col < cols; col += kPanel) {
          const int16_t* panel = panels + (left + col) * kPoints * depth_;
          for (int point = 0; point < kPoints; ++point, panel += kPanel * depth_) {
            PanelProduct<int16_t>{&points[point * point_pitch],     pitch_, panel,
                                  &products[point * product_pitch], kPanel, depth_}
                .run(tiles, cols - col);
          }
          for (int64_t i = 0; i < tiles; ++i) {
            for (int64_t lane = 0; lane < std::min(kPanel, cols - col); lane += kStep) {
              collect_tile(&products[i * kPanel + lane], product_pitch,
                           &sums[i * kPixels * kChunk + col + lane]);
            }
          }
        }
        write_results(problem_,
                      {sums.data(), kChunk, std::span(pixels.data(), tiles * kPixels), left, cols});
      }
    }
  }

  const Int8Problem& problem_;
  ConvAxis down_, across_;
  int64_t inputs_, depth_, pitch_, tiles_down_, tiles_across_, tiles_;
};

void register_kernels() {
  int8::by_patches = [](const Int8Problem& problem) { PatchProduct(problem).run(); };
  int8::write_results = write_results;
  int8::by_winograd = [](const Int8Problem& problem) {
    const WinogradProduct product(problem);
    if (!product.suits()) return false;
    product.run();
    return true;
  };
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
