// Elementwise ops as Python functions: those of the catalog, and those that Python defines.

#include "paddle/ops/elementwise.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

enum class Form : uint8_t { kPlain, kInPlace, kWide };

// Runs in float64, and gives the dtype of the first operand, or float32 for integers.
Tensor call_wide(const ops::Elementwise& op, TensorList operands) {
  for (const Tensor& x : operands) {
    check<ErrorKind::kInvalidType>(kReals.contains(x.dtype()), "x must be real, but is {}",
                                   x.dtype());
  }
  const DType first = operands[0].dtype();
  return apply1(ops::kElementwise, operands,
                ops::ElementwiseAttributes{&op, DType::kFloat64,
                                           kFloats.contains(first) ? first : DType::kFloat32});
}

// `context` holds the op's address.
template <Form kForm>
PyObject* call_elementwise(PyObject* context, PyObject* const* arguments, Py_ssize_t count) {
  const auto& op = *static_cast<const ops::Elementwise*>(PyLong_AsVoidPtr(context));
  return guarded(op.name(), [&] {
    check<ErrorKind::kInvalidType>(count == op.arity(), "takes {} arguments, but got {}",
                                   op.arity(), count);
    Tensors operands;
    for (PyObject* argument : std::span(arguments, count)) {
      const bool needs_tensor = operands.empty() && (kForm != Form::kPlain || count == 1);
      operands.push_back(needs_tensor ? from_python<Tensor>(argument)
                                      : from_python<Operand>(argument));
    }
    if (kForm == Form::kPlain) return wrap(op.call(operands));
    if (kForm == Form::kWide) return wrap(call_wide(op, operands));
    op.call_in_place(operands);
    return wrap(operands[0]);
  });
}

template <Form kForm>
void add(py::module_& module, const std::string& name, const ops::Elementwise& op) {
  add_function(module, name, call_elementwise<kForm>,
               checked(PyLong_FromVoidPtr(const_cast<ops::Elementwise*>(&op))));
}

expr::Term traced(const py::tuple& step, const std::vector<expr::Term>& earlier) {
  const auto name = from_python<std::string_view>(step[0]);
  std::vector<expr::Term> operands;
  for (const py::handle operand : py::list(step[1])) {
    operands.push_back(PyFloat_Check(operand.ptr()) ? from_python<double>(operand)
                                                    : earlier.at(from_python<int64_t>(operand)));
  }
  if (name == "detach") return {expr::Opcode::kDetach, operands.at(0)};
  const auto catalog = ops::elementwise_catalog();
  const auto op = std::ranges::find(catalog, name, &ops::Elementwise::name);
  check(op != catalog.end() && std::cmp_equal((*op)->arity(), operands.size()),
        "the catalog has no {} of {} operands", name, operands.size());
  return (*op)->expression().inlined([&](int position) { return operands[position]; });
}

py::object define_elementwise(std::string_view name, std::string_view kind, int64_t arity,
                              py::handle steps) {
  using enum ops::TypeRule;
  check(kind == "floating" || kind == "arithmetic" || kind == "predicate" || kind == "wide" ||
            kind == "update",
        "'{}' is not a kind of formula", kind);
  const py::list items(py::reinterpret_borrow<py::object>(steps));
  check(1 <= arity && arity <= 16 && !items.empty(), "needs 1 to 16 operands, and a step");
  expr::Expression expression([&] {
    std::vector<expr::Term> terms;
    terms.reserve(arity + items.size());
    for (int i = 0; i < arity; ++i) terms.push_back(expr::Term::input(i));
    for (const py::handle step : items) terms.push_back(traced(step.cast<py::tuple>(), terms));
    return terms.back();
  });
  const auto rule = kind == "arithmetic"  ? kArithmetic
                    : kind == "predicate" ? kComparison
                                          : kFloating;
  // Tapes and programs point to it, so it lives as long as the process.
  const auto& op = *new ops::Elementwise(std::string(name), rule, static_cast<int>(arity),
                                         std::move(expression));
  py::module_ holder = checked(PyModule_New("paddle._C"));
  (kind == "wide"     ? add<Form::kWide>
   : kind == "update" ? add<Form::kInPlace>
                      : add<Form::kPlain>)(holder, op.name(), op);
  return holder.attr(op.name().c_str());
}

}  // namespace

void add_formulas(py::module_& module) {
  for (const ops::Elementwise* op : ops::elementwise_catalog()) {
    add<Form::kPlain>(module, op->name(), *op);
    add<Form::kInPlace>(module, op->name() + "_", *op);
  }
  def<define_elementwise>(module, "define_elementwise");
}

}  // namespace paddle::python
