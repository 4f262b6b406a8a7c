// The inner loops of `to_static`'s check that nothing a capture read has changed.

#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

enum Kind : uint8_t { kItem, kMissing, kAttribute, kContents, kLength };

std::span<PyObject* const> items_of(PyObject* sequence) {
  check<ErrorKind::kInvalidType>(PyTuple_Check(sequence) || PyList_Check(sequence),
                                 "expected a tuple or a list, but got {}", type_name(sequence));
  return {PySequence_Fast_ITEMS(sequence), static_cast<size_t>(Py_SIZE(sequence))};
}

// What cannot be read has changed.
bool is_same(PyObject* read, PyObject* expected) {
  const auto value = py::reinterpret_steal<py::object>(read);
  if (!value) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) throw py::error_already_set();
    PyErr_Clear();
  }
  return value.ptr() == expected;
}

bool has_contents(PyObject* iterable, std::span<PyObject* const> rest) {
  if (PyList_CheckExact(iterable)) return std::ranges::equal(items_of(iterable), rest);
  const auto is_next = [&](PyObject* item) {
    if (rest.empty() || rest.front() != item) return false;
    rest = rest.subspan(1);
    return true;
  };
  if (PyDict_CheckExact(iterable)) {
    PyObject* key = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(iterable, &position, &key, nullptr);) {
      if (!is_next(key)) return false;
    }
  } else {
    for (py::handle item : py::handle(iterable)) {
      if (!is_next(item.ptr())) return false;
    }
  }
  return rest.empty();
}

bool holds(py::handle fact) {
  const auto parts = items_of(fact.ptr());
  check(parts.size() == 4 && PyLong_Check(parts[0]), "a fact has a kind and three more parts");
  const auto [owner, key, expected] = std::tie(parts[1], parts[2], parts[3]);
  switch (PyLong_AsLong(parts[0])) {
    case kItem: return is_same(PyObject_GetItem(owner, key), expected);
    case kMissing: return PyDict_Check(owner) && PyDict_Contains(owner, key) == 0;
    case kAttribute: return is_same(PyObject_GetAttr(owner, key), expected);
    case kContents: return has_contents(owner, items_of(expected));
    case kLength: return py::len(owner) == py::handle(expected).cast<size_t>();
    default: return false;
  }
}

bool facts_hold(py::handle facts) {
  // By index, since reading a value may run code that changes the list.
  for (size_t i = 0; i < items_of(facts.ptr()).size(); ++i) {
    if (!holds(py::reinterpret_borrow<py::object>(items_of(facts.ptr())[i]))) return false;
  }
  return true;
}

// Versions only grow (PEP 509), and so does their sum. Python 3.13 no longer counts every write.
int64_t dict_version([[maybe_unused]] py::handle owners) {
  uint64_t sum = 0;
#if PY_VERSION_HEX < 0x030D0000
  _Py_COMP_DIAG_PUSH _Py_COMP_DIAG_IGNORE_DEPR_DECLS;
  for (PyObject* owner : items_of(owners.ptr())) {
    if (PyType_Check(owner)) owner = reinterpret_cast<PyTypeObject*>(owner)->tp_dict;
    if (!owner || !PyDict_Check(owner)) return 0;
    sum += reinterpret_cast<PyDictObject*>(owner)->ma_version_tag;
  }
  _Py_COMP_DIAG_POP;
#endif
  return static_cast<int64_t>(sum);
}

}  // namespace

void add_guards(py::module_& m) {
  def<facts_hold>(m, "facts_hold");
  def<dict_version>(m, "dict_version");
}

}  // namespace paddle::python
