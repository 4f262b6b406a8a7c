#pragma once

#include <unordered_map>
#include <vector>

#include "paddle/backends/cuda/runtime/driver.h"

namespace paddle::cuda {

// Memory comes from a pool of the driver's, which keeps what is freed and remaps it against
// fragmentation. Small blocks are reused before they get there, to save the call. All work is on
// one stream, so a block may be handed out again while its last kernel is still queued.
class Allocator {
 public:
  explicit Allocator(CUdevice device);

  void* allocate(size_t bytes);
  void deallocate(void* block, size_t bytes) noexcept;
  void empty_cache();
  MemoryStats stats() const;

 private:
  void return_small_blocks() noexcept;

  CUmemoryPool pool_ = nullptr;
  size_t capacity_ = 0;
  std::unordered_map<size_t, std::vector<void*>> small_blocks_;  // by their exact size
  size_t small_bytes_ = 0, allocated_ = 0, peak_ = 0;
};

// Temporary memory for a library call.
class Workspace {
 public:
  Workspace(Allocator& allocator, size_t bytes)
      : allocator_(allocator), bytes_(bytes), data_(allocator.allocate(bytes)) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { allocator_.deallocate(data_, bytes_); }

  void* data() const { return data_; }

 private:
  Allocator& allocator_;
  size_t bytes_;
  void* data_;
};

}  // namespace paddle::cuda
