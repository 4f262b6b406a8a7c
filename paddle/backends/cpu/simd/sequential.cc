// Kernels that go through a row in order: sorting, scanning and listing.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/sequential.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/sort/vqsort.h>

#include <numeric>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/search.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// An integer that orders as the value does, with NaN largest and the two zeros equal.
template <class T>
auto sort_key(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    using Key = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    constexpr Key kLargest = std::numeric_limits<Key>::max();
    const auto bits = std::bit_cast<Key>(value + T(0));
    return std::isnan(value) ? kLargest : bits < 0 ? bits ^ kLargest : bits;
  } else {
    return value;
  }
}

// A key above its position in one unsigned integer, so that a plain sort of those is stable.
template <class Key>
auto entry_of(Key key, int64_t position) {
  const auto ordered = std::make_unsigned_t<Key>(key ^ std::numeric_limits<Key>::min());
  if constexpr (sizeof(Key) == 4) {
    return uint64_t{ordered} << 32 | position;
  } else {
    return hwy::uint128_t{static_cast<uint64_t>(position), ordered};
  }
}
int64_t position_of(uint64_t entry) { return static_cast<uint32_t>(entry); }
int64_t position_of(hwy::uint128_t entry) { return static_cast<int64_t>(entry.lo); }

// The first position of the least key. Finding the least of a block vectorises; tracking where
// it is would not.
template <class Key>
int64_t first_least(int64_t length, const Key& key) {
  constexpr int64_t kBlock = 64;
  auto best = key(0);
  int64_t position = 0;
  for (int64_t start = 0; start < length; start += kBlock) {
    auto least = best;
    for (int64_t i = start, end = std::min(start + kBlock, length); i < end; ++i)
      least = std::min(least, key(i));
    if (least < best) std::tie(best, position) = std::pair(least, start);
  }
  while (position + 1 < length && key(position) != best) ++position;
  return position;
}

template <class T>
void argsort_rows(const Tensor& x, bool descending, const Tensor& output) {
  using Key = decltype(sort_key(T()));
  const int64_t length = x.size(-1);
  const int64_t count = output.size(-1);
  const T* values = x.data<T>();
  auto* positions = output.data<int64_t>();
  const Key flip = descending ? -1 : 0;
  parallel_for(
      x.numel() / length, length * (count == 1 ? 1 : 16), [&](int64_t begin, int64_t end) HWY_ATTR {
        const Scratch<decltype(entry_of(Key(), 0))> entries(count == 1 ? 0 : length);
        for (int64_t row = begin; row < end; ++row) {
          const auto key = [flip, first = values + row * length](int64_t i) -> Key {
            return sort_key(first[i]) ^ flip;
          };
          if (count == 1) {
            positions[row] = first_least(length, key);
            continue;
          }
          for (int64_t i = 0; i < length; ++i) entries[i] = entry_of(key(i), i);
          if (count * 64 < length) {
            std::partial_sort(entries.data(), entries.data() + count, entries.data() + length);
          } else {
            hwy::VQSort(entries.data(), length, hwy::SortAscending());
          }
          for (int64_t i = 0; i < count; ++i) positions[row * count + i] = position_of(entries[i]);
        }
      });
}

void argsort(const Call& call) {
  DType dtype = call.inputs[0].dtype();
  // An entry with a 32-bit key has 32 bits for the position.
  const bool wide = item_size(dtype) == 8 || call.inputs[0].size(-1) > UINT32_MAX;
  dtype = kIntegral.contains(dtype) ? (wide ? DType::kInt64 : DType::kInt32)
                                    : (wide ? DType::kFloat64 : DType::kFloat32);
  const Tensor x = row_major(call.inputs[0], dtype);
  const auto sort = kIntegral.contains(dtype)
                        ? (wide ? argsort_rows<int64_t> : argsort_rows<int32_t>)
                        : (wide ? argsort_rows<double> : argsort_rows<float>);
  sort(x, call.attributes.as<ops::Ordering>().descending, call.outputs[0]);
}

void cumsum(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const int64_t length = x.size(-1);
  visit_dtype(x.dtype(), [&]<class T>() {
    using Wide = std::conditional_t<
        std::is_integral_v<T>, int64_t,
        std::conditional_t<kComplexes.contains(kDTypeOf<T>), Complex128, double>>;
    const T* values = x.data<T>();
    T* sums = call.outputs[0].data<T>();
    parallel_for(x.numel() / length, 4 * length, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        Wide total = 0;
        for (int64_t i = row * length; i < (row + 1) * length; ++i) {
          sums[i] = convert<T>(total += convert<Wide>(values[i]));
        }
      }
    });
  });
}

// Threads count the flags of fixed chunks, and then each chunk knows where its positions go.
void nonzero(const Call& call) {
  constexpr int64_t kChunk = 4096;
  const Tensor mask = row_major(call.inputs[0]);
  const uint8_t* flags = mask.data<uint8_t>();
  const int64_t total = mask.numel();
  const int64_t chunks = ceil_div(total, kChunk);
  std::vector<int64_t> starts(chunks + 1);
  parallel_for(chunks, kChunk / 4, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      uint16_t count = 0;
      for (int64_t i = chunk * kChunk, last = std::min(i + kChunk, total); i < last; ++i)
        count += flags[i] != 0;
      starts[chunk + 1] = count;
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const int rank = mask.rank();
  call.outputs[0] = Tensor::empty({starts.back(), rank}, DType::kInt64);
  if (call.outputs[0].is_empty()) return;

  auto* positions = call.outputs[0].data<int64_t>();
  const int64_t length = mask.size(-1);
  parallel_for(chunks, 2 * kChunk, [&, rank, length, flags](int64_t begin, int64_t end) {
    int64_t* next = positions + starts[begin] * rank;
    int64_t leading[kMaxRank];
    int64_t row_start = -length;
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      uint16_t found[kChunk] = {};
      const int64_t first = chunk * kChunk;
      for (int64_t i = 0, count = 0, last = std::min(kChunk, total - first); i < last; ++i) {
        found[count] = i;  // kept only if flagged: no branch to mispredict
        count += flags[first + i] != 0;
      }
      for (uint16_t offset : std::span(found, starts[chunk + 1] - starts[chunk])) {
        if (first + offset >= row_start + length) {
          int64_t row = (first + offset) / length;
          row_start = row * length;
          for (int axis = rank - 2; axis >= 0; row /= mask.size(axis--))
            leading[axis] = row % mask.size(axis);
        }
        for (int axis = 0; axis + 1 < rank; ++axis) *next++ = leading[axis];
        *next++ = first + offset - row_start;
      }
    }
  });
}

void register_kernels() {
  ops::kArgsort.implement(DeviceKind::kCpu, kIntegral | kWideFloats, argsort);
  ops::kCumsum.implement(DeviceKind::kCpu, kAllDTypes, cumsum);
  ops::kNonzero.implement(DeviceKind::kCpu, {DType::kBool}, nonzero);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
