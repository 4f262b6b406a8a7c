// Primitives that have no kernel on the GPU. Their tensors visit the host.

#include "paddle/backends/cuda/kernels.h"
#include "paddle/ops/decompositions.h"
#include "paddle/ops/elimination.h"
#include "paddle/ops/fourier.h"

namespace paddle::cuda {
namespace {

const Kernel& host_kernel(const Primitive& primitive) {
  return primitive.kernels[static_cast<int>(DeviceKind::kCpu)];
}

void run_on_host(const Primitive& primitive, const Call& call) {
  const auto on_host = [](TensorList tensors) {
    Tensors twins;
    for (const Tensor& x : tensors) twins.push_back(Tensor::empty(x.shape(), x.dtype()));
    return twins;
  };
  const Tensors inputs = on_host(call.inputs);
  Tensors outputs = on_host(call.outputs);
  for (size_t i = 0; i < inputs.size(); ++i) copy_elements(call.inputs[i], inputs[i]);
  host_kernel(primitive).run({inputs, call.attributes, outputs});
  for (size_t i = 0; i < outputs.size(); ++i) copy_elements(outputs[i], call.outputs[i]);
}

template <const Primitive&... kPrimitives>
void implement_through_host() {
  (kPrimitives.implement(DeviceKind::kGpu, host_kernel(kPrimitives).dtypes,
                         [](const Call& call) { run_on_host(kPrimitives, call); }),
   ...);
}

const KernelFile file(implement_through_host<
                      ops::kCholesky, ops::kLu, ops::kRowOrder, ops::kTriangularSolve, ops::kSolve,
                      ops::kDet, ops::kQr, ops::kSvd, ops::kEigh, ops::kEig, ops::kFft>);

}  // namespace
}  // namespace paddle::cuda
