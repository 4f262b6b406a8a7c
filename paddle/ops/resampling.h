#pragma once

#include "paddle/ops/elementwise.h"

// Reading images between their pixels. Images are [batch, channels, spatial...] with one to three
// spatial axes.
namespace paddle::ops {

// Output pixel i lies at i * step among the input's pixels, or for "half_pixel" at
// (i + 0.5) * step - 0.5. The step is the ratio of the sizes, or for "align_corners" that of the
// sizes less 1. Pixels beyond an edge repeat it.
struct Resizing {
  Shape size;             // of the result's spatial axes
  std::string mode;       // "nearest", "linear" or "cubic"
  std::string placement;  // "asymmetric", "half_pixel" or "align_corners"
  bool adjoint = false;   // sends values back to the pixels that a resize would read them from

  Fields fields() {
    return {{"size", &size}, {"mode", &mode}, {"placement", &placement}, {"adjoint", &adjoint}};
  }
};

struct Sampling {
  bool nearest;  // in place of a linear blend

  Fields fields() { return {{"nearest", &nearest}}; }
};

// The image, then optionally a 0-D float64 factor for each spatial axis. If any size changes, the
// steps are 1 over those.
extern const Primitive kResize;
// The image, then for each spatial axis the coordinates, [batch, points...] in pixels, at which to
// read it. There are zeros around the image. Gives [batch, channels, points...].
extern const Primitive kSample;

Tensor resize(const Tensor& x, const Shape& size, std::string_view mode, std::string_view placement,
              TensorList factors);
Tensor sample(const Tensor& x, TensorList coordinates, bool nearest);

// The weights of the two or four pixels around a place that lies `t` of the way between the middle
// two. The cubic is that of Keys (1981).
template <class T>
SmallVector<T, 4> blend_weights(const T& t, bool cubic) {
  if (!cubic) return {1 - t, t};
  static constexpr double kA = -0.75;
  const auto near = [](const T& d) { return ((kA + 2) * d - (kA + 3)) * d * d + 1; };
  const auto far = [](const T& d) { return (((d - 5) * d + 8) * d - 4) * kA; };
  return {far(1 + t), near(t), near(1 - t), far(2 - t)};
}

}  // namespace paddle::ops
