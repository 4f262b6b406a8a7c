#include "paddle/ops/softmax.h"

#include "paddle/backends/cuda/launch.h"

namespace paddle::cuda {
namespace {

// The rows of the last axis of row-major tensors of one shape.
struct Rows {
  explicit Rows(TensorList tensors)
      : length(tensors[0].size(-1)),
        count(tensors[0].numel() / length),
        width(pack_width(length, tensors)),
        grid(row_grid(count, length / width)) {}

  int64_t length, count;
  int width;
  Grid grid;
};

void softmax(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const Rows rows({x});
  Function("softmax", "softmax", {x.dtype(), rows.width, call.attributes.as<ops::Softmax>().log})(
      rows.grid, call.outputs[0], x, rows.count, rows.length);
}

void softmax_grad(const Call& call) {
  const Tensor g = row_major(call.inputs[0]);
  const Tensor y = row_major(call.inputs[1]);
  const Rows rows({g, y});
  Function("softmax", "softmax_grad",
           {g.dtype(), rows.width, call.attributes.as<ops::Softmax>().log})(
      rows.grid, call.outputs[0], g, y, rows.count, rows.length);
}

void cross_entropy(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const Rows rows({x});
  const FaultSlot slot;
  Function("softmax", "cross_entropy", {x.dtype(), rows.width})(
      rows.grid, call.outputs[0], x, row_major(call.inputs[1]), rows.count, rows.length,
      call.attributes.as<ops::CrossEntropy>().ignore_index, slot.tensor());
  const Fault fault = slot.read();
  check<ErrorKind::kOutOfRange>(!fault.found,
                                "a label must be in [0, {}) or be ignore_index, but got {}",
                                fault.limit, fault.value);
}

void cross_entropy_grad(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const Rows rows({x});
  Function("softmax", "cross_entropy_grad", {x.dtype(), rows.width})(
      rows.grid, call.outputs[0], x, row_major(call.inputs[1]), row_major(call.inputs[2]),
      rows.count, rows.length, call.attributes.as<ops::CrossEntropy>().ignore_index);
}

const KernelFile file([] {
  implement<softmax>(ops::kSoftmax, kFloats);
  implement<softmax_grad>(ops::kSoftmaxGrad, kFloats);
  implement<cross_entropy>(ops::kCrossEntropy, kFloats);
  implement<cross_entropy_grad>(ops::kCrossEntropyGrad, kFloats);
});

}  // namespace
}  // namespace paddle::cuda
