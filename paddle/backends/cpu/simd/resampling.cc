// Resizing and sampling images. A channels-last image is read a vector of channels at a time.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/resampling.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/resampling.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMostTaps = 16;  // four along each of two axes

// Values to blend, each the start of an array.
template <class T>
struct Blend {
  void add(T* array, T weight) {
    arrays[count] = array;
    weights[count++] = weight;
  }

  // The weighted sum of the arrays.
  HWY_INLINE void gather(std::remove_const_t<T>* target, int64_t length) const {
    using Value = std::remove_const_t<T>;
    each_vector<Value>(length, [&](auto at) PADDLE_VECTOR {
      auto total = at.load(arrays[0]) * splat<Value>(weights[0]);
      for (int i = 1; i < count; ++i)
        total = hn::MulAdd(at.load(arrays[i]), splat<Value>(weights[i]), total);
      at.store(target, total);
    });
  }

  // Adds its share of `source` to each array.
  HWY_INLINE void scatter(const T* source, int64_t length) const {
    for (int i = 0; i < count; ++i) {
      each_vector<T>(length, [=, array = arrays[i], weight = weights[i]](auto at) PADDLE_VECTOR {
        at.store(array, hn::MulAdd(at.load(source), splat(weight), at.load(array)));
      });
    }
  }

  int count = 0;
  T* arrays[kMostTaps];
  std::remove_const_t<T> weights[kMostTaps];
};

// Rounds down. NaN becomes `low`.
int64_t floor_within(double place, int64_t low, int64_t high) {
  const auto span = static_cast<double>(high - low);
  const double above = place - static_cast<double>(low);
  const int64_t whole = low + static_cast<int64_t>(above > 0 ? std::min(above, span) : 0);
  return whole - (whole > low && static_cast<double>(whole) > place);  // the sum may round up
}

// What each output pixel along an axis reads: tap k of pixel i is at k * to + i.
template <class T>
struct Taps {
  void plan(int64_t old_size, int64_t new_size, double step, const ops::Resizing& resizing) {
    from = old_size;
    to = new_size;
    const bool stays = from == to && step == 1;
    const bool nearest = resizing.mode == "nearest";
    const bool cubic = resizing.mode == "cubic";
    const double start = resizing.placement == "half_pixel" ? (step - 1) / 2 : 0;
    count = nearest || stays ? 1 : cubic ? 4 : 2;
    pixels.resize(count * to);
    weights.resize(count * to);
    for (int64_t i = 0; i < to; ++i) {
      if (count == 1) {
        const float place = static_cast<float>(i) * static_cast<float>(step);
        pixels[i] = stays ? i : floor_within(place, 0, from - 1);
        weights[i] = 1;
        continue;
      }
      const double place = static_cast<double>(i) * step + start;
      const int64_t left = floor_within(place, -2, from + 1);
      const auto shares = ops::blend_weights(place - static_cast<double>(left), cubic);
      for (int k = 0; k < count; ++k) {
        pixels[k * to + i] = std::clamp<int64_t>(left + k - cubic, 0, from - 1);
        weights[k * to + i] = static_cast<T>(shares[k]);
      }
    }
  }

  // The taps of pixel i, in an array whose pixels lie `pitch` apart.
  template <class U>
  HWY_INLINE void add_to(Blend<U>& blend, int64_t i, U* array, int64_t pitch, T share = 1) const {
    for (int k = 0; k < count; ++k)
      blend.add(array + pixels[k * to + i] * pitch, weights[k * to + i] * share);
  }

  int64_t from = 1, to = 1;
  int count = 1;
  SmallVector<int64_t, 64> pixels = {0};
  SmallVector<T, 64> weights = {1};
};

// Each line of the result blends whole lines of the image, and then the pixels of that blend. A
// row-major image counts as many images of one channel.
template <class T>
class Resizer {
 public:
  Resizer(const Call& call, int64_t channels) : channels_(channels) {
    const auto& resizing = call.attributes.as<ops::Resizing>();
    const Tensor& from = resizing.adjoint ? call.outputs[0] : call.inputs[0];
    const Tensor& to = resizing.adjoint ? call.inputs[0] : call.outputs[0];
    for (int back = 1; back + 2 <= from.rank(); ++back) {
      const auto n = static_cast<double>(from.size(-back));
      const auto m = static_cast<double>(to.size(-back));
      double step = n / m;
      if (resizing.placement == "align_corners") {
        step = (n - 1) / std::max(m - 1, 1.0);
      } else if (call.inputs.size() > 1 && from.shape() != to.shape()) {
        step = 1 / call.inputs[call.inputs.size() - back].item().to<double>();
      }
      (back == 1   ? cols_
       : back == 2 ? rows_
                   : depth_)
          .plan(from.size(-back), to.size(-back), step, resizing);
    }
    images_ = from.size(0) * from.size(1) / channels;
  }

  void resize(const T* x, T* y) const {
    const int64_t cost = (old_line() + new_line()) * cols_.count;
    parallel_for(images_ * lines(), cost, [&](int64_t begin, int64_t end) HWY_ATTR {
      const Scratch<T> blended(old_line());
      const T* previous = nullptr;
      each_line(x, begin, end, [&](int64_t line, const Blend<const T>& sources) HWY_ATTR {
        T* target = y + line * new_line();
        if (sources.count > 1) {
          sources.gather(blended.data(), old_line());
          resize_line(blended.data(), target);
        } else if (std::exchange(previous, sources.arrays[0]) == sources.arrays[0]) {
          std::copy_n(target - new_line(), new_line(), target);
        } else {
          resize_line(sources.arrays[0], target);
        }
      });
    });
  }

  void send_back(const T* y, T* x) const {
    const int64_t cost = lines() * (old_line() + new_line()) * cols_.count;
    parallel_for(images_, cost, [&](int64_t begin, int64_t end) HWY_ATTR {
      const Scratch<T> blended(old_line());
      std::fill(x + begin * old_image(), x + end * old_image(), 0);
      each_line(x, begin * lines(), end * lines(),
                [&](int64_t line, const Blend<T>& targets) HWY_ATTR {
                  send_line_back(y + line * new_line(), blended.data());
                  targets.scatter(blended.data(), old_line());
                });
    });
  }

 private:
  int64_t lines() const { return depth_.to * rows_.to; }
  int64_t old_line() const { return cols_.from * channels_; }
  int64_t new_line() const { return cols_.to * channels_; }
  int64_t old_image() const { return depth_.from * rows_.from * old_line(); }

  // Calls `body(line, the lines of x that it reads)`.
  template <class U, class Body>
  HWY_INLINE void each_line(U* x, int64_t begin, int64_t end, const Body& body) const {
    U* image = x + begin / lines() * old_image();
    int64_t z = begin % lines() / rows_.to;
    for (int64_t line = begin, y = begin % rows_.to; line < end; ++line) {
      Blend<U> planes;
      Blend<U> blend;
      depth_.add_to(planes, z, image, rows_.from * old_line());
      for (int i = 0; i < planes.count; ++i)
        rows_.add_to(blend, y, planes.arrays[i], old_line(), planes.weights[i]);
      body(line, blend);
      if (++y < rows_.to) continue;
      y = 0;
      if (++z < depth_.to) continue;
      z = 0;
      image += old_image();
    }
  }

  template <int kTaps>
  void blend_pixels(const T* source, T* target) const {
    const int64_t count = cols_.to;
    const int64_t channels = channels_;
    const int64_t* pixels = cols_.pixels.data();
    const T* weights = cols_.weights.data();
    for (int64_t i = 0; i < count; ++i) {
      if (channels == 1) {
        T total = source[pixels[i]] * weights[i];
        for (int k = 1; k < kTaps; ++k)
          total += source[pixels[k * count + i]] * weights[k * count + i];
        target[i] = total;
        continue;
      }
      Blend<const T> blend;
      for (int k = 0; k < kTaps; ++k)
        blend.add(source + pixels[k * count + i] * channels, weights[k * count + i]);
      blend.gather(target + i * channels, channels);
    }
  }

  void resize_line(const T* source, T* target) const {
    if (cols_.count == 1) return blend_pixels<1>(source, target);
    cols_.count == 2 ? blend_pixels<2>(source, target) : blend_pixels<4>(source, target);
  }

  void send_line_back(const T* source, T* target) const {
    std::fill_n(target, old_line(), 0);
    for (int64_t i = 0; i < cols_.to; ++i) {
      Blend<T> blend;
      cols_.add_to(blend, i, target, channels_);
      if (channels_ > 1) {
        blend.scatter(source + i * channels_, channels_);
      } else {
        for (int k = 0; k < blend.count; ++k) *blend.arrays[k] += source[i] * blend.weights[k];
      }
    }
  }

  int64_t channels_, images_;
  Taps<T> depth_, rows_, cols_;
};

template <class T>
void resize(const Call& call) {
  const Tensor& input = call.inputs[0];
  const bool interleaved = input.size(1) > 1 && input.physical().stride(1) == 1;
  const Tensor x = interleaved ? channels_last(input) : row_major(input);
  // A result that is too big for memory fails here, before its taps are listed.
  T* y = (interleaved ? call.outputs[0].allocate_channels_last() : call.outputs[0]).data<T>();
  const Resizer<T> resizer(call, interleaved ? x.size(1) : 1);
  if (call.attributes.as<ops::Resizing>().adjoint) return resizer.send_back(x.data<T>(), y);
  resizer.resize(x.data<T>(), y);
}

// Reads points [begin, end) of one image.
template <class T, int kAxes>
void sample_points(const T* image, const Ints& sizes, int64_t channels, const T* const* coordinates,
                   bool nearest, const T* zeros, int64_t begin, int64_t end, T* y) {
  for (int64_t point = begin; point < end; ++point) {
    // Each axis doubles the corners. A negative pixel is outside.
    int64_t pixels[1 << kAxes] = {0};
    T weights[1 << kAxes] = {1};
#pragma GCC unroll 3
    for (int axis = 0; axis < kAxes; ++axis) {
      const int64_t size = sizes[axis];
      const T place = std::clamp<T>(coordinates[axis][point], -2, size + 1);
      const T whole = std::min<T>(nearest ? std::nearbyint(place) : std::floor(place), size);
      const int64_t low = std::isnan(whole) ? -2 : static_cast<int64_t>(whole);
      const T fraction = nearest ? 0 : place - whole;
      const auto within = [=](int64_t outer, int64_t pixel) {
        return (outer | pixel) < 0 || pixel >= size ? -1 : outer * size + pixel;
      };
      for (int i = 0; i < 1 << axis; ++i) {
        pixels[i + (1 << axis)] = within(pixels[i], low + 1);
        weights[i + (1 << axis)] = weights[i] * fraction;
        pixels[i] = within(pixels[i], low);
        weights[i] *= 1 - fraction;
      }
    }
    Blend<const T> blend;
    for (int i = 0; i < 1 << kAxes; ++i)
      blend.add(pixels[i] < 0 ? zeros : image + pixels[i] * channels, weights[i]);
    if (nearest) {
      std::copy_n(blend.arrays[0], channels, y + point * channels);
    } else {
      blend.gather(y + point * channels, channels);
    }
  }
}

template <class T>
void sample(const Call& call) {
  const Tensor images = channels_last(call.inputs[0]);
  T* y = call.outputs[0].allocate_channels_last().data<T>();
  Tensors held;
  const T* coordinates[3];
  Ints sizes;
  for (const Tensor& each : call.inputs.subspan(1)) {
    held.push_back(row_major(each, kDTypeOf<T>));
    coordinates[sizes.size()] = held.back().data<T>();
    sizes.push_back(images.shape()[sizes.size() + 2].value());
  }
  const auto read = std::array{sample_points<T, 1>, sample_points<T, 2>, sample_points<T, 3>};
  const int64_t channels = images.size(1);
  const int64_t points = held[0].numel() / images.size(0);
  const int64_t elements = images.numel() / images.size(0);
  const bool nearest = call.attributes.as<ops::Sampling>().nearest;
  const std::vector<T> zeros(channels);
  const T* x = images.data<T>();
  parallel_for(held[0].numel(), 2 * channels + 32, [&](int64_t begin, int64_t end) {
    for (int64_t image = begin / points; image * points < end; ++image) {
      read[sizes.size() - 1](x + image * elements, sizes, channels, coordinates, nearest,
                             zeros.data(), std::max(begin, image * points),
                             std::min(end, (image + 1) * points), y);
    }
  });
}

void register_kernels() {
  implement_floats<resize<float>, resize<double>>(ops::kResize);
  implement_floats<sample<float>, sample<double>>(ops::kSample);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
