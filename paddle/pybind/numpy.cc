#include <pybind11/numpy.h>

#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/pybind/exchange.h"
#include "paddle/pybind/tensor_object.h"

namespace paddle::python {
namespace {

// NumPy's kind of each dtype. It has no bfloat16, so Paddle uses the uint16 of the same bits.
constexpr std::string_view kKinds = "buiiiifuffcc";

DType dtype_of(const py::dtype& dtype) {
  for (int code = 0; code < kDTypeCount; ++code) {
    const auto candidate = static_cast<DType>(code);
    if (kKinds[code] == dtype.kind() && item_size(candidate) == dtype.itemsize()) return candidate;
  }
  fail("an array of dtype {} cannot be a tensor", std::string(py::str(dtype)));
}

py::dtype numpy_dtype(DType dtype) {
  static std::array<py::handle, kDTypeCount> made;
  const int code = static_cast<int>(dtype);
  if (!made[code]) made[code] = py::dtype(format("{}{}", kKinds[code], item_size(dtype))).release();
  return py::reinterpret_borrow<py::dtype>(made[code]);
}

// Whether every element is aligned and in this machine's byte order.
bool is_native(const py::array& array) {
  const auto aligned = [&](auto offset) { return offset % array.itemsize() == 0; };
  return (array.dtype().byteorder() == '=' || array.dtype().byteorder() == '|') &&
         (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) != 0 &&
         std::all_of(array.strides(), array.strides() + array.ndim(), aligned);
}

// Valid for as long as the array is.
Tensor view_of(const py::array& array, DType dtype) {
  Geometry geometry;
  for (py::ssize_t axis = 0; axis < array.ndim(); ++axis) {
    geometry.shape.push_back(array.shape(axis));
    geometry.strides.push_back(array.strides(axis) / array.itemsize());
  }
  return borrow(const_cast<void*>(array.data()), dtype, std::move(geometry),
                std::make_shared<char>());
}

}  // namespace

bool is_numpy_array(py::handle object) { return py::isinstance<py::array>(object); }

bool is_numpy_number(py::handle object) {
  static py::handle classes;
  if (!classes) {
    const py::module_ numpy = py::module_::import("numpy");
    classes = py::make_tuple(numpy.attr("number"), numpy.attr("bool_")).release();
  }
  return py::isinstance(object, classes);
}

Tensor from_numpy(py::handle object, Place place) {
  py::array array = py::reinterpret_borrow<py::object>(object);
  const DType dtype = dtype_of(array.dtype());
  const TracerMode running(nullptr);
  if (!is_native(array)) {
    // NumPy converts it straight into the tensor.
    const std::vector<py::ssize_t> shape(array.shape(), array.shape() + array.ndim());
    const Tensor copy = Tensor::empty({shape.begin(), shape.end()}, dtype);
    py::array(numpy_dtype(dtype), shape, copy.bytes(), py::none())[py::ellipsis()] = array;
    return ops::transfer(copy, place);
  }
  const Tensor view = view_of(array, dtype);
  return place.is_host() ? ops::clone(view) : ops::transfer(view, place);
}

py::object to_numpy(const Tensor& x) {
  const Tensor tensor = with_data(x);
  std::vector<py::ssize_t> shape;
  for (Dim size : tensor.shape()) shape.push_back(size.value());
  py::array array(numpy_dtype(tensor.dtype()), shape);
  if (!tensor.is_empty()) Device::at(tensor.place()).copy(tensor, view_of(array, tensor.dtype()));
  return array;
}

}  // namespace paddle::python
