#pragma once

#include <set>

#include "paddle/dispatch/primitive.h"

namespace paddle {

// Mixed precision: which ops run in a half type, and which in float32.
class Autocast {
 public:
  using Names = std::set<std::string, std::less<>>;

  DType dtype;
  Names low, high;
  bool others_low;
  Tensor (*cast)(const Tensor&, DType);

  bool operator==(const Autocast&) const = default;

  // The operands as the op with this name should get them. Autocast must be off meanwhile.
  Tensors operands_for(std::string_view name, TensorList operands, bool allows_mix) const;
};

}  // namespace paddle
