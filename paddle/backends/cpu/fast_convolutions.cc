#include "paddle/backends/cpu/fast_convolutions.h"

#include "paddle/backends/layout.h"

namespace paddle::cpu {

const Bounds* Epilogue::bounds() const {
  static constexpr Bounds kRelu{0, std::numeric_limits<float>::infinity()};
  static constexpr Bounds kRelu6{0, 6};
  if (addend || factor) return nullptr;
  return activation == &ops::relu ? &kRelu : activation == &ops::relu6 ? &kRelu6 : nullptr;
}

Ref<Storage> ConvProblem::packed_weight(int64_t layout, size_t bytes,
                                        const std::function<void(std::byte*)>& pack) const {
  if (steady) return packed(weight, {layout, conv.groups}, bytes, pack);
  auto copy = Ref<Storage>::make(Place(), bytes);
  pack(copy->data());
  return copy;
}

ConvAxis::ConvAxis(const ConvProblem& problem, int from_last) {
  const int axis = problem.x.rank() - 3 - from_last;
  if (axis < 0) return;
  size = problem.x.size(axis + 2);
  results = problem.y.size(axis + 2);
  taps = problem.weight.size(axis + 2);
  stride = problem.conv.strides[axis];
  dilation = problem.conv.dilations[axis];
  padding = problem.conv.pad_before[axis];
}

}  // namespace paddle::cpu
