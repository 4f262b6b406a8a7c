#include "paddle/backends/cuda/runtime/allocator.h"

#include <algorithm>

namespace paddle::cuda {
namespace {

constexpr size_t kSmallBlockBytes = size_t{4} << 20;
constexpr size_t kSmallCacheBytes = size_t{512} << 20;
constexpr size_t kSmallCacheSizes = 4096;

// A failure here is of the whole context, and the next call that can raise will report it.
void free_block(void* block) noexcept {
  PADDLE_DRIVER(cuMemFreeAsync)(reinterpret_cast<CUdeviceptr>(block), nullptr);
}

}  // namespace

Allocator::Allocator(CUdevice device) {
  CUmemPoolProps properties{.allocType = CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, {device}};
  check(PADDLE_DRIVER(cuMemPoolCreate)(&pool_, &properties));
  cuuint64_t kept = UINT64_MAX;
  check(PADDLE_DRIVER(cuMemPoolSetAttribute)(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept));
  check(PADDLE_DRIVER(cuDeviceTotalMem)(&capacity_, device));
}

void* Allocator::allocate(size_t bytes) {
  bytes = std::max<size_t>(bytes, 1);
  void* block = nullptr;
  if (const auto bin = small_blocks_.find(bytes);
      bin != small_blocks_.end() && !bin->second.empty()) {
    block = bin->second.back();
    bin->second.pop_back();
    small_bytes_ -= bytes;
  } else {
    const auto request = [&] {
      if (bytes > capacity_ - allocated_) return CUDA_ERROR_OUT_OF_MEMORY;
      return PADDLE_DRIVER(cuMemAllocFromPoolAsync)(reinterpret_cast<CUdeviceptr*>(&block), bytes,
                                                    pool_, nullptr);
    };
    CUresult result = request();
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      empty_cache();
      result = request();
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      fail(Failure::kOutOfMemory,
           "cannot allocate " + std::to_string(bytes) + " bytes on the GPU, where tensors hold " +
               std::to_string(allocated_) + " of " + std::to_string(capacity_));
    }
    check(result);
  }
  peak_ = std::max(peak_, allocated_ += bytes);
  return block;
}

void Allocator::deallocate(void* block, size_t bytes) noexcept {
  bytes = std::max<size_t>(bytes, 1);
  allocated_ -= bytes;
  if (bytes > kSmallBlockBytes) return free_block(block);
  small_blocks_[bytes].push_back(block);
  small_bytes_ += bytes;
  if (small_bytes_ > kSmallCacheBytes || small_blocks_.size() > kSmallCacheSizes) {
    return_small_blocks();
  }
}

void Allocator::return_small_blocks() noexcept {
  for (const auto& [bytes, blocks] : small_blocks_) std::ranges::for_each(blocks, free_block);
  small_blocks_.clear();
  small_bytes_ = 0;
}

void Allocator::empty_cache() {
  return_small_blocks();
  check(PADDLE_DRIVER(cuStreamSynchronize)(nullptr));
  check(PADDLE_DRIVER(cuMemPoolTrimTo)(pool_, 0));
}

MemoryStats Allocator::stats() const {
  cuuint64_t reserved = 0;
  check(
      PADDLE_DRIVER(cuMemPoolGetAttribute)(pool_, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved));
  return {allocated_, peak_, reserved};
}

}  // namespace paddle::cuda
