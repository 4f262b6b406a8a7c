#include "paddle/backends/cpu/allocator.h"

#include <glog/logging.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "paddle/core/error.h"
#include "paddle/core/flags.h"

namespace paddle::cpu {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kSmallestMapping = size_t{64} << 10;  // smaller blocks come from malloc
constexpr size_t kSharedMapping = 16 * kHugePage;
constexpr size_t kLargest = size_t{1} << 60;
constexpr size_t kAlwaysCacheable = size_t{64} << 20;
// A block may stand in for one of at least a quarter of its size.
constexpr size_t kLendingClasses = 17;

// Eight classes per doubling waste at most an eighth of a block.
size_t class_of(size_t bytes) {
  const size_t last_line = (std::max<size_t>(bytes, 1) - 1) / kAlignment;
  const int shift = std::max(static_cast<int>(std::bit_width(last_line)) - 4, 0);
  return size_t{8} * shift + (last_line >> shift);
}

size_t size_of_class(size_t index) {
  const size_t shift = std::max<size_t>(index / 8, 1) - 1;
  return ((index - 8 * shift + 1) << shift) * kAlignment;
}

// Huge pages need an aligned address, so this maps more and trims both ends.
std::span<std::byte> map_huge_pages(size_t size) {
  void* mapping =
      mmap(nullptr, size + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return {};
  const size_t head = -reinterpret_cast<uintptr_t>(mapping) % kHugePage;
  std::byte* block = static_cast<std::byte*>(mapping) + head;
  if (head > 0) munmap(mapping, head);
  munmap(block + size, kHugePage - head);
  madvise(block, size, MADV_HUGEPAGE);
  return {block, size};
}

void give_back(void* block, size_t size) {
  ASAN_UNPOISON_MEMORY_REGION(block, size);

  if (size < kSmallestMapping) return std::free(block);
  munmap(block, size);
}

class ScratchStack {
 public:
  ScratchStack() = default;
  ScratchStack(const ScratchStack&) = delete;
  ScratchStack& operator=(const ScratchStack&) = delete;
  ~ScratchStack() {
    if (!memory_.empty()) give_back(memory_.data(), memory_.size());
  }

  // Null if it has no room.
  std::byte* push(size_t bytes) {
    if (bytes >= kHugePage || footprint(bytes) > kHugePage - top_) return nullptr;
    if (memory_.empty()) {
      memory_ = map_huge_pages(kHugePage);
      if (memory_.empty()) return nullptr;
      ASAN_POISON_MEMORY_REGION(memory_.data(), memory_.size());
    }
    std::byte* block = &memory_[std::exchange(top_, top_ + footprint(bytes))];
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    ++blocks_;
    return block;
  }

  // False if the block is not from here.
  bool pop(void* block, size_t bytes) {
    const size_t offset =
        reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(memory_.data());
    if (offset >= memory_.size()) return false;
    ASAN_POISON_MEMORY_REGION(block, footprint(bytes));
    if (offset + footprint(bytes) == top_) top_ = offset;
    if (--blocks_ == 0) top_ = 0;
    return true;
  }

 private:
  static size_t footprint(size_t bytes) { return (bytes / kAlignment + 1) * kAlignment; }

  std::span<std::byte> memory_;
  size_t top_ = 0, blocks_ = 0;
};

thread_local ScratchStack scratch_stack;

}  // namespace

void* detail::take_scratch(size_t bytes) {
  void* block = scratch_stack.push(bytes);
  return block ? block : allocator().allocate(bytes);
}

void detail::return_scratch(void* block, size_t bytes) {
  if (!scratch_stack.pop(block, bytes)) allocator().deallocate(block, bytes);
}

CachingAllocator& allocator() {
  static auto* instance = new CachingAllocator;  // never freed: tensors may outlive static objects
  return *instance;
}

CachingAllocator::CachingAllocator() {
  const auto unlock = [] { allocator().mutex_.unlock(); };
  const auto prepare = [] {
    allocator().mutex_.lock();
    // A child would share the cached blocks, so that reusing one copied it, small page by small
    // page.
    allocator().shrink_to(0);
  };
  pthread_atfork(prepare, unlock, unlock);
}

void* CachingAllocator::obtain(size_t size) {
  if (size < kSmallestMapping) return std::aligned_alloc(kAlignment, size);
  if (size >= kHugePage) return map_huge_pages(size).data();
  // Blocks in between share huge pages. Each is whole small pages, which on Arm may be 64 KB, and
  // so can be unmapped alone.
  size += -size % getpagesize();
  if (unused_.size() < size) {
    if (!unused_.empty()) munmap(unused_.data(), unused_.size());
    unused_ = map_huge_pages(kSharedMapping);
  }
  return unused_.empty() ? nullptr : std::exchange(unused_, unused_.subspan(size)).data();
}

// Blocks of shapes that have gone out of use must make room, so that memory levels off.
size_t CachingAllocator::room_for_cache(size_t size) const {
  const size_t needed = stats_.allocated + size;
  const size_t peak = std::max(stats_.peak, needed);
  return peak + peak / 2 + kAlwaysCacheable - needed;
}

// With a full cache, a larger block is better than a new one: a model of many sizes would give up
// blocks in each run, and fault them in again in the next.
size_t CachingAllocator::class_to_take(size_t index) const {
  const size_t size = size_of_class(index);
  if (!bins_[index].blocks.empty() || size < kSmallestMapping ||
      stats_.cached <= room_for_cache(size))
    return index;
  for (size_t larger = index + 1; larger < std::min(index + kLendingClasses, bins_.size());
       ++larger) {
    if (!bins_[larger].blocks.empty()) return larger;
  }
  return index;
}

void* CachingAllocator::allocate(size_t bytes) {
  const size_t wanted = class_of(std::min(bytes, kLargest));
  const std::scoped_lock lock(mutex_);
  const size_t index = class_to_take(wanted);
  const size_t size = size_of_class(index);
  Bin& bin = bins_[index];
  bin.last_use = ++clock_;
  void* block = nullptr;
  if (!bin.blocks.empty()) {
    block = bin.blocks.back();
    if (index != wanted) lent_[block] = index;
    bin.blocks.pop_back();
    stats_.cached -= size;
  } else {
    shrink_to(room_for_cache(size));
    block = obtain(size);
    if (!block) {
      shrink_to(0);
      block = obtain(size);
    }
    check<ErrorKind::kResourceExhausted>(block != nullptr, "cannot allocate {} bytes", bytes);
    VLOG(4) << "obtained a block of " << size << " bytes";
  }
  stats_.allocated += size;
  stats_.peak = std::max(stats_.peak, stats_.allocated);
  // In a build with AddressSanitizer, only the bytes that were asked for may be touched.
  ASAN_POISON_MEMORY_REGION(block, size);
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
  return block;
}

void CachingAllocator::deallocate(void* block, size_t bytes) {
  size_t index = class_of(bytes);
  const std::scoped_lock lock(mutex_);
  if (!lent_.empty()) {
    if (const auto loan = lent_.extract(block)) index = loan.mapped();
  }
  const size_t size = size_of_class(index);
  ASAN_POISON_MEMORY_REGION(block, size);
  stats_.allocated -= size;
  try {
    bins_[index].blocks.push_back(block);
  } catch (const std::bad_alloc&) {  // destructors call this, also when memory has run out
    return give_back(block, size);
  }

  stats_.cached += size;
  shrink_to(FLAGS_cpu_allocator_cache_mb << 20);
}

void CachingAllocator::shrink_to(size_t bytes) {
  while (stats_.cached > bytes) {
    const auto stalest = std::ranges::min_element(
        bins_, {}, [](const Bin& bin) { return bin.blocks.empty() ? UINT64_MAX : bin.last_use; });
    const size_t size = size_of_class(stalest - bins_.begin());
    for (; stats_.cached > bytes && !stalest->blocks.empty(); stats_.cached -= size) {
      give_back(stalest->blocks.back(), size);
      stalest->blocks.pop_back();
    }
  }
}

void CachingAllocator::empty_cache() {
  const std::scoped_lock lock(mutex_);
  shrink_to(0);
}

CachingAllocator::Stats CachingAllocator::stats() {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

}  // namespace paddle::cpu
