#include "paddle/backends/cpu/onednn/images.h"
#include "paddle/backends/cpu/onednn/onednn.h"

namespace paddle::cpu::onednn {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

constexpr auto kFloat = memory::data_type::f32;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;

Plan make_plan(Form form, const ConvProblem& problem) {
  const ops::Convolution& conv = problem.conv;
  const memory::desc x = image_layout(problem.x.shape(), kFloat);
  const memory::desc y = image_layout(problem.y.shape(), kFloat);
  const memory::desc weight = weight_layout(problem.weight.shape(), conv.groups, kFloat);
  const memory::desc any_weight(weight.get_dims(), kFloat, Tag::any);
  const memory::desc bias =
      problem.bias ? memory::desc({problem.y.size(1)}, kFloat, Tag::a) : memory::desc();
  const memory::dims strides = dims_of(conv.strides);
  const memory::dims before = dims_of(conv.pad_before);
  const memory::dims after = dims_of(conv.pad_after);
  const memory::dims gaps = gaps_of(conv);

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

Plan& plan_for(Form form, const ConvProblem& problem) {
  const auto& [x, weight, y, bias, conv, epilogue, steady] = problem;
  const PlanKey key = key_for(ops::kConv, {x.shape(), weight.shape()},
                              {{static_cast<int>(form), bias != nullptr, conv.groups},
                               conv.strides,
                               conv.dilations,
                               conv.pad_before,
                               conv.pad_after});
  return cached_plan(key, [&] { return make_plan(form, problem); });
}

}  // namespace

bool try_convolution(Form form, const ConvProblem& problem) {
  const auto& [x, weight, y, bias, conv, epilogue, steady] = problem;
  Plan& plan = plan_for(form, problem);
  if (form == Form::kForward) {
    plan.run({x.bytes(), weight.bytes(), bias, y.bytes()}, steady ? weight : Tensor());
  } else if (form == Form::kInputGrad) {
    plan.run({y.bytes(), weight.bytes(), x.bytes()});
  } else {
    plan.run({x.bytes(), y.bytes(), weight.bytes()});
  }
  return true;
}

}  // namespace paddle::cpu::onednn
