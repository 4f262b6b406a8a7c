#pragma once

#include <bit>
#include <cstdint>

namespace paddle {

// Storage-only 16-bit floats: arithmetic happens in float. The conversions round to nearest even
// and use selects alone, so loops over them vectorise.

struct BFloat16 {
  uint16_t bits;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = word + 0x7FFF + ((word >> 16) & 1);
    bits = (value != value ? word | 0x400000 : rounded) >> 16;
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

struct Float16 {
  uint16_t bits;

  Float16() = default;
  explicit Float16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7FFFFFFF;
    const uint32_t normal = (magnitude - kRebias + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
    // Adding 0.5 leaves the value, rounded to multiples of 2^-24, in the low mantissa bits.
    const uint32_t subnormal =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000;
    const uint32_t finite = magnitude < 0x38800000 ? subnormal : normal;
    const uint32_t special = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
    bits = ((word >> 16) & 0x8000) | (magnitude >= 0x47800000 ? special : finite);
  }
  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7FFF;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 2 * kRebias : kRebias);
    const auto subnormal =
        std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    return std::bit_cast<float>((uint32_t{bits} >> 15 << 31) |
                                (magnitude < 0x400 ? subnormal : normal));
  }

 private:
  static constexpr uint32_t kRebias = (127 - 15) << 23;
};

}  // namespace paddle
