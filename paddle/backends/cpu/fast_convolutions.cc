#include "paddle/backends/cpu/fast_convolutions.h"

#include "paddle/backends/layout.h"

namespace paddle::cpu {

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
