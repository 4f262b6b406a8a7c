#include "paddle/pybind/arguments.h"

#include <deque>

#include "paddle/backends/cuda/backend.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/optimizers.h"
#include "paddle/ops/sizes.h"
#include "paddle/pybind/exchange.h"

namespace paddle::python {
namespace {

using enum ErrorKind;

// These live as long as the process: the interpreter may be gone when static objects are destroyed.
std::array<py::handle, kDTypeCount> dtype_objects;
py::handle dtype_parser;
py::handle parsed_dtypes;  // by name
py::handle shape_class;

// A private copy, since converting an item may run code that changes a list.
py::tuple items_of(py::handle object, const char* expected) {
  check<kInvalidType>(PySequence_Check(object.ptr()) && !PyUnicode_Check(object.ptr()),
                      "expected {}, but got {}", expected, type_name(object));
  return checked(PySequence_Tuple(object.ptr()));
}

template <class List, class Item>
List list_from(py::handle object, const char* expected) {
  const py::tuple items = items_of(object, expected);
  List list;
  list.reserve(items.size());
  for (py::handle item : items) list.push_back(from_python<Item>(item));
  return list;
}

std::optional<Scalar> try_scalar(py::handle object) {
  PyObject* raw = object.ptr();
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(raw, &overflow);
    return overflow ? Scalar(from_python<double>(object)) : Scalar(value);
  }
  if (PyComplex_Check(raw))
    return Complex128(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  if (is_numpy_number(object)) {
    // Read as an array, a uint16 would be a bfloat16.
    const py::object builtin = object.attr("item")();
    check<kInvalidType>(!is_numpy_number(builtin), "no dtype holds a {}", type_name(object));
    return try_scalar(builtin);
  }
  return std::nullopt;
}

template <class Values, class Convert>
py::object list_of(const Values& values, const Convert& convert) {
  py::list list(values.size());
  Py_ssize_t i = 0;
  for (const auto& value : values) PyList_SET_ITEM(list.ptr(), i++, convert(value).release().ptr());
  return list;
}

}  // namespace

void bind_types(const py::dict& dtypes, py::object to_dtype, py::object size_class) {
  for (int code = 0; code < kDTypeCount; ++code) {
    dtype_objects[code] = py::object(dtypes[py::str(name_of(static_cast<DType>(code)))]).release();
  }
  parsed_dtypes = py::dict().release();
  dtype_parser = to_dtype.release();
  shape_class = size_class.release();
}

Tensor try_operand(py::handle object) {
  if (is_tensor(object)) return unwrap(object);
  if (const auto scalar = try_scalar(object)) return Tensor::literal(*scalar);
  if (is_dim(object)) return ops::number(object.cast<Dim>());
  if (!is_numpy_array(object)) return {};
  Tensor values = from_numpy(object);
  values.impl().placeless = true;
  return values;
}

template <>
py::handle from_python(py::handle object) {
  return object;
}

template <>
Tensor from_python(py::handle object) {
  check(is_tensor(object), "an argument must be a Tensor, but got {}", type_name(object));
  return unwrap(object);
}

template <>
OptionalTensor from_python(py::handle object) {
  return {object.is_none() ? Tensor() : from_python<Tensor>(object)};
}

template <>
Operand from_python(py::handle object) {
  Operand operand{try_operand(object)};
  check(static_cast<bool>(operand), "an argument must be a Tensor or a number, but got {}",
        type_name(object));
  return operand;
}

template <>
Tensors from_python(py::handle object) {
  return list_from<Tensors, Tensor>(object, "a list of tensors");
}

template <>
OptionalTensors from_python(py::handle object) {
  return list_from<OptionalTensors, OptionalTensor>(object, "a list of tensors");
}

template <>
bool from_python(py::handle object) {
  const int truth = PyObject_IsTrue(object.ptr());
  if (truth < 0) throw py::error_already_set();
  return truth;
}

template <>
int64_t from_python(py::handle object) {
  check<kInvalidType>(PyIndex_Check(object.ptr()), "expected an integer, but got {}",
                      type_name(object));
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (value == -1 && PyErr_Occurred()) throw py::error_already_set();
  check(overflow == 0, "an integer is too big: it does not fit in 64 bits");
  return value;
}

template <>
double from_python(py::handle object) {
  check<kInvalidType>(PyNumber_Check(object.ptr()), "expected a number, but got {}",
                      type_name(object));
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred()) throw py::error_already_set();
  return value;
}

template <>
std::vector<double> from_python(py::handle object) {
  return list_from<std::vector<double>, double>(object, "a list of numbers");
}

template <>
Scalar from_python(py::handle object) {
  if (const auto scalar = try_scalar(object)) return *scalar;
  return with_data(from_python<Operand>(object)).item();
}

template <>
std::string_view from_python(py::handle object) {
  check<kInvalidType>(PyUnicode_Check(object.ptr()), "expected a string, but got {}",
                      type_name(object));
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (!text) throw py::error_already_set();
  return {text, static_cast<size_t>(size)};
}

template <>
Dim from_python(py::handle object) {
  if (PyLong_CheckExact(object.ptr())) return from_python<int64_t>(object);
  if (is_dim(object)) return object.cast<Dim>();
  if (!is_tensor(object) || unwrap(object).has_data()) return from_python<int64_t>(object);
  const Tensor& x = unwrap(object);
  check<kInvalidType>(kIntegral.contains(x.dtype()) && product(x.shape()) == 1,
                      "expected one integer, but got {} values of shape {}", x.dtype(), x.shape());
  return ops::read_sizes(x.rank() > 1 ? ops::view_as(x, {}) : x)[0];
}

template <>
Shape from_python(py::handle object) {
  if (PyLong_CheckExact(object.ptr()) || is_dim(object)) return {from_python<Dim>(object)};
  const bool is_list = PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
  const Tensor values = is_list ? Tensor() : try_operand(object);
  if (!values) return list_from<Shape, Dim>(object, "an integer or a list of integers");
  return ops::read_sizes(values);
}

template <>
Ints from_python(py::handle object) {
  Ints values;
  for (Dim size : from_python<Shape>(object)) values.push_back(size.value());
  return values;
}

template <>
ops::Rates from_python(py::handle object) {
  const py::tuple items = items_of(object, "a list of numbers");
  if (may_capture && std::any_of(items.begin(), items.end(), is_tensor)) {
    Tensors rates;
    for (py::handle item : items) {
      rates.push_back(ops::view_as(ops::cast(from_python<Operand>(item), DType::kFloat64), {1}));
    }
    return {ops::concat(rates, 0)};
  }
  const Tensor rates = Tensor::empty({std::ssize(items)}, DType::kFloat64);
  std::transform(items.begin(), items.end(), rates.data<double>(), from_python<double>);
  return {rates};
}

template <>
Place from_python(py::handle object) {
  if (object.is_none()) return default_place();
  if (is_tensor(object)) return unwrap(object).place();
  const auto kind = from_python<std::string_view>(object);
  if (kind == "cpu") return {};
  check(kind == "gpu", "a device must be 'cpu' or 'gpu', but got '{}'", kind);
  cuda::runtime();
  return cuda::kGpu;
}

template <>
DType from_python(py::handle object) {
  const auto find = [](py::handle dtype) {
    return std::ranges::find(dtype_objects, dtype.ptr(),
                             [](py::handle each) { return each.ptr(); });
  };
  auto* found = find(object);
  if (found == dtype_objects.end()) {
    check<kPreconditionNotMet>(static_cast<bool>(dtype_parser), "bind_types has not been called");
    const bool is_name = PyUnicode_CheckExact(object.ptr());
    const py::handle known = is_name ? PyDict_GetItem(parsed_dtypes.ptr(), object.ptr()) : nullptr;
    found = find(known ? known : dtype_parser(object));
    check<kInvalidType>(found != dtype_objects.end(), "{} is not a supported dtype",
                        std::string(py::repr(object)));
    if (is_name && !known) parsed_dtypes[object] = *found;
  }
  return static_cast<DType>(found - dtype_objects.begin());
}

py::object to_python(Dim size) { return size.is_known() ? py::int_(size.value()) : py::cast(size); }

py::object to_python(DType dtype) {
  check<kPreconditionNotMet>(static_cast<bool>(dtype_parser), "bind_types has not been called");
  return py::reinterpret_borrow<py::object>(dtype_objects[static_cast<int>(dtype)]);
}

py::object to_python(const Scalar& value) {
  if (value.dtype() == DType::kBool) return py::bool_(value.to<bool>());
  if (value.dtype() == DType::kInt64) return py::int_(value.to<int64_t>());
  if (value.dtype() == DType::kFloat64) return py::float_(value.to<double>());
  return checked(
      PyComplex_FromDoubles(value.to<Complex128>().real(), value.to<Complex128>().imag()));
}

py::object to_python(const Shape& shape) {
  // A list subclass, filled without the cost of calling the class.
  auto* type = shape_class ? reinterpret_cast<PyTypeObject*>(shape_class.ptr()) : &PyList_Type;
  py::object sizes = checked(type->tp_alloc(type, 0));
  for (Dim size : shape) {
    if (PyList_Append(sizes.ptr(), to_python(size).ptr()) < 0) throw py::error_already_set();
  }
  return sizes;
}

py::object to_python(const Ints& values) {
  return list_of(values, [](int64_t value) { return py::int_(value); });
}

py::object to_python(TensorList tensors) { return list_of(tensors, wrap); }

void add_function(py::module_& module, const std::string& name, FastFunction function,
                  py::handle context) {
  // CPython keeps pointers to both.
  static auto& definitions = *new std::deque<std::pair<std::string, PyMethodDef>>;
  auto& [kept_name, definition] = definitions.emplace_back(name, PyMethodDef());
  definition = {kept_name.c_str(), reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)),
                METH_FASTCALL, nullptr};
  module.add_object(definition.ml_name, checked(PyCFunction_NewEx(&definition, context.ptr(),
                                                                  module.attr("__name__").ptr())));
}

}  // namespace paddle::python
