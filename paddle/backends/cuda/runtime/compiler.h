#pragma once

#include <string>

namespace paddle::cuda {

struct Binary {
  std::string symbol;  // of the kernel
  std::string cubin;
};

// Compiles with NVRTC, unless the user's cache on disk has the result. 90 is sm_90.
Binary compile_kernel(const char* source, const char* function, int architecture);
int compiler_version();

}  // namespace paddle::cuda
