#include "paddle/ops/random.h"

#include "paddle/backends/cuda/launch.h"

namespace paddle::cuda {
namespace {

// The key stays on the host, and goes by value. A thread makes four values, among those of a group
// of up to 64.
template <class... Arguments>
void draw(std::string_view name, const Call& call, const Arguments&... arguments) {
  const Tensor& output = call.outputs[0];
  const auto* key = call.inputs.back().data<uint64_t>();
  Function("random", name, {output.dtype()})(flat_grid(ceil_div(output.numel(), 64) * 16), output,
                                             output.numel(), Key{key[0], key[1]}, arguments...);
}

void uniform(const Call& call) {
  const auto& range = call.attributes.as<ops::Distribution>();
  draw("uniform", call, range.location, range.extent);
}

void normal(const Call& call) {
  const auto& distribution = call.attributes.as<ops::Distribution>();
  draw("normal", call, distribution.location, distribution.extent);
}

void randint(const Call& call) {
  const auto& range = call.attributes.as<ops::IntegerRange>();
  draw("randint", call, range.low, range.high);
}

void dropout(const Call& call) {
  const auto& [probability, scale] = call.attributes.as<ops::Dropout>();
  draw("dropout", call, row_major(call.inputs[0]), static_cast<int64_t>(probability * 0x1p32),
       scale);
}

const KernelFile file([] {
  ops::kUniform.implement(DeviceKind::kGpu, kFloats, uniform);
  ops::kNormal.implement(DeviceKind::kGpu, kFloats, normal);
  ops::kDropout.implement(DeviceKind::kGpu, kFloats, dropout);
  ops::kRandint.implement(DeviceKind::kGpu, {DType::kInt32, DType::kInt64}, randint);
});

}  // namespace
}  // namespace paddle::cuda
