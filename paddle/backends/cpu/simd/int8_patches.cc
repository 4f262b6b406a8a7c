// Products of int8 levels as patches times weights.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/int8_patches.cc"
#include <hwy/foreach_target.h>

#include <numeric>

#include "paddle/backends/cpu/simd/int8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// VNNI's inputs are unsigned. Signed levels go up by 128, and their sums start that much lower.
using Input = std::conditional_t<kHasVnni, uint8_t, int16_t>;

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
        run_taps_(groups_ == 1 && across_.dilation == 1 ? across_.taps : 1),
        depth_(round_up(taps_ * inputs_, kDepthUnit<Input>)),
        // A whole vector may spill past a patch. The weights that meet its padding are zeros.
        pitch_(round_up(depth_, kLanes<Input>) + kLanes<Input>),
        width_(round_up(outputs_, kPanel)),
        shift_(kHasVnni && !problem.is_unsigned ? 128 : 0) {
    for (int64_t i = 0; i < down_.reach(); i += down_.dilation) {
      for (int64_t j = 0; j < across_.reach(); j += run_taps_ * across_.dilation)
        runs_.push_back({i, j, (i * across_.size + j) * problem.inputs()});
    }
  }

  void run() const {
    const int64_t panel_bytes = groups_ * width_ * depth_;
    const Ref<Storage> weight = packed(
        problem_.weight, {int8::kPatchPanels, groups_, problem_.is_matmul, shift_},
        panel_bytes + groups_ * width_ * sizeof(int32_t), [&](std::byte* target) {
          pack(reinterpret_cast<int8_t*>(target), reinterpret_cast<int32_t*>(target + panel_bytes));
        });
    const auto* panels = reinterpret_cast<const int8_t*>(weight->data());
    const auto* starts = reinterpret_cast<const int32_t*>(panels + panel_bytes);
    const int64_t pixels = problem_.y.numel() / problem_.outputs();
    share_result<float>(pixels, outputs_, groups_ * depth_, kPanel, kTileRows,
                        {.rows = 32 * kTileRows},
                        [&](Rectangle part) { multiply(part, panels, starts); });
  }

 private:
  // A stretch of a window that lies together in x.
  struct Run {
    int64_t row, col, offset;
  };

  void pack(int8_t* panels, int32_t* starts) const {
    const int8_t* weight = problem_.weight.data<int8_t>();
    const int64_t output_stride = problem_.is_matmul ? 1 : inputs_ * taps_;
    const int64_t input_stride = problem_.is_matmul ? outputs_ : taps_;
    std::fill_n(panels, groups_ * width_ * depth_, 0);
    std::fill_n(starts, groups_ * width_, 0);
    parallel_for(problem_.outputs(), depth_, [&](int64_t begin, int64_t end) {
      for (int64_t output = begin; output < end; ++output) {
        const int64_t col = output / outputs_ * width_ + output % outputs_;
        int8_t* panel = panels + col / kPanel * kPanel * depth_;
        int32_t total = 0;
        for (int64_t tap = 0; tap < taps_; ++tap) {
          for (int64_t input = 0; input < inputs_; ++input) {
            const int8_t level = weight[output * output_stride + input * input_stride + tap];
            panel[place_in_panel<Input>(tap * inputs_ + input, col % kPanel)] = level;
            total += level;
          }
        }
        starts[col] = -shift_ * total;
      }
    });
  }

  // For a window that meets the padding, or the end of the input.
  HWY_NOINLINE void gather_at_edge(int64_t corner, int64_t top, int64_t left, Input* patch) const {
    const int8_t* const x = problem_.x.data<int8_t>();
    const Vec<Input> zero = splat(shift_);
    const auto clear = [&](int64_t taps) PADDLE_VECTOR {
      for (int64_t k = 0; k < taps * inputs_; k += kLanes<Input>)
        hn::StoreU(zero, Tag<Input>(), patch + k);
      patch += taps * inputs_;
    };
    for (const auto& [row, col, offset] : runs_) {
      const int64_t first = std::clamp<int64_t>(-(left + col), 0, run_taps_);
      const int64_t end =
          down_.holds(top + row) ? std::clamp(across_.size - left - col, first, run_taps_) : first;
      clear(first);
      each_vector<Input>((end - first) * inputs_, [&](auto at) PADDLE_VECTOR {
        hn::StoreU(load_as<Input>(at, x + (corner + offset + first * inputs_)) + zero, Tag<Input>(),
                   patch + at.index);
      });
      patch += (end - first) * inputs_;
      clear(run_taps_ - end);
    }
  }

  void gather(int64_t first, int64_t count, int64_t group, Input* patch) const {
    const ConvAxis down = down_;
    const ConvAxis across = across_;
    const int64_t channels = problem_.inputs();
    const int8_t* const x = problem_.x.data<int8_t>();
    const std::span<const Run> runs = runs_;
    const int64_t length = run_taps_ * inputs_;
    const Vec<Input> zero = splat(shift_);
    const int64_t last_corner =
        problem_.x.numel() - runs.back().offset - round_up(length, kLanes<Input>);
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
        Input* target = patch;
        for (const Run& run : runs) {
          const int8_t* const source = x + corner + run.offset;
#pragma GCC unroll 1
          for (Lanes<Input, false> at{0}; at.index < length; at.index += kLanes<Input>)
            at.store(target, load_as<Input>(at, source) + zero);
          target += length;
        }
      }
      if (++col == across.results) col = 0, ++row;
      if (row == down.results) row = 0, ++image;
    }
  }

  // Whether the pixels of x are the patches already.
  bool reads_in_place() const {
    return kHasVnni && shift_ == 0 && down_.is_plain() && across_.is_plain() && depth_ == inputs_;
  }

  void multiply(Rectangle part, const int8_t* panels, const int32_t* starts) const {
    const bool in_place = reads_in_place();
    // While all the weights stay in cache, results are best written in the order in which they lie.
    // Otherwise a cache line of levels is finished at a time.
    const bool runs_across = depth_ * part.cols <= 128 << 10;
    const int64_t chunk = runs_across ? round_up(part.cols, kPanel) : 64;
    const int64_t height =
        runs_across ? 2 * kTileRows : block_rows(part.rows, pitch_ * sizeof(Input), 54, 60);
    const Scratch<Input> patches(in_place ? 0 : height * pitch_);
    const Scratch<int32_t> sums(height * chunk);
    const Scratch<int64_t> pixels(height);
    for (int64_t top = part.row; top < part.row + part.rows; top += height) {
      const int64_t rows = std::min(height, part.row + part.rows - top);
      std::iota(pixels.data(), pixels.data() + rows, top);
      for (int64_t group = 0; group < groups_; ++group) {
        const Input* a = patches.data();
        if (in_place) {
          a = reinterpret_cast<const Input*>(problem_.x.bytes()) +
              (top * groups_ + group) * inputs_;
        } else {
          gather(top, rows, group, patches.data());
        }
        for (int64_t left = part.col; left < part.col + part.cols; left += chunk) {
          const int64_t cols = std::min(chunk, part.col + part.cols - left);
          for (int64_t col = 0; col < cols; col += kPanel) {
            const int64_t output = group * width_ + left + col;
            PanelProduct<Input, int8_t>{a,
                                        in_place ? problem_.inputs() : pitch_,
                                        panels + output * depth_,
                                        sums.data() + col,
                                        chunk,
                                        depth_,
                                        shift_ ? starts + output : nullptr}
                .run(rows, cols - col);
          }
          int8::write_results(problem_, {sums.data(), chunk, std::span(pixels.data(), rows),
                                         group * outputs_ + left, cols});
        }
      }
    }
  }

  const Int8Problem& problem_;
  ConvAxis down_, across_;
  int64_t groups_, inputs_, outputs_, taps_, run_taps_, depth_, pitch_, width_;
  Input shift_;
  SmallVector<Run, 9> runs_;
};

void register_kernels() {
  int8::has_vnni = kHasVnni;
  int8::by_patches = [](const Int8Problem& problem) { PatchProduct(problem).run(); };
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
