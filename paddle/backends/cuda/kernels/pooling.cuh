// Pooling on channels-last images. A thread takes a pack of channels at one pixel of what it
// writes, so the gradients gather, and need no atomics.

struct Span {
  int begin, end;
};

struct Point {
  int at[3];
};

// The pixels along one axis of window `i`. `padded` is their number, counting padding.
inline Span window_along(const Windows::Axis& axis, bool adaptive, int64_t i, int64_t& padded) {
  const int64_t begin = adaptive ? i * axis.size / axis.count : i * axis.stride - axis.before;
  const int64_t end = adaptive ? ((i + 1) * axis.size + axis.count - 1) / axis.count
                               : min(begin + axis.window, axis.size + axis.after);
  padded = end - begin;
  return {int(min(max(begin, 0LL), axis.size)), int(min(max(end, 0LL), axis.size))};
}

// The windows along one axis that hold pixel `i`. Unsigned 32 bits suffice, and divide faster.
inline Span windows_over(const Windows::Axis& axis, bool adaptive, int64_t i) {
  if (adaptive) {
    return {int(i * axis.count / axis.size),
            int(((i + 1) * axis.count + axis.size - 1) / axis.size)};
  }
  const uint32_t padded = i + axis.before;
  const uint32_t window = axis.window;
  const uint32_t stride = axis.stride;
  return {padded < window ? 0 : int((padded - window) / stride + 1),
          int(min(padded / stride + 1, uint32_t(axis.count)))};
}

struct Box {
  Span spans[3];

  template <class Visit>
  void each(Visit visit) const {
    for (int z = spans[0].begin; z < spans[0].end; ++z) {
      for (int y = spans[1].begin; y < spans[1].end; ++y) {
        for (int x = spans[2].begin; x < spans[2].end; ++x) visit(Point{z, y, x});
      }
    }
  }
};

struct Window : Box {
  int64_t size = 1, divisor = 1;

  Window(const Windows& pool, Point point) {
    each_lane<3>([&](int axis) {
      int64_t padded = 0;
      spans[axis] = window_along(pool.axes[axis], pool.adaptive, point.at[axis], padded);
      size *= spans[axis].end - spans[axis].begin;
      divisor *= padded;
    });
    divisor = pool.divisor != 0 ? pool.divisor : max(pool.exclusive ? size : divisor, 1LL);
  }
};

inline Box windows_over(const Windows& pool, Point pixel) {
  Box box;
  each_lane<3>(
      [&](int i) { box.spans[i] = windows_over(pool.axes[i], pool.adaptive, pixel.at[i]); });
  return box;
}

// The images before or after pooling.
template <bool kPooled>
struct Images {
  const Windows& pool;

  int64_t side(int axis) const { return kPooled ? pool.axes[axis].count : pool.axes[axis].size; }
  int64_t pixels() const { return side(0) * side(1) * side(2); }
  int64_t pixel(Point p) const { return (p.at[0] * side(1) + p.at[1]) * side(2) + p.at[2]; }
};

// Calls `body(offset, point, offset_across)` for this thread's pack. `offset_across(point)` is the
// offset of the same image and channels on the other side of the pooling.
template <int kWidth, bool kPooled, class Body>
void at_own_pack(const Windows& pool, Body body) {
  const Images<kPooled> own{pool};
  const Images<!kPooled> other{pool};
  const int64_t offset = thread_index() * kWidth;
  int64_t rest = offset / pool.channels;
  const int64_t channel = offset - rest * pool.channels;
  Point point;
  each_lane<3>([&](int back) {
    point.at[2 - back] = rest % own.side(2 - back);
    rest /= own.side(2 - back);
  });
  if (rest >= pool.images) return;
  const int64_t first = rest * other.pixels();
  body(offset, point, [&](Point p) { return (first + other.pixel(p)) * pool.channels + channel; });
}

template <class T, int kWidth>
__global__ void max_pool(T* y, int32_t* positions, const T* x,
                         const __grid_constant__ Windows pool) {
  using W = Wide<T>;
  at_own_pack<kWidth, true>(pool, [&](int64_t offset, Point point, auto offset_across) {
    const W lowest = sizeof(W) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023;
    auto best = generate<kWidth>([&](int) { return lowest; });
    auto where = generate<kWidth>([](int) { return -1; });
    Window(pool, point).each([&](Point pixel) {
      const auto pack = load<kWidth>(x + offset_across(pixel));
      each_lane<kWidth>([&](int k) {
        if (where[k] >= 0 && !(pack[k] > best[k]) && pack[k] == pack[k]) return;
        best[k] = pack[k];
        where[k] = Images<false>{pool}.pixel(pixel);
      });
    });
    store<kWidth>(y + offset, [&](int k) { return best[k]; });
    store<kWidth>(positions + offset, [&](int k) { return where[k]; });
  });
}

template <class T, int kWidth>
__global__ void max_pool_grad(T* dx, const T* g, const int32_t* positions,
                              const __grid_constant__ Windows pool) {
  at_own_pack<kWidth, false>(pool, [&](int64_t offset, Point pixel, auto offset_across) {
    const int own = Images<false>{pool}.pixel(pixel);
    Pack<Wide<T>, kWidth> total{};
    windows_over(pool, pixel).each([&](Point point) {
      const auto grad = load<kWidth>(g + offset_across(point));
      const auto where = load<kWidth>(positions + offset_across(point));
      each_lane<kWidth>([&](int k) { total[k] += where[k] == own ? grad[k] : 0; });
    });
    store<kWidth>(dx + offset, [&](int k) { return total[k]; });
  });
}

template <class T, int kWidth>
__global__ void avg_pool(T* y, const T* x, const __grid_constant__ Windows pool) {
  at_own_pack<kWidth, true>(pool, [&](int64_t offset, Point point, auto offset_across) {
    const Window window(pool, point);
    Pack<double, kWidth> total{};  // a window may be a whole image
    window.each([&](Point pixel) {
      const auto pack = load<kWidth>(x + offset_across(pixel));
      each_lane<kWidth>([&](int k) { total[k] += pack[k]; });
    });
    store<kWidth>(y + offset, [&](int k) { return Wide<T>(total[k]) / window.divisor; });
  });
}

template <class T, int kWidth>
__global__ void avg_pool_grad(T* dx, const T* g, const __grid_constant__ Windows pool) {
  at_own_pack<kWidth, false>(pool, [&](int64_t offset, Point pixel, auto offset_across) {
    Pack<Wide<T>, kWidth> total{};
    windows_over(pool, pixel).each([&](Point point) {
      const auto grad = load<kWidth>(g + offset_across(point));
      const auto share = Wide<T>(1) / Window(pool, point).divisor;
      each_lane<kWidth>([&](int k) { total[k] += grad[k] * share; });
    });
    store<kWidth>(dx + offset, [&](int k) { return total[k]; });
  });
}
