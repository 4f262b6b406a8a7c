#include "paddle/ops/normalization.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/sizes.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

// What sets the two norms apart.
struct LayerNormAxes {
  static constexpr const Primitive& kGrad = kLayerNormGrad;
  static constexpr int kLowestRank = 1;
  static Dim features(const Tensor& x) { return x.dim(-1); }
  static Shape statistics(const Tensor& x) { return axes_of(x.shape(), 0, x.rank() - 1); }
  static Ints reduced(const Tensor& /*x*/) { return {-1}; }
  static Tensor per_feature(const Tensor& values, const Tensor& /*x*/) { return values; }
};

struct BatchNormAxes {
  static constexpr const Primitive& kGrad = kBatchNormGrad;
  static constexpr int kLowestRank = 2;
  static Dim features(const Tensor& x) { return x.dim(1); }
  static Shape statistics(const Tensor& x) { return {x.dim(1)}; }
  static Ints reduced(const Tensor& x) { return all_but_channels(x.rank()); }
  static Tensor per_feature(const Tensor& values, const Tensor& x) {
    return per_channel(values, x.rank());
  }
};

// A half input may come with float32 parameters.
void check_parameter(const Tensor& parameter, const Tensor& x, Dim features, const char* role) {
  if (!parameter) return;
  check_shape(parameter, {features}, role);
  check(widened(parameter.dtype()) == widened(x.dtype()), "the input is {}, but {} is {}",
        x.dtype(), role, parameter.dtype());
}

template <class Axes>
Specs infer(TensorList inputs, Attributes attributes) {
  const Tensor& x = inputs[0];
  const double epsilon = attributes.as<Normalization>().epsilon;
  check(epsilon >= 0, "epsilon must not be negative, but got {}", epsilon);
  check_dtype(x, kFloats, "the input");
  check_min_rank(x, Axes::kLowestRank, "the input");
  check_parameter(inputs[1], x, Axes::features(x), "the weight");
  check_parameter(inputs[2], x, Axes::features(x), "the bias");
  const TensorSpec statistics{Axes::statistics(x), widened(x.dtype())};
  return {x.spec(), statistics, statistics};
}

template <class Axes>
Specs infer_gradient(TensorList inputs, Attributes attributes) {
  const Tensor& x = inputs[1];
  const TensorSpec statistics = infer<Axes>({x, inputs[2], Tensor()}, attributes)[1];
  check_same_dtype(inputs.first(2));
  check_shape(inputs[0], x.shape(), "the gradient");
  for (const Tensor& given : inputs.subspan(3)) {
    check_shape(given, statistics.shape, "a statistic");
    check_dtype(given, {statistics.dtype}, "a statistic");
  }
  const TensorSpec parameter{{Axes::features(x)}, widened(x.dtype())};
  return {x.spec(), parameter, parameter};
}

template <class Axes>
Tensors definition(TensorList inputs, Attributes attributes) {
  const Tensor x = cast(inputs[0], widened(inputs[0].dtype()));
  const Tensor average = mean(x, Axes::reduced(x), true);
  const Tensor centered = x - average;
  const Tensor variance = mean(square(centered), Axes::reduced(x), true);
  Tensor y = centered * rsqrt(variance + attributes.as<Normalization>().epsilon);
  if (inputs[1]) y = y * Axes::per_feature(inputs[1], x);
  if (inputs[2]) y = y + Axes::per_feature(inputs[2], x);
  return {cast(y, inputs[0].dtype()), view_as(average.alias(), Axes::statistics(x)),
          view_as(variance.alias(), Axes::statistics(x))};
}

template <class Axes>
Primitive norm_primitive(std::string_view name) {
  return {
      .name = name,
      .operands = "x??",
      .attributes = &kAttributes<Normalization>,
      .infer = infer<Axes>,
      .gradient =
          [](const Backward& b) {
            return apply(Axes::kGrad,
                         {b.grad(), b.inputs[0], b.inputs[1], b.outputs[1], b.outputs[2]},
                         b.attributes);
          },
      .saves = {.inputs = {0, 1, 2}, .outputs = {1, 2}},
      .definition = definition<Axes>,
      .differentiable_outputs = 1,
      .traits = kFirstOrderGradient,
  };
}

}  // namespace

const Primitive kLayerNorm = norm_primitive<LayerNormAxes>("layer_norm");
const Primitive kBatchNorm = norm_primitive<BatchNormAxes>("batch_norm");
const Primitive kLayerNormGrad{.name = "layer_norm_grad",
                               .operands = "xx?xx",
                               .attributes = &kAttributes<Normalization>,
                               .infer = infer_gradient<LayerNormAxes>};
const Primitive kBatchNormGrad{.name = "batch_norm_grad",
                               .operands = "xx?xx",
                               .attributes = &kAttributes<Normalization>,
                               .infer = infer_gradient<BatchNormAxes>};

const Elementwise& normalize() {
  using T = expr::Term;
  // Interned, so that a loaded program has this very op.
  static const Elementwise& op =
      Elementwise::interned("normalize", 4, expr::Expression([] {
                              const T centered = T::input(0) - T::input(1);
                              const T factor = T::input(2);
                              return T(expr::Opcode::kMulAdd, centered, factor, T::input(3));
                            }));
  return op;
}

Tensor per_channel(const Tensor& values, int rank) { return unsqueeze(values, Ints(rank - 2, -1)); }

Ints all_but_channels(int rank) {
  Ints axes = axis_range(0, rank);
  axes.erase(1);
  return axes;
}

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t begin_axis,
                  double epsilon) {
  check_min_rank(x, 1, "the input");
  const auto flat = [](const Tensor& t, int axis) {
    return !t || axis == t.rank() - 1 ? t : flatten(t, axis, -1);
  };
  const Tensor rows = flat(x, wrap_axis(begin_axis, x.rank()));
  const Tensor y =
      apply1(kLayerNorm, {rows, flat(weight, 0), flat(bias, 0)}, Normalization{epsilon});
  return rows.is(x) ? y : view_as(y, x.shape());
}

Tensor batch_norm(const Tensor& x, const Tensor& running_mean, const Tensor& running_variance,
                  const Tensor& weight, const Tensor& bias, bool training, double momentum,
                  double epsilon) {
  check_min_rank(x, 2, "the input");
  const Normalization attributes{epsilon};
  check_parameter(running_mean, x, x.dim(1), "the running mean");
  check_parameter(running_variance, x, x.dim(1), "the running variance");
  if (training) {
    const Tensors results = apply(kBatchNorm, {x, weight, bias}, attributes);
    if (presume_nonzero(product(x.shape()))) {
      const GradMode no_grad(false);
      const Tensor share = Tensor::literal(1 - momentum);
      lerp.call_in_place({running_mean, results[1], share});
      lerp.call_in_place({running_variance, results[2], share});
    }
    return results[0];
  }
  kBatchNorm.infer({x, weight, bias}, attributes);

  // The statistics are copied, since a later training step overwrites them.
  const auto spread = [&](const Tensor& values) { return per_channel(values, x.rank()); };
  const Tensor inverse = rsqrt(running_variance.alias() + epsilon);
  const Tensors operands = {x, spread(clone(running_mean.alias())),
                            spread(weight ? inverse * weight : inverse),
                            bias ? spread(bias) : Tensor::literal(0)};
  return apply1(kElementwise, operands,
                ElementwiseAttributes{&normalize(), widened(x.dtype()), x.dtype()});
}

}  // namespace paddle::ops
