#include "paddle/ops/sizes.h"

#include "paddle/dispatch/tracer.h"
#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

Specs infer_test(TensorList inputs, Attributes /*attributes*/) {
  check(may_equal(product(inputs[0].shape()), 1), "needs one element, but got the shape {}",
        inputs[0].shape());
  return {};
}

Tensors nothing(TensorList /*inputs*/, Attributes /*attributes*/) { return {}; }

}  // namespace

const Primitive kSize{
    .name = "size",
    .operands = "",
    .attributes = &kAttributes<Sizes>,
    .infer = [](TensorList, Attributes attributes) -> Specs {
      return {{{std::ssize(attributes.as<Sizes>().values)}, DType::kInt64}};
    },
    .definition = [](TensorList, Attributes attributes) -> Tensors {
      const Shape& values = attributes.as<Sizes>().values;
      Tensor vector = Tensor::empty({std::ssize(values)}, DType::kInt64);
      std::ranges::transform(values, vector.data<int64_t>(), &Dim::value);
      vector.impl().placeless = true;
      return {vector};
    },
    .traits = kOpaque,
};

const Primitive kReadSize{.name = "read_size",
                          .attributes = &kAttributes<ReadSize>,
                          .infer = infer_test,
                          .definition = nothing,
                          .traits = kOpaque};

const Primitive kAssume{
    .name = "assume",
    .operands = "",
    .attributes = &kAttributes<Assumption>,
    .infer = [](TensorList, Attributes attributes) -> Specs {
      check<ErrorKind::kUncapturable>(
          may_be_at_most(0, attributes.as<Assumption>().slack),
          "the captured code compared sizes, and these sizes give another answer");
      return {};
    },
    .definition = nothing,
    .traits = kOpaque | kEffect,
};

const Primitive kRequire{
    .name = "require",
    .attributes = &kAttributes<Requirement>,
    .infer = infer_test,
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      if (inputs[0].item().to<bool>()) return {};
      Error error(ErrorKind::kInvalidArgument, attributes.as<Requirement>().message);
      error.blame({});
      throw error;  // NOLINT(misc-throw-by-value-catch-by-reference)
    },
    .traits = kOpaque | kEffect,
};

Tensor sizes(const Shape& values) {
  Tensor vector = apply1(kSize, {}, Sizes{values});
  vector.impl().placeless = true;
  return vector;
}

Tensor number(Dim value) {
  if (value.is_known()) return Tensor::literal(value.value());
  Tensor scalar = view_as(sizes({value}), {});
  scalar.impl().literal = true;
  return scalar;
}

Shape read_sizes(const Tensor& integers) {
  check<ErrorKind::kInvalidType>(kIntegral.contains(integers.dtype()) && integers.rank() <= 1,
                                 "expected integers, but got {} values of shape {}",
                                 integers.dtype(), integers.shape());
  if (!integers.has_data()) return tracer().read_sizes(integers);
  const TracerMode running(nullptr);
  const Tensor wide = contiguous(transfer(cast(integers, DType::kInt64), Place()));
  return {wide.data<int64_t>(), wide.data<int64_t>() + wide.numel()};
}

Shape resolve_when_run(const Shape& request, int64_t keeps, const Shape& kept,
                       std::optional<Dim> elements) {
  Tensor values = where(equal(sizes(request), keeps), sizes(kept), sizes(request));
  if (elements) {
    const Tensor is_inferred = equal(values, -1);
    const Tensor rest = prod(where(is_inferred, 1, values), {}, false);
    values = where(is_inferred, floor_divide(number(*elements), maximum(rest, 1)), values);
  }
  Shape shape = request;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == keeps) {
      shape[axis] = kept[axis];
    } else if (shape[axis] == -1 || shape[axis].has_signed_symbol()) {
      apply(kReadSize, {narrow(values, 0, {axis, 1})}, ReadSize{shape[axis] = Dim::fresh()});
    }
  }
  return shape;
}

bool presume_nonnegative(Dim value) {
  const bool answer = value.typical() >= 0;
  const Dim slack = answer ? value : -1 - value;
  if (!slack.is_nonnegative()) apply(kAssume, {}, Assumption{slack});
  return answer;
}

bool presume_nonzero(Dim value) {
  if (value.is_known()) return value != 0;
  const bool answer = value.typical() != 0;
  const Dim magnitude = max(value, 0 - value);
  presume_nonnegative(magnitude - 1);
  return answer;
}

void assume_equal(Dim a, Dim b) {
  if (a != b) apply(kAssume, {}, Assumption{min(a - b, b - a)});
}

void require(const Tensor& condition, std::string_view message) {
  apply(kRequire, {condition}, Requirement{std::string(message)});
}

}  // namespace paddle::ops
