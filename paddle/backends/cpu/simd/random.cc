// Random numbers from Philox 4x32-10 (Salmon et al., SC 2011), which is a function of a counter,
// so threads and vector lanes each make their own part of one stream.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/random.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/math-inl.h"
#include "paddle/ops/random.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// Words come in groups of 64: word w of counter 16g + c is number 64g + 16w + c of the stream,
// whatever the width of a vector.
constexpr int64_t kGroupCounters = 16;
constexpr int64_t kGroupWords = 4 * kGroupCounters;
constexpr int64_t kBatchWords = 8 * kGroupWords;

using Words = Vec<uint32_t>;

HWY_INLINE void multiply_wide(Words x, uint32_t factor, Words& high, Words& low) {
  const Tag<uint32_t> tag;
  const auto even = hn::BitCast(tag, hn::MulEven(x, splat(factor)));
  const auto odd = hn::BitCast(tag, hn::MulEven(hn::DupOdd(x), splat(factor)));
  high = hn::OddEven(odd, hn::DupOdd(even));
  low = hn::OddEven(hn::DupEven(odd), even);
}

// Writes batch number `batch` of the stream, or at least `count` words of it.
void philox(const uint64_t* key, int64_t batch, int64_t count, uint32_t* words) {
  const Tag<uint32_t> tag;
  constexpr int kChains = 2;  // independent counters, to hide the latency of a round
  constexpr int64_t kStep = kLanes<uint32_t>;
  const uint64_t first = batch * (kBatchWords / 4);
  for (int64_t i = 0; i < round_up(count, kGroupWords) / 4; i += kChains * kStep) {
    Words state[kChains][4];
    for (int chain = 0; chain < kChains; ++chain) {
      state[chain][0] = hn::Iota(tag, static_cast<uint32_t>(first + i + chain * kStep));
      state[chain][1] = splat<uint32_t>(first >> 32);
      state[chain][2] = splat<uint32_t>(key[1]);
      state[chain][3] = splat<uint32_t>(key[1] >> 32);
    }
    auto key_low = splat<uint32_t>(key[0]);
    auto key_high = splat<uint32_t>(key[0] >> 32);
#pragma GCC unroll 10
    for (int round = 0; round < 10; ++round) {
      for (auto& s : state) {
        Words high0, low0, high1, low1;
        multiply_wide(s[0], 0xD2511F53, high0, low0);
        multiply_wide(s[2], 0xCD9E8D57, high1, low1);
        s[0] = hn::Xor3(high1, s[1], key_low);
        s[2] = hn::Xor3(high0, s[3], key_high);
        s[1] = low1;
        s[3] = low0;
      }
      key_low = key_low + splat<uint32_t>(0x9E3779B9);
      key_high = key_high + splat<uint32_t>(0xBB67AE85);
    }
    for (int chain = 0; chain < kChains; ++chain) {
      const int64_t counter = i + chain * kStep;
      uint32_t* group = words + counter / kGroupCounters * kGroupWords + counter % kGroupCounters;
      for (int w = 0; w < 4; ++w) hn::StoreU(state[chain][w], tag, group + w * kGroupCounters);
    }
  }
}

// Calls `body(offset, count, bits)` over the output, with one random Bits for each element, and
// more up to the end of their group.
template <class Bits, class Body>
void each_batch(const Call& call, const Body& body) {
  constexpr int64_t kWordsEach = sizeof(Bits) / 4;
  constexpr int64_t kBatch = kBatchWords / kWordsEach;
  const uint64_t* key = call.inputs.back().data<uint64_t>();
  const int64_t total = call.outputs[0].numel();
  parallel_for(ceil_div(total, kBatch), 8 * kBatchWords, [&](int64_t begin, int64_t end) HWY_ATTR {
    HWY_ALIGN Bits bits[kBatch];
    for (int64_t batch = begin; batch < end; ++batch) {
      const int64_t count = std::min(kBatch, total - batch * kBatch);
      philox(key, batch, count * kWordsEach, reinterpret_cast<uint32_t*>(bits));
      body(batch * kBatch, count, bits);
    }
  });
}

// Uniform in [0, 1), from as many high bits as T has digits.
template <class T, class Bits>
HWY_INLINE Vec<T> unit_interval(Bits bits) {
  constexpr int kDigits = std::numeric_limits<T>::digits;
  const auto whole =
      hn::BitCast(Tag<hwy::MakeSigned<T>>(), hn::ShiftRight<8 * sizeof(T) - kDigits>(bits));
  return hn::ConvertTo(Tag<T>(), whole) * splat(T(1) / (int64_t{1} << kDigits));
}

// The largest value below `high` that survives rounding to `dtype`.
template <class T>
T just_below(double high, DType dtype) {
  const auto below = [&]<class Half>(Half half) {
    if (static_cast<float>(half) >= high)
      half.bits = high > 0 ? half.bits - 1 : (half.bits | 0x8000) + 1;
    return static_cast<float>(half);
  };
  if (dtype == DType::kFloat16) return below(Float16(static_cast<float>(high)));
  if (dtype == DType::kBFloat16) return below(BFloat16(static_cast<float>(high)));
  return std::nextafter(static_cast<T>(high), -std::numeric_limits<T>::infinity());
}

template <class T>
void uniform(const Call& call) {
  const auto& range = call.attributes.as<ops::Distribution>();
  const auto low = static_cast<T>(range.location);
  const auto half_width = static_cast<T>(range.extent / 2 - range.location / 2);  // cannot overflow
  const T top = std::max(low, just_below<T>(range.extent, range.dtype));
  T* values = call.outputs[0].data<T>();
  each_batch<hwy::MakeUnsigned<T>>(
      call, [=](int64_t offset, int64_t count, const auto* bits) HWY_ATTR {
        each_vector<T>(count, [=](auto at) PADDLE_VECTOR {
          const auto half_way = unit_interval<T>(at.load(bits)) * splat(half_width);
          at.store(values + offset, hn::Min(splat(low) + half_way + half_way, splat(top)));
        });
      });
}

// Box-Muller: the two halves of each run of 32 give a radius and an angle, and so two normals.
template <class T>
void normal(const Call& call) {
  constexpr int64_t kHalf = 16;
  const auto& distribution = call.attributes.as<ops::Distribution>();
  const auto mean = static_cast<T>(distribution.location);
  const auto deviation = static_cast<T>(distribution.extent);
  T* values = call.outputs[0].data<T>();
  each_batch<hwy::MakeUnsigned<T>>(call, [=](int64_t offset, int64_t count,
                                             const auto* bits) HWY_ATTR {
    HWY_ALIGN T drawn[kBatchWords];
    for (int64_t run = 0; run < count; run += 2 * kHalf) {
      each_vector<T>(run, run + kHalf, [&](auto at) PADDLE_VECTOR {
        const auto log = sleef::log(splat<T>(1) - unit_interval<T>(at.load(bits)));
        const auto radius = hn::Sqrt(splat<T>(-2) * log) * splat(deviation);
        const auto angle = unit_interval<T>(at.load(bits + kHalf)) * splat<T>(2 * std::numbers::pi);
        at.store(drawn, hn::MulAdd(radius, sleef::cos(angle), splat(mean)));
        at.store(drawn + kHalf, hn::MulAdd(radius, sleef::sin(angle), splat(mean)));
      });
    }
    std::copy_n(drawn, count, values + offset);
  });
}

void randint(const Call& call) {
  const auto& range = call.attributes.as<ops::IntegerRange>();
  const uint64_t low = range.low;
  const uint64_t width = range.high - low;
  const auto draw = [&]<class T>(T* values) {
    each_batch<uint64_t>(call, [=](int64_t offset, int64_t count, const uint64_t* bits) {
      for (int64_t i = 0; i < count; ++i) {
        values[offset + i] =
            static_cast<T>(low + (static_cast<__uint128_t>(bits[i]) * width >> 64));
      }
    });
  };
  const Tensor& output = call.outputs[0];
  if (output.dtype() == DType::kInt32) return draw(output.data<int32_t>());
  draw(output.data<int64_t>());
}

template <class T>
void dropout(const Call& call) {
  const auto& settings = call.attributes.as<ops::Dropout>();
  if (settings.probability == 1) return fill(call.outputs[0], 0);
  const Tensor input = row_major(call.inputs[0]);
  const T* x = input.data<T>();
  T* y = call.outputs[0].data<T>();
  const auto threshold = static_cast<uint32_t>(settings.probability * 0x1p32);
  const auto scale = static_cast<T>(settings.scale);
  each_batch<uint32_t>(call, [=](int64_t offset, int64_t count, const uint32_t* bits) HWY_ATTR {
    const hn::Rebind<uint32_t, Tag<T>> words;
    each_vector<T>(count, [=](auto at) PADDLE_VECTOR {
      const auto dropped = hn::Lt(at.load(bits), hn::Set(words, threshold));
      const auto kept = at.load(x + offset) * splat(scale);
      if constexpr (sizeof(T) == 4) {
        at.store(y + offset, hn::IfThenZeroElse(hn::RebindMask(Tag<T>(), dropped), kept));
      } else {
        const auto wide = hn::PromoteMaskTo(Tag<uint64_t>(), words, dropped);
        at.store(y + offset, hn::IfThenZeroElse(hn::RebindMask(Tag<T>(), wide), kept));
      }
    });
  });
}

void register_kernels() {
  implement_floats<uniform<float>, uniform<double>>(ops::kUniform);
  implement_floats<normal<float>, normal<double>>(ops::kNormal);
  implement_floats<dropout<float>, dropout<double>>(ops::kDropout);
  ops::kRandint.implement(DeviceKind::kCpu, {DType::kInt32, DType::kInt64}, randint);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
