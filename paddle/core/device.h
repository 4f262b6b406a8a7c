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
};

const char* name_of(DeviceKind kind);
std::ostream& operator<<(std::ostream& out, Place place);

// What the core needs from a backend, apart from the kernels that it registers.
class Device {
 public:
  virtual ~Device() = default;

  virtual void* allocate(size_t bytes) = 0;
  virtual void deallocate(void* data, size_t bytes) = 0;
  // Copies between any strides, broadcasting and casting the source.
  virtual void copy(const Tensor& source, const Tensor& target) = 0;

  static Device& at(Place place);
  static void install(Place place, Device* device);
};

}  // namespace paddle
