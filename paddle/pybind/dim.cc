// Sizes and numbers that are not known until a program runs.

#include "paddle/pybind/dim.h"

#include <pybind11/stl.h>

#include "paddle/ir/capture.h"
#include "paddle/ops/sizes.h"
#include "paddle/ops/views.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

constexpr std::array<std::string_view, 5> kKindNames = {"symbol", "add", "mul", "floordiv", "min"};

py::object not_implemented() { return py::reinterpret_borrow<py::object>(Py_NotImplemented); }

Tensor as_number(Tensor x) {
  x.impl().literal = true;
  return x;
}

DType widest_of_kind(DType dtype) {
  if (dtype == DType::kBool) return dtype;
  return kIntegers.contains(dtype) ? DType::kInt64 : promote(dtype, DType::kFloat64);
}

bool is_integer(py::handle object) {
  return is_dim(object) ||
         (!is_tensor(object) && PyIndex_Check(object.ptr()) && !PySequence_Check(object.ptr()));
}

py::object on_numbers(const ops::Elementwise& op, py::handle a, py::handle b) {
  if (is_tensor(a) || is_tensor(b)) return not_implemented();
  const Tensor operands[] = {try_operand(a), try_operand(b)};
  if (!operands[0] || !operands[1]) return not_implemented();
  return wrap(operands[0].is_literal() && operands[1].is_literal() ? call_on_numbers(op, operands)
                                                                   : op.call(operands));
}

// Integers stay sizes where `exact` says how.
void def_arithmetic(py::class_<Dim>& type, const std::string& name, const ops::Elementwise& op,
                    Dim (*exact)(Dim, Dim) = nullptr) {
  const auto apply = [&op, exact](py::handle a, py::handle b) {
    if (!exact || !is_integer(a) || !is_integer(b)) return on_numbers(op, a, b);
    return to_python(exact(from_python<Dim>(a), from_python<Dim>(b)));
  };
  type.def(("__" + name + "__").c_str(), apply);
  type.def(("__r" + name + "__").c_str(),
           [apply](py::handle a, py::handle b) { return apply(b, a); });
}

// `answers` are for a less than, equal to and greater than b.
void def_comparison(py::class_<Dim>& type, const char* name, const ops::Elementwise& op,
                    std::array<bool, 3> answers) {
  type.def(name, [&op, answers](py::handle a, py::handle b) -> py::object {
    const ir::Capture* capture = ir::current_capture();
    bool is_at_hand = capture && capture->knows(from_python<Dim>(a));
    if (is_integer(b)) {
      const Dim gap = from_python<Dim>(a) - from_python<Dim>(b);
      const std::array possible = {!gap.is_nonnegative(),
                                   !(gap - 1).is_nonnegative() && !(-1 - gap).is_nonnegative(),
                                   !(0 - gap).is_nonnegative()};
      std::set<bool> outcomes;
      for (size_t i = 0; i < 3; ++i) {
        if (possible[i]) outcomes.insert(answers[i]);
      }
      if (outcomes.size() == 1) return py::bool_(*outcomes.begin());
      is_at_hand = is_at_hand && capture->knows(from_python<Dim>(b));
    }
    // Away from their program, sizes are equal only if they are the same.
    if (!is_at_hand && answers[0] == answers[2]) return py::bool_(answers[0]);
    return on_numbers(op, a, b);
  });
}

py::tuple expression(Dim size) {
  const auto [kind, a, b] = size.parts();
  const std::string_view name = kKindNames[static_cast<int>(kind)];
  if (kind == Dim::Kind::kSymbol) return py::make_tuple(name, to_python(a));
  return py::make_tuple(name, to_python(a), to_python(b));
}

py::object compose(std::string_view name, py::handle a, py::handle b) {
  const auto* kind = std::find(kKindNames.begin() + 1, kKindNames.end(), name);
  check(kind != kKindNames.end(), "sizes have no operation '{}'", name);
  return to_python(Dim::of(static_cast<Dim::Kind>(kind - kKindNames.begin()), from_python<Dim>(a),
                           from_python<Dim>(b)));
}

py::object as_size(py::handle value) {
  if (is_dim(value) || (is_tensor(value) && !unwrap(value).has_data()))
    return to_python(from_python<Dim>(value));
  return checked(PyNumber_Index(value.ptr()));
}

Tensor number(const Operand& value) {
  check(value.rank() == 0, "a number has no axes, but got the shape {}", value.shape());
  return as_number(ops::view_as(ops::cast(value, widest_of_kind(value.dtype())), {}));
}

bool is_captured(const Tensor& x) {
  return !x.has_data() && !(modes().tracer && ir::current_capture()->is_constant(x));
}

void require(const Operand& condition, std::string_view message) {
  ops::require(condition, message);
}

}  // namespace

Tensor call_on_numbers(const ops::Elementwise& op, TensorList operands) {
  if (std::ranges::any_of(operands, [](const Tensor& x) { return x.rank() > 0; }))
    return op.call(operands);
  DType dtype = &op == &ops::divide ? DType::kFloat64 : DType::kBool;
  if (&op == &ops::add || &op == &ops::subtract || &op == &ops::neg) dtype = DType::kInt64;
  for (const Tensor& operand : operands) dtype = promote(dtype, widest_of_kind(operand.dtype()));
  Tensors wide;
  for (const Tensor& operand : operands)
    wide.push_back(ops::view_as(ops::cast(operand, dtype), {}));
  return as_number(op.call(wide));
}

void add_dim(py::module_& m) {
  py::class_<Dim> type(m, "Dim", py::is_final());
  dim_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  type.def(py::init([](bool is_signed) { return Dim::fresh(is_signed); }),
           py::arg("signed") = false);
  type.def_property_readonly("signed", &Dim::has_signed_symbol);
  type.def("expression", expression).def_static("of", compose);
  def_arithmetic(type, "add", ops::add, [](Dim a, Dim b) { return a + b; });
  def_arithmetic(type, "sub", ops::subtract, [](Dim a, Dim b) { return a - b; });
  def_arithmetic(type, "mul", ops::multiply, [](Dim a, Dim b) { return a * b; });
  def_arithmetic(type, "floordiv", ops::floor_divide, [](Dim a, Dim b) { return a / b; });
  def_arithmetic(type, "mod", ops::remainder, [](Dim a, Dim b) { return a - a / b * b; });
  def_arithmetic(type, "truediv", ops::divide);
  def_arithmetic(type, "pow", ops::pow);
  def_comparison(type, "__lt__", ops::less_than, {true, false, false});
  def_comparison(type, "__le__", ops::less_equal, {true, true, false});
  def_comparison(type, "__eq__", ops::equal, {false, true, false});
  def_comparison(type, "__ne__", ops::not_equal, {true, false, true});
  def_comparison(type, "__ge__", ops::greater_equal, {false, true, true});
  def_comparison(type, "__gt__", ops::greater_than, {false, false, true});
  type.def("__neg__", [](Dim size) { return to_python(0 - size); });
  type.def("__pos__", [](Dim size) { return size; });
  type.def("__abs__", [](Dim size) { return to_python(max(size, 0 - size)); });
  type.def("__bool__", [](Dim size) { return !modes().tracer || ops::presume_nonzero(size); });
  for (const char* name : {"__index__", "__int__", "__float__"}) type.def(name, &Dim::value);
  type.def("__hash__", [](const Dim& size) { return Dim::Hash()(size); });
  type.def("__deepcopy__", [](py::object self, py::handle) { return self; });
  type.def("__copy__", [](py::object self) { return self; });
  type.def("__repr__", [](Dim) { return "-1"; });  // as PaddlePaddle shows an unknown size
  type.def("formula", [](Dim size) { return format("{}", size); });
  type.attr("__array_ufunc__") = py::none();

  def<as_size>(m, "as_size");
  def<ops::sizes>(m, "sizes");
  def<number>(m, "number");
  def<is_captured>(m, "is_captured");
  def<require>(m, "require");
}

}  // namespace paddle::python
