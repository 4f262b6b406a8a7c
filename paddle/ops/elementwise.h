#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "paddle/dispatch/apply.h"
#include "paddle/dispatch/expression.h"

namespace paddle::ops {

enum class TypeRule : uint8_t {
  kArithmetic,  // the promoted dtype
  kFloating,    // the same, but integers become the default float
  kComparison,  // promotes, and gives bool
  kLogical,     // any mix of dtypes, and gives bool
  kBitwise,     // integers and bool only
  kSelection,   // a bool, then arithmetic operands
};

// An op that is an expression over broadcast operands.
class Elementwise {
 public:
  template <class... Terms>
  Elementwise(std::string name, TypeRule rule, expr::Term (*body)(Terms...))
      : Elementwise(std::move(name), rule, sizeof...(Terms), expr::Expression([body] {
                      return [body]<size_t... i>(std::index_sequence<i...>) {
                        return body(expr::Term::input(i)...);
                      }(std::index_sequence_for<Terms...>());
                    })) {}
  Elementwise(std::string name, TypeRule rule, int arity, expr::Expression expression);

  // The one op with this name and code, which lives as long as the process.
  static const Elementwise& interned(const std::string& name, int arity,
                                     expr::Expression expression);

  const std::string& name() const { return name_; }
  int arity() const { return arity_; }
  const expr::Expression& expression() const { return expression_; }
  const Elementwise& gradient(int position, bool complex) const;

  Tensor call(TensorList operands) const;
  // Writes the result into the first operand.
  void call_in_place(TensorList operands) const;

  template <class... Operands>
  Tensor operator()(const Operands&... operands) const {
    return call({operand(operands)...});
  }

  static Tensor operand(const Tensor& tensor) { return tensor; }
  static Tensor operand(const Scalar& value) { return Tensor::literal(value); }

 private:
  struct ElementwiseAttributes settle_types(TensorList operands) const;

  std::string name_;
  TypeRule rule_;
  int arity_;
  expr::Expression expression_;
  mutable std::once_flag derived_[2];
  mutable std::vector<std::unique_ptr<Elementwise>> gradients_[2];
};

struct ElementwiseAttributes {
  const Elementwise* op;
  DType compute;  // operands are converted to this, or to something wider
  DType result;

  Fields fields() { return {{"op", &op}, {"compute", &compute}, {"result", &result}}; }
};

// Operands that the expression doesn't read may be undefined.
extern const Primitive kElementwise;

// The ops that Python sees, by their public names.
std::span<const Elementwise* const> elementwise_catalog();

// Those of them that other ops use.
extern const Elementwise &add, &subtract, &multiply, &divide, &floor_divide, &remainder, &pow, &neg,
    &abs, &conj, &square, &rsqrt, &sqrt, &exp, &log, &tanh, &sigmoid, &relu, &hardswish, &silu,
    &hypot, &maximum, &minimum, &where, &scale, &lerp, &isnan, &equal, &not_equal, &less_than,
    &less_equal, &greater_than, &greater_equal, &logical_not, &logical_or, &bitwise_and,
    &bitwise_or, &bitwise_xor, &bitwise_not, &bitwise_left_shift, &bitwise_right_shift;
extern const Elementwise identity;

Tensor cast(const Tensor& x, DType dtype);
Tensor clone(const Tensor& x);
Tensor contiguous(const Tensor& x);
Tensor assign(const Tensor& target, const Tensor& value);

}  // namespace paddle::ops

namespace paddle {

template <class A, class B>
concept TensorOperands = std::same_as<A, Tensor> || std::same_as<B, Tensor>;

template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator+(const A& a, const B& b) {
  return ops::add(a, b);
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator-(const A& a, const B& b) {
  return ops::subtract(a, b);
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator*(const A& a, const B& b) {
  return ops::multiply(a, b);
}
template <class A, class B>
  requires TensorOperands<A, B>
Tensor operator/(const A& a, const B& b) {
  return ops::divide(a, b);
}

}  // namespace paddle
