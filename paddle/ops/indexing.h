#pragma once

#include <optional>
#include <variant>

#include "paddle/core/tensor.h"

// x[...] and x[...] = value, with NumPy's rules.
namespace paddle::ops {

struct Slice {
  std::optional<int64_t> start, stop;
  int64_t step = 1;
};
struct NewAxis {};
struct Ellipsis {};

using IndexItem = std::variant<int64_t, Slice, NewAxis, Ellipsis, Tensor>;
using Index = SmallVector<IndexItem, 4>;

// A view, unless the index holds a tensor.
Tensor get_item(const Tensor& x, const Index& index);
void set_item(const Tensor& x, const Index& index, Tensor value);

}  // namespace paddle::ops
