// The inner loops of the decompositions. Complex numbers are read as pairs of lanes.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/column_kernels.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/linalg/columns.h"
#include "paddle/backends/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

using V = Vec<double>;

constexpr int64_t kStep = kLanes<double>;
template <class T>
constexpr int64_t kParts = sizeof(T) / sizeof(double);

HWY_INLINE V swapped_parts(V x) { return hn::Reverse2(Tag<double>(), x); }

// Calls `body(at, choose)` for each aligned vector that holds some of the rows. `choose(a, b)` is a
// in their lanes and b in the rest, which is quicker than storing part of a vector.
template <class T, class Body>
HWY_INLINE void each_whole_vector(const Panel<T>& y, const Body& body) {
  const int64_t begin = y.first_row * kParts<T>;
  const int64_t end = y.last_row * kParts<T>;
  const auto partly = [&](int64_t at) PADDLE_VECTOR {
    const auto rows = hn::AndNot(hn::FirstN(Tag<double>(), std::max<int64_t>(begin - at, 0)),
                                 hn::FirstN(Tag<double>(), std::min(end - at, kStep)));
    body(Lanes<double, false>{at},
         [=](V a, V b) PADDLE_VECTOR { return hn::IfThenElse(rows, a, b); });
  };
  int64_t at = begin / kStep * kStep;
  if (at < begin) partly(std::exchange(at, at + kStep));
  for (; at + kStep <= end; at += kStep)
    body(Lanes<double, false>{at}, [](V a, V /*b*/) PADDLE_VECTOR { return a; });
  if (at < end) partly(at);
}

// Calls `body(first, columns)` on four columns, or else on one at a time.
template <class T, class Body>
HWY_INLINE void each_group(const Panel<T>& y, const Body& body) {
  const auto column = [&](int64_t j) { return reinterpret_cast<double*>(y.data + j * y.pitch); };
  int64_t j = 0;
  for (; j + 4 <= y.cols; j += 4)
    body(j, std::array{column(j), column(j + 1), column(j + 2), column(j + 3)});
  for (; j < y.cols; ++j) body(j, std::array{column(j)});
}

template <class T>
void dots(const T* x, const Panel<T>& y, T* sums) {
  each_group(y, [&]<size_t kCount>(int64_t first,
                                   std::array<double*, kCount> columns) PADDLE_VECTOR {
    const V zero = splat(0.0);
    V real[kCount], imag[kCount];
    for (size_t j = 0; j < kCount; ++j) real[j] = imag[j] = zero;
    each_whole_vector(y, [&](auto at, auto choose) PADDLE_VECTOR {
      const V left = choose(at.load(reinterpret_cast<const double*>(x)), zero);
#pragma GCC unroll 4
      for (size_t j = 0; j < kCount; ++j) {
        const V right = choose(at.load(columns[j]), zero);
        real[j] = hn::MulAdd(left, right, real[j]);
        if constexpr (kIsComplex<T>) imag[j] = hn::MulAdd(swapped_parts(left), right, imag[j]);
      }
    });
#pragma GCC unroll 4
    for (size_t j = 0; j < kCount; ++j) {
      sums[first + j] = hn::ReduceSum(Tag<double>(), real[j]);
      if constexpr (kIsComplex<T>)
        sums[first + j].imag(hn::ReduceSum(Tag<double>(), hn::OddEven(imag[j], hn::Neg(imag[j]))));
    }
  });
}

template <class T>
void add_multiples(const T* factors, const T* x, const Panel<T>& y) {
  each_group(y,
             [&]<size_t kCount>(int64_t first, std::array<double*, kCount> columns) PADDLE_VECTOR {
               V real[kCount], imag[kCount];
#pragma GCC unroll 4
               for (size_t j = 0; j < kCount; ++j) {
                 const T factor = factors[first + j];
                 real[j] = splat(std::real(factor));
                 imag[j] = hn::OddEven(splat(std::imag(factor)), splat(-std::imag(factor)));
               }
               each_whole_vector(y, [&](auto at, auto choose) PADDLE_VECTOR {
                 const V item = at.load(reinterpret_cast<const double*>(x));
                 V old[kCount];
#pragma GCC unroll 4
                 for (size_t j = 0; j < kCount; ++j) old[j] = at.load(columns[j]);
#pragma GCC unroll 4
                 for (size_t j = 0; j < kCount; ++j) {
                   V sum = hn::MulAdd(real[j], item, old[j]);
                   if constexpr (kIsComplex<T>) sum = hn::MulAdd(imag[j], swapped_parts(item), sum);
                   at.store(columns[j], choose(sum, old[j]));
                 }
               });
             });
}

// On a dense copy of the strip, which stays in cache. The rotations of a sweep form a chain, each
// starting from the column where the last one ended, so that column stays in registers.
void rotate(std::span<const Rotation> rotations, const Panel<double>& strip) {
  constexpr int64_t kRows = column_kernels::kStripRows;
  constexpr int kVectors = kRows / kStep;
  const Tag<double> tag;
  const int64_t rows = strip.last_row - strip.first_row;
  const Scratch<double> copy(strip.cols * kRows);
  const auto source = [&](int64_t col) { return strip.data + col * strip.pitch + strip.first_row; };
  const auto column = [data = copy.data()](int64_t col) { return data + col * kRows; };
  if (rows < kRows) std::fill_n(copy.data(), strip.cols * kRows, 0);
  for (int64_t col = 0; col < strip.cols; ++col) std::copy_n(source(col), rows, column(col));
  for (auto next = rotations.begin(); next != rotations.end();) {
    int64_t held = next->a;
    V x[kVectors];
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) x[i] = hn::LoadU(tag, column(held) + i * kStep);
    for (; next != rotations.end() && next->a == held; ++next) {
      const V cosine = splat(next->cosine);
      const V sine = splat(next->sine);
      double* a = column(std::exchange(held, next->b));
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        const V y = hn::LoadU(tag, column(held) + i * kStep);
        hn::StoreU(hn::MulAdd(cosine, x[i], sine * y), tag, a + i * kStep);
        x[i] = hn::NegMulAdd(sine, x[i], cosine * y);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) hn::StoreU(x[i], tag, column(held) + i * kStep);
  }
  for (int64_t col = 0; col < strip.cols; ++col) std::copy_n(column(col), rows, source(col));
}

void register_kernels() {
  column_kernels::dots<double> = dots<double>;
  column_kernels::dots<Complex128> = dots<Complex128>;
  column_kernels::add_multiples<double> = add_multiples<double>;
  column_kernels::add_multiples<Complex128> = add_multiples<Complex128>;
  column_kernels::rotate = rotate;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
