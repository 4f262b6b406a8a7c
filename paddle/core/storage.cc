#include "paddle/core/storage.h"

#include "paddle/core/flag_lock.h"
#include "paddle/core/tensor.h"

namespace paddle {

Storage::Storage(Place place, void* data, size_t bytes, std::shared_ptr<void> owner)
    : data_(data ? static_cast<std::byte*>(data) : inline_),
      bytes_(bytes),
      place_(place),
      owner_(std::move(owner)) {}

Storage::~Storage() {
  std::byte* data = data_.load(std::memory_order_relaxed);
  if (data && data != inline_ && !owner_) Device::at(place_).deallocate(data, bytes_);
}

std::optional<Storage::ChannelsLast> Storage::channels_last() const {
  if (is_row_major()) return std::nullopt;
  const FlagLock lock(busy_);
  return channels_last_ ? std::optional(*channels_last_) : std::nullopt;
}

void Storage::set_channels_last(ChannelsLast layout) {
  channels_last_ = std::make_unique<ChannelsLast>(std::move(layout));
}

Ref<Storage> Storage::find_copy(const CopyKey& key) const {
  const FlagLock lock(busy_);
  if (!copies_ || !is_versioned()) return {};
  const auto found = std::ranges::find(*copies_, key, &Copy::key);
  return found != copies_->end() && found->version == version() ? found->bytes : Ref<Storage>();
}

void Storage::keep_copy(const CopyKey& key, uint32_t version, Ref<Storage> copy) {
  if (!is_versioned()) return;
  const FlagLock lock(busy_);
  if (!copies_) copies_ = std::make_unique<std::vector<Copy>>();
  std::erase_if(*copies_,
                [&](const Copy& old) { return old.version != version || old.key == key; });
  if (copies_->size() == kMostCopies) copies_->erase(copies_->begin());
  copies_->push_back({key, version, std::move(copy)});
}

std::byte* Storage::allocate() {
  if (bytes_ <= kInlineBytes && place_.kind == DeviceKind::kCpu) return inline_;
  return static_cast<std::byte*>(Device::at(place_).allocate(bytes_));
}

std::byte* Storage::materialize() {
  const FlagLock lock(busy_);
  if (std::byte* data = data_.load(std::memory_order_relaxed)) return data;
  std::byte* data = allocate();
  if (channels_last_) {
    // Kernels that are reading the old layout hold `elements` themselves.
    const auto& [elements, dtype, batch, channels, pixels] = *channels_last_;
    const Shape shape = {batch, channels, pixels};
    const auto target = Ref<Storage>::make(place_, data, bytes_, std::make_shared<char>());
    Device::at(place_).copy(Tensor(elements, dtype, {shape, {pixels * channels, 1, channels}}),
                            Tensor(target, dtype, {shape, row_major_strides(shape)}));
    channels_last_.reset();
  }
  data_.store(data, std::memory_order_release);
  return data;
}

}  // namespace paddle
