#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>

namespace paddle {

class Tensor;

enum class DeviceKind : uint8_t { kCpu, kGpu };
inline constexpr int kDeviceKindCount = 2;

struct Place {
  DeviceKind kind = DeviceKind::kCpu;
  uint8_t index = 0;

  bool operator==(const Place&) const = default;
  bool is_host() const { return kind == DeviceKind::kCpu; }
};

const char* name_of(DeviceKind kind);
std::ostream& operator<<(std::ostream& out, Place place);

// What the core needs from a backend, apart from the kernels that it registers.
class Device {
 public:
  virtual ~Device() = default;

  virtual void* allocate(size_t bytes) = 0;
  virtual void deallocate(void* data, size_t bytes) = 0;
  // Copies between any strides, broadcasting and casting the source. Either may be on the host.
  virtual void copy(const Tensor& source, const Tensor& target) = 0;

  static Device& at(Place place);
  static void install(Place place, Device* device);
};

// `Device::copy`, on whichever device can reach both tensors.
void copy_elements(const Tensor& source, const Tensor& target);

// Where new tensors go, for the whole process. Unless it was set, `choose` decides on first use.
Place default_place();
void set_default_place(Place place);
void defer_default_place(Place (*choose)());

}  // namespace paddle
