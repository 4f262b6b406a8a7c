// Each step of an LSTM is a matrix product and one kernel.

#include "paddle/backends/cuda/kernels.h"
#include "paddle/ops/recurrent.h"

namespace paddle::cuda {
namespace {

// One step of a row-major [time, batch, features], which may be absent.
Tensor at(const Tensor& sequence, int64_t step) {
  if (!sequence) return {};
  return window(sequence, axes_of(sequence.shape(), 1, 3),
                step * sequence.size(1) * sequence.size(2));
}

void lstm(const Call& call) {
  const Tensor& h = call.outputs[0];
  const Tensor& c = call.outputs[1];
  const Tensor& gates = call.outputs[2];
  const Tensor weight = row_major(call.inputs[3]);
  const Tensor transposed =
      weight.alias({{weight.dim(1), weight.dim(0)}, {1, weight.size(1)}, weight.geometry().offset});
  const Function cell("lstm", "lstm_cell", {h.dtype()});
  copy(call.inputs[0], gates);
  Tensor old_h = call.inputs[1];
  Tensor old_c = row_major(call.inputs[2]);
  const int64_t count = old_c.numel();
  for (int64_t step = 0; step < h.size(0); ++step) {
    multiply(old_h, transposed, {}, at(gates, step), true);
    cell(flat_grid(count), at(gates, step), at(h, step), at(c, step), old_c, count, h.size(2));
    old_h = at(h, step);
    old_c = at(c, step);
  }
}

void lstm_grad(const Call& call) {
  Tensors inputs;
  for (const Tensor& input : call.inputs) inputs.push_back(row_major(input));
  const Tensor& c = inputs[1];
  const Tensor& dgates = call.outputs[0];
  const Tensor& dh = call.outputs[1];
  const Tensor& dc = call.outputs[2];
  const Function cell("lstm", "lstm_cell_grad", {c.dtype()});
  fill(dh, 0);
  fill(dc, 0);
  for (int64_t step = c.size(0); step-- > 0;) {
    cell(flat_grid(dc.numel()), at(dgates, step), dc, dh, at(inputs[4], step), at(inputs[5], step),
         at(inputs[0], step), at(c, step), step > 0 ? at(c, step - 1) : inputs[2], dc.numel(),
         c.size(2));
    multiply(at(dgates, step), inputs[3], {}, dh, false);
  }
}

const KernelFile file([] {
  implement<lstm>(ops::kLstm, kWideFloats);
  implement<lstm_grad>(ops::kLstmGrad, kWideFloats);
});

}  // namespace
}  // namespace paddle::cuda
