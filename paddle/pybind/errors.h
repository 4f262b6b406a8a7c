#pragma once

#include <pybind11/pybind11.h>

#include <string_view>

namespace paddle::python {

namespace py = pybind11;

// The Python class of ErrorKind::kUncapturable.
inline PyObject* capture_error = nullptr;

// Turns the exception being handled into the Python exception that the reference would raise.
void raise_current_exception(std::string_view op);

// Runs `body` for the interpreter, which takes `failure` to mean that an exception is set.
template <class Result, class Body>
Result guarded(std::string_view op, Result failure, const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    raise_current_exception(op);
    return failure;
  }
}

template <class Body>
PyObject* guarded(std::string_view op, const Body& body) {
  return guarded<PyObject*>(op, nullptr, [&] { return body().release().ptr(); });
}

// Owns the result of a C API call, or throws the exception that it set.
inline py::object checked(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

inline const char* type_name(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

}  // namespace paddle::python
