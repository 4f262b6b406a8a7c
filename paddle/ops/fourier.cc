#include "paddle/ops/fourier.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {
namespace {

// A prime length is padded to more than twice as much.
constexpr int64_t kLongest = int64_t{1} << 27;

Specs infer(TensorList inputs, Attributes attributes) {
  const Tensor& x = inputs[0];
  const auto& [length, inverse, onesided, power] = attributes.as<Fourier>();
  check_min_rank(x, 1, "x");
  check_dtype(x, onesided && !inverse ? kWideFloats : kComplexes, "x");
  check(may_be_at_most(1, length) && may_be_at_most(length, kLongest),
        "a transform has 1 to {} points, but got {}", kLongest, length);
  const Dim frequencies = onesided ? length / 2 + 1 : length;
  Shape shape = x.shape();
  shape.back() = inverse ? frequencies : length;
  check_shape(x, shape, "x");
  shape.back() = inverse ? length : frequencies;
  return {
      {shape, onesided && inverse ? real_dtype(x.dtype()) : promote(x.dtype(), DType::kComplex64)}};
}

Tensors gradient(const Backward& b) {
  const auto& [length, inverse, onesided, power] = b.attributes.as<Fourier>();
  const Tensor& grad = b.grad();
  if (!onesided) return {fft(grad, length, !inverse, false, power)};
  // A frequency counts twice if it also stands for its mirror image.
  const Tensor twice = iota(length / 2 + 1, DType::kInt64, grad.place()) * 2;
  const Tensor counts = where(equal(remainder(twice, number(length)), 0), 1, 2);
  if (inverse) return {fft(grad, length, false, true, power) * counts};
  return {fft(grad / counts, length, true, true, power)};
}

}  // namespace

const Primitive kFft{
    .name = "fft", .attributes = &kAttributes<Fourier>, .infer = infer, .gradient = gradient};

Tensor fft(const Tensor& x, Dim length, bool inverse, bool onesided, double power) {
  return apply1(kFft, {x}, Fourier{length, inverse, onesided, power});
}

}  // namespace paddle::ops
