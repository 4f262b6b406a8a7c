#include "paddle/backends/cpu/eigen/decompose.h"

#include <hwy/targets.h>

#include "paddle/backends/cpu/backend.h"

namespace paddle::cpu {
namespace {

auto best_for_reals() {
#if HWY_ARCH_X86_64
  if (hwy::SupportedTargets() & HWY_AVX2) return avx2::decompose_real;
#endif
  return baseline::decompose_real;
}

template <Method kMethod>
void decompose(const Call& call) {
  const auto wide = [](const Tensor& x) { return promote(x.dtype(), DType::kFloat64); };
  const Tensor x = row_major(call.inputs[0], wide(call.inputs[0]));
  Tensors outputs;
  for (const Tensor& output : call.outputs) {
    outputs.push_back(output.dtype() == wide(output) ? output
                                                     : Tensor::empty(output.shape(), wide(output)));
  }
  static const auto decompose_real = best_for_reals();
  const auto run = kComplexes.contains(x.dtype()) ? baseline::decompose_complex : decompose_real;
  run(kMethod, {TensorList(&x, 1), call.attributes, outputs});
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].is(call.outputs[i])) copy_elements(outputs[i], call.outputs[i]);
  }
}

const KernelFile file([] {
  ops::kQr.implement(DeviceKind::kCpu, kMatrixDTypes, decompose<Method::kQr>);
  ops::kSvd.implement(DeviceKind::kCpu, kMatrixDTypes, decompose<Method::kSvd>);
  ops::kEigh.implement(DeviceKind::kCpu, kMatrixDTypes, decompose<Method::kEigh>);
  ops::kEig.implement(DeviceKind::kCpu, kMatrixDTypes, decompose<Method::kEig>);
});

}  // namespace
}  // namespace paddle::cpu
