#include "paddle/ops/search.h"

#include "paddle/backends/cuda/kernels.h"

namespace paddle::cuda {
namespace {

void first_in_order(const Tensor& x, bool descending, const Tensor& output) {
  constexpr int64_t kRun = 1 << 14;
  const int64_t rows = output.numel();
  const Function level("search", "first_in_order", {x.dtype()});
  Tensor among;
  int64_t entries = x.size(-1);
  do {
    const int64_t runs = ceil_div(entries, kRun);
    const Tensor winners = runs == 1 ? output : scratch({rows, runs}, DType::kInt64);
    level(row_grid(rows * runs, std::min(entries, kRun)), winners, x, among, rows, x.size(-1),
          entries, kRun, runs, descending);
    among = winners;
    entries = runs;
  } while (entries > 1);
}

// All rows are sorted as one array: by value and then, stably, by row.
void argsort(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const Tensor& output = call.outputs[0];
  const bool descending = call.attributes.as<ops::Ordering>().descending;
  if (output.size(-1) == 1) return first_in_order(x, descending, output);

  const int64_t count = x.numel();
  const int64_t length = x.size(-1);
  const int row_bits = static_cast<int>(std::bit_width<uint64_t>(count / length - 1));
  const bool is_wide = item_size(x.dtype()) == 8;
  Tensor keys = scratch({count}, DType::kInt64);
  Tensor order = scratch({count}, DType::kInt64);
  Function("search", "make_keys", {x.dtype()})(flat_grid(count), keys, order, x, count, length,
                                               descending);
  sort_pairs(keys, order, is_wide ? 64 : 32 + row_bits);
  if (is_wide && row_bits > 0) {
    Function("search", "rows_of")(flat_grid(count), keys, order, count, length);
    sort_pairs(keys, order, row_bits);
  }
  Function("search", "leading_positions")(flat_grid(output.numel()), output, order, output.numel(),
                                          output.size(-1), length);
}

void nonzero(const Call& call) {
  const Tensor mask = row_major(call.inputs[0]);
  const int64_t count = mask.numel();
  const Tensor ranks = scratch({count}, DType::kInt64);
  if (count > 0) scan(window(mask, {count}), ranks);
  const int64_t found = count > 0 ? window(ranks, {}, count - 1).item().to<int64_t>() : 0;
  const Tensor& output = call.outputs[0] = scratch({found, mask.rank()}, DType::kInt64);
  Sizes sizes{mask.rank()};
  static_assert(std::size(sizes.values) == kMaxRank);
  for (int axis = 0; axis < mask.rank(); ++axis) sizes.values[axis] = mask.size(axis);
  Function("search", "list_coordinates")(flat_grid(count), output, mask, ranks, count, sizes);
}

const KernelFile file([] {
  implement<argsort>(ops::kArgsort, kReals);
  implement<nonzero>(ops::kNonzero, {DType::kBool});
});

}  // namespace

void sort_pairs(Tensor& keys, Tensor& values, int bits) {
  if (bits == 0 || keys.numel() < 2) return;
  const Tensor old_keys = std::exchange(keys, scratch(keys.shape(), DType::kInt64));
  const Tensor old_values = std::exchange(values, scratch(keys.shape(), DType::kInt64));
  runtime().sort(old_keys.data<uint64_t>(), old_values.data<int64_t>(), keys.data<uint64_t>(),
                 values.data<int64_t>(), keys.numel(), bits);
}

}  // namespace paddle::cuda
