#include "paddle/ops/scan.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/joining.h"

namespace paddle::ops {
namespace {

Specs infer(TensorList inputs, Attributes attributes) {
  const std::string& combine = attributes.as<Scan>().combine;
  check(combine == "multiply" || combine == "maximum" || combine == "minimum" ||
            combine == "logaddexp",
        "'{}' cannot be scanned", combine);
  check_min_rank(inputs[0], 1, "x");
  if (combine == "logaddexp") check_dtype(inputs[0], kFloats, "x");
  return {inputs[0].spec()};
}

// Each pass combines the pairs that lie twice as far apart as in the last.
Tensors by_doubling(TensorList inputs, Attributes attributes) {
  const Elementwise& combine =
      **std::ranges::find(elementwise_catalog(), attributes.as<Scan>().combine, &Elementwise::name);
  Tensor totals = inputs[0];
  const int last = totals.rank() - 1;
  const int64_t length = totals.size(last);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    const Tensors parts = split_into(totals, {reach, length - reach}, last);
    totals = concat({parts[0], combine(narrow(totals, last, {0, length - reach}), parts[1])}, last);
  }
  return {length > 1 ? totals : clone(totals)};
}

}  // namespace

const Primitive kScan{
    .name = "scan", .attributes = &kAttributes<Scan>, .infer = infer, .definition = by_doubling};

Tensor scan(const Tensor& x, int64_t axis, std::string_view combine) {
  const Tensor rows = swap_axes(x, axis, -1);
  return contiguous(swap_axes(apply1(kScan, {rows}, Scan{std::string(combine)}), axis, -1));
}

}  // namespace paddle::ops
