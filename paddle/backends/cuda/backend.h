#pragma once

#include <optional>
#include <string>
#include <vector>

#include "paddle/backends/cuda/runtime/interface.h"
#include "paddle/core/device.h"

// The GPU backend has two halves. This folder plans kernels from tensors and needs no toolkit;
// runtime/ is a shared library that talks to CUDA, and kernels/ is the source that it compiles.
namespace paddle::cuda {

// The first GPU that CUDA_VISIBLE_DEVICES shows is the one in use.
inline constexpr Place kGpu{DeviceKind::kGpu, 0};

// Registers the kernels, and makes the GPU the default place if it turns out to be usable. Loads
// nothing. NVIDIA's pip packages are looked for under `package_folders`.
void install(std::vector<std::string> package_folders);

// Why no GPU can be used, or nothing if one can. The first call loads CUDA.
const std::optional<std::string>& obstacle();
// Raises the obstacle, if there is one.
Runtime& runtime();

// For machines without a GPU: kernels are compiled for these architectures and never run, so that
// tensors on the GPU read as zeros. It must come before any other use.
void compile_only(std::vector<int> architectures);

}  // namespace paddle::cuda
