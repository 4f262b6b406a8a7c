// Kernels that go through a row in order: sorting, scanning and listing.

#include <vector>

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/search.h"

namespace paddle::cpu {
namespace {

// An integer that orders as the value does, with NaN largest and the two zeros equal.
template <class T>
auto sort_key(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    using Key = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
    constexpr Key kLargest = std::numeric_limits<Key>::max();
    const auto bits = std::bit_cast<Key>(value + T(0));
    return value != value ? kLargest : bits < 0 ? bits ^ kLargest : bits;
  } else {
    return value;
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
  parallel_for(x.numel() / length, length * (count == 1 ? 1 : 32), [&](int64_t begin, int64_t end) {
    std::vector<std::pair<Key, int64_t>> entries(count == 1 ? 0 : length);
    for (int64_t row = begin; row < end; ++row) {
      const T* first = values + row * length;
      const auto key = [&](T value) -> Key { return sort_key(value) ^ flip; };
      if (count == 1) {
        // Two passes that vectorise beat one that tracks the position.
        Key best = key(*first);
        for (int64_t i = 0; i < length; ++i) best = std::min(best, key(first[i]));
        positions[row] = std::ranges::find(first, first + length - 1, best, key) - first;
        continue;
      }
      for (int64_t i = 0; i < length; ++i) entries[i] = {key(first[i]), i};
      const auto last = entries.begin() + count;
      if (count * 16 < length) {
        std::partial_sort(entries.begin(), last, entries.end());
      } else {
        std::nth_element(entries.begin(), last, entries.end());
        std::sort(entries.begin(), last);
      }
      for (int64_t i = 0; i < count; ++i) positions[row * count + i] = entries[i].second;
    }
  });
}

void argsort(const Call& call) {
  const DType dtype = call.inputs[0].dtype();
  const Tensor x = row_major(call.inputs[0], kIntegral.contains(dtype) ? DType::kInt64 : dtype);
  const auto sort = dtype == DType::kFloat32   ? argsort_rows<float>
                    : dtype == DType::kFloat64 ? argsort_rows<double>
                                               : argsort_rows<int64_t>;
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

void nonzero(const Call& call) {
  const Tensor mask = row_major(call.inputs[0]);
  const std::span flags(mask.data<uint8_t>(), mask.numel());
  const int64_t count = std::ssize(flags) - std::ranges::count(flags, 0);
  const int rank = mask.rank();
  call.outputs[0] = Tensor::empty({count, rank}, DType::kInt64);
  if (call.outputs[0].is_empty()) return;
  auto* next = call.outputs[0].data<int64_t>();
  const int64_t* last = next + count * rank;
  const int64_t length = mask.size(-1);
  Ints position(rank, 0);
  for (size_t start = 0; start < flags.size(); start += length) {
    for (int64_t i = 0; i < length && next != last; ++i) {
      position.back() = i;
      for (int axis = 0; axis < rank; ++axis) next[axis] = position[axis];
      next += flags[start + i] ? rank : 0;  // no branch to mispredict
    }
    for (int axis = rank - 2; axis >= 0 && ++position[axis] == mask.size(axis); --axis) {
      position[axis] = 0;
    }
  }
}

const KernelFile file([] {
  ops::kArgsort.implement(DeviceKind::kCpu, kIntegral | kWideFloats, argsort);
  ops::kCumsum.implement(DeviceKind::kCpu, kAllDTypes, cumsum);
  ops::kNonzero.implement(DeviceKind::kCpu, {DType::kBool}, nonzero);
});

}  // namespace
}  // namespace paddle::cpu
