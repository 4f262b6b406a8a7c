#include "paddle/ops/softmax.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/random.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

Specs infer_like_first(TensorList inputs, Attributes /*attributes*/) {
  check_dtype(inputs[0], kFloats, "the input");
  check_min_rank(inputs[0], 1, "the input");
  check_same_dtype(inputs);
  check_shape(inputs.back(), inputs[0].shape(), "the result");
  return {inputs[0].spec()};
}

Specs infer_losses(TensorList inputs, Attributes /*attributes*/) {
  const Tensor& logits = inputs[0];
  check_min_rank(logits, 1, "the input");
  check_dtype(logits, kFloats, "the input");
  check_dtype(inputs[1], {DType::kInt64}, "the label");
  const Shape rows = axes_of(logits.shape(), 0, logits.rank() - 1);
  check_shape(inputs[1], rows, "the label");
  return {{rows, logits.dtype()}};
}

Tensor row_sums(const Tensor& x) { return sum(x, {-1}, true); }

Tensor along(const Tensor& x, int64_t axis, bool log) {
  if (x.rank() == 0) return view_as(along(view_as(x, {1}), axis, log), {});
  return contiguous(swap_axes(apply1(kSoftmax, {swap_axes(x, axis, -1)}, Softmax{log}), axis, -1));
}

}  // namespace

const Primitive kSoftmax{
    .name = "softmax",
    .attributes = &kAttributes<Softmax>,
    .infer = infer_like_first,
    .gradient = [](const Backward& b) -> Tensors {
      return {apply1(kSoftmaxGrad, {b.grad(), b.outputs[0]}, b.attributes)};
    },
    .saves = {.outputs = {0}},
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const Tensor& x = inputs[0];
      if (x.is_empty()) return {clone(x)};
      const Tensor shifted = x - max(x.alias(), {-1}, true);
      const Tensor powers = exp(shifted);
      const Tensor total = row_sums(powers);
      return {attributes.as<Softmax>().log ? shifted - log(total) : powers / total};
    },
};

const Primitive kSoftmaxGrad{
    .name = "softmax_grad",
    .operands = "xx",
    .attributes = &kAttributes<Softmax>,
    .infer = infer_like_first,
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const Tensor& grad = inputs[0];
      const Tensor& y = inputs[1];
      return {attributes.as<Softmax>().log ? grad - exp(y) * row_sums(grad)
                                           : y * (grad - row_sums(grad * y))};
    },
};

const Primitive kCrossEntropy{
    .name = "cross_entropy",
    .operands = "xx",
    .attributes = &kAttributes<CrossEntropy>,
    .infer = infer_losses,
    .gradient = [](const Backward& b) -> Tensors {
      return {apply1(kCrossEntropyGrad, {b.inputs[0], b.inputs[1], b.grad()}, b.attributes)};
    },
    .saves = {.inputs = {0, 1}},
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const Tensor ignored = equal(inputs[1], attributes.as<CrossEntropy>().ignore_index);
      const Tensor label = unsqueeze(where(ignored, 0, inputs[1]), {-1});
      const Tensor picked = take_along_axis(log_softmax(inputs[0], -1), label, -1);
      return {where(ignored, 0, neg(squeeze(picked, {-1})))};
    },
    .traits = kFirstOrderGradient,
};

const Primitive kCrossEntropyGrad{
    .name = "cross_entropy_grad",
    .operands = "xxx",
    .attributes = &kAttributes<CrossEntropy>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      check_shape(inputs[2], infer_losses(inputs, attributes)[0].shape, "the gradient");
      check_same_dtype({inputs[0], inputs[2]});
      return {inputs[0].spec()};
    },
};

Tensor softmax(const Tensor& x, int64_t axis) { return along(x, axis, false); }

Tensor log_softmax(const Tensor& x, int64_t axis) { return along(x, axis, true); }

Tensor cross_entropy(const Tensor& logits, const Tensor& label, int64_t ignore_index,
                     std::string_view reduction) {
  check(reduction == "mean" || reduction == "sum" || reduction == "none",
        "the reduction must be 'mean', 'sum' or 'none', but got '{}'", reduction);
  check(kIntegers.contains(label.dtype()), "the label must hold integers, but got {}",
        label.dtype());
  const Tensor classes = cast(label, DType::kInt64);
  Tensor losses = apply1(kCrossEntropy, {logits, classes}, CrossEntropy{ignore_index});
  if (reduction == "none") return losses;
  const DType wide = widened(logits.dtype());
  Tensor total = sum(cast(losses, wide), {}, false);
  if (reduction == "mean") {
    total = total / maximum(sum(cast(not_equal(classes, ignore_index), wide), {}, false), 1);
  }
  return cast(total, logits.dtype());
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 double scale, double dropout_probability) {
  for (const Tensor& x : {query, key, value}) check_min_rank(x, 2, "query, key and value");
  const Tensor scores = matmul(query * scale, key, false, true);
  Tensor weights = softmax(mask ? scores + cast(mask, scores.dtype()) : scores, -1);
  if (dropout_probability != 0) {
    weights = dropout(weights, dropout_probability, 1 / (1 - dropout_probability));
  }
  return matmul(weights, value);
}

}  // namespace paddle::ops
