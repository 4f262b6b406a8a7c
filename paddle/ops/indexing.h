#pragma once

#include <optional>
#include <variant>

#include "paddle/core/tensor.h"

// x[...] and x[...] = value, with NumPy's rules.
namespace paddle::ops {

// Past any size, and safe to add to one. Positions and steps are clamped to it.
inline constexpr int64_t kFarPosition = int64_t{1} << 60;

struct Slice {
  std::optional<Dim> start, stop;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

using IndexItem = std::variant<Dim, Slice, NewAxis, Ellipsis, Tensor>;
using Index = SmallVector<IndexItem, 4>;

// A view, unless the index holds a tensor.
Tensor get_item(const Tensor& x, const Index& index);
void set_item(const Tensor& x, const Index& index, Tensor value);

}  // namespace paddle::ops
