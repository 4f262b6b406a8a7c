#include "paddle/ops/convolution.h"

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/onednn/plans.h"

namespace paddle::cpu::onednn {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

constexpr auto kFloat = memory::data_type::f32;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;

enum class Form : uint8_t { kForward, kInputGrad, kWeightGrad };

memory::dims dims_of(const Ints& values) { return {values.begin(), values.end()}; }

memory::dims dims_of(const Shape& shape) {
  memory::dims dims;
  for (Dim size : shape) dims.push_back(size.value());
  return dims;
}

memory::desc image_layout(const Shape& shape) {
  constexpr std::array kChannelsLast = {Tag::nwc, Tag::nhwc, Tag::ndhwc};
  return {dims_of(shape), kFloat, kChannelsLast[shape.size() - 3]};
}

memory::desc weight_layout(Shape shape, int64_t groups) {
  if (groups > 1) {
    shape[0] = shape[0] / groups;
    shape.insert(0, groups);
  }
  return {dims_of(shape), kFloat, dims_of(row_major_strides(shape))};
}

Plan make_plan(Form form, const Shape& x_shape, const Shape& weight_shape, const Shape& y_shape,
               bool has_bias, const ops::Convolution& conv) {
  const memory::desc x = image_layout(x_shape);
  const memory::desc y = image_layout(y_shape);
  const memory::desc weight = weight_layout(weight_shape, conv.groups);
  const memory::desc any_weight(weight.get_dims(), kFloat, Tag::any);
  const memory::desc bias =
      has_bias ? memory::desc({y_shape[1].value()}, kFloat, Tag::a) : memory::desc();
  const memory::dims strides = dims_of(conv.strides);
  const memory::dims before = dims_of(conv.pad_before);
  const memory::dims after = dims_of(conv.pad_after);
  memory::dims gaps = dims_of(conv.dilations);
  for (int64_t& gap : gaps) --gap;

  const dnnl::convolution_forward::primitive_desc forward(
      engine(), dnnl::prop_kind::forward_training, kDirect, x, any_weight, bias, y, strides, gaps,
      before, after, plan_attributes());
  if (form == Form::kForward) {
    return {forward,
            {{DNNL_ARG_SRC, x},
             {DNNL_ARG_WEIGHTS, weight},
             {DNNL_ARG_BIAS, bias},
             {DNNL_ARG_DST, y, true}}};
  }
  if (form == Form::kInputGrad) {
    return {dnnl::convolution_backward_data::primitive_desc(engine(), kDirect, x, any_weight, y,
                                                            strides, gaps, before, after, forward,
                                                            plan_attributes()),
            {{DNNL_ARG_DIFF_DST, y}, {DNNL_ARG_WEIGHTS, weight}, {DNNL_ARG_DIFF_SRC, x, true}}};
  }
  return {dnnl::convolution_backward_weights::primitive_desc(engine(), kDirect, x, any_weight, y,
                                                             strides, gaps, before, after, forward,
                                                             plan_attributes()),
          {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, y}, {DNNL_ARG_DIFF_WEIGHTS, weight, true}}};
}

const ops::Convolution& settings_of(const Call& call) {
  return call.attributes.as<ops::Convolution>();
}

Plan& plan_for(Form form, const Tensor& x, const Tensor& weight, const Tensor& y, bool has_bias,
               const Call& call) {
  const auto& conv = settings_of(call);
  PlanKey key = {static_cast<int>(form), has_bias, conv.groups};
  for (const Tensor* tensor : {&x, &weight}) {
    for (Dim size : tensor->shape()) key.push_back(size.value());
  }
  for (const Ints* values : {&conv.strides, &conv.dilations, &conv.pad_before, &conv.pad_after}) {
    key.append(*values);
  }
  return cached_plan(
      key, [&] { return make_plan(form, x.shape(), weight.shape(), y.shape(), has_bias, conv); });
}

void forward(const Call& call) {
  const Tensor x = channels_last(call.inputs[0]);
  const Tensor weight = row_major(call.inputs[1]);
  const Tensor bias = row_major(call.inputs[2]);
  const Tensor y = call.outputs[0].allocate_channels_last();
  if (winograd::forward({x, weight, y, data_or_null<float>(bias), settings_of(call)})) return;
  plan_for(Form::kForward, x, weight, y, static_cast<bool>(bias), call)
      .run({x.bytes(), weight.bytes(), data_or_null<float>(bias), y.bytes()});
}

void input_grad(const Call& call) {
  const Tensor y = channels_last(call.inputs[0]);
  const Tensor weight = row_major(call.inputs[1]);
  const Tensor x = call.outputs[0].allocate_channels_last();
  if (winograd::input_grad({x, weight, y, nullptr, settings_of(call)})) return;
  plan_for(Form::kInputGrad, x, weight, y, false, call).run({y.bytes(), weight.bytes(), x.bytes()});
}

void weight_grad(const Call& call) {
  const Tensor x = channels_last(call.inputs[0]);
  const Tensor y = channels_last(call.inputs[1]);
  const Tensor& weight = call.outputs[0];
  const ConvProblem problem{x, weight, y, nullptr, settings_of(call)};
  if (winograd::weight_grad(problem) || patches::weight_grad(problem)) return;
  plan_for(Form::kWeightGrad, x, weight, y, false, call)
      .run({x.bytes(), y.bytes(), weight.bytes()});
}

// oneDNN's time and scratch memory grow with these, however small the image is.
bool is_ordinary(TensorList /*inputs*/, Attributes attributes) {
  const auto& conv = attributes.as<ops::Convolution>();
  return std::ranges::max(conv.strides) <= 64 && std::ranges::max(conv.dilations) <= 4096 &&
         std::ranges::max(conv.pad_before) <= 8192 && std::ranges::max(conv.pad_after) <= 8192;
}

const KernelFile file([] {
  ops::kConv.implement(DeviceKind::kCpu, {DType::kFloat32}, forward, is_ordinary);
  ops::kConvInputGrad.implement(DeviceKind::kCpu, {DType::kFloat32}, input_grad, is_ordinary);
  ops::kConvWeightGrad.implement(DeviceKind::kCpu, {DType::kFloat32}, weight_grad, is_ordinary);
});

}  // namespace
}  // namespace paddle::cpu::onednn
