#include "paddle/pybind/errors.h"

#include "paddle/core/error.h"

namespace paddle::python {
namespace {

PyObject* exception_class(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidArgument: return PyExc_ValueError;
    case ErrorKind::kInvalidType: return PyExc_TypeError;
    case ErrorKind::kOutOfRange: return PyExc_IndexError;
    case ErrorKind::kResourceExhausted: return PyExc_MemoryError;
    case ErrorKind::kUnimplemented: return PyExc_NotImplementedError;
    case ErrorKind::kFatal: return PyExc_SystemError;
    case ErrorKind::kExternal: return PyExc_OSError;
    case ErrorKind::kUncapturable: return capture_error;
    default: return PyExc_RuntimeError;
  }
}

}  // namespace

void raise_current_exception(std::string_view op) {
  try {
    throw;
  } catch (Error& error) {
    if (!op.empty()) error.blame(op);
    PyErr_SetString(exception_class(error.kind()), error.what());
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::length_error&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace paddle::python
