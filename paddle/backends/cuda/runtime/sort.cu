// The one file that nvcc compiles: CUB's headers are not there for NVRTC at run time.

#include <cub/device/device_radix_sort.cuh>

#include "paddle/backends/cuda/runtime/plans.h"

namespace paddle::cuda {

void run_sort(const uint64_t* keys, const int64_t* values, uint64_t* sorted_keys,
              int64_t* sorted_values, int64_t count, int bits, Allocator& allocator) {
  size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    const cudaError_t error = cub::DeviceRadixSort::SortPairs(
        workspace, bytes, keys, sorted_keys, values, sorted_values, count, 0, bits);
    if (error == cudaSuccess) return;
    fail(Failure::kExternal, std::string("CUB reports: ") + cudaGetErrorString(error));
  };
  sort(nullptr);  // only measures
  const Workspace workspace(allocator, bytes);
  sort(workspace.data());
}

}  // namespace paddle::cuda
