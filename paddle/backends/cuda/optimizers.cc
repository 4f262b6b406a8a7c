#include "paddle/ops/optimizers.h"

#include "paddle/backends/cuda/kernels.h"

namespace paddle::cuda {
namespace {

// Calls `body(parameters, grid, grad_scale)` for as many parameters at a time as a launch takes.
template <class Body>
void each_batch(const Call& call, const Body& body) {
  const auto& update = call.attributes.as<ops::Update>();
  const DType dtype = call.outputs[0].dtype();
  const Tensor grad_scale =
      call.inputs.back() ? row_major(on_gpu(call.inputs.back()), dtype) : Tensor();
  const Tensor rates = row_major(ops::Update::rates(call.inputs));
  for (size_t next = 0; next < update.count();) {
    Parameters batch{};
    Tensors grads;
    int64_t blocks = 0;
    for (; next < update.count() && batch.count < Parameters::kCapacity; ++next) {
      grads.push_back(row_major(on_gpu(call.inputs[call.outputs.size() + next]), dtype));
      Parameters::Entry& entry = batch.entries[batch.count++];
      entry = {{},
               grads.back().bytes(),
               grads.back().numel(),
               blocks,
               rates.data<double>()[next],
               update.l2[next],
               update.decoupled_decay[next]};
      blocks += ceil_div(entry.elements, Parameters::kBlockElements);
      for (size_t i = next, list = 0; i < call.outputs.size(); i += update.count()) {
        if (!call.outputs[i].shares_storage(call.inputs[i])) copy(call.inputs[i], call.outputs[i]);
        entry.lists[list++] = call.outputs[i].bytes();
      }
    }
    body(batch, flat_grid(blocks * kBlock), grad_scale);
  }
}

void momentum(const Call& call) {
  const auto& update = call.attributes.as<ops::Update>();
  const Function step("optimizers", "momentum",
                      {call.outputs[0].dtype(), update.state_count(call.inputs) > 0});
  each_batch(call, [&](const Parameters& batch, const Grid& grid, const Tensor& grad_scale) {
    step(grid, batch, grad_scale, update.momentum, update.nesterov);
  });
}

void adam(const Call& call) {
  const auto& update = call.attributes.as<ops::Update>();
  const DType dtype = call.outputs[0].dtype();
  const Function step("optimizers", "adam", {dtype, update.state_count(call.inputs) > 4});
  const Function advance("optimizers", "advance_powers", {dtype});
  each_batch(call, [&](const Parameters& batch, const Grid& grid, const Tensor& grad_scale) {
    step(grid, batch, grad_scale, update.beta1, update.beta2, update.epsilon);
    advance(flat_grid(batch.count), batch, update.beta1, update.beta2);
  });
}

// The rates stay on the host, and go by value.
const KernelFile file([] {
  ops::kMomentum.implement(DeviceKind::kGpu, kWideFloats, momentum);
  ops::kAdam.implement(DeviceKind::kGpu, kWideFloats, adam);
});

}  // namespace
}  // namespace paddle::cuda
