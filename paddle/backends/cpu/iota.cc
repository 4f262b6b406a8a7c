#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/ops/creation.h"

namespace paddle::cpu {
namespace {

void iota(const Call& call) {
  const Tensor& output = call.outputs[0];
  visit_dtype(output.dtype(), [&]<class T>() {
    T* values = output.data<T>();
    parallel_for(output.numel(), 1, [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) values[i] = convert<T>(i);
    });
  });
}

const KernelFile file([] { ops::kIota.implement(DeviceKind::kCpu, kAllDTypes, iota); });

}  // namespace
}  // namespace paddle::cpu
