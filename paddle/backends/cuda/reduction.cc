// Reductions and scans go as a shallow tree whose form depends on the sizes alone, so they are
// accurate and repeatable.

#include "paddle/ops/reduction.h"

#include "paddle/backends/cuda/kernels.h"

namespace paddle::cuda {
namespace {

// A dense tensor, seen as [outer, length, inner], of which the middle axis is to be folded.
struct Folding {
  Tensor x;
  int64_t outer = 1, length = 1, inner = 1;
};

void fold_rows(Fold kind, DType total, const Folding& in, int64_t run, const Tensor& target,
               int64_t divisor) {
  const int width = pack_width(in.length, {in.x});
  const int64_t runs = ceil_div(in.length, run);
  Function("reduction", "fold_rows", {kind, total, width, in.x.dtype(), target.dtype()})(
      row_grid(in.outer * runs, std::min(run, in.length) / width), target, in.x, in.outer,
      in.length, run, runs, divisor);
}

void fold(Fold kind, const Folding& in, const Tensor& output, int64_t divisor) {
  constexpr int64_t kRun = 1 << 15;
  const auto& [x, outer, length, inner] = in;
  const DType total = kIntegral.contains(x.dtype()) ? DType::kInt64 : widened(x.dtype());
  const bool by_rows = inner == 1 && length > 16;
  const int width = pack_width(inner, {x});
  const Grid columns = column_grid(length, outer * inner / width);
  const int64_t runs = by_rows ? ceil_div(length, kRun) : columns.blocks[1];
  const Tensor target = runs == 1 ? output : scratch({outer, runs, inner}, total);
  if (by_rows) {
    fold_rows(kind, total, in, kRun, target, runs == 1 ? divisor : 1);
  } else {
    Function("reduction", "fold_columns", {kind, total, width, x.dtype(), target.dtype()})(
        columns, target, x, outer, length, inner, runs == 1 ? divisor : 1);
  }
  if (runs > 1) fold(kind, {target, outer, runs, inner}, output, divisor);
}

// Finds where the reduced axes lie together in memory among the others, or else copies them last.
Folding arrange(const Tensor& input, const Ints& axes) {
  const Tensor x = input.physical();
  Ints kept;
  Ints reduced;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) != 1)
      (std::ranges::binary_search(axes, axis) ? reduced : kept).push_back(axis);
  }
  std::ranges::sort(reduced, std::greater(), [&](int64_t axis) { return x.strides()[axis]; });
  Folding folding{x};
  for (int64_t axis : reduced) folding.length *= x.shape()[axis].value();
  Geometry ordered;
  for (size_t before = 0; before <= kept.size(); ++before) {
    Ints order(kept.begin(), kept.begin() + before);
    order.append(reduced);
    order.append(kept.begin() + before, kept.end());
    ordered = {{}, {}, x.geometry().offset};
    for (int64_t axis : order) {
      ordered.shape.push_back(x.shape()[axis]);
      ordered.strides.push_back(x.strides()[axis]);
    }
    folding.outer = product(axes_of(ordered.shape, 0, before)).value();
    folding.inner = x.numel() / (folding.outer * folding.length);
    if (ordered.is_contiguous()) break;
  }
  folding.x = row_major(x.alias(std::move(ordered)));
  return folding;
}

template <Fold kFold, bool kAverage = false>
void reduce(const Call& call) {
  const Tensor& output = call.outputs[0];
  if (call.inputs[0].is_empty()) {
    const bool undefined = kAverage && kInexact.contains(output.dtype());
    return fill(output,
                undefined ? std::numeric_limits<double>::quiet_NaN() : kFold == Fold::kProd);
  }
  const Folding folding = arrange(call.inputs[0], call.attributes.as<ops::Reduction>().axes);
  fold(kFold, folding, output, kAverage ? folding.length : 1);
}

void cumsum(const Call& call) { scan(row_major(call.inputs[0]), call.outputs[0]); }

const KernelFile file([] {
  implement<reduce<Fold::kSum>>(ops::kSum, kAllDTypes);
  implement<reduce<Fold::kSum, true>>(ops::kMean, kAllDTypes);
  implement<reduce<Fold::kProd>>(ops::kProd, kReals);
  implement<reduce<Fold::kMax>>(ops::kMax, kReals);
  implement<reduce<Fold::kMin>>(ops::kMin, kReals);
  implement<cumsum>(ops::kCumsum, kAllDTypes);
});

}  // namespace

void scan(const Tensor& x, const Tensor& sums) {
  constexpr int64_t kRun = 1024;
  const DType total =
      kIntegral.contains(x.dtype()) ? DType::kInt64 : promote(x.dtype(), DType::kFloat64);
  const int64_t length = x.size(-1);
  const int64_t rows = x.numel() / length;
  const int64_t runs = ceil_div(length, kRun);
  Tensor before;
  if (runs > 1) {
    const Tensor totals = scratch({rows, runs}, total);
    fold_rows(Fold::kSum, total, {x, rows, length}, kRun, totals, 1);
    scan(totals, before = scratch({rows, runs}, total));
  }
  Function("reduction", "scan_rows", {total, x.dtype(), sums.dtype()})(
      row_grid(rows * runs, 1), sums, x, before, rows, length, kRun, runs);
}

}  // namespace paddle::cuda
