#pragma once

#include "paddle/autograd/node.h"
#include "paddle/pybind/errors.h"

namespace paddle::python {

// A plain CPython type: its slots cost a tenth of what a pybind11 class does.
struct TensorObject {
  PyObject base;
  Tensor tensor;
  PyObject* dict;
  PyObject* weak_references;
};

inline PyTypeObject* tensor_type = nullptr;

inline bool is_tensor(py::handle object) { return PyObject_TypeCheck(object.ptr(), tensor_type); }

inline const Tensor& held_tensor(py::handle object) {
  return reinterpret_cast<TensorObject*>(object.ptr())->tensor;
}

// Set once any thread has begun a capture. Until then, small ops skip the look at their thread.
inline bool may_capture = false;

const Tensor& lifted(const Tensor& tensor);

// The tensor that the object names here. Under a capture that is its stand-in, so captured code
// can neither read nor change the real one.
inline const Tensor& unwrap(py::handle object) {
  return may_capture ? lifted(held_tensor(object)) : held_tensor(object);
}

// The tensor with its data. Raises for a captured one, unless it follows from constants.
Tensor with_data(const Tensor& tensor);

// The tensor's one Python object, or None for an undefined tensor.
py::object wrap(Tensor tensor);

// A Python function that the tape holds.
class PythonCallback : public autograd::Callback {
 public:
  explicit PythonCallback(py::handle function)
      : function(py::reinterpret_borrow<py::object>(function)) {}
  const py::object function;
};

void add_tensor_type(py::module_& module);
// Operators, indexing and conversions to numbers.
void append_protocol_slots(std::vector<PyType_Slot>& slots);

}  // namespace paddle::python
