// Pooling on channels-last images, a vector of channels at a time.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/pooling.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/fused.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// The pixels that each output pixel reads, the same for every image and channel.
class Windows {
 public:
  // The part of one window that lies along one axis.
  struct Span {
    int64_t begin = 0, end = 1;
    int64_t padded = 1;  // its length, counting padding
  };

  struct Window {
    Span depth, rows, cols;
    int64_t height, width;  // of the image

    template <class Visit>
    HWY_INLINE void each_pixel(const Visit& visit) const {
      for (int64_t z = depth.begin; z < depth.end; ++z) {
        for (int64_t y = rows.begin; y < rows.end; ++y) {
          const int64_t line = (z * height + y) * width;
          for (int64_t pixel = line + cols.begin; pixel < line + cols.end; ++pixel) visit(pixel);
        }
      }
    }
    // Calls `body(each_pixel)`, whose loops are unrolled for the usual windows.
    template <class Body>
    HWY_INLINE void with_pixels(const Body& body) const {
      const auto is_square = [&](int64_t side) {
        return depth.end - depth.begin == 1 && rows.end - rows.begin == side &&
               cols.end - cols.begin == side;
      };
      if (is_square(2)) return body([&](auto visit) PADDLE_VECTOR { each_of_square<2>(visit); });
      if (is_square(3)) return body([&](auto visit) PADDLE_VECTOR { each_of_square<3>(visit); });
      body([&](auto visit) PADDLE_VECTOR { each_pixel(visit); });
    }
    template <int kSide, class Visit>
    HWY_INLINE void each_of_square(const Visit& visit) const {
#pragma GCC unroll 9
      for (int i = 0; i < kSide * kSide; ++i) visit(first() + i / kSide * width + i % kSide);
    }
    int64_t first() const { return (depth.begin * height + rows.begin) * width + cols.begin; }
    int64_t size() const {
      return (depth.end - depth.begin) * (rows.end - rows.begin) * (cols.end - cols.begin);
    }
    int64_t divisor(const ops::Pooling& pool) const {
      if (pool.divisor != 0) return pool.divisor;
      return std::max<int64_t>(pool.exclusive ? size() : depth.padded * rows.padded * cols.padded,
                               1);
    }
  };

  Windows(const Tensor& image, const Tensor& pooled, const ops::Pooling& pool)
      : channels(image.size(1)), image_elements(image.numel() / image.size(0)) {
    // A result that is too big for memory fails here, before its windows are listed.
    pooled.bytes();
    const int missing = 5 - image.rank();
    for (int axis = 0; axis < missing; ++axis) spans_[axis].push_back({});
    for (int axis = 0; axis + 2 < image.rank(); ++axis) {
      const int64_t size = sizes_[axis + missing] = image.size(axis + 2);
      const int64_t count = pooled.size(axis + 2);
      spans_[axis + missing].reserve(count);
      for (int64_t i = 0; i < count; ++i) {
        const int64_t begin =
            pool.adaptive ? i * size / count : i * pool.strides[axis] - pool.pad_before[axis];
        const int64_t end = pool.adaptive
                                ? ceil_div((i + 1) * size, count)
                                : std::min(begin + pool.window[axis], size + pool.pad_after[axis]);
        spans_[axis + missing].push_back(
            {std::clamp<int64_t>(begin, 0, size), std::clamp<int64_t>(end, 0, size), end - begin});
      }
    }
  }

  int64_t lines_per_image() const { return std::ssize(spans_[0]) * std::ssize(spans_[1]); }

  // Calls `body(window, offset of its image, offset of its output)` over lines of the output.
  template <class Body>
  HWY_INLINE void visit(int64_t begin, int64_t end, const Body body) const {
    int64_t output = begin * std::ssize(spans_[2]) * channels;
    const int64_t step = channels;
    for (int64_t line = begin; line < end; ++line) {
      const int64_t image = line / lines_per_image() * image_elements;
      Window window{spans_[0][line / spans_[1].size() % spans_[0].size()],
                    spans_[1][line % spans_[1].size()],
                    {},
                    sizes_[1],
                    sizes_[2]};
      for (const Span& cols : spans_[2]) {
        window.cols = cols;
        body(window, image, output);
        output += step;
      }
    }
  }

  template <class Body>
  void visit_in_parallel(int64_t images, const Body& body) const {
    balanced_for(images * lines_per_image(), 4 * image_elements / lines_per_image() + 1,
                 [&](int64_t begin, int64_t end) HWY_ATTR { visit(begin, end, body); });
  }

  const int64_t channels, image_elements;

 private:
  std::array<SmallVector<Span, 16>, 3> spans_;
  std::array<int64_t, 3> sizes_ = {1, 1, 1};
};

using Window = Windows::Window;

template <class T>
void max_pool(const Call& call) {
  using Index = hwy::MakeSigned<T>;
  const Tensor image = channels_last(call.inputs[0]);
  const Tensor maxima = call.outputs[0].allocate_channels_last();
  const Tensor positions = call.outputs[1].allocate_channels_last();
  const Windows windows(image, maxima, call.attributes.as<ops::Pooling>());
  const int64_t channels = windows.channels;
  const T* x = image.data<T>();
  T* y = maxima.data<T>();
  auto* where = positions.data<int32_t>();
  windows.visit_in_parallel(
      image.size(0), [=](const Window& window, int64_t from, int64_t to) PADDLE_VECTOR {
        if (window.size() == 0) {
          std::fill_n(y + to, channels, std::numeric_limits<T>::lowest());
          return void(std::fill_n(where + to, channels, -1));
        }
        window.with_pixels([&](const auto& each_pixel) PADDLE_VECTOR {
          each_vector<T>(channels, [&](auto at) PADDLE_VECTOR {
            auto best = splat(-std::numeric_limits<T>::infinity());
            auto position = splat<Index>(window.first());
            each_pixel([&](int64_t pixel) PADDLE_VECTOR {
              const auto value = at.load(x + from + pixel * channels);
              const auto better = hn::Or(hn::Gt(value, best), hn::IsNaN(value));
              best = hn::IfThenElse(better, value, best);
              position = hn::IfThenElse(hn::RebindMask(Tag<Index>(), better), splat<Index>(pixel),
                                        position);
            });
            at.store(y + to, best);
            if constexpr (sizeof(T) == 4) {
              at.store(where + to, position);
            } else {
              at.store(where + to, hn::DemoteTo(hn::Rebind<int32_t, Tag<T>>(), position));
            }
          });
        });
      });
}

template <class T>
void max_pool_values(const Call& call) {
  const Tensor image = channels_last(call.inputs[0]);
  const Tensor maxima = call.outputs[0].allocate_channels_last();
  const Windows windows(image, maxima, call.attributes.as<ops::Pooling>());
  const int64_t channels = windows.channels;
  const T* x = image.data<T>();
  T* y = maxima.data<T>();
  windows.visit_in_parallel(
      image.size(0), [=](const Window& window, int64_t from, int64_t to) PADDLE_VECTOR {
        if (window.size() == 0)
          return void(std::fill_n(y + to, channels, std::numeric_limits<T>::lowest()));
        window.with_pixels([&](const auto& each_pixel) PADDLE_VECTOR {
          each_vector<T>(channels, [&](auto at) PADDLE_VECTOR {
            auto best = at.load(x + from + window.first() * channels);
            each_pixel([&](int64_t pixel) PADDLE_VECTOR {
              best = nan_max(at.load(x + from + pixel * channels), best);
            });
            at.store(y + to, best);
          });
        });
      });
}

// Zeroes the gradient of each image, and has `add(image, its gradient)` fill it while it is in
// cache.
template <class T, class Add>
void each_zeroed_image(const Tensor& output, const Add& add) {
  const Tensor images = output.allocate_channels_last();
  const int64_t elements = images.numel() / images.size(0);
  T* data = images.data<T>();
  parallel_for(images.size(0), 2 * elements, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t image = begin; image < end; ++image) {
      std::fill_n(data + image * elements, elements, 0);
      add(image, data + image * elements);
    }
  });
}

template <class T>
void max_pool_grad(const Call& call) {
  const Tensor grad = channels_last(call.inputs[0]);
  const Tensor positions = channels_last(call.inputs[1]);
  const int64_t channels = grad.size(1);
  const int64_t elements = grad.numel() / grad.size(0);
  const T* g = grad.data<T>();
  const int32_t* where = positions.data<int32_t>();
  each_zeroed_image<T>(call.outputs[0], [=](int64_t image, T* dx) {
    for (int64_t i = image * elements; i < (image + 1) * elements; i += channels) {
      for (int64_t c = 0; c < channels; ++c) {
        if (where[i + c] >= 0) dx[where[i + c] * channels + c] += g[i + c];
      }
    }
  });
}

template <class T>
void avg_pool(const Call& call) {
  const auto& pool = call.attributes.as<ops::Pooling>();
  const Tensor image = channels_last(call.inputs[0]);
  const Tensor means = call.outputs[0].allocate_channels_last();
  const Windows windows(image, means, pool);
  const int64_t channels = windows.channels;
  const T* x = image.data<T>();
  T* y = means.data<T>();
  windows.visit_in_parallel(image.size(0),
                            [&](const Window& window, int64_t from, int64_t to) PADDLE_VECTOR {
                              const auto divisor = splat<T>(window.divisor(pool));
                              each_vector<T>(channels, [&](auto at) PADDLE_VECTOR {
                                // A window may be a whole image, so it adds up in short runs.
                                auto total = splat<T>(0);
                                auto run = total;
                                int64_t count = 0;
                                window.each_pixel([&](int64_t pixel) PADDLE_VECTOR {
                                  run = run + at.load(x + from + pixel * channels);
                                  if (++count % 256 == 0) {
                                    total = total + run;
                                    run = splat<T>(0);
                                  }
                                });
                                at.store(y + to, (total + run) / divisor);
                              });
                            });
}

template <class T>
void avg_pool_grad(const Call& call) {
  const auto& pool = call.attributes.as<ops::Pooling>();
  const Tensor grad = channels_last(call.inputs[0]);
  const Windows windows(call.outputs[0], grad, pool);
  const int64_t channels = windows.channels;
  const int64_t lines = windows.lines_per_image();
  const T* g = grad.data<T>();
  each_zeroed_image<T>(call.outputs[0], [&](int64_t image, T* dx) HWY_ATTR {
    windows.visit(image * lines, (image + 1) * lines,
                  [&](const Window& window, int64_t, int64_t from) PADDLE_VECTOR {
                    const auto share = splat(T(1) / window.divisor(pool));
                    window.each_pixel([&](int64_t pixel) PADDLE_VECTOR {
                      each_vector<T>(
                          channels, [=, target = dx + pixel * channels](auto at) PADDLE_VECTOR {
                            at.store(target, hn::MulAdd(at.load(g + from), share, at.load(target)));
                          });
                    });
                  });
  });
}

void register_kernels() {
  implement_floats<max_pool<float>, max_pool<double>>(ops::kMaxPool);
  ops::kMaxPoolValues.implement(
      DeviceKind::kCpu, {DType::kInt8, DType::kFloat32}, [](const Call& call) {
        const bool of_levels = call.inputs[0].dtype() == DType::kInt8;
        (of_levels ? max_pool_values<int8_t> : max_pool_values<float>)(call);
      });
  implement_floats<max_pool_grad<float>, max_pool_grad<double>>(ops::kMaxPoolGrad);
  implement_floats<avg_pool<float>, avg_pool<double>>(ops::kAvgPool);
  implement_floats<avg_pool_grad<float>, avg_pool_grad<double>>(ops::kAvgPoolGrad);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
