// Stockham's self-sorting FFT, on separate arrays of real and imaginary parts. Several signals lie
// side by side in those, so every pass works on whole vectors.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/fourier.cc"
#include <hwy/foreach_target.h>

#include <bit>
#include <list>
#include <numbers>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/fourier.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// A prime factor p costs about p operations for each point. Beyond this, a convolution is quicker.
constexpr int kLargestRadix = 31;

template <class T>
struct ComplexVec {
  Vec<T> re, im;

  static HWY_INLINE ComplexVec zero() { return {splat<T>(0), splat<T>(0)}; }
  HWY_INLINE ComplexVec plus(ComplexVec other) const { return {re + other.re, im + other.im}; }
  HWY_INLINE ComplexVec minus(ComplexVec other) const { return {re - other.re, im - other.im}; }
  HWY_INLINE ComplexVec plus_i_times(ComplexVec z) const { return {re - z.im, im + z.re}; }
  HWY_INLINE ComplexVec minus_i_times(ComplexVec z) const { return {re + z.im, im - z.re}; }
  HWY_INLINE ComplexVec plus_multiple(ComplexVec z, T factor) const {
    return {hn::MulAdd(z.re, splat(factor), re), hn::MulAdd(z.im, splat(factor), im)};
  }
  HWY_INLINE ComplexVec times(std::complex<T> w) const {
    const auto a = splat(w.real());
    const auto b = splat(w.imag());
    return {hn::NegMulAdd(im, b, re * a), hn::MulAdd(re, b, im * a)};
  }
};

// `width` signals side by side. As many as a vector has lanes alternate between a vector of real
// parts and one of imaginary parts. Fewer have two arrays, each with a vector's room past its end.
template <class T>
struct Signals {
  static int64_t room(int64_t points, int64_t width) {
    return 2 * (round_up(points * width, kLanes<T>) + 4 * kLanes<T>);
  }
  static Signals in(T* memory, int64_t points, int64_t width) {
    const bool alternates = width == kLanes<T>;
    return {memory, memory + (alternates ? width : room(points, width) / 2), width, alternates};
  }

  // Positions count the numbers of one part.
  HWY_INLINE ComplexVec<T> load(int64_t i) const {
    return {hn::LoadU(Tag<T>(), re + (i << alternates)),
            hn::LoadU(Tag<T>(), im + (i << alternates))};
  }
  HWY_INLINE void store(int64_t i, ComplexVec<T> z) const {
    hn::StoreU(z.re, Tag<T>(), re + (i << alternates));
    hn::StoreU(z.im, Tag<T>(), im + (i << alternates));
  }
  // From one point to the next, in either array.
  int64_t pitch() const { return width << alternates; }
  // Swapping the parts before and after a transform makes it the inverse one.
  Signals swapped() const { return {im, re, width, alternates}; }

  // Sets points [begin, end) to `value(point)`.
  template <class Value>
  HWY_INLINE void set(int64_t begin, int64_t end, const Value& value) const {
    for (int64_t i = begin; i < end; ++i) {
      const ComplexVec<T> z = value(i);
      if (alternates) {
        store(i * width, z);
      } else {
        hn::StoreN(z.re, Tag<T>(), re + i * width, width);
        hn::StoreN(z.im, Tag<T>(), im + i * width, width);
      }
    }
  }
  HWY_INLINE ComplexVec<T> point(int64_t i) const { return load(i * width); }

  T *re, *im;
  int64_t width;
  bool alternates;
};

// A transform of `radix` points, in place. `roots` are those of that length, `pitch` apart.
template <class T>
HWY_INLINE void butterfly(ComplexVec<T>* z, int radix, const std::complex<T>* roots,
                          int64_t pitch) {
  if (radix == 2) {
    const auto sum = z[0].plus(z[1]);
    z[1] = z[0].minus(z[1]);
    z[0] = sum;
  } else if (radix == 4) {
    const auto a = z[0].plus(z[2]), b = z[0].minus(z[2]);
    const auto c = z[1].plus(z[3]), d = z[1].minus(z[3]);
    z[0] = a.plus(c);
    z[1] = b.minus_i_times(d);
    z[2] = a.minus(c);
    z[3] = b.plus_i_times(d);
  } else {
    // Points j and -j meet conjugate roots, as do frequencies k and -k.
    ComplexVec<T> sums[kLargestRadix / 2 + 1], differences[kLargestRadix / 2 + 1];
    const ComplexVec<T> first = z[0];
    for (int j = 1; 2 * j < radix; ++j) {
      sums[j] = z[j].plus(z[radix - j]);
      differences[j] = z[j].minus(z[radix - j]);
      z[0] = z[0].plus(sums[j]);
    }
    for (int k = 1; 2 * k < radix; ++k) {
      ComplexVec<T> even = first, odd = ComplexVec<T>::zero();
      for (int j = 1, turn = k; 2 * j < radix; ++j, turn += k - (turn + k < radix ? 0 : radix)) {
        even = even.plus_multiple(sums[j], roots[turn * pitch].real());
        odd = odd.plus_multiple(differences[j], roots[turn * pitch].imag());
      }
      z[k] = even.plus_i_times(odd);
      z[radix - k] = even.minus_i_times(odd);
    }
  }
}

// Splits transforms of `radix * count` points, each point a run of `run` numbers, into transforms
// of `count` points with longer runs. A vector that overhangs its run is overwritten afterwards,
// since each run is written from its end and the runs are written in order.
template <class T, int kRadix>
void pass(Signals<T> x, Signals<T> y, int any_radix, int64_t count, int64_t run,
          const std::complex<T>* roots, int64_t pitch) {
  const int radix = kRadix ? kRadix : any_radix;
  for (int64_t p = 0; p < count; ++p) {
    std::complex<T> twiddles[kRadix ? kRadix : kLargestRadix];
#pragma GCC unroll 5
    for (int k = 1; k < radix; ++k) twiddles[k] = roots[p * k * pitch];
    for (int64_t q = (run - 1) / kLanes<T> * kLanes<T>; q >= 0; q -= kLanes<T>) {
      ComplexVec<T> z[kRadix ? kRadix : kLargestRadix];
#pragma GCC unroll 5
      for (int j = 0; j < radix; ++j) z[j] = x.load(q + run * (p + j * count));
      butterfly(z, radix, roots, pitch * count);
#pragma GCC unroll 5
      for (int k = 0; k < radix; ++k)
        y.store(q + run * (p * radix + k), k && p ? z[k].times(twiddles[k]) : z[k]);
    }
  }
}

// Unscaled forward transforms of one length.
template <class T>
class Plan {
  using Complex = std::complex<T>;

 public:
  explicit Plan(int64_t length) : length_(length), padded_(length) {
    if (!factor()) {
      padded_ = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length));
      factor();
    }
    list_roots();
    if (padded_ > length_) prepare_convolution();
  }

  int64_t length() const { return length_; }
  // The points that each of a transform's arrays must have room for.
  int64_t padded() const { return padded_; }

  // Transforms x, and gives whichever of the two then holds the result.
  Signals<T> run(Signals<T> x, Signals<T> spare) const {
    if (chirp_.empty()) return run_passes(x, spare).first;
    multiply(x, chirp_);
    x.set(length_, padded_, [](int64_t) PADDLE_VECTOR { return ComplexVec<T>::zero(); });
    std::tie(x, spare) = run_passes(x, spare);
    multiply(x, response_);
    x = run_passes(x.swapped(), spare.swapped()).first.swapped();
    multiply(x, chirp_);
    return x;
  }

 private:
  bool factor() {
    radices_.clear();
    int64_t rest = padded_;
    for (; rest % 4 == 0; rest /= 4) radices_.push_back(4);
    for (int radix = 2; radix <= kLargestRadix; ++radix) {
      for (; rest % radix == 0; rest /= radix) radices_.push_back(radix);
    }
    return rest == 1;
  }

  static Complex128 root(int64_t turn, int64_t whole) {
    return std::polar(
        1.0, -2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(whole));
  }

  // Products of two short tables spare most of the sines.
  void list_roots() {
    constexpr int64_t kFine = 256;
    std::vector<Complex128> fine;
    for (int64_t i = 0; i < std::min(kFine, padded_); ++i) fine.push_back(root(i, padded_));
    roots_.resize(padded_);
    for (int64_t first = 0; first < padded_; first += kFine) {
      const Complex128 coarse = root(first, padded_);
      for (int64_t i = 0; i < std::min(kFine, padded_ - first); ++i)
        roots_[first + i] = Complex(coarse * fine[i]);
    }
  }

  // Bluestein's identity makes a transform of any length a convolution with a chirp.
  void prepare_convolution() {
    const int64_t room = Signals<T>::room(padded_, 1);
    std::vector<T> memory(2 * room);
    const auto x = Signals<T>::in(&memory[0], padded_, 1);
    for (int64_t i = 0; i < length_; ++i) {
      chirp_.emplace_back(root(i * i % (2 * length_), 2 * length_));
      x.re[i] = x.re[(padded_ - i) % padded_] = chirp_[i].real() / static_cast<T>(padded_);
      x.im[i] = x.im[(padded_ - i) % padded_] = -chirp_[i].imag() / static_cast<T>(padded_);
    }
    const Signals<T> y = run_passes(x, Signals<T>::in(&memory[room], padded_, 1)).first;
    for (int64_t i = 0; i < padded_; ++i) response_.emplace_back(y.re[i], y.im[i]);
  }

  static void multiply(Signals<T> x, const std::vector<Complex>& factors) {
    x.set(0, std::ssize(factors),
          [&](int64_t i) PADDLE_VECTOR { return x.point(i).times(factors[i]); });
  }

  // The result, and the arrays that are now spare.
  std::pair<Signals<T>, Signals<T>> run_passes(Signals<T> x, Signals<T> y) const {
    constexpr std::array kPasses = {pass<T, 2>, pass<T, 3>, pass<T, 4>, pass<T, 5>, pass<T, 0>};
    int64_t done = 1;
    for (const int radix : radices_) {
      kPasses[std::min(radix, 6) - 2](x, y, radix, padded_ / (done * radix), done * x.width,
                                      roots_.data(), done);
      done *= radix;
      std::swap(x, y);
    }
    return {x, y};
  }

  int64_t length_, padded_;
  std::vector<int> radices_;
  std::vector<Complex> roots_, chirp_, response_;
};

// Each calling thread keeps its latest plans, within a bound on their number and size.
template <class T>
std::shared_ptr<const Plan<T>> plan_for(int64_t length) {
  constexpr size_t kMostPlans = 16;
  constexpr int64_t kLongestKept = int64_t{1} << 16;
  thread_local std::list<std::shared_ptr<const Plan<T>>> plans;
  if (length > kLongestKept) return std::make_shared<Plan<T>>(length);
  const auto found = std::ranges::find(plans, length, &Plan<T>::length);
  if (found == plans.end()) {
    plans.push_front(std::make_shared<Plan<T>>(length));
    if (plans.size() > kMostPlans) plans.pop_back();
  } else {
    plans.splice(plans.begin(), plans, found);
  }
  return plans.front();
}

// Rows of `points` real or complex numbers.
template <class T>
struct Rows {
  explicit Rows(const Tensor& x)
      : data(reinterpret_cast<T*>(x.bytes())),
        points(x.size(-1)),
        is_real(!kComplexes.contains(x.dtype())) {}

  // Calls `move(in the rows, their pitch, in x, its pitch, count)` on blocks that are transposes of
  // each other, and tells whether the rows have such.
  template <class Move>
  HWY_INLINE bool each_block(int64_t first, Signals<T> x, const Move& move) const {
    constexpr int64_t kBlock = 128;
    if (!is_real && !x.alternates) return false;
    const int64_t count = is_real ? points : 2 * points;
    const int64_t pitch = is_real ? x.pitch() : x.width;
    for (int64_t i = 0; i < count; i += kBlock)
      move(data + first * count + i, count, x.re + i * pitch, pitch, std::min(kBlock, count - i));
    return true;
  }

  // Calls `move(a complex number in the rows, its position in x)`.
  template <class Move>
  HWY_INLINE void each_number(int64_t first, int64_t width, const Move& move) const {
    for (int64_t row = 0; row < width; ++row) {
      T* number = data + 2 * (first + row) * points;
      for (int64_t i = row, end = points * width; i < end; i += width, number += 2) move(number, i);
    }
  }

  // Half of a spectrum gets its mirror image.
  void read(int64_t first, int64_t length, Signals<T> x) const {
    if (is_real && x.alternates) {
      x.set(0, points, [](int64_t) PADDLE_VECTOR { return ComplexVec<T>::zero(); });
    } else if (is_real) {
      std::fill_n(x.im, points * x.width, 0);
    }
    const auto gather = [=](T* rows, int64_t from, T* signals, int64_t to, int64_t count)
                            PADDLE_VECTOR { transpose(signals, to, rows, from, count, x.width); };
    if (!each_block(first, x, gather)) {
      each_number(first, x.width, [=](const T* number, int64_t i) {
        x.re[i] = number[0];
        x.im[i] = number[1];
      });
    }
    x.set(points, length, [=](int64_t i) PADDLE_VECTOR {
      const ComplexVec<T> z = x.point(length - i);
      return ComplexVec<T>{z.re, hn::Neg(z.im)};
    });
  }

  void write(int64_t first, T scale, Signals<T> x) const {
    if (scale != 1) {
      for (int64_t i = 0; i < points * x.width; i += kLanes<T>) {
        const ComplexVec<T> z = x.load(i);
        x.store(i, {z.re * splat(scale), z.im * splat(scale)});
      }
    }
    const auto scatter = [=](T* rows, int64_t to, T* signals, int64_t from, int64_t count)
                             PADDLE_VECTOR { transpose(rows, to, signals, from, x.width, count); };
    if (each_block(first, x, scatter)) return;
    each_number(first, x.width, [=](T* number, int64_t i) {
      number[0] = x.re[i];
      number[1] = x.im[i];
    });
  }

  T* data;
  int64_t points;
  bool is_real;
};

template <class T>
void transform(const Tensor& input, const Tensor& output, const ops::Fourier& fourier) {
  // Longer signals go one at a time, since several would not fit the cache.
  constexpr int64_t kLongestAbreast = 8192;
  const Rows<T> source(input), target(output);
  const int64_t length = fourier.length.value();
  const auto scale = static_cast<T>(std::pow(static_cast<double>(length), -fourier.power));
  const auto plan = plan_for<T>(length);
  const int64_t rows = output.numel() / target.points;
  const int64_t abreast = plan->padded() > kLongestAbreast ? 1 : std::min(rows, kLanes<T>);
  parallel_for(ceil_div(rows, abreast), 8 * plan->padded() * abreast,
               [&](int64_t begin, int64_t end) HWY_ATTR {
                 const int64_t room = Signals<T>::room(plan->padded(), abreast);
                 const Scratch<T> memory(2 * room);
                 for (int64_t first = begin * abreast; first < std::min(end * abreast, rows);
                      first += abreast) {
                   const int64_t width = std::min(abreast, rows - first);
                   const auto x = Signals<T>::in(&memory[0], plan->padded(), width);
                   const auto spare = Signals<T>::in(&memory[room], plan->padded(), width);
                   source.read(first, length, x);
                   target.write(first, scale,
                                fourier.inverse ? plan->run(x.swapped(), spare.swapped()).swapped()
                                                : plan->run(x, spare));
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
