#pragma once

#include "paddle/pybind/tensor_object.h"

// Conversions between Python objects and the parameters and results of C++ functions.
namespace paddle::python {

// A parameter that takes None, as an undefined tensor.
struct OptionalTensor : Tensor {};
struct OptionalTensors : Tensors {};
// A parameter that also takes a number or an array.
struct Operand : Tensor {};

// Hands over the classes that the Python package defines.
void bind_types(const py::dict& dtypes, py::object to_dtype, py::object size_class);

// Undefined if the object is nothing like a tensor.
Tensor try_operand(py::handle object);

template <class T>
T from_python(py::handle object);
template <>
bool from_python(py::handle object);
template <>
int64_t from_python(py::handle object);
template <>
double from_python(py::handle object);
template <>
Dim from_python(py::handle object);
template <>
Shape from_python(py::handle object);
template <>
Tensor from_python(py::handle object);
template <>
Operand from_python(py::handle object);
template <>
OptionalTensor from_python(py::handle object);

// The class of unknown sizes.
inline PyTypeObject* dim_type = nullptr;
inline bool is_dim(py::handle object) { return Py_TYPE(object.ptr()) == dim_type; }

py::object to_python(Dim size);
py::object to_python(DType dtype);
py::object to_python(const Scalar& value);
py::object to_python(const Shape& shape);
py::object to_python(const Ints& values);
py::object to_python(TensorList tensors);
inline py::object to_python(const Tensors& tensors) { return to_python(TensorList(tensors)); }
inline py::object to_python(Tensor tensor) { return wrap(std::move(tensor)); }
inline py::object to_python(py::object object) { return object; }
template <class T>
  requires std::is_arithmetic_v<T>
py::object to_python(T value) {
  return py::cast(value);
}

// What holds an argument for the length of a call, where the parameter only borrows it.
template <class Parameter, bool kOptional>
struct Holder : std::remove_cvref<Parameter> {};
template <>
struct Holder<const Tensor&, true> : std::type_identity<OptionalTensor> {};
template <bool kOptional>
struct Holder<TensorList, kOptional> : std::conditional<kOptional, OptionalTensors, Tensors> {};
template <>
struct Holder<std::span<const double>, false> : std::type_identity<std::vector<double>> {};

// Tensors at the positions `kOptional` may be None.
template <size_t... kOptional, class Result, class... Parameters>
py::object call_converted(Result (*function)(Parameters...), PyObject* const* arguments,
                          Py_ssize_t count) {
  check<ErrorKind::kInvalidType>(count == sizeof...(Parameters), "takes {} arguments, but got {}",
                                 sizeof...(Parameters), count);
  static constexpr Slots kTakesNone{kOptional...};
  auto held = [&]<size_t... i>(std::index_sequence<i...>) {
    return std::tuple{
        from_python<typename Holder<Parameters, kTakesNone.has(i)>::type>(arguments[i])...};
  }(std::index_sequence_for<Parameters...>());
  if constexpr (std::is_void_v<Result>) {
    std::apply(function, held);
    return py::none();
  } else {
    return to_python(std::apply(function, held));
  }
}

// Adds a function that takes positional arguments by fastcall.
using FastFunction = PyObject* (*)(PyObject* context, PyObject* const* arguments, Py_ssize_t count);
void add_function(py::module_& module, const std::string& name, FastFunction function,
                  py::handle context);

template <auto kFunction, size_t... kOptional>
void def(py::module_& module, const char* name) {
  static const char* op = name;
  const FastFunction entry = [](PyObject*, PyObject* const* arguments, Py_ssize_t count) {
    return guarded(op, [&] { return call_converted<kOptional...>(kFunction, arguments, count); });
  };
  add_function(module, name, entry, module);
}

}  // namespace paddle::python
