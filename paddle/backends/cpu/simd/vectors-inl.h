// What all vector kernels share. Highway compiles each file of this folder once for every
// instruction set, and the toggling guard lets this header follow.
#if defined(PADDLE_SIMD_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_VECTORS_INL_H
#undef PADDLE_SIMD_VECTORS_INL_H
#else
#define PADDLE_SIMD_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel_sum.h"
#include "paddle/dispatch/primitive.h"

#ifndef PADDLE_SIMD_KERNELS
// Ends a file: `install` will call the `register_kernels` of the best instruction set.
#define PADDLE_SIMD_KERNELS()                                              \
  namespace paddle::cpu {                                                  \
  namespace {                                                              \
  HWY_EXPORT(register_kernels);                                            \
  const KernelFile file([] { HWY_DYNAMIC_DISPATCH(register_kernels)(); }); \
  }                                                                        \
  }
// Marks a lambda that works on vectors.
#define PADDLE_VECTOR HWY_ATTR __attribute__((always_inline))
#endif

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
inline constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());

template <class T>
HWY_INLINE Vec<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

// One vector's place in an array. The last place may be partial; its spare lanes load as zero.
template <class T, bool kPartial>
struct Lanes {
  int64_t index;
  size_t count = kLanes<T>;

  template <class U>
  HWY_INLINE auto load(const U* array) const {
    const hn::Rebind<U, Tag<T>> tag;
    if constexpr (kPartial) return hn::LoadN(tag, array + index, count);
    return hn::LoadU(tag, array + index);
  }
  template <class U, class V>
  HWY_INLINE void store(U* array, V value) const {
    const hn::Rebind<U, Tag<T>> tag;
    if constexpr (kPartial) return hn::StoreN(value, tag, array + index, count);
    hn::StoreU(value, tag, array + index);
  }
  // `value`, with `spare` in the lanes past the end.
  HWY_INLINE Vec<T> pad(Vec<T> value, Vec<T> spare) const {
    if constexpr (kPartial) return hn::IfThenElse(hn::FirstN(Tag<T>(), count), value, spare);
    return value;
  }
};

// Calls `body(lanes)` for each vector of [begin, end).
template <class T, class Body>
HWY_INLINE void each_vector(int64_t begin, int64_t end, const Body& body) {
  int64_t i = begin;
  for (; i + kLanes<T> <= end; i += kLanes<T>) body(Lanes<T, false>{i});
  if (i < end) body(Lanes<T, true>{i, static_cast<size_t>(end - i)});
}

template <class T, class Body>
HWY_INLINE void each_vector(int64_t count, const Body& body) {
  each_vector<T>(0, count, body);
}

// `result`, or NaN if either operand is NaN. All bits set is one.
template <class V>
HWY_INLINE V or_nan(V result, V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::Or(result, hn::VecFromMask(hn::DFromV<V>(), hn::IsEitherNaN(a, b)));
  }
  return result;
}
template <class V>
HWY_INLINE V nan_max(V a, V b) {
  return or_nan(hn::Max(a, b), a, b);
}
template <class V>
HWY_INLINE V nan_min(V a, V b) {
  return or_nan(hn::Min(a, b), a, b);
}

// NaN passes through. On x86, Max and Min give their second operand if either is NaN.
template <class V>
HWY_INLINE V clipped(V x, V low, V high) {
  if constexpr (HWY_ARCH_X86) return hn::Min(high, hn::Max(low, x));
  return hn::IfThenElse(hn::Lt(x, low), low, hn::IfThenElse(hn::Gt(x, high), high, x));
}

// Folds `term(lanes)` over [begin, end) into one vector, with `combine` and its identity `start`.
template <class T, class Combine, class Term>
HWY_INLINE Vec<T> fold_vectors(int64_t begin, int64_t end, Vec<T> start, const Combine& combine,
                               const Term& term) {
  constexpr int64_t kStep = kLanes<T>;
  Vec<T> a = start, b = start, c = start, d = start;  // four chains hide the latency
  int64_t i = begin;
  for (; i + 4 * kStep <= end; i += 4 * kStep) {
    a = combine(a, term(Lanes<T, false>{i}));
    b = combine(b, term(Lanes<T, false>{i + kStep}));
    c = combine(c, term(Lanes<T, false>{i + 2 * kStep}));
    d = combine(d, term(Lanes<T, false>{i + 3 * kStep}));
  }
  a = combine(combine(a, b), combine(c, d));
  each_vector<T>(i, end, [&](auto at) PADDLE_VECTOR { a = combine(a, at.pad(term(at), start)); });
  return a;
}

// The sum of `term(lanes)` over [0, count). Short runs add up in T, and the runs in double.
template <class T, class Term>
HWY_INLINE T sum_of(int64_t count, const Term& term) {
  constexpr int64_t kRun = 128 * kLanes<T>;
  const auto add = [](Vec<T> a, Vec<T> b) PADDLE_VECTOR { return a + b; };
  double total = 0;
  for (int64_t i = 0; i < count; i += kRun) {
    total += hn::ReduceSum(Tag<T>(),
                           fold_vectors<T>(i, std::min(i + kRun, count), splat<T>(0), add, term));
  }
  return static_cast<T>(total);
}

// target[row * target_stride + col] = source[col * source_stride + row]
template <class T>
HWY_INLINE void transpose(T* target, int64_t target_stride, const T* source, int64_t source_stride,
                          int64_t rows, int64_t cols) {
  int64_t done_rows = 0;
  int64_t done_cols = 0;
  if constexpr (sizeof(T) == 4) {
    const hn::Full128<uint32_t> tag;
    done_rows = rows / 4 * 4;
    done_cols = cols / 4 * 4;
    for (int64_t col = 0; col < done_cols; col += 4) {
      for (int64_t row = 0; row < done_rows; row += 4) {
        const auto* from = reinterpret_cast<const uint32_t*>(source + col * source_stride + row);
        auto* to = reinterpret_cast<uint32_t*>(target + row * target_stride + col);
        const auto a = hn::LoadU(tag, from);
        const auto b = hn::LoadU(tag, from + source_stride);
        const auto c = hn::LoadU(tag, from + 2 * source_stride);
        const auto d = hn::LoadU(tag, from + 3 * source_stride);
        const auto low_ac = hn::InterleaveLower(tag, a, c);
        const auto low_bd = hn::InterleaveLower(tag, b, d);
        const auto high_ac = hn::InterleaveUpper(tag, a, c);
        const auto high_bd = hn::InterleaveUpper(tag, b, d);
        hn::StoreU(hn::InterleaveLower(tag, low_ac, low_bd), tag, to);
        hn::StoreU(hn::InterleaveUpper(tag, low_ac, low_bd), tag, to + target_stride);
        hn::StoreU(hn::InterleaveLower(tag, high_ac, high_bd), tag, to + 2 * target_stride);
        hn::StoreU(hn::InterleaveUpper(tag, high_ac, high_bd), tag, to + 3 * target_stride);
      }
    }
  }
  for (int64_t row = done_cols == cols ? done_rows : 0; row < rows; ++row) {
    for (int64_t col = row < done_rows ? done_cols : 0; col < cols; ++col) {
      target[row * target_stride + col] = source[col * source_stride + row];
    }
  }
}

// Registers one kernel for float32 and float64, given its two instances.
template <void (*kForFloat)(const Call&), void (*kForDouble)(const Call&)>
void implement_floats(const Primitive& primitive) {
  primitive.implement(DeviceKind::kCpu, kWideFloats, [](const Call& call) {
    (call.outputs[0].dtype() == DType::kFloat32 ? kForFloat : kForDouble)(call);
  });
}

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
