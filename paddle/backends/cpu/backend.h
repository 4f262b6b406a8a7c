#pragma once

#include <optional>
#include <string>

#include "paddle/core/dtype.h"

namespace paddle::cpu {

// Installs the device, and the kernels for the best instruction set that this processor has.
void install();

const char* instruction_set();
std::optional<std::string> onednn_version();
// Measured now, on all threads.
double fma_peak_gflops(DType dtype);

// A file of kernels adds itself with `const KernelFile file(function);`, and `install` calls that.
struct KernelFile {
  explicit KernelFile(void (*register_kernels)());
};

}  // namespace paddle::cpu
