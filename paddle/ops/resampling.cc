#include "paddle/ops/resampling.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/rearranging.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {
namespace {

using enum DType;
using expr::Opcode;
using expr::Term;

const Elementwise& instruction(Opcode opcode) {
  const int arity = expr::operand_count(opcode);
  return Elementwise::interned(
      std::string(name_of(opcode)), arity, expr::Expression([=] {
        const Term x = Term::input(0);
        return arity == 1 ? Term(opcode, x) : Term(opcode, x, Term::input(1), Term::input(2));
      }));
}

// A whole number as an index from `low` to `high`. NaN is in range too.
Tensor index_within(const Tensor& whole, Dim low, Dim high) {
  return instruction(Opcode::kClamp)(cast(whole, kInt64), number(low), number(high));
}

Shape spatial_sizes(const Tensor& image) { return axes_of(image.shape(), 2, image.rank()); }

void check_image(const Tensor& x, size_t axes) {
  check(1 <= axes && axes <= 3 && x.shape().size() == axes + 2,
        "the input must have {} axes, but got the shape {}", axes + 2, x.shape());
  check(product(spatial_sizes(x)) != 0, "the input has no pixels, as its shape is {}", x.shape());
}

// Resizing

Specs infer_resize(TensorList inputs, Attributes attributes) {
  const auto& [size, mode, placement, adjoint] = attributes.as<Resizing>();
  const Tensor& x = inputs[0];
  check_image(x, size.size());
  check(mode == "nearest" || mode == "linear" || (mode == "cubic" && size.size() < 3),
        "'{}' is not a mode for {} axes", mode, size.size());
  check(placement == "asymmetric" ||
            (mode != "nearest" && (placement == "half_pixel" || placement == "align_corners")),
        "the mode '{}' has no placement '{}'", mode, placement);
  if (mode != "nearest") check_dtype(x, kInexact, "the input");
  check(std::ranges::all_of(size, [](Dim count) { return may_be_at_most(1, count); }),
        "sizes must be positive, but {} would be {}", x.shape(), size);
  check(inputs.size() == 1 || inputs.size() == size.size() + 1,
        "needs a factor for each of {} axes, but got {}", size.size(), inputs.size() - 1);
  for (const Tensor& factor : inputs.subspan(1)) {
    check_shape(factor, {}, "a factor");
    check_dtype(factor, {kFloat64}, "a factor");
  }
  Shape shape = axes_of(x.shape(), 0, 2);
  shape.append(size);
  return {{shape, x.dtype()}};
}

Tensor real_number(Dim value) { return cast(number(value), kFloat64); }

Tensor step_along(size_t axis, const Shape& from, const Shape& to, TensorList factors,
                  bool aligns_corners) {
  if (aligns_corners) return real_number(from[axis] - 1) / real_number(max(to[axis] - 1, Dim(1)));
  if (factors.empty()) return real_number(from[axis]) / real_number(to[axis]);
  Dim change = 0;
  for (size_t i = 0; i < from.size(); ++i) change = change + (to[i] - from[i]) * (to[i] - from[i]);
  const Tensor one = real_number(1);
  return where(equal(number(change), 0), one, one / factors[axis]);
}

// For each output pixel along an axis, a pixel that it reads and how much. No weight means all.
struct Tap {
  Tensor pixels, weights;
};

std::vector<Tap> taps_along(Dim from, Dim to, const Tensor& step, const Resizing& resizing,
                            Place place) {
  // Models were trained on pixels chosen in float32, where a product may fall short of a whole.
  if (resizing.mode == "nearest")
    return {{index_within(iota(to, kFloat32, place) * cast(step, kFloat32), 0, from - 1)}};
  Tensor places = iota(to, kFloat64, place) * step;
  if (resizing.placement == "half_pixel") places = places + (step - 1) / 2;
  const Tensor left = instruction(Opcode::kFloor)(places);
  const bool cubic = resizing.mode == "cubic";
  std::vector<Tap> taps;
  for (const Tensor& weights : blend_weights(places - left, cubic))
    taps.push_back({index_within(left + (std::ssize(taps) - cubic), 0, from - 1), weights});
  return taps;
}

Tensors resize_by_axes(TensorList inputs, Attributes attributes) {
  const auto& resizing = attributes.as<Resizing>();
  const Tensor& x = inputs[0];
  const Shape from = resizing.adjoint ? resizing.size : spatial_sizes(x);
  const Shape to = resizing.adjoint ? spatial_sizes(x) : resizing.size;
  Tensor y = resizing.mode == "nearest" ? x : cast(x, widened(x.dtype()));
  for (int i = x.rank() - 2; i-- > 0;) {
    if (from[i] == to[i] && inputs.size() == 1) continue;
    const Tensor step =
        step_along(i, from, to, inputs.subspan(1), resizing.placement == "align_corners");
    const Lookup lookup{.axis = i + 2, .accumulate = resizing.adjoint};
    Shape shape = y.shape();
    shape[i + 2] = resizing.size[i];
    Tensor total = resizing.adjoint ? zeros({shape, y.dtype(), y.place()}) : Tensor();
    for (const auto& [pixels, weights] : taps_along(from[i], to[i], step, resizing, x.place())) {
      Tensor term = resizing.adjoint ? y : take(y, {pixels}, lookup);
      if (weights) term = term * unsqueeze(cast(weights, y.dtype()), Ints(x.rank() - i - 3, -1));
      total = resizing.adjoint ? put(total, term, {pixels}, lookup) : total ? total + term : term;
    }
    y = total;
  }
  return {y.is(x) ? clone(x) : cast(y, x.dtype())};
}

Tensors resize_gradient(const Backward& b) {
  Resizing resizing = b.attributes.as<Resizing>();
  resizing.size = axes_of(b.input_shape(), 2, b.input_shape().size());
  resizing.adjoint = !resizing.adjoint;
  Tensors operands(b.inputs.begin(), b.inputs.end());
  operands[0] = b.grad();
  return {apply1(kResize, operands, resizing)};
}

// Sampling

Specs infer_sample(TensorList inputs, Attributes /*attributes*/) {
  const Tensor& x = inputs[0];
  check_image(x, inputs.size() - 1);
  check_dtype(x, kWideFloats, "the input");
  check_dtype(inputs[1], kWideFloats, "a coordinate");
  check_same_dtype(inputs.subspan(1));
  check_min_rank(inputs[1], 2, "a coordinate");
  Shape points = inputs[1].shape();
  points[0] = x.dim(0);
  for (const Tensor& coordinates : inputs.subspan(1))
    check_shape(coordinates, points, "a coordinate");
  Shape shape = axes_of(x.shape(), 0, 2);
  shape.append(points.begin() + 1, points.end());
  return {{shape, x.dtype()}};
}

Tensors sample_by_corners(TensorList inputs, Attributes attributes) {
  const Tensor& x = inputs[0];
  const TensorList coordinates = inputs.subspan(1);
  // With rings of zeros around each image, every corner of a cell is at a fixed offset. The second
  // keeps a NaN at the edge from reaching points that lie far outside.
  Shape rings(x.rank(), 2);
  rings[0] = rings[1] = 0;
  const Tensor padded = pad(x, rings, rings, 0);
  Tensor cells = positions_along(coordinates[0].shape(), 0, x.place());
  Shape strides;
  Tensors fractions;
  for (size_t i = 0; i < coordinates.size(); ++i) {
    const Dim size = x.shape()[i + 2];
    const bool nearest = attributes.as<Sampling>().nearest;
    const Tensor places = instruction(Opcode::kSaturate)(coordinates[i], -2, number(size + 1));
    const Tensor low =
        minimum(instruction(nearest ? Opcode::kRound : Opcode::kFloor)(places), number(size));
    cells = scale(cells, number(size + 4), index_within(low, -2, size) + 2);
    if (nearest) continue;
    for (Dim& stride : strides) stride = stride * (size + 4);
    strides.push_back(1);
    fractions.push_back(cast(places - low, x.dtype()));
  }

  // Many channels are quickest to copy together, and few to weigh one at a time.
  const bool together = x.dim(1).is_known() && x.size(1) >= 8;
  const Tensor table = together ? flatten(contiguous(move_axes(padded, {1}, {-1})), 0, -2)
                                : flatten(swap_axes(padded, 0, 1), 1, -1);
  const auto blend = [&](const auto& self, const Tensor& corner, size_t axis) -> Tensor {
    if (axis == fractions.size()) return take(table, {corner}, {.axis = !together});
    return lerp(self(self, corner, axis + 1), self(self, corner + number(strides[axis]), axis + 1),
                together ? unsqueeze(fractions[axis], {-1}) : fractions[axis]);
  };
  const Tensor y = blend(blend, cells, 0);
  return {contiguous(move_axes(y, {together ? -1 : 0}, {1}))};
}

}  // namespace

const Primitive kResize{
    .name = "resize",
    .operands = "xx*",
    .attributes = &kAttributes<Resizing>,
    .infer = infer_resize,
    .gradient = resize_gradient,
    .saves = {.inputs = Slots::from(1)},
    .definition = resize_by_axes,
};

const Primitive kSample{
    .name = "sample",
    .operands = "xxx*",
    .attributes = &kAttributes<Sampling>,
    .infer = infer_sample,
    .definition = sample_by_corners,
};

Tensor resize(const Tensor& x, const Shape& size, std::string_view mode, std::string_view placement,
              TensorList factors) {
  return apply1(kResize, joined({x}, factors),
                Resizing{size, std::string(mode), std::string(placement)});
}

Tensor sample(const Tensor& x, TensorList coordinates, bool nearest) {
  return apply1(kSample, joined({x}, coordinates), Sampling{nearest});
}

}  // namespace paddle::ops
