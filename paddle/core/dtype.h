#pragma once

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include "paddle/core/half.h"

namespace paddle {

// Ordered by kind, then by width.
enum class DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
};
inline constexpr int kDTypeCount = 12;

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

class DTypeSet {
 public:
  constexpr DTypeSet(std::initializer_list<DType> dtypes = {}) {
    for (DType dtype : dtypes) bits_ |= 1U << static_cast<int>(dtype);
  }
  constexpr bool contains(DType dtype) const { return (bits_ >> static_cast<int>(dtype)) & 1; }
  constexpr DTypeSet operator|(DTypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  uint32_t bits_ = 0;
};

inline constexpr DTypeSet kIntegers = {DType::kUInt8, DType::kInt8, DType::kInt16, DType::kInt32,
                                       DType::kInt64};
inline constexpr DTypeSet kIntegral = kIntegers | DTypeSet{DType::kBool};
inline constexpr DTypeSet kHalves = {DType::kFloat16, DType::kBFloat16};
inline constexpr DTypeSet kWideFloats = {DType::kFloat32, DType::kFloat64};
inline constexpr DTypeSet kFloats = kHalves | kWideFloats;
inline constexpr DTypeSet kComplexes = {DType::kComplex64, DType::kComplex128};
inline constexpr DTypeSet kReals = kIntegral | kFloats;
inline constexpr DTypeSet kInexact = kFloats | kComplexes;
inline constexpr DTypeSet kAllDTypes = kReals | kComplexes;

// Calls `visitor.template operator()<T>()` with the C++ type of `dtype`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::kBool: return visitor.template operator()<bool>();
    case DType::kUInt8: return visitor.template operator()<uint8_t>();
    case DType::kInt8: return visitor.template operator()<int8_t>();
    case DType::kInt16: return visitor.template operator()<int16_t>();
    case DType::kInt32: return visitor.template operator()<int32_t>();
    case DType::kInt64: return visitor.template operator()<int64_t>();
    case DType::kFloat16: return visitor.template operator()<Float16>();
    case DType::kBFloat16: return visitor.template operator()<BFloat16>();
    case DType::kFloat32: return visitor.template operator()<float>();
    case DType::kFloat64: return visitor.template operator()<double>();
    case DType::kComplex64: return visitor.template operator()<Complex64>();
    case DType::kComplex128: break;
  }
  return visitor.template operator()<Complex128>();
}

template <class T>
inline constexpr DType kDTypeOf = [] {
  int code = 0;
  while (!visit_dtype(static_cast<DType>(code), []<class U>() { return std::is_same_v<T, U>; })) {
    ++code;
  }
  return static_cast<DType>(code);
}();

constexpr int64_t item_size(DType dtype) {
  return visit_dtype(dtype, []<class T>() -> int64_t { return sizeof(T); });
}

// The element conversion behind every cast. Complex to real keeps the real part.
template <class To, class From>
To convert(From value) {
  constexpr DType kTo = kDTypeOf<To>;
  constexpr DType kFrom = kDTypeOf<From>;
  if constexpr (kTo == kFrom) {
    return value;
  } else if constexpr (kHalves.contains(kFrom)) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (kTo == DType::kBool) {
    return value != From(0);
  } else if constexpr (kComplexes.contains(kFrom) && !kComplexes.contains(kTo)) {
    return convert<To>(value.real());
  } else if constexpr (kHalves.contains(kTo)) {
    return To(static_cast<float>(value));
  } else if constexpr (kFloats.contains(kFrom) && kIntegers.contains(kTo) && sizeof(To) < 4) {
    return static_cast<To>(static_cast<int32_t>(value));  // wraps, whatever the vector width
  } else {
    return static_cast<To>(value);
  }
}

std::string_view name_of(DType dtype);
std::ostream& operator<<(std::ostream& out, DType dtype);

// The smallest dtype of the higher kind that holds both.
DType promote(DType a, DType b);
DType real_dtype(DType dtype);
// Half types compute and keep statistics in float32.
inline DType widened(DType dtype) { return kHalves.contains(dtype) ? DType::kFloat32 : dtype; }

DType default_dtype();
void set_default_dtype(DType dtype);

}  // namespace paddle
