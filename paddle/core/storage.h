#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "paddle/core/device.h"
#include "paddle/core/dtype.h"
#include "paddle/core/ref.h"
#include "paddle/core/small_vector.h"

namespace paddle {

// The bytes behind a tensor and all of its views. They are allocated on first use.
//
// A kernel may leave an image channels-last. That is a fact of the storage, which the strides of
// its tensors don't show: `data()` converts it to row-major, once and for all aliases, and only
// kernels that ask through `Tensor::physical()` meet the other layout.
class Storage final : public RefCounted, public Recycled<Storage> {
 public:
  struct ChannelsLast {
    Ref<Storage> elements;  // [batch, pixels, channels]
    DType dtype;
    int64_t batch, channels, pixels;
  };

  Storage(Place place, size_t bytes) : bytes_(bytes), place_(place) {}
  // Borrows memory that stays valid for as long as `owner` lives.
  Storage(Place place, void* data, size_t bytes, std::shared_ptr<void> owner);
  ~Storage() override;

  std::byte* data() {
    std::byte* data = data_.load(std::memory_order_acquire);
    return data ? data : materialize();
  }
  size_t bytes() const { return bytes_; }
  Place place() const { return place_; }
  bool is_borrowed() const { return owner_ != nullptr; }
  const std::shared_ptr<void>& owner() const { return owner_; }

  bool is_row_major() const { return data_.load(std::memory_order_acquire) != nullptr; }
  std::optional<ChannelsLast> channels_last() const;
  // Whether nobody has read or written it, so that its layout is still open.
  bool is_untouched() const { return !is_row_major() && version() == 0 && !channels_last(); }
  void set_channels_last(ChannelsLast layout);

  // Counts in-place writes, so that autograd notices when a saved value is overwritten.
  uint32_t version() const { return version_.load(std::memory_order_relaxed); }
  void bump_version() { version_.fetch_add(1, std::memory_order_relaxed); }

  // Whether the version counts every write: not so once other libraries can reach the memory.
  bool is_versioned() const { return !is_borrowed() && !exposed_; }
  void expose() { exposed_ = true; }

  // Bytes that were made from these, such as packed weights. They are kept until the next write.
  using CopyKey = SmallVector<int64_t, 16>;
  Ref<Storage> find_copy(const CopyKey& key) const;
  void keep_copy(const CopyKey& key, uint32_t version, Ref<Storage> copy);

 private:
  struct Copy {
    CopyKey key;
    uint32_t version;
    Ref<Storage> bytes;
  };

  static constexpr size_t kInlineBytes = 64;
  static constexpr size_t kMostCopies = 4;

  std::byte* materialize();
  std::byte* allocate();

  std::atomic<uint32_t> version_ = 0;
  std::atomic<std::byte*> data_ = nullptr;
  size_t bytes_;
  Place place_;
  std::atomic<bool> exposed_ = false;
  mutable std::atomic_flag busy_;  // guards allocation, `channels_last_` and `copies_`
  std::unique_ptr<ChannelsLast> channels_last_;
  std::unique_ptr<std::vector<Copy>> copies_;
  std::shared_ptr<void> owner_;
  alignas(16) std::byte inline_[kInlineBytes];  // scalars and tiny host tensors skip the allocator
};

}  // namespace paddle
