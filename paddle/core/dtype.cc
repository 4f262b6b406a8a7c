#include "paddle/core/dtype.h"

#include <array>
#include <atomic>

#include "paddle/core/error.h"

namespace paddle {
namespace {

constexpr std::array<std::string_view, kDTypeCount> kNames = {
    "bool",    "uint8",    "int8",    "int16",   "int32",     "int64",
    "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};

std::atomic<DType> default_float = DType::kFloat32;

}  // namespace

std::string_view name_of(DType dtype) { return kNames[static_cast<int>(dtype)]; }

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

DType promote(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == DType::kUInt8 && b == DType::kInt8) return DType::kInt16;
  if (a == DType::kFloat16 && b == DType::kBFloat16) return DType::kFloat32;
  if (a == DType::kFloat64 && b == DType::kComplex64) return DType::kComplex128;
  return b;
}

DType real_dtype(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat32;
  return dtype == DType::kComplex128 ? DType::kFloat64 : dtype;
}

DType default_dtype() { return default_float.load(std::memory_order_relaxed); }

void set_default_dtype(DType dtype) {
  check<ErrorKind::kInvalidType>(kFloats.contains(dtype),
                                 "the default dtype must be a float type, but got {}", dtype);
  default_float = dtype;
}

}  // namespace paddle
