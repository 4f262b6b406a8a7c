// Reductions go as a shallow tree of fixed fan-in, so long sums stay accurate and the result does
// not depend on the number of threads.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/reduction.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/reduction.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

enum class Fold : uint8_t { kSum, kMean, kProd, kMax, kMin };

template <class T, Fold kFold>
struct Folder {
  static constexpr T identity() {
    using Limits = std::numeric_limits<T>;
    if (kFold == Fold::kMax) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    if (kFold == Fold::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    return kFold == Fold::kProd;
  }

  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    if constexpr (kFold == Fold::kMax) return nan_max(a, b);
    if constexpr (kFold == Fold::kMin) return nan_min(a, b);
    return kFold == Fold::kProd ? a * b : a + b;
  }

  template <class D>
  HWY_INLINE T across_lanes(D tag, hn::Vec<D> value) const {
    if constexpr (hn::MaxLanes(tag) == 1) {
      return hn::GetLane(value);
    } else {
      const hn::Half<D> half;
      return across_lanes(half, (*this)(hn::LowerHalf(half, value), hn::UpperHalf(half, value)));
    }
  }

  HWY_INLINE T row(const T* values, int64_t count) const {
    const auto load = [&](auto at) PADDLE_VECTOR { return at.load(values); };
    return across_lanes(Tag<T>(), fold_vectors<T>(0, count, splat(identity()), *this, load));
  }

  HWY_INLINE void into(T* totals, const T* values, int64_t count) const {
    each_vector<T>(count, [&](auto at) PADDLE_VECTOR {
      at.store(totals, (*this)(at.load(totals), at.load(values)));
    });
  }
};

// One level of the tree: folds [outer, length, inner] in runs along the middle axis.
template <class T, Fold kFold>
class Level {
 public:
  Level(int64_t outer, int64_t length, int64_t inner)
      : outer_(outer),
        length_(length),
        inner_(inner),
        // Narrow rows go side by side, to fill whole vectors.
        abreast_(inner < kNarrow && length >= 4 * kLanes<T>
                     ? std::bit_floor<uint64_t>(std::min(length / 4, kStrip / 4 / inner))
                     : 1),
        run_(inner == 1 ? 2048 : 64 * abreast_) {}

  int64_t runs() const { return ceil_div(length_, run_); }

  void fold(const T* source, T* target) const {
    if (inner_ == 1 && length_ < kLanes<T>) return fold_short_rows(source, target);
    const int64_t strips = ceil_div(inner_, kStrip);
    const int64_t runs = this->runs();
    const int64_t cost = std::min(run_, length_) * std::min(inner_, kStrip) / 2 + 8;
    parallel_for(outer_ * runs * strips, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t slot = strips == 1 ? task : task / strips;
        const int64_t col = (task - slot * strips) * kStrip;
        const int64_t outer = runs == 1 ? slot : slot / runs;
        const int64_t first = (slot - outer * runs) * run_;
        fold_run(source + (outer * length_ + first) * inner_ + col, target + slot * inner_ + col,
                 std::min(run_, length_ - first), std::min(kStrip, inner_ - col));
      }
    });
  }

 private:
  static constexpr int64_t kNarrow = 64;
  static constexpr int64_t kStrip = 1024;

  // Rows shorter than a vector are transposed, so that each lane folds one of them.
  void fold_short_rows(const T* source, T* target) const {
    constexpr int64_t kRows = 128;
    parallel_for(outer_, length_, [&](int64_t begin, int64_t end) HWY_ATTR {
      T columns[kLanes<T> * kRows];
      for (int64_t row = begin; row < end; row += kRows) {
        const int64_t rows = std::min(kRows, end - row);
        transpose(columns, kRows, source + row * length_, length_, length_, rows);
        for (int64_t i = 1; i < length_; ++i)
          Folder<T, kFold>().into(columns, columns + i * kRows, rows);
        std::copy_n(columns, rows, target + row);
      }
    });
  }

  HWY_INLINE void fold_run(const T* source, T* target, int64_t rows, int64_t cols) const {
    const Folder<T, kFold> folder;
    if (inner_ == 1) {
      *target = folder.row(source, rows);
      return;
    }
    HWY_ALIGN T totals[kStrip];
    std::fill_n(totals, abreast_ * cols, folder.identity());
    for (int64_t row = 0; row < rows; row += abreast_) {
      folder.into(totals, source + row * inner_, std::min(abreast_, rows - row) * cols);
    }
    for (int64_t half = abreast_ / 2; half > 0; half /= 2) {
      folder.into(totals, totals + half * cols, half * cols);
    }
    std::copy_n(totals, cols, target);
  }

  int64_t outer_, length_, inner_, abreast_, run_;
};

// The axes longer than 1, in the order of memory.
Ints memory_order(const Tensor& x) {
  Ints order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) != 1) order.push_back(axis);
  }
  std::ranges::sort(order, std::greater(), [&](int64_t axis) { return x.strides()[axis]; });
  return order;
}

bool is_dense(const Tensor& x) {
  Geometry sorted;
  for (int64_t axis : memory_order(x)) {
    sorted.shape.push_back(x.shape()[axis]);
    sorted.strides.push_back(x.strides()[axis]);
  }
  return sorted.is_contiguous();
}

// The most common small case, short rows that lie in order, needs one level and no copy.
template <class T, Fold kFold>
bool fold_rows(const Tensor& x, const Ints& axes, const Tensor& output) {
  const bool trails = !axes.empty() && axes[0] + std::ssize(axes) == x.rank();
  if (!trails || !x.is_contiguous() || !output.is_contiguous() || output.dtype() != kDTypeOf<T>)
    return false;
  const int64_t rows = output.numel();
  const int64_t length = x.numel() / rows;
  const Level<T, kFold == Fold::kMean ? Fold::kSum : kFold> level(rows, length, 1);
  if (level.runs() > 1) return false;
  level.fold(x.data<T>(), output.data<T>());
  if constexpr (kFold == Fold::kMean) {
    for (T& total : std::span(output.data<T>(), rows)) total /= static_cast<T>(length);
  }
  return true;
}

template <class T, Fold kFold>
void reduce_as(const Tensor& input, const Ints& axes, const Tensor& output) {
  if (input.is_empty()) {
    return fill(output, kFold == Fold::kMean ? std::numeric_limits<T>::quiet_NaN()
                                             : Folder<T, kFold>::identity());
  }
  Tensor x = input.physical();
  if (x.dtype() != kDTypeOf<T> || !is_dense(x)) x = row_major(x, kDTypeOf<T>);
  if (fold_rows<T, kFold>(x, axes, output)) return;
  const auto is_reduced = [&](int64_t axis) { return std::ranges::binary_search(axes, axis); };

  // From the innermost axis out, each group of adjacent reduced axes folds away.
  const Ints order = memory_order(x);
  Geometry kept{x.shape(), Ints(x.rank(), 0)};
  Tensor partial = x;
  int64_t inner = 1;
  for (size_t i = order.size(); i > 0;) {
    int64_t length = 1;
    for (; i > 0 && is_reduced(order[i - 1]); --i) length *= x.shape()[order[i - 1]].value();
    const int64_t outer = partial.numel() / (length * inner);
    while (length > 1) {
      const Level<T, kFold == Fold::kMean ? Fold::kSum : kFold> level(outer, length, inner);
      length = level.runs();
      Tensor next = Tensor::empty({outer * length * inner}, kDTypeOf<T>);
      level.fold(partial.data<T>(), next.data<T>());
      partial = std::move(next);
    }
    for (; i > 0 && !is_reduced(order[i - 1]); --i) {
      kept.strides[order[i - 1]] = inner;
      inner *= x.shape()[order[i - 1]].value();
    }
  }
  if (kFold == Fold::kMean && !partial.is(x)) {
    const int64_t count = x.numel() / inner;
    for (T& total : std::span(partial.data<T>(), inner)) total /= static_cast<T>(count);
  }

  kept.offset = partial.geometry().offset;
  for (size_t i = axes.size(); i-- > 0;) {
    kept.shape[axes[i]] = 1;
    if (output.rank() == x.rank()) continue;
    kept.shape.erase(axes[i]);
    kept.strides.erase(axes[i]);
  }
  copy(partial.alias(kept), output);
}

template <Fold kFold>
void reduce(const Call& call) {
  Tensor x = call.inputs[0];
  Tensor output = call.outputs[0];
  if (kComplexes.contains(x.dtype())) {
    x = as_real(x);
    output = as_real(output);
  }
  const Ints& axes = call.attributes.as<ops::Reduction>().axes;
  if (x.dtype() == DType::kFloat64) return reduce_as<double, kFold>(x, axes, output);
  if (kFloats.contains(x.dtype())) return reduce_as<float, kFold>(x, axes, output);
  if constexpr (kFold == Fold::kMax || kFold == Fold::kMin) {
    if (x.dtype() == DType::kBool) return reduce_as<uint8_t, kFold>(x, axes, output);
    if (x.dtype() != DType::kInt64) return reduce_as<int32_t, kFold>(x, axes, output);
  }
  reduce_as<int64_t, kFold>(x, axes, output);
}

void register_kernels() {
  constexpr DeviceKind kCpu = DeviceKind::kCpu;
  ops::kSum.implement(kCpu, kAllDTypes, reduce<Fold::kSum>);
  ops::kMean.implement(kCpu, kAllDTypes, reduce<Fold::kMean>);
  ops::kProd.implement(kCpu, kReals, reduce<Fold::kProd>);
  ops::kMax.implement(kCpu, kReals, reduce<Fold::kMax>);
  ops::kMin.implement(kCpu, kReals, reduce<Fold::kMin>);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
