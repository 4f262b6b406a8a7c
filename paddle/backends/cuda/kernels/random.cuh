// The CPU's stream of Philox 4x32-10: word w of counter 16g + c is number 64g + 16w + c.

inline Pack<uint32_t, 4> philox(Key key, uint64_t counter) {
  Pack<uint32_t, 4> s{uint32_t(counter), uint32_t(counter >> 32), uint32_t(key.offset),
                      uint32_t(key.offset >> 32)};
  uint32_t low = key.seed;
  uint32_t high = key.seed >> 32;
  each_lane<10>([&](int) {
    s = {__umulhi(s[2], 0xCD9E8D57) ^ s[1] ^ low, s[2] * 0xCD9E8D57,
         __umulhi(s[0], 0xD2511F53) ^ s[3] ^ high, s[0] * 0xD2511F53};
    low += 0x9E3779B9;
    high += 0xBB67AE85;
  });
  return s;
}

// A thread's four draws of kBytes each. Eight bytes are two neighbouring words of the stream.
template <int kBytes>
struct Draws {
  static constexpr int kSpacing = 64 / kBytes;
  Pack<uint64_t, 4> bits;

  explicit Draws(Key key) {
    const auto low = philox(key, thread_index() * (kBytes / 4));
    const auto high = kBytes == 8 ? philox(key, thread_index() * 2 + 1) : Pack<uint32_t, 4>{};
    bits = generate<4>([&](int w) { return uint64_t{high[w]} << 32 | low[w]; });
  }

  // Uniform in [0, 1), from as many high bits as the float of this size has digits.
  auto unit(int w) const {
    if constexpr (kBytes == 4) {
      return uint32_t(bits[w] >> 8) * 0x1p-24F;
    } else {
      return (bits[w] >> 11) * 0x1p-53;
    }
  }

  // Writes `value(w, position)` to the position of each draw.
  template <class T, class Value>
  void write(T* values, int64_t count, Value value) const {
    const int64_t first = thread_index() / kSpacing * 4 * kSpacing + thread_index() % kSpacing;
    each_lane<4>([&](int w) {
      if (const int64_t i = first + w * kSpacing; i < count) values[i] = convert<T>(value(w, i));
    });
  }
};

template <class T, class W = Wide<T>>
__global__ void uniform(T* values, int64_t count, Key key, double low, double high) {
  // The largest value below `high` that survives rounding to T.
  W top = nextafter(W(high), -infinity<W>());
  if constexpr (Half<T>) {
    T half = convert<T>(high);
    if (half.widen() >= high) half.bits = high > 0 ? half.bits - 1 : (half.bits | 0x8000) + 1;
    top = half.widen();
  }
  const W half_width = high / 2 - low / 2;  // cannot overflow
  const Draws<sizeof(W)> draws(key);
  draws.write(values, count, [&](int w, int64_t) {
    const W half_way = draws.unit(w) * half_width;
    return fmin(W(low) + half_way + half_way, fmax(top, W(low)));
  });
}

// Box-Muller: the two halves of each run of 32 give a radius and an angle, and so two normals.
template <class T, class W = Wide<T>>
__global__ void normal(T* values, int64_t count, Key key, double mean, double deviation) {
  const Draws<sizeof(W)> draws(key);
  constexpr int kHalf = 16 / draws.kSpacing;
  draws.write(values, count, [&](int w, int64_t) {
    const W radius = sqrt(-2 * log(1 - draws.unit(w & ~kHalf))) * W(deviation);
    const W angle = draws.unit(w | kHalf) * W(6.283185307179586);
    return fma(radius, w & kHalf ? sin(angle) : cos(angle), W(mean));
  });
}

template <class T>
__global__ void randint(T* values, int64_t count, Key key, uint64_t low, uint64_t high) {
  const Draws<8> draws(key);
  draws.write(values, count,
              [&](int w, int64_t) { return low + __umul64hi(draws.bits[w], high - low); });
}

template <class T>
__global__ void dropout(T* y, int64_t count, Key key, const T* __restrict__ x, uint64_t threshold,
                        double scale) {
  const Draws<4> draws(key);
  draws.write(y, count, [&](int w, int64_t i) {
    const Wide<T> kept = convert<Wide<T>>(x[i]) * Wide<T>(scale);
    return draws.bits[w] < threshold ? 0 : kept;
  });
}
