#pragma once

#include "paddle/core/tensor.h"
#include "paddle/pybind/errors.h"

// NumPy arrays are copied. DLPack shares memory.
namespace paddle::python {

bool is_numpy_array(py::handle object);
bool is_numpy_number(py::handle object);
// Takes whatever `numpy.asarray` does.
// The result has data even under a capture, where it serves as a constant.
Tensor from_numpy(py::handle object, Place place = {});
py::object to_numpy(const Tensor& tensor);

py::object to_dlpack(const Tensor& tensor, bool versioned);
Tensor from_dlpack(py::handle capsule);

// A tensor over memory that `owner` keeps alive.
Tensor borrow(void* data, DType dtype, Geometry geometry, std::shared_ptr<void> owner);

}  // namespace paddle::python
