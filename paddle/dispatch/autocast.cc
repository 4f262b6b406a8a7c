#include "paddle/dispatch/autocast.h"

namespace paddle {

Tensors Autocast::operands_for(std::string_view name, TensorList operands, bool allows_mix) const {
  const auto is_castable = [](const Tensor& x) {
    return x && !x.is_literal() && widened(x.dtype()) == DType::kFloat32;
  };
  const auto is_wide = [&](const Tensor& x) {
    return is_castable(x) && x.dtype() == DType::kFloat32;
  };
  Tensors converted(operands.begin(), operands.end());
  const bool is_low = !high.contains(name) && (others_low || low.contains(name));
  if (!is_low && !high.contains(name) && (allows_mix || std::ranges::none_of(operands, is_wide)))
    return converted;
  // A norm's parameters stay as they are, beside a half input.
  const size_t count = allows_mix && name.ends_with("_norm") ? 1 : converted.size();
  for (Tensor& operand : std::span(converted).first(count)) {
    if (is_castable(operand)) operand = cast(operand, is_low ? dtype : DType::kFloat32);
  }
  return converted;
}

}  // namespace paddle
