#include "paddle/ops/gather.h"

#include <numeric>

#include "paddle/backends/cuda/kernels.h"

namespace paddle::cuda {
namespace {

// The row of x that each pick reads or writes. The host waits for the check of the indices, so a
// bad one raises in the op that got it, before anything is written.
struct Picks {
  Picks(const Tensor& x, TensorList indices, const ops::Lookup& lookup)
      : shape(ops::index_shape(indices)),
        count(product(shape).value()),
        inner(product(axes_of(x.shape(), lookup.axis + indices.size(), x.rank())).value()),
        row(scratch({count}, DType::kInt64)) {
    const auto lowest = [&](int64_t size) { return lookup.allows_negative ? -size : 0; };
    const FaultSlot slot;
    int axis = lookup.axis;
    for (const Tensor& index : indices) {
      const int64_t size = x.size(axis);
      Function("gather", "add_axis", {index.dtype()})(
          flat_grid(count), row, repeated_to(index, shape), count, size, lowest(size),
          axis == lookup.axis, slot.tensor());
      rows *= x.size(axis++);
    }
    if (const auto [found, position, size] = slot.read(); found) {
      throw Error(lookup.bad_index,
                  format("an index must be in [{}, {}), but got {}", lowest(size), size, position));
    }
  }

  Shape shape;
  int64_t rows = 1, count, inner;
  Tensor row;
};

void take(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const Tensor& output = call.outputs[0];
  const Picks picks(x, call.inputs.subspan(1), call.attributes.as<ops::Lookup>());
  const int64_t size = item_size(x.dtype());
  const int64_t unit = std::gcd(std::gcd(picks.inner, x.geometry().offset) * size, 16);
  const int64_t units = output.numel() * size / unit;
  Function("gather", "take", {static_cast<int>(unit)})(flat_grid(units), output, x, picks.row,
                                                       units, picks.rows, picks.count,
                                                       picks.inner * size / unit);
}

void put(const Call& call) {
  const auto& lookup = call.attributes.as<ops::Lookup>();
  const Tensor& output = call.outputs[0];
  const TensorList indices = call.inputs.subspan(2);
  Picks picks(output, indices, lookup);

  Shape shape = axes_of(output.shape(), 0, lookup.axis);
  shape.append(picks.shape);
  shape.append(output.shape().begin() + lookup.axis + indices.size(), output.shape().end());
  const Tensor values = repeated_to(call.inputs[1], shape);
  if (!output.shares_storage(call.inputs[0])) copy(call.inputs[0], output);

  Tensor order = iota(picks.count);
  sort_pairs(picks.row, order, static_cast<int>(std::bit_width<uint64_t>(picks.rows - 1)));
  Function("gather", "put", {output.dtype(), lookup.accumulate})(
      flat_grid(values.numel()), output, values, picks.row, order, values.numel(), picks.rows,
      picks.count, picks.inner);
}

const KernelFile file([] {
  implement<take>(ops::kTake, kAllDTypes);
  implement<put>(ops::kPut, kAllDTypes);
});

}  // namespace
}  // namespace paddle::cuda
