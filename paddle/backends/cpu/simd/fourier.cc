// Fourier transforms of rows. DUCC computes them, on rows that are laid side by side here.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/fourier.cc"
#include <hwy/foreach_target.h>

#include <list>

#include "paddle/backends/cpu/ducc/plans.h"
#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/fourier.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
namespace build = ducc::avx2;
#else
namespace build = ducc::baseline;
#endif

// Each calling thread keeps its latest plans, within a bound on their number and size.
template <class T>
std::shared_ptr<const ducc::Plan<T>> plan_for(const ducc::Problem& problem) {
  using Entry = std::pair<ducc::Problem, std::shared_ptr<const ducc::Plan<T>>>;
  constexpr size_t kMostPlans = 16;
  constexpr int64_t kLongestKept = int64_t{1} << 16;
  thread_local std::list<Entry> plans;
  if (problem.length > kLongestKept) return build::plan<T>(problem);
  const auto found = std::ranges::find(plans, problem, &Entry::first);
  if (found == plans.end()) {
    plans.emplace_front(problem, build::plan<T>(problem));
    if (plans.size() > kMostPlans) plans.pop_back();
  } else {
    plans.splice(plans.begin(), plans, found);
  }
  return plans.front().second;
}

// Rows of real or complex numbers, which move to and from the layout of a plan.
template <class T>
class Rows {
 public:
  Rows(const Tensor& x, const ops::Fourier& fourier)
      : data_(reinterpret_cast<T*>(x.bytes())),
        pitch_(x.size(-1) * (kComplexes.contains(x.dtype()) ? 2 : 1)),
        is_packed_(fourier.onesided && kComplexes.contains(x.dtype())),
        count_(is_packed_ ? fourier.length.value() : pitch_) {}

  // The numbers of one signal in a plan.
  int64_t count() const { return count_; }

  void read(int64_t first, int64_t rows, T* signals, int64_t width) const {
    const T* source = data_ + first * pitch_;
    if (rows < width) std::fill_n(signals, count_ * width, 0);
    each_block([&](int64_t i, int64_t count) PADDLE_VECTOR {
      transpose(signals + i * width, width, source + is_packed_ + i, pitch_, count, rows);
    });
    for (int64_t row = 0; is_packed_ && row < rows; ++row) signals[row] = source[row * pitch_];
  }

  void write(int64_t first, int64_t rows, const T* signals, int64_t width) const {
    T* target = data_ + first * pitch_;
    each_block([&](int64_t i, int64_t count) PADDLE_VECTOR {
      transpose(target + is_packed_ + i, pitch_, signals + i * width, width, rows, count);
    });
    for (int64_t row = 0; is_packed_ && row < rows; ++row, target += pitch_) {
      target[0] = std::exchange(target[1], 0);
      if (count_ % 2 == 0) target[count_ + 1] = 0;
    }
  }

 private:
  template <class Move>
  HWY_INLINE void each_block(const Move& move) const {
    constexpr int64_t kBlock = 128;
    for (int64_t i = 0; i < count_; i += kBlock) move(i, std::min(kBlock, count_ - i));
  }

  T* data_;
  int64_t pitch_;
  bool is_packed_;
  int64_t count_;
};

template <class T>
void transform(const Tensor& input, const Tensor& output, const ops::Fourier& fourier) {
  // Longer signals go one at a time, since several would not fit the cache.
  constexpr int64_t kLongestAbreast = 8192;
  const Rows<T> source(input, fourier), target(output, fourier);
  const int64_t length = fourier.length.value();
  const int64_t rows = output.numel() / output.size(-1);
  const auto scale = static_cast<T>(std::pow(static_cast<double>(length), -fourier.power));
  const auto plan = plan_for<T>({length, fourier.onesided, rows > 2 && length <= kLongestAbreast});
  const int64_t width = plan->width();
  parallel_for(ceil_div(rows, width), 8 * length * width, [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch<T> signals(source.count() * width), spare(plan->room() + 1);
    for (int64_t first = begin * width; first < std::min(end * width, rows); first += width) {
      const int64_t count = std::min(width, rows - first);
      source.read(first, count, signals.data(), width);
      target.write(first, count, plan->run(signals.data(), spare.data(), scale, fourier.inverse),
                   width);
    }
  });
}

void fft(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const auto run = real_dtype(x.dtype()) == DType::kFloat32 ? transform<float> : transform<double>;
  run(x, call.outputs[0], call.attributes.as<ops::Fourier>());
}

void register_kernels() { ops::kFft.implement(DeviceKind::kCpu, kWideFloats | kComplexes, fft); }

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
