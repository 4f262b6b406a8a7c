#pragma once

#include "paddle/dispatch/primitive.h"

namespace paddle::cpu {

// For a fused kernel that leaves part of its work to the kernel of what it fused.
inline void run_kernel(const Primitive& primitive, TensorList inputs, Attributes attributes,
                       Tensor output) {
  primitive.kernels[static_cast<int>(DeviceKind::kCpu)].run({inputs, attributes, {&output, 1}});
}

}  // namespace paddle::cpu
