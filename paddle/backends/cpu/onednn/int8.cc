// Products of int8 levels. A matrix product runs as a convolution of one pixel, whose
// kernels take packed weights on every instruction set.

#include <bit>

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/int8_products.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/onednn/images.h"

namespace paddle::cpu::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Type = memory::data_type;

bool has(dnnl::cpu_isa isa) {
#ifdef __x86_64__
  static const auto effective = static_cast<unsigned>(dnnl::get_effective_cpu_isa());
  return (effective & static_cast<unsigned>(isa)) == static_cast<unsigned>(isa);
#else
  return false;
#endif
}

// oneDNN prefers its AVX-512 kernels, so those must have it where they exist.
bool has_vnni() {
  using enum dnnl::cpu_isa;
  return has(has(avx512_core) ? avx512_core_vnni : avx2_vnni);
}

// For other groups, oneDNN has only its slow reference code.
bool has_fast_groups(const Tensor& weight, int64_t groups) {
  const int64_t inputs = weight.size(1);
  const int64_t outputs = weight.size(0) / groups;
  const bool is_depthwise = inputs == 1 && outputs == 1 && weight.rank() < 5;
  return groups == 1 || is_depthwise || (inputs % 4 == 0 && outputs % 4 == 0);
}

// Without VNNI, x86 adds pairs of byte products in 16 bits. Levels from 0 to 127 cannot overflow
// that, but oneDNN shifts signed ones up by 128 and makes room by dropping a bit of each weight.
bool takes(const Tensor& weight, const ops::Int8Product& product) {
  return (product.is_unsigned || has_vnni()) &&
         (product.is_matmul() ||
          (is_ordinary(product.conv) && has_fast_groups(weight, product.conv.groups)));
}

Type type_of(const Tensor& x) { return x.dtype() == DType::kInt8 ? Type::s8 : Type::f32; }

// What follows the integer sums. Each stage counts in a unit of its own, the step of the levels
// that it meets, so that few stages need a multiplication.
struct Stages {
  explicit Stages(const Int8Problem& problem)
      : activation(problem.activation), levels(problem.levels), rounds(problem.rounds()) {
    // Relu commutes with a change of unit.
    const bool needs_values = activation != &ops::identity && activation != &ops::relu;
    result_unit = problem.step;
    activation_unit = needs_values ? 1 : result_unit;
    sum_unit = problem.addend ? problem.addend_step : activation_unit;
  }

  void add_to(dnnl::post_ops& post_ops) const {
    const auto rescale = [&](float from, float to) {
      if (from != to) post_ops.append_eltwise(algorithm::eltwise_linear, from / to, 0);
    };
    rescale(sum_unit, activation_unit);
    if (activation == &ops::relu) post_ops.append_eltwise(algorithm::eltwise_relu, 0, 0);
    if (activation == &ops::silu) post_ops.append_eltwise(algorithm::eltwise_swish, 1, 0);
    if (activation == &ops::hardswish)
      post_ops.append_eltwise(algorithm::eltwise_hardswish, 1.0F / 6, 0.5F);
    if (activation == &ops::relu6) post_ops.append_eltwise(algorithm::eltwise_clip, 0, 6);
    rescale(activation_unit, result_unit);
    if (rounds && (levels.low > INT8_MIN || levels.high < INT8_MAX)) {
      post_ops.append_eltwise(algorithm::eltwise_clip, static_cast<float>(levels.low),
                              static_cast<float>(levels.high));
    }
  }

  PlanKey key() const {
    return {reinterpret_cast<intptr_t>(activation), levels.low, levels.high,
            std::bit_cast<int32_t>(sum_unit / activation_unit),
            std::bit_cast<int32_t>(activation_unit / result_unit)};
  }

  const ops::Elementwise* activation;
  ops::Levels levels;
  bool rounds;
  float sum_unit, activation_unit, result_unit;
};

Plan make_plan(const Int8Problem& problem, const Stages& stages) {
  const ops::Convolution& conv = problem.conv;
  const memory::desc x = image_layout(problem.x_shape, problem.is_unsigned ? Type::u8 : Type::s8);
  const memory::desc y = image_layout(problem.y_shape, type_of(problem.y));
  const memory::desc weight =
      problem.is_matmul
          ? memory::desc(dims_of(problem.weight_shape), Type::s8, memory::format_tag::wio)
          : weight_layout(problem.weight_shape, conv.groups, Type::s8);
  const memory::desc vector({problem.outputs()}, Type::f32, memory::format_tag::a);
  std::vector<Argument> arguments = {{DNNL_ARG_SRC, x},
                                     {DNNL_ARG_WEIGHTS, weight},
                                     {DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, vector},
                                     {DNNL_ARG_BIAS, vector},
                                     {DNNL_ARG_DST, y, true}};
  dnnl::post_ops post_ops;
  if (problem.addend) {
    const memory::desc addend = image_layout(problem.y_shape, type_of(problem.addend));
    post_ops.append_binary(algorithm::binary_add, addend);
    arguments.push_back({DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, addend});
  }
  stages.add_to(post_ops);
  dnnl::primitive_attr attributes = plan_attributes();
  attributes.set_post_ops(post_ops);
  attributes.set_scales_mask(DNNL_ARG_WEIGHTS, conv.groups > 1 ? 0b11 : 0b1);

  const memory::desc any_weight(weight.get_dims(), Type::s8, memory::format_tag::any);
  return {dnnl::convolution_forward::primitive_desc(
              engine(), dnnl::prop_kind::forward_inference, algorithm::convolution_direct, x,
              any_weight, vector, y, dims_of(conv.strides), gaps_of(conv), dims_of(conv.pad_before),
              dims_of(conv.pad_after), attributes),
          arguments};
}

void multiply(const Int8Problem& problem) {
  const Stages stages(problem);
  const int64_t outputs = problem.outputs();
  const Scratch<float> factor(outputs);
  const Scratch<float> bias(outputs);
  const auto in_unit = [&](const Tensor& given, float* target) {
    std::transform(given.data<float>(), given.data<float>() + outputs, target,
                   [unit = stages.sum_unit](float value) { return value / unit; });
  };
  in_unit(problem.factor, factor.data());
  in_unit(problem.bias, bias.data());

  const ops::Convolution& conv = problem.conv;
  PlanKey key = key_for(ops::kInt8Product, {problem.x_shape, problem.weight_shape},
                        {conv.strides, conv.dilations, conv.pad_before, conv.pad_after});
  key.append(PlanKey{problem.is_matmul, conv.groups, problem.is_unsigned, problem.rounds(),
                     static_cast<int>(problem.addend ? type_of(problem.addend) : Type::undef)});
  key.append(stages.key());
  Plan& plan = cached_plan(key, [&] { return make_plan(problem, stages); });
  plan.run({problem.x.bytes(), problem.weight.bytes(), factor.data(), bias.data(),
            problem.y.bytes(), problem.addend ? problem.addend.bytes() : nullptr},
           problem.weight);
}

const KernelFile file([] {
  int8::library = [] {
    return int8::Library{has_vnni(), has(dnnl::cpu_isa::avx512_core_amx), takes, multiply};
  };
});

}  // namespace
}  // namespace paddle::cpu::onednn
