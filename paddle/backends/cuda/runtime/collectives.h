#pragma once

#include "paddle/backends/cuda/runtime/driver.h"

// NCCL, which is loaded by the first of these calls. The caller has made the context current.
namespace paddle::cuda {

void make_nccl_id(char* id);
Communicator* open_nccl(const char* id, int rank, int size, CUcontext context);

}  // namespace paddle::cuda
