#include "paddle/ops/gcd.h"

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"

namespace paddle::cpu {
namespace {

template <class T>
T euclid(T x, T y) {
  using Size = std::make_unsigned_t<T>;
  auto a = static_cast<Size>(x < 0 ? -x : x), b = static_cast<Size>(y < 0 ? -y : y);
  while (b != 0) a = std::exchange(b, a % b);
  return static_cast<T>(a);
}

void gcd(const Call& call) {
  const Tensor& output = call.outputs[0];
  const Tensor x = repeated_to(call.inputs[0], output.shape());
  const Tensor y = repeated_to(call.inputs[1], output.shape());
  visit_dtype(output.dtype(), [&]<class T>() {
    if constexpr (kIntegers.contains(kDTypeOf<T>)) {
      const T *a = x.data<T>(), *b = y.data<T>();
      T* divisors = output.data<T>();
      parallel_for(output.numel(), 16, [=](int64_t begin, int64_t end) {
        std::transform(a + begin, a + end, b + begin, divisors + begin, euclid<T>);
      });
    }
  });
}

const KernelFile file([] { ops::kGcd.implement(DeviceKind::kCpu, kIntegers, gcd); });

}  // namespace
}  // namespace paddle::cpu
