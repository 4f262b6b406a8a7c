#include "paddle/core/device.h"

#include "paddle/core/error.h"

namespace paddle {
namespace {

Device* devices[kDeviceKindCount][UINT8_MAX + 1];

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

}  // namespace paddle
