#include "paddle/core/device.h"

#include "paddle/core/tensor.h"

namespace paddle {
namespace {

Device* devices[kDeviceKindCount][UINT8_MAX + 1];
std::atomic<Place> current_place;
std::atomic<Place (*)()> choose_place;

Device*& slot_of(Place place) { return devices[static_cast<int>(place.kind)][place.index]; }

}  // namespace

const char* name_of(DeviceKind kind) { return kind == DeviceKind::kCpu ? "cpu" : "gpu"; }

std::ostream& operator<<(std::ostream& out, Place place) {
  out << name_of(place.kind);
  return place.kind == DeviceKind::kCpu ? out : out << ':' << int{place.index};
}

Device& Device::at(Place place) {
  Device* device = slot_of(place);
  check<ErrorKind::kNotFound>(device != nullptr, "no backend serves the device {}", place);
  return *device;
}

void Device::install(Place place, Device* device) { slot_of(place) = device; }

void copy_elements(const Tensor& source, const Tensor& target) {
  Device::at(target.place().is_host() ? source.place() : target.place()).copy(source, target);
}

Place default_place() {
  if (auto* choose = choose_place.load()) [[unlikely]]
    set_default_place(choose());
  return current_place;
}

void set_default_place(Place place) {
  current_place = place;
  choose_place = nullptr;
}

void defer_default_place(Place (*choose)()) { choose_place = choose; }

}  // namespace paddle
