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

inline const Tensor& unwrap(py::handle object) {
  return reinterpret_cast<TensorObject*>(object.ptr())->tensor;
}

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
