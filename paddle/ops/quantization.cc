#include "paddle/ops/quantization.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/views.h"

namespace paddle::ops {
namespace {

using expr::Opcode;
using T = expr::Term;

// Interned, so that a loaded program has this very op.
const Elementwise& define(const char* name, int arity, const std::function<T()>& body) {
  return Elementwise::interned(name, arity, expr::Expression(body));
}

T nearest_level(T x, T step, T low, T high) {
  return {Opcode::kClamp, T(Opcode::kRound, x / step), low, high};
}

const Elementwise& fake_quantizing() {
  static const Elementwise& op = define("fake_quantize", 3, [] {
    const T x = T::input(0);
    const T step = T::input(1);
    const T limit = T::input(2);
    return T(Opcode::kDetach, nearest_level(x, step, -limit, limit) * step) +
           (x - T(Opcode::kDetach, x));
  });
  return op;
}

Tensor with_step(const Elementwise& op, TensorList operands, DType result) {
  const Tensor& x = operands[0];
  const Tensor& step = operands[1];
  check_dtype(step, kFloats, "the scale");
  check(broadcasts_to(step.shape(), x.shape()), "scales of shape {} do not fit the shape {}",
        step.shape(), x.shape());
  const DType real = kFloats.contains(x.dtype()) ? x.dtype() : step.dtype();
  return apply1(kElementwise, operands, ElementwiseAttributes{&op, widened(real), result});
}

// The inputs and outputs of the matrix that a stored weight stands for.
Shape restored_shape(const Tensor& stored, const Tensor& steps, int64_t bits) {
  check(bits == 4 || bits == 8, "a weight has 4 or 8 bits, not {}", bits);
  check(stored.dtype() == DType::kInt8 && stored.rank() == 2,
        "the weight must be an int8 matrix, but is {} {}", stored.dtype(), stored.shape());
  check_dtype(steps, kFloats, "the scale");
  const Shape shape = {stored.dim(1), stored.dim(0) * (8 / bits)};
  check(steps.rank() == 2 && steps.dim(0) != 0 && may_equal(steps.dim(1), shape[1]) &&
            may_equal(shape[0] / steps.dim(0) * steps.dim(0), shape[0]),
        "scales of shape {} do not fit a weight of {} inputs and {} outputs", steps.shape(),
        shape[0], shape[1]);
  return shape;
}

}  // namespace

const Elementwise& quantizing() {
  static const Elementwise& op = define("quantize", 4, [] {
    const T x = T::input(0);
    const T step = T::input(1);
    const T low = T::input(2);
    const T high = T::input(3);
    return nearest_level(select(is_nan(x), 0, x), step, low, high);
  });
  return op;
}

const Elementwise& dequantizing() {
  static const Elementwise& op = define("dequantize", 2, [] {
    const T levels = T::input(0);
    return levels * T::input(1);
  });
  return op;
}

const Elementwise& expecting_range() {
  static const Elementwise& op = define("expect_range", 2, [] { return T::input(0); });
  return op;
}

Tensor quantize(const Tensor& x, const Tensor& step, int64_t low, int64_t high) {
  check_dtype(x, kFloats, "the input");
  check(INT16_MIN <= low && low <= 0 && 0 < high && high <= INT16_MAX,
        "the levels must surround 0 and fit 16 bits, but are {} to {}", low, high);
  return with_step(quantizing(), {x, step, Tensor::literal(low), Tensor::literal(high)},
                   INT8_MIN <= low && high <= INT8_MAX ? DType::kInt8 : DType::kInt16);
}

Tensor dequantize(const Tensor& levels, const Tensor& step) {
  check_dtype(levels, kIntegers, "the levels");
  return with_step(dequantizing(), {levels, step}, step.dtype());
}

Tensor fake_quantize(const Tensor& x, const Tensor& step, int64_t limit) {
  check_dtype(x, kFloats, "the input");
  check(limit > 0, "the highest level must be positive, but is {}", limit);
  return with_step(fake_quantizing(), {x, step, Tensor::literal(limit)}, x.dtype());
}

Tensor expect_range(const Tensor& x, const Tensor& bound) {
  check_dtype(x, kFloats, "the input");
  return modes().tracer ? with_step(expecting_range(), {x, bound}, x.dtype()) : x;
}

const Primitive kWeightOnlyMatmul{
    .name = "weight_only_matmul",
    .operands = "xxx?",
    .attributes = &kAttributes<WeightBits>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const Tensor& x = inputs[0];
      const Shape matrix = restored_shape(inputs[1], inputs[2], attributes.as<WeightBits>().bits);
      check_dtype(x, kFloats, "x");
      check_min_rank(x, 1, "x");
      check(may_equal(x.dim(-1), matrix[0]), "the weight takes {} inputs, but x is {}", matrix[0],
            x.shape());
      check_same_dtype({x, inputs[3]});
      check_shape(inputs[3], {matrix[1]}, "the bias");
      Shape shape = x.shape();
      shape.back() = matrix[1];
      return {{shape, x.dtype()}};
    },
    .definition = [](TensorList inputs, Attributes attributes) -> Tensors {
      const Tensor weight = restore_weight(inputs[1], inputs[2], attributes.as<WeightBits>().bits);
      return {linear(inputs[0], cast(weight, inputs[0].dtype()), inputs[3])};
    },
};

Tensor restore_weight(const Tensor& stored, const Tensor& steps, int64_t bits) {
  const Shape shape = restored_shape(stored, steps, bits);
  const DType real = widened(steps.dtype());
  Tensor levels = cast(stored, real);
  if (bits == 4) levels = stack({remainder(levels + 8, 16) - 8, floor_divide(levels, 16)}, 1);
  const Dim groups = steps.dim(0);
  const Tensor scaled = view_as(levels, {shape[1], groups, shape[0] / groups}) *
                        unsqueeze(matrix_transpose(cast(steps, real)), {-1});
  return matrix_transpose(view_as(scaled, {shape[1], shape[0]}));
}

Tensor weight_only_linear(const Tensor& x, const Tensor& stored, const Tensor& steps,
                          const Tensor& bias, int64_t bits) {
  check(bits == 4 || bits == 8, "a weight has 4 or 8 bits, not {}", bits);
  return apply1(kWeightOnlyMatmul,
                {x, stored, steps.rank() == 1 ? unsqueeze(steps, {0}) : steps, bias},
                WeightBits{static_cast<int>(bits)});
}

}  // namespace paddle::ops
