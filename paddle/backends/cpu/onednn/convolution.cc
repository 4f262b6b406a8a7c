#include "paddle/ops/convolution.h"

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/onednn/plans.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/run_kernel.h"
#include "paddle/ops/views.h"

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

dnnl::primitive_attr with_post_ops(const ConvProblem& problem, const memory::desc& y) {
  using dnnl::algorithm;
  dnnl::post_ops post_ops;
  if (problem.addend) post_ops.append_binary(algorithm::binary_add, y);

  if (problem.activation == &ops::silu) post_ops.append_eltwise(algorithm::eltwise_swish, 1, 0);
  if (problem.activation == &ops::hardswish)
    post_ops.append_eltwise(algorithm::eltwise_hardswish, 1.0F / 6, 0.5F);
  dnnl::primitive_attr attributes = plan_attributes();
  attributes.set_post_ops(post_ops);
  return attributes;
}

Plan make_plan(Form form, const ConvProblem& problem) {
  const ops::Convolution& conv = problem.conv;
  const memory::desc x = image_layout(problem.x.shape());
  const memory::desc y = image_layout(problem.y.shape());
  const memory::desc weight = weight_layout(problem.weight.shape(), conv.groups);
  const memory::desc any_weight(weight.get_dims(), kFloat, Tag::any);
  const memory::desc bias =
      problem.bias ? memory::desc({problem.y.size(1)}, kFloat, Tag::a) : memory::desc();
  const memory::dims strides = dims_of(conv.strides);
  const memory::dims before = dims_of(conv.pad_before);
  const memory::dims after = dims_of(conv.pad_after);
  memory::dims gaps = dims_of(conv.dilations);
  for (int64_t& gap : gaps) --gap;

  const dnnl::convolution_forward::primitive_desc forward(
      engine(), dnnl::prop_kind::forward_training, kDirect, x, any_weight, bias, y, strides, gaps,
      before, after, with_post_ops(problem, y));
  if (form == Form::kForward) {
    std::vector<Argument> arguments = {{DNNL_ARG_SRC, x},
                                       {DNNL_ARG_WEIGHTS, weight},
                                       {DNNL_ARG_BIAS, bias},
                                       {DNNL_ARG_DST, y, true}};
    if (problem.addend)
      arguments.push_back({DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, y});
    return {forward, arguments};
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

Plan& plan_for(Form form, const ConvProblem& problem) {
  const auto& [x, weight, y, bias, conv, addend, activation, steady] = problem;
  PlanKey key = {static_cast<int>(form), bias != nullptr, addend != nullptr,
                 reinterpret_cast<intptr_t>(activation), conv.groups};
  for (const Tensor* tensor : {&x, &weight}) {
    for (Dim size : tensor->shape()) key.push_back(size.value());
  }
  for (const Ints* values : {&conv.strides, &conv.dilations, &conv.pad_before, &conv.pad_after}) {
    key.append(*values);
  }
  return cached_plan(key, [&] { return make_plan(form, problem); });
}

const ops::Convolution& settings_of(const Call& call) {
  return call.attributes.as<ops::Convolution>();
}

void convolve(const Call& call, const ops::FusedConvolution& fused, const Tensor& given_addend) {
  const Tensor x = channels_last(call.inputs[0]);
  const Tensor weight = row_major(call.inputs[1]);
  const Tensor bias = row_major(call.inputs[2]);
  const Tensor addend = given_addend ? channels_last(given_addend) : Tensor();
  const Tensor y = call.outputs[0].allocate_channels_last();
  const ConvProblem problem{x,
                            weight,
                            y,
                            data_or_null<float>(bias),
                            fused.conv,
                            data_or_null<float>(addend),
                            fused.activation,
                            fused.steady && weight.shares_storage(call.inputs[1])};
  if (winograd::forward(problem)) return;
  plan_for(Form::kForward, problem)
      .run({x.bytes(), weight.bytes(), problem.bias, y.bytes(), problem.addend},
           problem.steady ? weight : Tensor());
  // oneDNN's relu would turn NaN into 0.
  if (fused.activation == &ops::relu)
    run_kernel(ops::kElementwise, {y}, ops::ElementwiseAttributes{&ops::relu, y.dtype(), y.dtype()},
               y);
}

void forward(const Call& call) { convolve(call, {settings_of(call)}, {}); }

void fused_forward(const Call& call) {
  convolve(call, call.attributes.as<ops::FusedConvolution>(), call.inputs[3]);
}

void input_grad(const Call& call) {
  const Tensor y = channels_last(call.inputs[0]);
  const Tensor weight = row_major(call.inputs[1]);
  const Tensor x = call.outputs[0].allocate_channels_last();
  const ConvProblem problem{x, weight, y, nullptr, settings_of(call)};
  if (winograd::input_grad(problem)) return;
  plan_for(Form::kInputGrad, problem).run({y.bytes(), weight.bytes(), x.bytes()});
}

// A strided window of one pixel only reads some pixels. oneDNN would gather them itself, but where
// the channels don't fill its vectors, it writes past the scratch memory that it asks for.
Tensor pixels_read(const Tensor& x, const Shape& weight, ops::Convolution& conv) {
  const auto is_zero = [](int64_t count) { return count == 0; };
  if (product(axes_of(weight, 2, weight.size())) != 1 || weight[1].value() % 16 == 0 ||
      !std::ranges::all_of(conv.pad_before, is_zero) ||
      !std::ranges::all_of(conv.pad_after, is_zero))
    return x;
  Ranges ranges = ops::whole_ranges(x.shape());
  for (int axis = 2; axis < x.rank(); ++axis) {
    const int64_t step = std::exchange(conv.strides[axis - 2], 1);
    ranges[axis] = {0, ceil_div(x.size(axis), step), step};
  }
  const Tensor physical = x.physical();
  return physical.alias(ops::sliced(physical.geometry(), ranges));
}

void weight_grad(const Call& call) {
  ops::Convolution conv = settings_of(call);
  const Tensor x = channels_last(pixels_read(call.inputs[0], call.outputs[0].shape(), conv));
  const Tensor y = channels_last(call.inputs[1]);
  const Tensor& weight = call.outputs[0];
  const ConvProblem problem{x, weight, y, nullptr, conv};
  if (winograd::weight_grad(problem) || patches::weight_grad(problem)) return;
  plan_for(Form::kWeightGrad, problem).run({x.bytes(), y.bytes(), weight.bytes()});
}

// oneDNN's time and scratch memory grow with these, however small the image is.
bool is_ordinary(TensorList /*inputs*/, Attributes attributes) {
  const auto& conv = attributes.as<ops::Convolution>();
  return std::ranges::max(conv.strides) <= 64 && std::ranges::max(conv.dilations) <= 4096 &&
         std::ranges::max(conv.pad_before) <= 8192 && std::ranges::max(conv.pad_after) <= 8192;
}

const KernelFile file([] {
  ops::kFusedConv.implement(DeviceKind::kCpu, {DType::kFloat32}, fused_forward,
                            [](TensorList inputs, Attributes attributes) {
                              return inputs[0].dtype() == DType::kFloat32 &&
                                     is_ordinary(inputs,
                                                 attributes.as<ops::FusedConvolution>().conv);
                            });
  ops::kConv.implement(DeviceKind::kCpu, {DType::kFloat32}, forward, is_ordinary);
  ops::kConvInputGrad.implement(DeviceKind::kCpu, {DType::kFloat32}, input_grad, is_ordinary);
  ops::kConvWeightGrad.implement(DeviceKind::kCpu, {DType::kFloat32}, weight_grad, is_ordinary);
});

}  // namespace
}  // namespace paddle::cpu::onednn
