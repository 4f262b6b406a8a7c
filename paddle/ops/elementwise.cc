#include "paddle/ops/elementwise.h"

#include <bit>
#include <map>
#include <optional>

#include "paddle/dispatch/autocast.h"
#include "paddle/ops/complex.h"
#include "paddle/ops/creation.h"

namespace paddle::ops {
namespace {

using enum ErrorKind;

int kind_of(DType dtype) {
  return (dtype != DType::kBool) + kInexact.contains(dtype) + kComplexes.contains(dtype);
}

// Tensors with axes outrank 0-D tensors, which outrank Python numbers. A lower rank counts only
// when it is of a higher kind: int32 + 1 is int32, and int32 + 0.5 is float32.
DType promoted_dtype(TensorList operands, bool any_mix) {
  const auto is_like_first = [&](const Tensor& operand) {
    return !operand.is_literal() && operand.dtype() == operands[0].dtype();
  };
  if (std::ranges::all_of(operands, is_like_first)) return operands[0].dtype();

  std::optional<DType> by_rank[3];
  for (const Tensor& operand : operands) {
    const int rank = operand.is_literal() ? 2 : operand.rank() == 0;
    const DType dtype = operand.dtype();
    const DType other = by_rank[rank].value_or(dtype);
    const bool floats = kFloats.contains(dtype) && kFloats.contains(other);
    check<kInvalidType>(
        dtype == other || floats || kComplexes.contains(std::max(dtype, other)) || rank > 0 ||
            any_mix,
        "only floats and complex numbers are promoted, but got {} and {}; cast one of them", other,
        dtype);
    by_rank[rank] = dtype == other ? dtype : promote(dtype, other);
  }
  if (auto& literal = by_rank[2]) {
    const DType complex = promote(default_dtype(), DType::kComplex64);
    literal = std::array{DType::kBool, DType::kInt64, default_dtype(), complex}[kind_of(*literal)];
  }
  std::optional<DType> result;
  for (const std::optional<DType>& dtype : by_rank) {
    if (!dtype || (result && kind_of(*dtype) <= kind_of(*result))) continue;
    result = result && kFloats.contains(*result) ? promote(*result, DType::kComplex64) : *dtype;
  }
  return result.value_or(default_dtype());
}

Specs infer(TensorList operands, Attributes attributes) {
  Specs specs(1);
  specs[0].dtype = attributes.as<ElementwiseAttributes>().result;
  Shape& shape = specs[0].shape;
  for (const Tensor& operand : operands) {
    if (!operand || operand.rank() == 0 || operand.shape() == shape) continue;
    if (shape.empty()) {
      shape = operand.shape();
    } else {
      shape = broadcast_shapes(shape, operand.shape());
    }
  }
  return specs;
}

Saves saves_for(Slots wanted, Attributes attributes) {
  const auto& [op, compute, result] = attributes.as<ElementwiseAttributes>();
  Saves saves;
  for (int i = 0; i < op->arity(); ++i) {
    if (!wanted.has(i)) continue;
    const expr::Expression& gradient = op->gradient(i, kComplexes.contains(compute)).expression();
    for (const expr::Instruction& instruction : gradient.code()) {
      if (instruction.opcode != expr::Opcode::kInput) continue;
      const int position = instruction.operands[0];
      if (position < op->arity()) saves.inputs.add(position);
      if (position == op->arity()) saves.outputs.add(0);
    }
  }
  return saves;
}

Tensors gradient(const Backward& backward) {
  const auto& [op, compute, result] = backward.attributes.as<ElementwiseAttributes>();
  const int arity = op->arity();
  Tensors grads(arity);
  for (int i = 0; i < arity; ++i) {
    if (!backward.wanted.has(i)) continue;
    const Elementwise& derived = op->gradient(i, kComplexes.contains(compute));
    const expr::Expression& expression = derived.expression();
    if (!expression.reads(arity + 1)) {
      grads[i] = zeros(*backward.input_specs[i]);
    } else if (expression.code().back().opcode == expr::Opcode::kCopy) {
      grads[i] = backward.grad();
    } else {
      Tensors operands(arity + 2);
      for (int j = 0; j <= arity; ++j) {
        if (expression.reads(j)) operands[j] = j < arity ? backward.inputs[j] : backward.outputs[0];
      }
      operands.back() = backward.grad();
      grads[i] = apply1(kElementwise, operands, ElementwiseAttributes{&derived, compute, compute});
    }
  }
  return grads;
}

std::string signature(const std::string& name, int arity, const expr::Expression& expression) {
  std::string text = std::to_string(arity);
  for (const auto& [opcode, operands, constant] : expression.code()) {
    for (int64_t part :
         std::initializer_list<int64_t>{static_cast<int>(opcode), operands[0], operands[1],
                                        operands[2], std::bit_cast<int64_t>(constant)})
      (text += ' ') += std::to_string(part);
  }
  return text + ':' + name;
}

Tensor converted(const Tensor& x, DType dtype) {
  return apply1(kElementwise, {x}, ElementwiseAttributes{&identity, x.dtype(), dtype});
}

}  // namespace

const Primitive kElementwise{
    .name = "elementwise",
    .operands = "?*",
    .attributes = &kAttributes<ElementwiseAttributes>,
    .infer = infer,
    .gradient = gradient,
    .saves_for = saves_for,
    .traits = kPointwise,
    .label = [](Attributes attributes) -> std::string_view {
      return attributes.as<ElementwiseAttributes>().op->name();
    },
};

Elementwise::Elementwise(std::string name, TypeRule rule, int arity, expr::Expression expression)
    : name_(std::move(name)), rule_(rule), arity_(arity), expression_(std::move(expression)) {}

const Elementwise& Elementwise::interned(const std::string& name, int arity,
                                         expr::Expression expression) {
  static std::mutex mutex;
  static auto& known = *[] {
    auto* ops = new std::map<std::string, const Elementwise*>;
    ops->emplace(signature(identity.name(), 1, identity.expression()), &identity);
    for (const Elementwise* op : elementwise_catalog())
      ops->emplace(signature(op->name(), op->arity(), op->expression()), op);
    return ops;
  }();
  const std::scoped_lock lock(mutex);
  const Elementwise*& op = known[signature(name, arity, expression)];
  if (!op) op = new Elementwise(name, TypeRule::kArithmetic, arity, std::move(expression));
  return *op;
}

const Elementwise& Elementwise::gradient(int position, bool complex) const {
  std::call_once(derived_[complex], [&] {
    for (int i = 0; i < arity_; ++i) {
      gradients_[complex].push_back(std::make_unique<Elementwise>(
          name_ + "_grad", rule_, arity_ + 2, expression_.gradient(arity_, i, complex)));
    }
  });
  return *gradients_[complex][position];
}

ElementwiseAttributes Elementwise::settle_types(TensorList operands) const {
  if (rule_ == TypeRule::kSelection) {
    check(operands[0].dtype() == DType::kBool, "the condition must be bool, but got {}",
          operands[0].dtype());
    operands = operands.subspan(1);
  }
  DType dtype = promoted_dtype(operands, rule_ == TypeRule::kLogical);
  if (rule_ == TypeRule::kFloating && kIntegral.contains(dtype)) dtype = default_dtype();
  check<kNotFound>(rule_ != TypeRule::kBitwise || kIntegral.contains(dtype),
                   "needs integers or bool, but got {}", dtype);
  const bool gives_bool = rule_ == TypeRule::kComparison || rule_ == TypeRule::kLogical;
  const bool negates_bool = this == &bitwise_not && dtype == DType::kBool;
  return {negates_bool ? &logical_not : this, dtype, gives_bool ? DType::kBool : dtype};
}

Tensor Elementwise::call(TensorList operands) const {
  if (const Autocast* autocast = modes().autocast) [[unlikely]] {
    const AutocastMode off(nullptr);
    return call(autocast->operands_for(name_, operands, true));
  }
  const ElementwiseAttributes attributes = settle_types(operands);
  if (this == &ops::abs && kComplexes.contains(attributes.compute)) {
    return hypot(real(operands[0]), imag(operands[0]));
  }
  if (rule_ == TypeRule::kComparison && kHalves.contains(attributes.compute)) {
    // Half types compute in float32, where half(0.1) would differ from the number 0.1.
    Tensors rounded;
    for (const Tensor& operand : operands) rounded.push_back(cast(operand, attributes.compute));
    return apply1(kElementwise, rounded, attributes);
  }
  return apply1(kElementwise, operands, attributes);
}

void Elementwise::call_in_place(TensorList operands) const {
  const Tensor& target = operands[0];
  const ElementwiseAttributes attributes = settle_types(operands);
  check<kInvalidType>(kind_of(attributes.result) <= kind_of(target.dtype()),
                      "a {} result cannot be written in place into {}", attributes.result,
                      target.dtype());
  // Dividing integers may fail halfway, which must leave the target as it was.
  if ((this == &floor_divide || this == &remainder) && kIntegral.contains(attributes.compute)) {
    assign(target, call(operands));
  } else {
    apply_into({target}, kElementwise, operands, attributes);
  }
}

Tensor cast(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : converted(x, dtype); }

Tensor clone(const Tensor& x) { return converted(x, x.dtype()); }

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : clone(x); }

Tensor assign(const Tensor& target, const Tensor& value) {
  apply_into({target}, kElementwise, {value},
             ElementwiseAttributes{&identity, value.dtype(), target.dtype()});
  return target;
}

}  // namespace paddle::ops
