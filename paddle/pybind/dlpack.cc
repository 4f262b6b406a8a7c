#include <dlpack/dlpack.h>

#include "paddle/ops/elementwise.h"
#include "paddle/pybind/exchange.h"

namespace paddle::python {
namespace {

template <class Managed>
constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* kFreshName = kVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* kUsedName = kVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

constexpr std::array<uint8_t, kDTypeCount> kTypeCodes = {
    kDLBool,  kDLUInt,   kDLInt,   kDLInt,   kDLInt,     kDLInt,
    kDLFloat, kDLBfloat, kDLFloat, kDLFloat, kDLComplex, kDLComplex};

DLDataType type_of(DType dtype) {
  return {kTypeCodes[static_cast<int>(dtype)], static_cast<uint8_t>(8 * item_size(dtype)), 1};
}

DType dtype_of(DLDataType type) {
  for (int code = 0; code < kDTypeCount; ++code) {
    const DLDataType ours = type_of(static_cast<DType>(code));
    if (ours.code == type.code && ours.bits == type.bits && type.lanes == 1)
      return static_cast<DType>(code);
  }
  fail("no dtype has the DLPack type code {} with {} bits", int{type.code}, int{type.bits});
}

template <class Managed>
py::object export_as(const Tensor& tensor) {
  struct Export {
    Managed managed{};
    Tensor tensor;
    Ints sizes, strides;
  };
  auto owner =
      std::make_unique<Export>(Export{.tensor = tensor.alias(), .strides = tensor.strides()});
  for (Dim size : tensor.shape()) owner->sizes.push_back(size.value());
  Managed& managed = owner->managed;
  managed.dl_tensor = {tensor.bytes(),
                       {kDLCPU, 0},
                       tensor.rank(),
                       type_of(tensor.dtype()),
                       owner->sizes.data(),
                       owner->strides.data(),
                       0};
  managed.manager_ctx = owner.get();
  managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
  if constexpr (kVersioned<Managed>) managed.version = {DLPACK_MAJOR_VERSION, 0};

  py::object capsule = checked(PyCapsule_New(&managed, kFreshName<Managed>, [](PyObject* self) {
    if (!PyCapsule_IsValid(self, kFreshName<Managed>)) return;  // a consumer took it over
    auto* unclaimed = static_cast<Managed*>(PyCapsule_GetPointer(self, kFreshName<Managed>));
    unclaimed->deleter(unclaimed);
  }));
  std::ignore = owner.release();
  return capsule;
}

template <class Managed>
Tensor import_as(py::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), kFreshName<Managed>));
  bool read_only = false;
  if constexpr (kVersioned<Managed>) {
    check(managed->version.major == DLPACK_MAJOR_VERSION, "DLPack {} is not supported",
          managed->version.major);
    read_only = managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY;
  }
  const DLTensor& source = managed->dl_tensor;
  check(source.device.device_type == kDLCPU,
        "the memory must be on the CPU, but its DLPack device type is {}",
        static_cast<int>(source.device.device_type));
  const DType dtype = dtype_of(source.dtype);
  Geometry geometry{Shape(source.shape, source.shape + source.ndim)};
  geometry.strides = source.strides ? Ints(source.strides, source.strides + source.ndim)
                                    : row_major_strides(geometry.shape);
  void* data = static_cast<std::byte*>(source.data) + source.byte_offset;
  check(reinterpret_cast<uintptr_t>(data) % item_size(real_dtype(dtype)) == 0,
        "the memory is not aligned for {}; copy it first", dtype);

  PyCapsule_SetName(capsule.ptr(), kUsedName<Managed>);
  const std::shared_ptr<Managed> owner(managed, [](Managed* self) {
    if (self->deleter) self->deleter(self);
  });
  const Tensor tensor = borrow(data, dtype, std::move(geometry), owner);
  return read_only ? ops::clone(tensor) : tensor;
}

}  // namespace

Tensor borrow(void* data, DType dtype, Geometry geometry, std::shared_ptr<void> owner) {
  const auto [low, high] = geometry.extent();
  geometry.offset = -low;
  void* start = static_cast<std::byte*>(data) + low * item_size(dtype);
  return {Ref<Storage>::make(Place(), start, (high - low) * item_size(dtype), std::move(owner)),
          dtype, std::move(geometry)};
}

py::object to_dlpack(const Tensor& tensor, bool versioned) {
  check<ErrorKind::kUncapturable>(tensor.has_data(), "a captured tensor has no memory");
  check<ErrorKind::kUnimplemented>(tensor.place().is_host(),
                                   "only CPU memory can be shared, but the tensor is on {}",
                                   tensor.place());
  tensor.storage().expose();
  return versioned ? export_as<DLManagedTensorVersioned>(tensor)
                   : export_as<DLManagedTensor>(tensor);
}

Tensor from_dlpack(py::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), kFreshName<DLManagedTensorVersioned>)) {
    return import_as<DLManagedTensorVersioned>(capsule);
  }
  check(PyCapsule_IsValid(capsule.ptr(), kFreshName<DLManagedTensor>),
        "expected a DLPack capsule that has not been used, but got {}", type_name(capsule));
  return import_as<DLManagedTensor>(capsule);
}

}  // namespace paddle::python
