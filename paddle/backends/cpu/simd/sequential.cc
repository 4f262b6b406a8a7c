// Kernels that go through a row in order: sorting, searching, scanning and listing.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/sequential.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/sort/vqsort.h>

#include <numeric>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/scan.h"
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

// Short rows are ranked by comparing all their pairs, with a row in each lane of a vector. That is
// quicker than setting a sort up.
constexpr int64_t kShortRow = 48;

template <class T>
bool is_short(int64_t rows, int64_t length) {
  return length <= (rows < kLanes<T> ? 8 : std::min(kShortRow, 6 * kLanes<T>));
}

template <class T, class Key>
void rank_by_counting(const T* values, int64_t rows, int64_t length, Key flip, int64_t count,
                      int64_t* positions) {
  constexpr int64_t kWidth = kLanes<Key>;
  const Tag<Key> tag;
  HWY_ALIGN Key flat[kShortRow * kWidth], keys[kShortRow * kWidth], ranks[kShortRow * kWidth];
  std::fill_n(keys, length * kWidth, 0);
  for (int64_t first = 0; first < rows; first += kWidth) {
    const int64_t width = std::min(kWidth, rows - first);
    for (int64_t i = 0; i < width * length; ++i)
      flat[i] = sort_key(values[first * length + i]) ^ flip;
    transpose(keys, kWidth, flat, length, length, width);
    for (int64_t i = 0; i < length; ++i) {
      // Earlier items come first unless they are greater. A true lane is -1.
      const auto key = hn::Load(tag, keys + i * kWidth);
      auto rank = splat<Key>(i);
      for (int64_t j = 0; j < i; ++j)
        rank += hn::VecFromMask(tag, hn::Gt(hn::Load(tag, keys + j * kWidth), key));
      for (int64_t j = i + 1; j < length; ++j)
        rank -= hn::VecFromMask(tag, hn::Gt(key, hn::Load(tag, keys + j * kWidth)));
      hn::Store(rank, tag, ranks + i * kWidth);
    }
    int64_t order[kWidth][kShortRow];
    for (int64_t i = 0; i < length; ++i) {
      for (int64_t lane = 0; lane < kWidth; ++lane) order[lane][ranks[i * kWidth + lane]] = i;
    }
    for (int64_t lane = 0; lane < width; ++lane) {
      for (int64_t i = 0; i < count; ++i) *positions++ = order[lane][i];
    }
  }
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
        if (count > 1 && is_short<Key>(end - begin, length)) {
          return rank_by_counting(values + begin * length, end - begin, length, flip, count,
                                  positions + begin * count);
        }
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

// Calls `visitor<T>()` with the 32-bit or 64-bit type that holds the values of a real dtype.
template <class Visitor>
void visit_keys(DType dtype, bool wide, const Visitor& visitor) {
  wide |= item_size(dtype) == 8;
  if (kIntegral.contains(dtype))
    return wide ? visitor.template operator()<int64_t>() : visitor.template operator()<int32_t>();
  wide ? visitor.template operator()<double>() : visitor.template operator()<float>();
}

void argsort(const Call& call) {
  const Tensor& x = call.inputs[0];
  // An entry with a 32-bit key has 32 bits for the position.
  visit_keys(x.dtype(), x.size(-1) > UINT32_MAX, [&]<class T>() {
    argsort_rows<T>(row_major(x, kDTypeOf<T>), call.attributes.as<ops::Ordering>().descending,
                    call.outputs[0]);
  });
}

// A search in each lane.
template <class T>
void search_row(const T* row, int64_t length, const T* values, int64_t count, bool right,
                int64_t* places) {
  using Index = hwy::MakeSigned<T>;
  const Tag<T> tag;
  const Tag<Index> indices;
  each_vector<T>(count, [=](auto at) PADDLE_VECTOR {
    const auto value = at.load(values);
    const auto comes_after = [&](Vec<T> item) PADDLE_VECTOR {
      const auto is_nan = hn::Not(hn::Eq(value, value));  // which sorts last
      return hn::RebindMask(
          indices, right ? hn::Or(hn::Le(item, value), is_nan)
                         : hn::Or(hn::Lt(item, value), hn::And(is_nan, hn::Eq(item, item))));
    };
    auto found = hn::Zero(indices);
    for (int64_t span = length; span > 0; span /= 2) {
      const int64_t step = (span + 1) / 2;
      found += hn::IfThenElseZero(comes_after(hn::GatherIndex(tag, row + step - 1, found)),
                                  splat<Index>(step));
    }
    HWY_ALIGN Index lanes[kLanes<T>];
    hn::Store(found, indices, lanes);
    std::copy_n(lanes, at.count, places + at.index);
  });
}

void searchsorted(const Call& call) {
  const bool right = call.attributes.as<ops::Insertion>().right;
  auto* places = call.outputs[0].data<int64_t>();
  visit_keys(call.inputs[0].dtype(), call.inputs[0].size(-1) > INT32_MAX, [&]<class T>() {
    const Tensor rows = row_major(call.inputs[0], kDTypeOf<T>);
    const Tensor values = row_major(call.inputs[1], kDTypeOf<T>);
    const int64_t length = rows.size(-1);
    const int64_t count = values.size(-1);
    parallel_for(values.numel(), 32, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin / count; row * count < end; ++row) {
        const int64_t first = std::max(begin, row * count);
        search_row(rows.data<T>() + row * length, length, values.data<T>() + first,
                   std::min(end, (row + 1) * count) - first, right, places + first);
      }
    });
  });
}

// The running `combine(total, value)` of each row, with totals of the widest type of their kind.
template <class T, class Combine>
void scan_rows(const Call& call, const Combine& combine) {
  using Wide =
      std::conditional_t<std::is_integral_v<T>, int64_t,
                         std::conditional_t<kComplexes.contains(kDTypeOf<T>), Complex128, double>>;
  const Tensor x = row_major(call.inputs[0]);
  const int64_t length = x.size(-1);
  const T* values = x.data<T>();
  T* totals = call.outputs[0].data<T>();
  parallel_for(x.numel() / length, 4 * length, [=](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      auto total = convert<Wide>(totals[row * length] = values[row * length]);
      for (int64_t i = row * length + 1; i < (row + 1) * length; ++i)
        totals[i] = convert<T>(total = combine(total, convert<Wide>(values[i])));
    }
  });
}

void cumsum(const Call& call) {
  visit_dtype(call.inputs[0].dtype(), [&]<class T>() { scan_rows<T>(call, std::plus()); });
}

void scan(const Call& call) {
  const std::string& combine = call.attributes.as<ops::Scan>().combine;
  visit_keys(call.inputs[0].dtype(), false, [&]<class T>() {
    if (combine == "multiply") return scan_rows<T>(call, std::multiplies());
    // NaN wins from either side.
    if (combine == "maximum")
      return scan_rows<T>(call, [](auto a, auto b) { return std::isnan(b) ? b : std::max(a, b); });
    if (combine == "minimum")
      return scan_rows<T>(call, [](auto a, auto b) { return std::isnan(b) ? b : std::min(a, b); });
    if constexpr (std::is_floating_point_v<T>) {
      scan_rows<T>(call, [](double a, double b) {
        const auto gap = static_cast<T>(a == b ? 0 : -std::abs(a - b));  // infinities may be equal
        return std::max(a, b) + std::log1p(std::exp(gap));
      });
    }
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
  ops::kScan.implement(DeviceKind::kCpu, kWideFloats | DTypeSet{DType::kInt32, DType::kInt64},
                       scan);
  ops::kSearchSorted.implement(DeviceKind::kCpu, kReals, searchsorted);
  ops::kNonzero.implement(DeviceKind::kCpu, {DType::kBool}, nonzero);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
