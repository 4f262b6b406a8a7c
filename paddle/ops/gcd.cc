#include "paddle/ops/gcd.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/elementwise.h"

namespace paddle::ops {
namespace {

Specs infer(TensorList inputs, Attributes /*attributes*/) {
  check_dtype(inputs[0], kIntegers, "x");
  check_same_dtype(inputs);
  return {{broadcast_shapes(inputs[0].shape(), inputs[1].shape()), inputs[0].dtype()}};
}

Tensors by_euclid(TensorList inputs, Attributes /*attributes*/) {
  using expr::Term;
  // x % y, or x if y is 0.
  const Elementwise& reduced =
      Elementwise::interned("euclid", 2, expr::Expression([] {
                              const Term x = Term::input(0), y = Term::input(1);
                              return select(y, Term(expr::Opcode::kMod, x, select(y, y, 1)), x);
                            }));
  Tensor a = inputs[0], b = inputs[1];
  // Fibonacci numbers are the worst case, and take under three steps for each two bits.
  for (int64_t pairs = 6 * item_size(a.dtype()) + 1; pairs > 0; --pairs) {
    a = reduced(a, b);
    b = reduced(b, a);
  }
  return {abs(a + b)};
}

}  // namespace

const Primitive kGcd{.name = "gcd", .operands = "xx", .infer = infer, .definition = by_euclid};

Tensor gcd(const Tensor& x, const Tensor& y) {
  const DType dtype = promote(x.dtype(), y.dtype());
  return apply1(kGcd, {cast(x, dtype), cast(y, dtype)});
}

}  // namespace paddle::ops
