#include "paddle/ops/convolution.h"

#include "paddle/backends/cuda/kernels.h"
#include "paddle/backends/definition.h"
#include "paddle/core/flags.h"
#include "paddle/ops/views.h"

namespace paddle::cuda {
namespace {

using enum Conv::Form;

// cuDNN pads both ends of an axis alike. What one end has more becomes part of the image.
class Padding {
 public:
  Padding(const Shape& image, const ops::Convolution& conv)
      : shape_(image), inside_(ops::whole_ranges(image)) {
    for (size_t axis = 0; axis < conv.strides.size(); ++axis) {
      const int64_t surplus = conv.pad_before[axis] - conv.pad_after[axis];
      shape_[axis + 2] = image[axis + 2] + std::abs(surplus);
      inside_[axis + 2].start = std::max<int64_t>(surplus, 0);
    }
    is_even = shape_ == image;
  }

  Tensor enlarged(DType dtype) const { return scratch(shape_, dtype).allocate_channels_last(); }
  Tensor inside(const Tensor& image) const {
    return image.alias(ops::sliced(image.geometry(), inside_));
  }

  Tensor pad(const Tensor& x) const {
    if (is_even) return channels_last(x);
    Tensor image = enlarged(x.dtype());
    fill(image, 0);
    copy(x, inside(image));
    return image;
  }

  bool is_even;

 private:
  Shape shape_;
  Ranges inside_;
};

// cuDNN's fast kernels want 16-byte alignment, which a new result has.
Tensor aligned(const Tensor& x) {
  if (x.geometry().offset * item_size(x.dtype()) % 16 == 0) return x;
  Tensor moved = scratch(x.shape(), x.dtype()).allocate_channels_last();
  copy(x, moved);
  return moved;
}

// One spatial axis is run as two, of which the last is trivial.
bool try_convolve(Conv::Form form, const Tensor& x, const Tensor& weight, const Tensor& y,
                  const Call& call) {
  if (std::max({x.numel(), weight.numel(), y.numel()}) > INT32_MAX) return false;
  const auto& settings = call.attributes.as<ops::Convolution>();
  Conv conv{.form = form,
            .element = element_of(x.dtype()),
            .axes = std::max(x.rank() - 2, 2),
            .groups = settings.groups,
            .allows_tf32 = FLAGS_cudnn_allow_tf32,
            .deterministic = FLAGS_cudnn_deterministic};
  for (int axis = 0; axis < 5; ++axis) {
    const bool is_real = axis < x.rank();
    conv.x[axis] = is_real ? x.size(axis) : 1;
    conv.weight[axis] = is_real ? weight.size(axis) : 1;
    conv.y[axis] = is_real ? y.size(axis) : 1;
    if (const int i = axis - 2; i >= 0) {
      conv.strides[i] = is_real ? settings.strides[i] : 1;
      conv.dilations[i] = is_real ? settings.dilations[i] : 1;
      conv.padding[i] = is_real ? std::min(settings.pad_before[i], settings.pad_after[i]) : 0;
    }
  }
  const Tensor operands[] = {aligned(x), aligned(weight), aligned(y)};
  return runtime().convolve(conv, operands[0].bytes(), operands[1].bytes(), operands[2].bytes());
}

Padding padding_of(const Tensor& x, const Call& call) {
  return {x.shape(), call.attributes.as<ops::Convolution>()};
}

void forward(const Call& call) {
  const Tensor x = padding_of(call.inputs[0], call).pad(call.inputs[0]);
  const Tensor y = call.outputs[0].allocate_channels_last();
  if (!try_convolve(kForward, x, channels_last(call.inputs[1]), y, call)) {
    return run_definition(ops::kConv, call);
  }
  if (const Tensor bias = row_major(call.inputs[2])) {
    Shape per_channel(y.rank() - 1, 1);
    per_channel[0] = y.dim(1);
    evaluate(ops::add, widened(y.dtype()), {y, window(bias, per_channel)}, y);
  }
}

void input_grad(const Call& call) {
  const Tensor result = call.outputs[0].allocate_channels_last();
  const Padding padding = padding_of(result, call);
  const Tensor x = padding.is_even ? result : padding.enlarged(result.dtype());
  if (!try_convolve(kInputGrad, x, channels_last(call.inputs[1]), channels_last(call.inputs[0]),
                    call)) {
    return run_definition(ops::kConvInputGrad, call);
  }
  if (!padding.is_even) copy(padding.inside(x), result);
}

void weight_grad(const Call& call) {
  const Tensor x = padding_of(call.inputs[0], call).pad(call.inputs[0]);
  const Tensor weight = call.outputs[0].allocate_channels_last();
  if (!try_convolve(kWeightGrad, x, weight, channels_last(call.inputs[1]), call)) {
    run_definition(ops::kConvWeightGrad, call);
  }
}

const KernelFile file([] {
  implement<forward>(ops::kConv, kFloats);
  implement<input_grad>(ops::kConvInputGrad, kFloats);
  implement<weight_grad>(ops::kConvWeightGrad, kFloats);
});

}  // namespace
}  // namespace paddle::cuda
