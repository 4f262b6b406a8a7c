// The inner loops of `to_static`'s check that nothing a capture read has changed. They compare by
// identity.

#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

// Tuples, since reading a value may run code that could change a list.
std::span<PyObject* const> items_of(py::handle tuple) {
  check<ErrorKind::kInvalidType>(PyTuple_Check(tuple.ptr()), "expected a tuple, but got {}",
                                 type_name(tuple));
  return {PySequence_Fast_ITEMS(tuple.ptr()), static_cast<size_t>(PyTuple_GET_SIZE(tuple.ptr()))};
}

template <PyObject* (*kRead)(PyObject*, PyObject*)>
bool same(py::handle owners, py::handle keys, py::handle expected) {
  const auto values = items_of(expected);
  check(items_of(owners).size() == values.size() && items_of(keys).size() == values.size(),
        "needs as many owners and keys as values");
  for (size_t i = 0; i < values.size(); ++i) {
    const auto value = py::reinterpret_steal<py::object>(
        kRead(PyTuple_GET_ITEM(owners.ptr(), i), PyTuple_GET_ITEM(keys.ptr(), i)));
    if (!value) {
      if (!PyErr_ExceptionMatches(PyExc_Exception)) throw py::error_already_set();
      PyErr_Clear();
    }
    if (value.ptr() != values[i]) return false;
  }
  return true;
}

bool same_contents(py::handle iterables, py::handle expected) {
  auto rest = items_of(expected);
  const auto is_next = [&](PyObject* item) {
    if (rest.empty() || rest.front() != item) return false;
    rest = rest.subspan(1);
    return true;
  };
  for (PyObject* iterable : items_of(iterables)) {
    if (PyDict_CheckExact(iterable)) {
      PyObject* key = nullptr;
      for (Py_ssize_t position = 0; PyDict_Next(iterable, &position, &key, nullptr);) {
        if (!is_next(key)) return false;
      }
    } else if (PyList_CheckExact(iterable)) {
      const std::span items(PySequence_Fast_ITEMS(iterable), PyList_GET_SIZE(iterable));
      if (!std::ranges::all_of(items, is_next)) return false;
    } else {
      for (py::handle item : py::handle(iterable)) {
        if (!is_next(item.ptr())) return false;
      }
    }
  }
  return rest.empty();
}

}  // namespace

void add_guards(py::module_& m) {
  def<same<PyObject_GetItem>>(m, "same_items");
  def<same<PyObject_GetAttr>>(m, "same_attributes");
  def<same_contents>(m, "same_contents");
}

}  // namespace paddle::python
