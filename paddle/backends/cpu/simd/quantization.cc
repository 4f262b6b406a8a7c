// Rounding to int8 levels, and products whose weights are stored in 8 or 4 bits.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/quantization.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/gemm.h"
#include "paddle/backends/cpu/simd/levels-inl.h"
#include "paddle/ops/int8.h"
#include "paddle/ops/quantization.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// Writes the levels of `value(lanes)`, with the very bits of ops::quantize.
template <class Value>
void round_all(int64_t count, int8_t* result, float step, ops::Levels levels, const Value& value) {
  constexpr int64_t kBlock = 4 * kLanes<float>;
  parallel_for(ceil_div(count, kBlock), kBlock / 2, [&](int64_t begin, int64_t end) HWY_ATTR {
    store_levels(result, begin * kBlock, std::min(end * kBlock, count), splat<float>(levels.low),
                 splat<float>(levels.high), [value, divisor = splat(step)](auto at) PADDLE_VECTOR {
                   return value(at) / divisor;
                 });
  });
}

void requantize(const Call& call) {
  const Tensor& given = call.inputs[0];
  const bool is_image = given.is_channels_last();
  const Tensor x = is_image ? channels_last(given) : row_major(given);
  const Tensor y = is_image ? call.outputs[0].allocate_channels_last() : call.outputs[0];
  const float step = *call.inputs[2].data<float>();
  const auto levels = call.attributes.as<ops::Levels>();
  if (!call.inputs[1]) {
    return round_all(y.numel(), y.data<int8_t>(), step, levels,
                     [values = x.data<float>()](auto at) PADDLE_VECTOR { return at.load(values); });
  }
  round_all(y.numel(), y.data<int8_t>(), step, levels,
            [old = x.data<int8_t>(), old_step = *call.inputs[1].data<float>()](auto at)
                PADDLE_VECTOR { return to_float(load_levels(at, old)) * splat(old_step); });
}

// y [rows, outputs] = x [rows, inputs] * the weight + bias; see ops::WeightBits.
template <int kBits>
struct WeightOnlyProduct {
  static constexpr int kPerByte = 8 / kBits;
  // Outputs and rows whose sums stay in registers.
  static constexpr int kTileOutputs = 4;
  static constexpr int kTileRows = 3;
  // With more rows, it pays to turn the weight into floats once for all of them.
  static constexpr int64_t kMostDirectRows = 24;

  int64_t rows, inputs, outputs, groups;
  const float* x;
  const int8_t* stored;
  const float* steps;
  const float* bias;
  float* y;

  // The levels of the output at `part` of each byte, times kGain.
  static HWY_INLINE Vec<float> unpack(Vec<int32_t> bytes, int part) {
    if (kBits == 8) return to_float(bytes);
    return to_float(part == 0 ? hn::ShiftRight<24>(hn::ShiftLeft<28>(bytes))
                              : hn::And(bytes, splat<int32_t>(~15)));
  }
  static constexpr float kGain = kBits == 8 ? 1 : 16;

  const int8_t* line_of(int64_t output) const { return stored + output / kPerByte * inputs; }

  template <int kRows, int kOutputs>
  HWY_NOINLINE void multiply_tile(int64_t row, int64_t output) const {
    const int64_t pitch = inputs;
    const int64_t run = inputs / groups;
    const float* const left = x + row * pitch;
    const int8_t* const right = line_of(output);
    Vec<float> totals[kRows][kOutputs];
    for (auto& line : totals) std::ranges::fill(line, splat(0.0F));
    for (int64_t group = 0; group < groups; ++group) {
      Vec<float> sums[kRows][kOutputs];
#pragma GCC unroll 12
      for (int i = 0; i < kRows * kOutputs; ++i) sums[i / kOutputs][i % kOutputs] = splat(0.0F);
      each_vector<float>(group * run, (group + 1) * run, [&](auto at) PADDLE_VECTOR {
        // The next tile's lines follow these, and arrive at the pace at which these are read.
        __builtin_prefetch(right + (pitch + at.index) * (kOutputs / kPerByte));
#pragma GCC unroll 4
        for (int j = 0; j < kOutputs; ++j) {
          const auto levels = unpack(load_levels(at, right + j / kPerByte * pitch), j % kPerByte);
#pragma GCC unroll 3
          for (int i = 0; i < kRows; ++i)
            sums[i][j] = hn::MulAdd(at.load(left + i * pitch), levels, sums[i][j]);
        }
      });
#pragma GCC unroll 12
      for (int k = 0; k < kRows * kOutputs; ++k) {
        const int i = k / kOutputs;
        const int j = k % kOutputs;
        totals[i][j] =
            hn::MulAdd(sums[i][j], splat(steps[group * outputs + output + j]), totals[i][j]);
      }
    }
    for (int i = 0; i < kRows; ++i) {
      for (int j = 0; j < kOutputs; ++j) {
        y[(row + i) * outputs + output + j] =
            hn::ReduceSum(Tag<float>(), totals[i][j]) / kGain + (bias ? bias[output + j] : 0);
      }
    }
  }

  template <int kOutputs>
  void multiply_all_rows(int64_t output) const {
    int64_t row = 0;
    for (; row + kTileRows <= rows; row += kTileRows)
      multiply_tile<kTileRows, kOutputs>(row, output);
    if (rows - row == 2) multiply_tile<2, kOutputs>(row, output);
    if (rows - row == 1) multiply_tile<1, kOutputs>(row, output);
  }

  // Each byte of the weight is read once, in the order in which they lie.
  void multiply_directly(int64_t output, int64_t end) const {
    for (; output + kTileOutputs <= end; output += kTileOutputs)
      multiply_all_rows<kTileOutputs>(output);
    for (; output < end; output += kPerByte) multiply_all_rows<kPerByte>(output);
  }

  void multiply_by_blocks(int64_t begin, int64_t end) const {
    constexpr int64_t kBlockOutputs = 256;
    const int64_t run = inputs / groups;
    const Scratch<float> block(std::min(kBlockOutputs, end - begin) * inputs);
    for (int64_t first = begin; first < end; first += kBlockOutputs) {
      const int64_t count = std::min(kBlockOutputs, end - first);
      for (int64_t output = first; output < first + count; ++output) {
        const int8_t* const line = line_of(output);
        float* const restored = block.data() + (output - first) * inputs;
        for (int64_t group = 0; group < groups; ++group) {
          const auto step = splat(steps[group * outputs + output] / kGain);
          each_vector<float>(group * run, (group + 1) * run, [&](auto at) PADDLE_VECTOR {
            at.store(restored, unpack(load_levels(at, line), output % kPerByte) * step);
          });
        }
      }
      gemm<float>({.m = rows,
                   .n = count,
                   .k = inputs,
                   .a = {x, inputs, 1},
                   .b = {block.data(), 1, inputs},
                   .c = {y + first, outputs, 1},
                   .bias = bias ? bias + first : nullptr});
    }
  }

  void run() const {
    constexpr int64_t kShare = 16;
    parallel_for(ceil_div(outputs, kShare), kShare * rows * inputs / 4 + 1,
                 [&](int64_t begin, int64_t end) {
                   const int64_t last = std::min(end * kShare, outputs);
                   if (rows <= kMostDirectRows) return multiply_directly(begin * kShare, last);
                   multiply_by_blocks(begin * kShare, last);
                 });
  }
};

template <int kBits>
void multiply_weight_only(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const Tensor stored = row_major(call.inputs[1]);
  const Tensor steps = row_major(call.inputs[2], DType::kFloat32);
  const Tensor bias = row_major(call.inputs[3]);
  WeightOnlyProduct<kBits>{x.numel() / x.size(-1),
                           x.size(-1),
                           steps.size(1),
                           steps.size(0),
                           x.data<float>(),
                           stored.data<int8_t>(),
                           steps.data<float>(),
                           data_or_null<float>(bias),
                           call.outputs[0].data<float>()}
      .run();
}

void register_kernels() {
  ops::kRequantize.implement(DeviceKind::kCpu, {DType::kInt8}, requantize);
  ops::kWeightOnlyMatmul.implement(DeviceKind::kCpu, {DType::kFloat32}, [](const Call& call) {
    const bool whole_bytes = call.attributes.as<ops::WeightBits>().bits == 8;
    (whole_bytes ? multiply_weight_only<8> : multiply_weight_only<4>)(call);
  });
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
