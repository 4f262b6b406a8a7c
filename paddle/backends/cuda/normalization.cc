#include "paddle/ops/normalization.h"

#include "paddle/backends/cuda/kernels.h"

namespace paddle::cuda {
namespace {

using T = expr::Term;

double epsilon_of(const Call& call) { return call.attributes.as<ops::Normalization>().epsilon; }

Tensor wide_or_absent(const Tensor& parameter) {
  return parameter ? row_major(parameter, widened(parameter.dtype())) : parameter;
}

// A channels-last image as [pixels of all images, channels].
Tensor as_rows(const Tensor& image) {
  return window(image, {image.numel() / image.size(1), image.dim(1)});
}

// The first stage of two sums for each feature. A warp for each feature finishes them.
struct ColumnSums {
  ColumnSums(Sums sums, const Tensor& x, const Tensor& g, const Tensor& mean,
             const Tensor& variance, double epsilon)
      : features(x.size(-1)), rows(x.numel() / features), finish(row_grid(features, 1)) {
    const int width = pack_width(features, {x, g});
    const Grid grid = column_grid(rows, features / width);
    runs = grid.blocks[1];
    partial = scratch({runs, 2, features}, DType::kFloat64);
    Function("normalization", "column_sums", {x.dtype(), width, sums})(
        grid, partial, x, g, mean, variance, rows, features, epsilon);
  }

  int64_t features, rows, runs;
  Grid finish;
  Tensor partial;
};

void layer_norm(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const Tensor weight = wide_or_absent(call.inputs[1]);
  const Tensor bias = wide_or_absent(call.inputs[2]);
  const int64_t features = x.size(-1);
  const int64_t rows = x.numel() / features;
  const int width = pack_width(features, {x, weight, bias});
  Function("normalization", "layer_norm", {x.dtype(), width})(
      row_grid(rows, features / width), call.outputs[0], call.outputs[1], call.outputs[2], x,
      weight, bias, rows, features, epsilon_of(call));
}

void layer_norm_grad(const Call& call) {
  const Tensor g = row_major(call.inputs[0]);
  const Tensor x = row_major(call.inputs[1]);
  const Tensor weight = wide_or_absent(call.inputs[2]);
  const Tensor& mean = call.inputs[3];
  const Tensor& variance = call.inputs[4];
  const ColumnSums sums(Sums::kLayerNormGrad, x, g, mean, variance, epsilon_of(call));
  Function("normalization", "layer_norm_parameter_grads", {mean.dtype()})(
      sums.finish, call.outputs[1], call.outputs[2], sums.partial, sums.runs, sums.features);
  const int width = pack_width(sums.features, {x, g, weight});
  Function("normalization", "layer_norm_input_grad", {x.dtype(), width})(
      row_grid(sums.rows, sums.features / width), call.outputs[0], g, x, weight, mean, variance,
      sums.rows, sums.features, epsilon_of(call));
}

void batch_norm(const Call& call) {
  static const ops::Elementwise normalize(
      "normalize", ops::TypeRule::kArithmetic,
      +[](T x, T mean, T factor, T bias) { return (x - mean) * factor + bias; });
  const Tensor x = as_rows(channels_last(call.inputs[0]));
  const Tensor& bias = call.inputs[2];
  const Tensor& mean = call.outputs[1];
  const Tensor factor = scratch(mean.shape(), mean.dtype());
  const ColumnSums sums(Sums::kMoments, x, {}, {}, {}, 0);
  Function("normalization", "batch_norm_statistics", {x.dtype()})(
      sums.finish, mean, call.outputs[2], factor, sums.partial, x, wide_or_absent(call.inputs[1]),
      sums.runs, sums.rows, sums.features, epsilon_of(call));
  evaluate(normalize, mean.dtype(), {x, mean, factor, bias ? bias : Tensor::literal(0)},
           as_rows(call.outputs[0].allocate_channels_last()));
}

void batch_norm_grad(const Call& call) {
  static const ops::Elementwise pull_back(
      "batch_norm_grad", ops::TypeRule::kArithmetic,
      +[](T g, T x, T mean, T shift, T slope, T factor) {
        return (g - shift - (x - mean) * slope) * factor;
      });
  const Tensor g = as_rows(channels_last(call.inputs[0]));
  const Tensor x = as_rows(channels_last(call.inputs[1]));
  const Tensor& mean = call.inputs[3];
  const Tensor shift = scratch(mean.shape(), mean.dtype());
  const Tensor slope = scratch(mean.shape(), mean.dtype());
  const Tensor factor = scratch(mean.shape(), mean.dtype());
  const ColumnSums sums(Sums::kBatchNormGrad, x, g, mean, {}, 0);
  Function("normalization", "batch_norm_coefficients", {mean.dtype()})(
      sums.finish, call.outputs[1], call.outputs[2], shift, slope, factor, sums.partial,
      wide_or_absent(call.inputs[2]), call.inputs[4], sums.runs, sums.rows, sums.features,
      epsilon_of(call));
  evaluate(pull_back, mean.dtype(), {g, x, mean, shift, slope, factor},
           as_rows(call.outputs[0].allocate_channels_last()));
}

const KernelFile file([] {
  implement<layer_norm>(ops::kLayerNorm, kFloats);
  implement<layer_norm_grad>(ops::kLayerNormGrad, kFloats);
  implement<batch_norm>(ops::kBatchNorm, kFloats);
  implement<batch_norm_grad>(ops::kBatchNormGrad, kFloats);
});

}  // namespace
}  // namespace paddle::cuda
