// Winograd's F(4x4, 3x3) on int8 levels, at the points 0, 1, -1, 2, -2 and infinity. With its
// fractions multiplied out, both factors fit 16 bits, and the result is 576 times the sum. That may
// wrap around, but 9 has an inverse modulo 2^32, which recovers any sum below 2^25.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/int8_winograd.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

using Words = Vec<int16_t>;

class WinogradProduct {
 public:
  explicit WinogradProduct(const Int8Problem& problem)
      : problem_(problem),
        down_(problem.axis(1)),
        across_(problem.axis(0)),
        inputs_(problem.inputs()),
        depth_(round_up(inputs_, kDepthUnit<int16_t>)),
        pitch_(round_up(inputs_, kLanes<int16_t>)),
        tiles_down_(ceil_div(down_.results, kSide)),
        tiles_across_(ceil_div(across_.results, kSide)),
        tiles_(problem.y_shape[0].value() * tiles_down_ * tiles_across_) {}

  bool suits() const {
    const auto is_plain = [](const ConvAxis& axis) {
      return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
    };
    // The transforms cost a third again, and a few tiles only wait for their weights.
    // VNNI multiplies bytes twice as fast as the 16-bit factors here.
    const int64_t work = kHasVnni ? 2 * kPoints * std::max<int64_t>(tiles_, 24) * 4 / 3
                                  : kPoints * std::max<int64_t>(tiles_, 10) * 4 / 3;
    return is_plain(down_) && is_plain(across_) && problem_.conv.groups == 1 &&
           inputs_ >= (kHasVnni ? 64 : 16) &&
           work < 9 * (problem_.y.numel() / problem_.outputs()) && largest_sum() < 1 << 25;
  }

  void run() const {
    const int64_t size = round_up(problem_.outputs(), kPanel) * kPoints * depth_;
    const Ref<Storage> weight = packed(
        problem_.weight, {int8::kPointPanels}, size * sizeof(int16_t),
        [&](std::byte* target) { pack(std::span(reinterpret_cast<int16_t*>(target), size)); });
    const auto* panels = reinterpret_cast<const int16_t*>(weight->data());
    share_result<float>(tiles_, problem_.outputs(), kPoints * depth_, kPanel, 2 * kTileRows, {},
                        [&](Rectangle part) { multiply(part, panels); });
  }

 private:
  static constexpr int kSide = 4;
  static constexpr int kPatch = 6;
  static constexpr int kPoints = kPatch * kPatch;
  static constexpr int64_t kChunk =
      std::max<int64_t>(kPanel, 32);  // outputs that are finished together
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
              &panels[first * kPoints * depth_ + place_in_panel<int16_t>(i / kPanel, i % kPanel)];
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
            PanelProduct<int16_t, int16_t>{&points[point * point_pitch],     pitch_, panel,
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
        int8::write_results(
            problem_, {sums.data(), kChunk, std::span(pixels.data(), tiles * kPixels), left, cols});
      }
    }
  }

  const Int8Problem& problem_;
  ConvAxis down_, across_;
  int64_t inputs_, depth_, pitch_, tiles_down_, tiles_across_, tiles_;
};

void register_kernels() {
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
