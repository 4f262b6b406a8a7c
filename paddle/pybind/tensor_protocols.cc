// Operators, indexing, and conversions to numbers.

#include "paddle/autograd/history.h"
#include "paddle/ir/capture.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/indexing.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/matmul.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/dim.h"
#include "paddle/pybind/exchange.h"

namespace paddle::python {
namespace {

using enum ErrorKind;

py::object not_implemented() { return py::reinterpret_borrow<py::object>(Py_NotImplemented); }

bool is_list(py::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

bool needs_gradient(py::handle object, int depth = 0) {
  if (is_tensor(object)) return autograd::requires_grad(unwrap(object));
  if (depth > kMaxRank || !(PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())))
    return false;
  const std::span items(PySequence_Fast_ITEMS(object.ptr()),
                        PySequence_Fast_GET_SIZE(object.ptr()));
  return std::ranges::any_of(items,
                             [&](PyObject* item) { return needs_gradient(item, depth + 1); });
}

bool is_captured_list(py::handle list) {
  return std::any_of(list.begin(), list.end(),
                     [](py::handle item) { return is_tensor(item) || is_dim(item); });
}

Tensor stacked(py::handle list) {
  Tensors items;
  DType dtype = DType::kBool;
  for (py::handle item : list) {
    items.push_back(try_operand(item));
    check<kUncapturable>(static_cast<bool>(items.back()), "cannot capture a list that holds a {}",
                         type_name(item));
    dtype = promote(dtype, items.back().dtype());
  }
  for (Tensor& item : items) item = ops::cast(item, dtype);
  return ops::stack(items, 0);
}

// A list beside a tensor holds numbers that nobody gave a dtype, so they yield as one number would.
Tensor operand_or_list(py::handle object) {
  if (Tensor operand = try_operand(object); operand || !is_list(object)) return operand;
  check(!modes().grad || !needs_gradient(object),
        "a list would drop the gradients of its tensors; stack them first");
  Tensor values = modes().tracer && is_captured_list(object) ? stacked(object) : from_numpy(object);
  values.impl().literal = true;
  return values;
}

PyObject* binary(const ops::Elementwise& op, PyObject* left, PyObject* right) {
  return guarded(op.name(), [&] {
    const Tensor operands[] = {operand_or_list(left), operand_or_list(right)};
    if (!operands[0] || !operands[1]) return not_implemented();
    return wrap(operands[0].is_literal() && operands[1].is_literal() ? call_on_numbers(op, operands)
                                                                     : op.call(operands));
  });
}

PyObject* unary(const ops::Elementwise& op, PyObject* self) {
  return guarded(op.name(), [&] {
    const Tensor& x = unwrap(self);
    return wrap(x.is_literal() ? call_on_numbers(op, {x}) : op(x));
  });
}

PyObject* power(PyObject* base, PyObject* exponent, PyObject* modulus) {
  return modulus == Py_None ? binary(ops::pow, base, exponent) : not_implemented().release().ptr();
}

PyObject* matmul(PyObject* left, PyObject* right) {
  return guarded("matmul", [&] {
    const Tensor x = try_operand(left);
    const Tensor y = try_operand(right);
    return x && y ? wrap(ops::matmul(x, y)) : not_implemented();
  });
}

PyObject* compare(PyObject* self, PyObject* other, int relation) {
  const std::array by_relation = {&ops::less_than, &ops::less_equal,   &ops::equal,
                                  &ops::not_equal, &ops::greater_than, &ops::greater_equal};
  return binary(*by_relation[relation], self, other);
}

// The reference asserts these.
void require(bool condition, const char* what, const Tensor& x) {
  if (condition) return;
  PyErr_SetString(PyExc_AssertionError, format("{}, but the shape is {}", what, x.shape()).c_str());
  throw py::error_already_set();
}

const Tensor& single(PyObject* self) {
  const Tensor& x = unwrap(self);
  require(x.numel() == 1, "only a tensor of one element is a number or a condition", x);
  return x;
}

Scalar only_element(PyObject* self) { return with_data(single(self)).item(); }

int to_bool(PyObject* self) {
  return guarded<int>("bool", -1, [&] {
    const Tensor& x = single(self);
    return x.has_data() ? x.item().to<bool>() : static_cast<ir::Capture&>(tracer()).truth(x);
  });
}

PyObject* to_float(PyObject* self) {
  return guarded("float", [&] { return py::float_(only_element(self).to<double>()); });
}

PyObject* to_int(PyObject* self) {
  return guarded("int",
                 [&] { return checked(PyNumber_Long(to_python(only_element(self)).ptr())); });
}

PyObject* to_index(PyObject* self) {
  return guarded("index", [&] {
    const Tensor& x = unwrap(self);
    check<kInvalidType>(kIntegral.contains(x.dtype()) && x.numel() == 1,
                        "expected one integer, but got {} values of shape {}", x.dtype(),
                        x.shape());
    return py::int_(with_data(x).item().to<int64_t>());
  });
}

Py_ssize_t length(PyObject* self) {
  return guarded<Py_ssize_t>("len", -1, [&] {
    require(unwrap(self).rank() > 0, "len() needs a tensor with an axis", unwrap(self));
    return unwrap(self).size(0);
  });
}

Py_hash_t hash(PyObject* self) { return reinterpret_cast<Py_hash_t>(self); }

Dim position(PyObject* bound) {
  if (may_capture && (is_dim(bound) || (is_tensor(bound) && !unwrap(bound).has_data())))
    return from_python<Dim>(bound);
  check(PyIndex_Check(bound), "a slice must hold integers, but got {}", type_name(bound));
  const Py_ssize_t clamped = PyNumber_AsSsize_t(bound, nullptr);
  if (clamped == -1 && PyErr_Occurred()) throw py::error_already_set();
  return std::clamp<int64_t>(clamped, -ops::kFarPosition, ops::kFarPosition);
}

std::optional<Dim> slice_bound(PyObject* bound) {
  return bound == Py_None ? std::nullopt : std::optional(position(bound));
}

ops::IndexItem index_item(py::handle item) {
  if (PyLong_CheckExact(item.ptr()) || is_dim(item)) return position(item.ptr());
  if (PySlice_Check(item.ptr())) {
    const auto* slice = reinterpret_cast<PySliceObject*>(item.ptr());
    return ops::Slice{slice_bound(slice->start), slice_bound(slice->stop),
                      slice_bound(slice->step).value_or(1).value()};
  }
  if (item.is_none()) return ops::NewAxis{};
  if (item.ptr() == Py_Ellipsis) return ops::Ellipsis{};
  Tensor index = operand_or_list(item);
  if (!index && PyIndex_Check(item.ptr())) return position(item.ptr());
  if (index && index.is_empty() && is_list(item)) index = ops::cast(index, DType::kInt64);
  check(index && kIntegral.contains(index.dtype()),
        "an index is made of integers, bools, slices, None and ..., but got {}",
        index ? name_of(index.dtype()) : type_name(item));
  if (index.rank() == 0 && index.dtype() != DType::kBool) {
    if (!index.has_data()) return from_python<Dim>(item);
    return Dim(std::clamp(index.item().to<int64_t>(), -ops::kFarPosition, ops::kFarPosition));
  }
  return index;
}

ops::Index parse_index(py::handle key) {
  if (!PyTuple_Check(key.ptr())) return {index_item(key)};
  ops::Index index;
  for (py::handle item : py::reinterpret_borrow<py::tuple>(key)) index.push_back(index_item(item));
  return index;
}

PyObject* get_item(PyObject* self, PyObject* key) {
  return guarded("getitem", [&] { return wrap(ops::get_item(unwrap(self), parse_index(key))); });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  return guarded("setitem", -1, [&] {
    check<kInvalidType>(value != nullptr, "a tensor's elements cannot be deleted");
    const Tensor source = operand_or_list(value);
    check<kInvalidType>(static_cast<bool>(source), "cannot assign a {}", type_name(value));
    ops::set_item(unwrap(self), parse_index(key), source);
    return 0;
  });
}

}  // namespace

void append_protocol_slots(std::vector<PyType_Slot>& slots) {
  const auto add = [&](int slot, auto function) {
    slots.push_back({slot, reinterpret_cast<void*>(+function)});
  };
  using O = PyObject*;
  add(Py_nb_add, [](O a, O b) { return binary(ops::add, a, b); });
  add(Py_nb_subtract, [](O a, O b) { return binary(ops::subtract, a, b); });
  add(Py_nb_multiply, [](O a, O b) { return binary(ops::multiply, a, b); });
  add(Py_nb_true_divide, [](O a, O b) { return binary(ops::divide, a, b); });
  add(Py_nb_floor_divide, [](O a, O b) { return binary(ops::floor_divide, a, b); });
  add(Py_nb_remainder, [](O a, O b) { return binary(ops::remainder, a, b); });
  add(Py_nb_and, [](O a, O b) { return binary(ops::bitwise_and, a, b); });
  add(Py_nb_or, [](O a, O b) { return binary(ops::bitwise_or, a, b); });
  add(Py_nb_xor, [](O a, O b) { return binary(ops::bitwise_xor, a, b); });
  add(Py_nb_lshift, [](O a, O b) { return binary(ops::bitwise_left_shift, a, b); });
  add(Py_nb_rshift, [](O a, O b) { return binary(ops::bitwise_right_shift, a, b); });
  add(Py_nb_negative, [](O x) { return unary(ops::neg, x); });
  add(Py_nb_absolute, [](O x) { return unary(ops::abs, x); });
  add(Py_nb_invert, [](O x) { return unary(ops::bitwise_not, x); });
  add(Py_nb_power, power);
  add(Py_nb_matrix_multiply, matmul);
  add(Py_tp_richcompare, compare);
  add(Py_nb_bool, to_bool);
  add(Py_nb_float, to_float);
  add(Py_nb_int, to_int);
  add(Py_nb_index, to_index);
  add(Py_tp_hash, hash);
  add(Py_mp_length, length);
  add(Py_mp_subscript, get_item);
  add(Py_mp_ass_subscript, set_item);
  // With these it is a sequence too, for `reversed` and for NumPy.
  add(Py_sq_length, length);
  add(Py_sq_item, [](O self, Py_ssize_t i) { return get_item(self, py::int_(i).ptr()); });
}

}  // namespace paddle::python
