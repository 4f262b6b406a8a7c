// The steps that follow a convolution, on vectors that are still in registers or in cache.
#if defined(PADDLE_SIMD_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PADDLE_SIMD_EPILOGUE_INL_H
#undef PADDLE_SIMD_EPILOGUE_INL_H
#else
#define PADDLE_SIMD_EPILOGUE_INL_H
#endif

#include "paddle/backends/cpu/fast_convolutions.h"
#include "paddle/backends/cpu/simd/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {

// Calls `body(finish)`, where `finish(at, pixel, sum)` is the result for the channels `at` of the
// pixel that starts at that element of y.
template <class Body>
HWY_INLINE void with_epilogue(const Epilogue& epilogue, const Body& body) {
  with_activation(epilogue.activation, [&](auto activation) PADDLE_VECTOR {
    body([=, addend = epilogue.addend, factor = epilogue.factor, shift = epilogue.shift](
             auto at, int64_t pixel, Vec<float> sum) PADDLE_VECTOR {
      sum = activation.of(addend ? sum + at.load(addend + pixel) : sum);
      return factor ? hn::MulAdd(sum, at.load(factor), at.load(shift)) : sum;
    });
  });
}

}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
