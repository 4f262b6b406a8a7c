#include "paddle/ops/fourier.h"

#include <bit>
#include <list>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/layout.h"

namespace paddle::cpu {
namespace {

// Eigen spends p operations on each point for a prime factor p of the length.
bool has_large_factor(int64_t length) {
  for (int64_t factor = 2; factor < 32; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

// Unscaled transforms of one length.
template <class Real>
class Plan {
  using Complex = std::complex<Real>;
  using Library = Eigen::FFT<Real>;

 public:
  explicit Plan(int64_t length) : length_(length) {
    library_.SetFlag(Library::Unscaled);
    library_.SetFlag(Library::HalfSpectrum);
    if (length == 1 || has_large_factor(length)) prepare_convolution();
  }

  int64_t length() const { return length_; }

  void run(const Complex* x, Complex* result, bool inverse) {
    if (chirp_.empty()) {
      return inverse ? library_.inv(result, x, length_) : library_.fwd(result, x, length_);
    }
    const auto turned = [=](Complex value) { return inverse ? std::conj(value) : value; };
    convolve([&](int64_t i) { return turned(x[i]); });
    for (int64_t i = 0; i < length_; ++i) result[i] = turned(signal_[i]);
  }

  void run(const Real* x, Complex* result, bool /*inverse*/) {
    if (chirp_.empty()) return library_.fwd(result, x, length_);
    convolve([&](int64_t i) { return Complex(x[i]); });
    std::copy_n(signal_.begin(), length_ / 2 + 1, result);
  }

  void run(const Complex* x, Real* result, bool /*inverse*/) {
    if (chirp_.empty()) return library_.inv(result, x, length_);
    convolve([&](int64_t i) { return 2 * i <= length_ ? std::conj(x[i]) : x[length_ - i]; });
    for (int64_t i = 0; i < length_; ++i) result[i] = signal_[i].real();
  }

 private:
  // Bluestein's identity makes a transform of any length a convolution with a chirp.
  void prepare_convolution() {
    const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length_));
    signal_.resize(padded);
    spectrum_.resize(padded);
    response_.resize(padded);
    for (int64_t i = 0; i < length_; ++i) {
      const double turns =
          static_cast<double>(i * i % (2 * length_)) / static_cast<double>(length_);
      chirp_.emplace_back(std::polar(1.0, -std::numbers::pi * turns));
      signal_[i] = signal_[(padded - i) % padded] =
          std::conj(chirp_[i]) / static_cast<Real>(padded);
    }
    library_.fwd(response_.data(), signal_.data(), padded);
  }

  // Leaves the forward transform of `item(0)`, `item(1)`, ... at the start of `signal_`.
  template <class Item>
  void convolve(const Item& item) {
    const int64_t padded = std::ssize(signal_);
    for (int64_t i = 0; i < length_; ++i) signal_[i] = item(i) * chirp_[i];
    std::fill(signal_.begin() + length_, signal_.end(), Complex());
    library_.fwd(spectrum_.data(), signal_.data(), padded);
    for (int64_t i = 0; i < padded; ++i) spectrum_[i] *= response_[i];
    library_.inv(signal_.data(), spectrum_.data(), padded);
    for (int64_t i = 0; i < length_; ++i) signal_[i] *= chirp_[i];
  }

  int64_t length_;
  Library library_;
  std::vector<Complex> chirp_, response_, signal_, spectrum_;
};

// Calls `use(plan)`. Each thread keeps its latest plans, within a bound on their number and size.
template <class Real, class Use>
void with_plan(int64_t length, const Use& use) {
  constexpr size_t kMostPlans = 16;
  constexpr int64_t kLongestKept = int64_t{1} << 16;
  thread_local std::list<Plan<Real>> plans;
  if (length > kLongestKept) {
    Plan<Real> plan(length);
    return use(plan);
  }
  const auto found = std::ranges::find(plans, length, &Plan<Real>::length);
  if (found == plans.end()) {
    plans.emplace_front(length);
    if (plans.size() > kMostPlans) plans.pop_back();
  } else {
    plans.splice(plans.begin(), plans, found);
  }
  use(plans.front());
}

template <class Real, class From, class To>
void transform_rows(const Tensor& x, const Tensor& output, const ops::Fourier& fourier) {
  const int64_t length = fourier.length.value();
  const int64_t width = output.size(-1);
  const auto scale = static_cast<Real>(std::pow(static_cast<double>(length), -fourier.power));
  parallel_for(output.numel() / width, 16 * length, [&](int64_t begin, int64_t end) {
    with_plan<Real>(length, [&](Plan<Real>& plan) {
      for (int64_t row = begin; row < end; ++row) {
        To* result = output.data<To>() + row * width;
        plan.run(x.data<From>() + row * x.size(-1), result, fourier.inverse);
        if (scale != 1) std::for_each(result, result + width, [=](To& value) { value *= scale; });
      }
    });
  });
}

template <class Real>
void transform(const Tensor& x, const Tensor& output, const ops::Fourier& fourier) {
  using Complex = std::complex<Real>;
  if (!fourier.onesided) return transform_rows<Real, Complex, Complex>(x, output, fourier);
  if (fourier.inverse) return transform_rows<Real, Complex, Real>(x, output, fourier);
  transform_rows<Real, Real, Complex>(x, output, fourier);
}

void fft(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const auto run = real_dtype(x.dtype()) == DType::kFloat32 ? transform<float> : transform<double>;
  run(x, call.outputs[0], call.attributes.as<ops::Fourier>());
}

const KernelFile file([] { ops::kFft.implement(DeviceKind::kCpu, kWideFloats | kComplexes, fft); });

}  // namespace
}  // namespace paddle::cpu
