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

const double* parts(const Complex128* x) { return reinterpret_cast<const double*>(x); }
HWY_INLINE V swapped_parts(V x) { return hn::Reverse2(Tag<double>(), x); }

double real_dot(const double* x, const double* y, int64_t count) {
  return sum_of<double>(count, [=](auto at) PADDLE_VECTOR { return at.load(x) * at.load(y); });
}

Complex128 complex_dot(const Complex128* x, const Complex128* y, int64_t count) {
  const V signs = hn::OddEven(splat(-1.0), splat(1.0));
  return {real_dot(parts(x), parts(y), 2 * count),
          sum_of<double>(2 * count, [=](auto at) PADDLE_VECTOR {
            return at.load(parts(x)) * signs * swapped_parts(at.load(parts(y)));
          })};
}

// y += term(x). Past a first partial vector, no store straddles two cache lines.
template <class Term>
HWY_INLINE void add_terms(const double* x, double* y, int64_t count, const Term& term) {
  const auto add = [&](auto at) PADDLE_VECTOR { at.store(y, at.load(y) + term(at.load(x))); };
  const auto head =
      static_cast<int64_t>(-reinterpret_cast<uintptr_t>(y) % sizeof(V) / sizeof(double));
  each_vector<double>(std::min(head, count), add);
  each_vector<double>(head, count, add);
}

void add_real_multiple(double factor, const double* x, double* y, int64_t count) {
  add_terms(x, y, count, [=](V item) PADDLE_VECTOR { return splat(factor) * item; });
}

void add_complex_multiple(Complex128 factor, const Complex128* x, Complex128* y, int64_t count) {
  const V real = splat(factor.real());
  const V imag = hn::OddEven(splat(factor.imag()), splat(-factor.imag()));
  add_terms(parts(x), reinterpret_cast<double*>(y), 2 * count,
            [=](V item) PADDLE_VECTOR { return real * item + imag * swapped_parts(item); });
}

void rotate(std::span<const Rotation> rotations, double* columns, int64_t pitch, int64_t rows) {
  for (const Rotation& rotation : rotations) {
    double* a = columns + rotation.a * pitch;
    double* b = columns + rotation.b * pitch;
    const V cosine = splat(rotation.cosine);
    const V sine = splat(rotation.sine);
    each_vector<double>(rows, [=](auto at) PADDLE_VECTOR {
      const V x = at.load(a);
      const V y = at.load(b);
      at.store(a, cosine * x + sine * y);
      at.store(b, cosine * y - sine * x);
    });
  }
}

void register_kernels() {
  column_kernels::dot<double> = real_dot;
  column_kernels::dot<Complex128> = complex_dot;
  column_kernels::add_multiple<double> = add_real_multiple;
  column_kernels::add_multiple<Complex128> = add_complex_multiple;
  column_kernels::rotate = rotate;
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
