#pragma once

#include <cuda.h>

#include "paddle/backends/cuda/runtime/libraries.h"

#define PADDLE_DRIVER(function) PADDLE_IMPORT(kDriver, function)

namespace paddle::cuda {

inline void check(CUresult result, Failure failure = Failure::kExternal) {
  if (result == CUDA_SUCCESS) return;
  const char* text = "an unknown error";
  PADDLE_DRIVER(cuGetErrorString)(result, &text);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? Failure::kOutOfMemory : failure,
       std::string("the NVIDIA driver reports: ") + (text ? text : "an unknown error"));
}

}  // namespace paddle::cuda
