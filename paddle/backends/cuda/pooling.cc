#include "paddle/ops/pooling.h"

#include "paddle/backends/cuda/launch.h"

namespace paddle::cuda {
namespace {

Windows windows_of(const Tensor& image, const Tensor& pooled, const ops::Pooling& pool) {
  Windows windows{{}, image.size(0), image.size(1), pool.adaptive, pool.exclusive, pool.divisor};
  for (int i = 0; i + 2 < image.rank(); ++i) {
    Windows::Axis& axis = windows.axes[i + 5 - image.rank()];
    axis = {image.size(i + 2), pooled.size(i + 2)};
    if (pool.adaptive) continue;
    axis = {axis.size,       axis.count,         pool.window[i],
            pool.strides[i], pool.pad_before[i], pool.pad_after[i]};
  }
  return windows;
}

// Every pooling kernel takes its outputs, its inputs and the windows.
void run(std::string_view name, bool is_gradient, const Call& call) {
  Tensors operands;
  for (const Tensor& output : call.outputs) operands.push_back(output.allocate_channels_last());
  for (const Tensor& input : call.inputs) operands.push_back(channels_last(input));
  const Tensor& output = call.outputs[0];
  const Tensor& input = call.inputs[0];
  const Windows windows = windows_of(is_gradient ? output : input, is_gradient ? input : output,
                                     call.attributes.as<ops::Pooling>());
  const int width = pack_width(windows.channels, operands);
  const Function kernel("pooling", name, {output.dtype(), width});
  const Grid grid = flat_grid(output.numel() / width);
  if (operands.size() == 2) return kernel(grid, operands[0], operands[1], windows);
  kernel(grid, operands[0], operands[1], operands[2], windows);
}

void max_pool(const Call& call) { run("max_pool", false, call); }
void max_pool_grad(const Call& call) { run("max_pool_grad", true, call); }
void avg_pool(const Call& call) { run("avg_pool", false, call); }
void avg_pool_grad(const Call& call) { run("avg_pool_grad", true, call); }

const KernelFile file([] {
  implement<max_pool>(ops::kMaxPool, kFloats);
  implement<max_pool_grad>(ops::kMaxPoolGrad, kFloats);
  implement<avg_pool>(ops::kAvgPool, kFloats);
  implement<avg_pool_grad>(ops::kAvgPoolGrad, kFloats);
});

}  // namespace
}  // namespace paddle::cuda
