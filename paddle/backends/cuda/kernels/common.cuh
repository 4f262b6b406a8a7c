// What every kernel may use. All functions are device functions by default. Numbers among a
// kernel's arguments are int64_t or double.

using namespace paddle::cuda;

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <class T>
concept Floating = kSame<T, float> || kSame<T, double>;

template <Floating T>
T infinity() {
  return __int_as_float(0x7F800000);
}

// Element types

struct Float16 {
  uint16_t bits;

  static Float16 of(float value) {
    Float16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
  }
  float widen() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
};

struct BFloat16 {
  uint16_t bits;

  static BFloat16 of(float value) {
    BFloat16 half;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
  }
  float widen() const { return __uint_as_float(uint32_t{bits} << 16); }
};

template <class T>
struct Complex {
  using Part = T;
  T re, im;

  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  // Smith's method, which squares nothing.
  friend Complex operator/(Complex a, Complex b) {
    if (b.im == 0) return {a.re / b.re, a.im / b.re};
    if (fabs(b.re) < fabs(b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const T ratio = b.im / b.re;
    const T scale = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
  }
};

template <class T>
concept Half = kSame<T, Float16> || kSame<T, BFloat16>;
template <class T>
concept ComplexNumber = kSame<T, Complex<float>> || kSame<T, Complex<double>>;

// The same conversion as the core's.
template <class To, class From>
To convert(From value) {
  if constexpr (kSame<To, From>) {
    return value;
  } else if constexpr (Half<From>) {
    return convert<To>(value.widen());
  } else if constexpr (kSame<To, bool>) {
    return !(value == From{});
  } else if constexpr (ComplexNumber<From> && ComplexNumber<To>) {
    return {typename To::Part(value.re), typename To::Part(value.im)};
  } else if constexpr (ComplexNumber<From>) {
    return convert<To>(value.re);
  } else if constexpr (ComplexNumber<To>) {
    return {typename To::Part(value), 0};
  } else if constexpr (Half<To>) {
    return To::of(static_cast<float>(value));
  } else if constexpr (Floating<From> && sizeof(To) < 4) {
    return static_cast<To>(static_cast<int32_t>(value));
  } else {
    return static_cast<To>(value);
  }
}

// The type that arithmetic on T happens in.
template <class T>
struct Widened {
  using Type = T;
};
template <Half T>
struct Widened<T> {
  using Type = float;
};
template <class T>
using Wide = typename Widened<T>::Type;

template <class T>
T larger(T a, T b) {
  return a > b || a != a ? a : b;
}

template <class T>
T smaller(T a, T b) {
  return a < b || a != a ? a : b;
}

template <Floating T>
T sigmoid(T x) {
  const T small = exp(-fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

// Memory

// Neighbouring elements, which move in one access of up to 16 bytes.
template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth < 16 ? sizeof(T) * kWidth : 16) Pack {
  T items[kWidth];

  T& operator[](int k) { return items[k]; }
  const T& operator[](int k) const { return items[k]; }
};

// The pack of `value(k)`.
template <int kWidth, class Value>
auto generate(Value value) {
  Pack<decltype(value(0)), kWidth> pack;
#pragma unroll
  for (int k = 0; k < kWidth; ++k) pack[k] = value(k);
  return pack;
}

template <int kWidth, class Body>
void each_lane(Body body) {
#pragma unroll
  for (int k = 0; k < kWidth; ++k) body(k);
}

template <int kWidth, class T>
Pack<Wide<T>, kWidth> load(const T* data) {
  const auto pack = *reinterpret_cast<const Pack<T, kWidth>*>(data);
  return generate<kWidth>([&](int k) { return convert<Wide<T>>(pack[k]); });
}

// Stores `value(k)` for each lane.
template <int kWidth, class T, class Value>
void store(T* data, Value value) {
  *reinterpret_cast<Pack<T, kWidth>*>(data) =
      generate<kWidth>([&](int k) { return convert<T>(value(k)); });
}

inline void report(Fault* fault, int64_t value, int64_t limit) {
  if (atomicExch(reinterpret_cast<uint64_t*>(&fault->found), 1ULL) != 0) return;
  fault->value = value;
  fault->limit = limit;
}

// Threads, as the host's `flat_grid`, `row_grid` and `column_grid` lay them out.

inline int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

inline int64_t row_index() { return int64_t{blockIdx.x} * blockDim.y + threadIdx.y; }

// Calls `body(i)` at the start of each pack in this thread's share of a row.
template <int kWidth, class Body>
void each_pack(int64_t length, Body body) {
  for (int64_t i = threadIdx.x * kWidth; i < length; i += blockDim.x * kWidth) body(i);
}

// The value that another lane of the warp has.
template <class T>
T shuffle(T value, int lane) {
  union {
    T whole;
    int words[sizeof(T) / 4];
  } parts{value};
  for (int& word : parts.words) word = __shfl_sync(~0U, word, lane);
  return parts.whole;
}

// Combines a value from each thread of a row, and gives all of them the result.
template <class T, class Combine>
T across_row(T value, Combine combine) {
  const auto across_lanes = [&](int lanes) {
    for (int step = lanes / 2; step > 0; step /= 2) {
      value = combine(value, shuffle(value, threadIdx.x % kWarp ^ step));
    }
  };
  across_lanes(kWarp);
  if (blockDim.x > kWarp) {
    __shared__ T of_warp[kWarp];
    const int warps = blockDim.x / kWarp;
    __syncthreads();
    if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = value;
    __syncthreads();
    value = of_warp[threadIdx.x % warps];
    across_lanes(warps);
  }
  return value;
}

template <class T>
T sum_across_row(T value) {
  return across_row(value, [](T a, T b) { return a + b; });
}

// Combines the packs of the threads of a column, for the thread at its top.
template <class T, int kWidth, class Combine>
Pack<T, kWidth> across_column(Pack<T, kWidth> pack, Combine combine) {
  __shared__ Pack<T, kWidth> packs[kBlock];
  const int self = threadIdx.y * blockDim.x + threadIdx.x;
  for (int half = blockDim.y / 2; half > 0; half /= 2) {
    __syncthreads();
    packs[self] = pack;
    __syncthreads();
    if (threadIdx.y >= half) continue;
    each_lane<kWidth>(
        [&](int k) { pack[k] = combine(pack[k], packs[self + half * blockDim.x][k]); });
  }
  return pack;
}
