#include "paddle/ops/convolution.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/normalization.h"
#include "paddle/ops/reduction.h"

namespace paddle::ops {
namespace {

void check_arguments(const Tensor& x, const Tensor& weight, const Convolution& conv) {
  const int axes = static_cast<int>(conv.strides.size());
  check(1 <= axes && axes <= 3 && x.rank() == axes + 2 && weight.rank() == axes + 2,
        "the input and the weight must have {} axes, but got {} and {}", axes + 2, x.shape(),
        weight.shape());
  check_dtype(x, kFloats, "the input");
  check_per_axis(conv.strides, axes, 1, "the stride");
  check_per_axis(conv.dilations, axes, 1, "the dilation");
  check_per_axis(conv.pad_before, axes, 0, "the padding");
  check_per_axis(conv.pad_after, axes, 0, "the padding");
  check(conv.groups > 0 && may_equal(weight.dim(0) / conv.groups * conv.groups, weight.dim(0)),
        "{} groups do not divide the first axis of the weight {}", conv.groups, weight.shape());
  check(product(axes_of(weight.shape(), 2, axes + 2)) != 0, "the weight {} has an empty window",
        weight.shape());
}

// How far a dilated window reaches, less the padding that it may cover.
Dim unpadded_reach(const Tensor& weight, const Convolution& conv, int axis) {
  return (weight.dim(axis + 2) - 1) * conv.dilations[axis] + 1 - conv.pad_before[axis] -
         conv.pad_after[axis];
}

Specs infer_conv(TensorList inputs, Attributes attributes) {
  const auto& conv = attributes.as<Convolution>();
  const Tensor& x = inputs[0];
  const Tensor& weight = inputs[1];
  check_arguments(x, weight, conv);
  check_same_dtype(inputs);
  check(may_equal(x.dim(1), weight.dim(1) * conv.groups),
        "the input {} must have {} channels to fit the weight {} in {} groups", x.shape(),
        weight.dim(1) * conv.groups, weight.shape(), conv.groups);
  check_shape(inputs[2], {weight.dim(0)}, "the bias");
  Shape shape = {x.dim(0), weight.dim(0)};
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    const Dim room = x.dim(axis + 2) - unpadded_reach(weight, conv, axis);
    check(may_be_at_most(0, room), "the weight {} is larger than the padded input {}",
          weight.shape(), x.shape());
    shape.push_back(room / conv.strides[axis] + 1);
  }
  return {{shape, x.dtype()}};
}

// The result is the operand at `kPosition` of a convolution whose other parts are the inputs.
template <int kPosition>
Specs infer_adjoint(TensorList inputs, Attributes attributes) {
  check_same_dtype(inputs);
  const Tensor result = Tensor::dataless(attributes.as<Convolution>().result, inputs[0].dtype());
  const Tensors forward =
      kPosition == 0 ? Tensors{result, inputs[1], Tensor()} : Tensors{inputs[0], result, Tensor()};
  check_shape(inputs[kPosition], infer_conv(forward, attributes)[0].shape, "the image");
  return {result.spec()};
}

Tensor adjoint(const Primitive& form, const Tensor& a, const Tensor& b, Convolution conv,
               const Shape& result) {
  conv.result = result;
  return apply1(form, {a, b}, conv);
}

// The definitions see a convolution as a product of matrices: [groups, out, in * window] weights
// by [batch, groups, in * window, positions] patches of the padded image.
class Patches {
 public:
  Patches(const Shape& image, const Shape& weight, const Shape& result, const Convolution& conv,
          Place place)
      : conv_(conv), padded_(image), spread_(axes_of(image, 0, 2)) {
    const int axes = static_cast<int>(image.size()) - 2;
    Shape grid = axes_of(weight, 2, axes + 2);
    grid.append(axes_of(result, 2, axes + 2));
    spread_.append(grid);
    for (int axis = 0; axis < axes; ++axis) {
      padded_[axis + 2] = image[axis + 2] + conv.pad_before[axis] + conv.pad_after[axis];
      pixels_.push_back(positions_along(grid, axis, place) * conv.dilations[axis] +
                        positions_along(grid, axes + axis, place) * conv.strides[axis]);
    }
    const Dim outputs = weight[0] / conv.groups;
    const Dim taps = product(axes_of(weight, 1, axes + 2));
    const Dim positions = product(axes_of(result, 2, axes + 2));
    weights = {conv.groups, outputs, taps};
    results = {image[0], conv.groups, outputs, positions};
    patches_ = {image[0], conv.groups, taps, positions};
  }

  Tensor cut(const Tensor& image) const {
    return view_as(take(pad_by(image, 1), pixels_, {.axis = 2}), patches_);
  }
  Tensor overlay(const Tensor& patches) const {
    return pad_by(put(zeros({padded_, patches.dtype(), patches.place()}), view_as(patches, spread_),
                      pixels_, {.axis = 2, .accumulate = true}),
                  -1);
  }

  Shape weights, results;

 private:
  Tensor pad_by(const Tensor& image, int sign) const {
    Shape before = {0, 0};
    Shape after = {0, 0};
    for (int64_t count : conv_.pad_before) before.push_back(sign * count);
    for (int64_t count : conv_.pad_after) after.push_back(sign * count);
    return pad(image, before, after, 0);
  }

  const Convolution& conv_;
  Shape padded_, spread_, patches_;
  Tensors pixels_;
};

Tensor add_bias(const Tensor& y, const Tensor& bias) {
  return bias ? y + per_channel(bias, y.rank()) : y;
}

}  // namespace

const Primitive kConv{
    .name = "conv",
    .operands = "xx?",
    .attributes = &kAttributes<Convolution>,
    .infer = infer_conv,
    .gradient =
        [](const Backward& b) {
          const auto& conv = b.attributes.as<Convolution>();
          const Tensor& y = b.grad();
          Tensors grads(3);
          if (b.wanted.has(0)) {
            grads[0] = adjoint(kConvInputGrad, y, b.inputs[1], conv, b.input_shape(0));
          }
          if (b.wanted.has(1)) {
            grads[1] = adjoint(kConvWeightGrad, b.inputs[0], y, conv, b.input_shape(1));
          }
          if (b.wanted.has(2)) grads[2] = sum(y, all_but_channels(y.rank()), false);
          return grads;
        },
    .saves_for = saves_of_product,
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const Shape shape = infer_conv(inputs, attributes)[0].shape;
      const Patches patches(inputs[0].shape(), inputs[1].shape(), shape,
                            attributes.as<Convolution>(), inputs[0].place());
      const Tensor y = matmul(view_as(inputs[1], patches.weights), patches.cut(inputs[0]));
      return {add_bias(view_as(y, shape), inputs[2])};
    },
};

const Primitive kConvInputGrad{
    .name = "conv_input_grad",
    .operands = "xx",
    .attributes = &kAttributes<Convolution>,
    .infer = infer_adjoint<0>,
    .gradient =
        [](const Backward& b) {
          const auto& conv = b.attributes.as<Convolution>();
          Tensors grads(2);
          if (b.wanted.has(0)) grads[0] = apply1(kConv, {b.grad(), b.inputs[1], Tensor()}, conv);
          if (b.wanted.has(1)) {
            grads[1] = adjoint(kConvWeightGrad, b.grad(), b.inputs[0], conv, b.input_shape(1));
          }
          return grads;
        },
    .saves_for = saves_of_product,
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const auto& conv = attributes.as<Convolution>();
      const Patches patches(conv.result, inputs[1].shape(), inputs[0].shape(), conv,
                            inputs[0].place());
      return {patches.overlay(
          matmul(view_as(inputs[1], patches.weights), view_as(inputs[0], patches.results), true))};
    },
};

const Primitive kConvWeightGrad{
    .name = "conv_weight_grad",
    .operands = "xx",
    .attributes = &kAttributes<Convolution>,
    .infer = infer_adjoint<1>,
    .gradient =
        [](const Backward& b) {
          const auto& conv = b.attributes.as<Convolution>();
          Tensors grads(2);
          if (b.wanted.has(0)) {
            grads[0] = adjoint(kConvInputGrad, b.inputs[1], b.grad(), conv, b.input_shape(0));
          }
          if (b.wanted.has(1)) grads[1] = apply1(kConv, {b.inputs[0], b.grad(), Tensor()}, conv);
          return grads;
        },
    .saves_for = saves_of_product,
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const auto& conv = attributes.as<Convolution>();
      const Patches patches(inputs[0].shape(), conv.result, inputs[1].shape(), conv,
                            inputs[0].place());
      const Tensor per_image =
          matmul(view_as(inputs[1], patches.results), patches.cut(inputs[0]), false, true);
      return {view_as(sum(per_image, {0}, false), conv.result)};
    },
};

Tensor conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& strides,
            const Ints& pad_before, const Ints& pad_after, const Ints& dilations, int64_t groups) {
  return apply1(kConv, {x, weight, bias},
                Convolution{strides, pad_before, pad_after, dilations, groups});
}

Tensor conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias,
                      const Ints& strides, const Ints& pad_before, const Ints& pad_after,
                      const Ints& dilations, int64_t groups, const Ints& output_padding) {
  Convolution conv{strides, pad_before, pad_after, dilations, groups};
  check_arguments(x, weight, conv);
  check_per_axis(output_padding, x.rank() - 2, 0, "the output padding");
  check(may_equal(x.dim(1), weight.dim(0)),
        "the input {} must have {} channels to fit the weight {}", x.shape(), weight.dim(0),
        weight.shape());
  Shape shape = {x.dim(0), weight.dim(1) * groups};
  check_shape(bias, {shape[1]}, "the bias");
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    check(output_padding[axis] < strides[axis],
          "the output padding {} must be less than the stride {}", output_padding, strides);
    shape.push_back((x.dim(axis + 2) - 1) * strides[axis] + unpadded_reach(weight, conv, axis) +
                    output_padding[axis]);
    check(may_be_at_most(1, shape.back()), "the padding leaves nothing of the input {}", x.shape());
  }
  return add_bias(adjoint(kConvInputGrad, x, weight, conv, shape), bias);
}

}  // namespace paddle::ops
