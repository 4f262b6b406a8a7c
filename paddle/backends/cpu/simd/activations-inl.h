// The activations that kernels take in, on vectors. Each follows its elementwise op, NaN included.
#if defined(PADDLE_SIMD_ACTIVATIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_ACTIVATIONS_INL_H
#undef PADDLE_SIMD_ACTIVATIONS_INL_H
#else
#define PADDLE_SIMD_ACTIVATIONS_INL_H
#endif

#include "paddle/backends/cpu/simd/math-inl.h"
#include "paddle/ops/fused.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

// `of(x)` is the value, and `grad(x, g)` is what reaches x of the value's gradient g.
namespace activations {

using V = Vec<float>;

struct Identity {
  template <class Any>
  static HWY_INLINE Any of(Any x) {
    return x;
  }
  template <class Any>
  static HWY_INLINE Any grad(Any /*x*/, Any g) {
    return g;
  }
};

struct Relu {
  static HWY_INLINE V of(V x) { return hn::IfThenZeroElse(hn::Le(x, splat(0.0F)), x); }
  static HWY_INLINE V grad(V x, V g) { return hn::IfThenElseZero(hn::Gt(x, splat(0.0F)), g); }
};

struct Relu6 {
  static HWY_INLINE V of(V x) {
    return hn::IfThenElse(hn::Gt(x, splat(6.0F)), splat(6.0F), Relu::of(x));
  }
  static HWY_INLINE V grad(V x, V g) {
    return hn::IfThenZeroElse(hn::Or(hn::Le(x, splat(0.0F)), hn::Ge(x, splat(6.0F))), g);
  }
};

struct Hardswish {
  static HWY_INLINE V gate(V x) {
    return hn::Clamp(x + splat(3.0F), splat(0.0F), splat(6.0F)) * splat(1.0F / 6);
  }
  static HWY_INLINE V of(V x) { return x * gate(x); }
  static HWY_INLINE V grad(V x, V g) {
    return g * gate(x) + Relu6::grad(x + splat(3.0F), g * x * splat(1.0F / 6));
  }
};

struct Silu {
  static HWY_INLINE V of(V x) { return x * math::sigmoid(x); }
  static HWY_INLINE V grad(V x, V g) {
    const V gate = math::sigmoid(x);
    return g * gate + g * x * gate * (splat(1.0F) - gate);
  }
};

}  // namespace activations

// Calls `body` with the one that stands for `op`: the identity, or one that `ops::is_fusable`.
template <class Body>
HWY_INLINE void with_activation(const ops::Elementwise* op, const Body& body) {
  if (op == &ops::identity) return body(activations::Identity());
  if (op == &ops::relu) return body(activations::Relu());
  if (op == &ops::hardswish) return body(activations::Hardswish());
  if (op == &ops::silu) return body(activations::Silu());
  body(activations::Relu6());
}

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
