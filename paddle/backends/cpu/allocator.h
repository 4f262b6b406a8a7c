#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

namespace paddle::cpu {

// Keeps freed blocks for reuse: faulting in fresh pages costs several times more than filling
// them. The cache is bounded by FLAGS_cpu_allocator_cache_mb, and by what was ever in use at once.
class CachingAllocator {
 public:
  struct Stats {
    size_t allocated = 0, peak = 0, cached = 0;
  };

  CachingAllocator();

  // Aligned to 64 bytes.
  void* allocate(size_t bytes);
  void deallocate(void* block, size_t bytes);
  void empty_cache();
  Stats stats();

 private:
  struct Bin {
    std::vector<void*> blocks;
    uint64_t last_use = 0;
  };

  size_t room_for_cache(size_t size) const;
  size_t class_to_take(size_t index) const;
  void* obtain(size_t size);
  void shrink_to(size_t bytes);

  std::mutex mutex_;
  std::array<Bin, 512> bins_;               // by size class
  std::span<std::byte> unused_;             // the rest of the latest shared mapping
  std::unordered_map<void*, size_t> lent_;  // the true class of a block that serves a smaller one
  uint64_t clock_ = 0;
  Stats stats_;
};

CachingAllocator& allocator();

namespace detail {
void* take_scratch(size_t bytes);
void return_scratch(void* block, size_t bytes);
}  // namespace detail

// A kernel's uninitialised temporary array, which ends on the thread that made it. A small one
// comes from that thread's own stack, whose memory is still in its processor's cache and needs no
// lock.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count)
      : bytes_(count * sizeof(T)), data_(static_cast<T*>(detail::take_scratch(bytes_))) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { detail::return_scratch(data_, bytes_); }

  T* data() const { return data_; }
  T& operator[](int64_t i) const { return data_[i]; }

 private:
  size_t bytes_;
  T* data_;
};

}  // namespace paddle::cpu
