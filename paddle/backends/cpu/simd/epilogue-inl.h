// The steps that follow a convolution, on vectors that are still in registers or in cache.
#if defined(PADDLE_SIMD_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_EPILOGUE_INL_H
#undef PADDLE_SIMD_EPILOGUE_INL_H
#else
#define PADDLE_SIMD_EPILOGUE_INL_H
#endif

#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

// Calls `body(finish)`, where `finish(at, pixel, sum)` is the result for the channels `at` of the
// pixel that starts at that element of y.
template <class Body>
HWY_INLINE void with_epilogue(const Epilogue& epilogue, const Body& body) {
  using V = Vec<float>;
  const auto run = [&](auto activate) PADDLE_VECTOR {
    body([activate, addend = epilogue.addend, factor = epilogue.factor, shift = epilogue.shift](
             auto at, int64_t pixel, V sum) PADDLE_VECTOR {
      sum = activate(addend ? sum + at.load(addend + pixel) : sum);
      return factor ? hn::MulAdd(sum, at.load(factor), at.load(shift)) : sum;
    });
  };
  const auto relu = [](V x) PADDLE_VECTOR { return hn::IfThenZeroElse(hn::Le(x, splat(0.0F)), x); };
  if (epilogue.activation == &ops::identity) {
    run([](V x) PADDLE_VECTOR { return x; });
  } else if (epilogue.activation == &ops::relu) {
    run(relu);
  } else if (epilogue.activation == &ops::silu) {
    run([](V x) PADDLE_VECTOR { return x * math::sigmoid(x); });
  } else if (epilogue.activation == &ops::hardswish) {
    run([](V x) PADDLE_VECTOR {
      return x * (hn::Clamp(x + splat(3.0F), splat(0.0F), splat(6.0F)) * splat(1.0F / 6));
    });
  } else {
    run([=](V x)
            PADDLE_VECTOR { return hn::IfThenElse(hn::Gt(x, splat(6.0F)), splat(6.0F), relu(x)); });
  }
}

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
