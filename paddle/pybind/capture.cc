// Captures, the functions that they give, and control flow.

#include "paddle/ir/capture.h"

#include <pybind11/stl.h>

#include "paddle/dispatch/apply.h"
#include "paddle/ir/control.h"
#include "paddle/ir/passes/passes.h"
#include "paddle/ir/regions.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

using namespace py::literals;
using ir::Capture;
using ir::Function;
using CaptureRef = std::shared_ptr<Capture>;

// The innermost line that is not the package's own.
std::string user_location() {
  static const std::string package = [] {
    const auto file = py::module_::import("paddle").attr("__file__").cast<std::string>();
    return file.substr(0, file.find_last_of("/\\") + 1);
  }();
  for (auto frame =
           py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
       frame;) {
    auto* raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const auto code =
        py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw)));
    const char* file = PyUnicode_AsUTF8(reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename);
    if (!file) PyErr_Clear();
    if (file && !std::string_view(file).starts_with(package)) {
      return file + (':' + std::to_string(PyFrame_GetLineNumber(raw)));
    }
    frame = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
  }
  return {};
}

CaptureRef current() {
  return modes().tracer ? ir::current_capture()->shared_from_this() : nullptr;
}

// What keeps this thread's captures alive. The thread's own state lets go of it under the lock.
py::list thread_captures() {
  const auto state = py::reinterpret_borrow<py::dict>(PyThreadState_GetDict());
  constexpr const char* kKey = "paddle.captures";
  if (!state.contains(kKey)) state[kKey] = py::list(py::make_tuple(py::none()));
  return state[kKey];
}

// The first of the thread's captures is the current one, and the rest wait to be so again.
CaptureRef set_capture(const CaptureRef& capture) {
  may_capture = true;
  CaptureRef previous = current();
  modes().tracer = capture.get();
  thread_captures()[0] = capture;
  return previous;
}

CaptureRef make_capture(bool nested, bool differentiable) {
  if (nested) tracer();
  return std::make_shared<Capture>(Capture::Options{.parent = nested ? current() : nullptr,
                                                    .differentiable = differentiable || nested,
                                                    .locate = user_location});
}

Shape shape_with_unknowns(const py::iterable& sizes) {
  Shape shape;
  for (py::handle size : sizes) {
    shape.push_back(size.is_none() ? Dim::fresh() : from_python<Dim>(size));
    check(may_be_at_most(0, shape.back()), "a size must not be negative, but got {}", shape.back());
  }
  return shape;
}

// These reach a capture that need not be the current one.
Tensors held_tensors(py::handle list) {
  const TracerMode as_they_are(nullptr);
  return from_python<Tensors>(list);
}

py::object finish(Capture& capture, py::handle outputs, bool for_test) {
  auto [function, externals] = capture.finish(held_tensors(outputs), for_test);
  for (Tensor& external : externals) external = capture.original_of(external);
  return py::make_tuple(function, to_python(externals));
}

ir::Region region_from(py::handle pair) {
  const auto [function, externals] = pair.cast<std::pair<std::shared_ptr<Function>, py::object>>();
  check(function != nullptr, "a region needs a function");
  return {function, from_python<Tensors>(externals)};
}

Tensors cond(const Operand& condition, py::handle if_true, py::handle if_false) {
  return ir::cond(condition, region_from(if_true), region_from(if_false));
}

Tensors while_loop(const Operand& condition, TensorList initial, py::handle body) {
  return ir::while_loop(condition, initial, region_from(body));
}

Tensor by_mode(const Tensor& training, const Tensor& testing) {
  return apply1(ir::kByMode, {training, testing});
}

py::object try_call(Function& function, py::handle inputs) {
  const std::optional<Tensors> results = function.try_call(from_python<OptionalTensors>(inputs));
  return results ? to_python(*results) : py::none();
}

std::vector<bool> used_inputs(const Function& function) {
  const ir::Interface& interface = function.interface();
  std::vector<bool> used = ir::used_inputs(*interface.core);
  for (const ir::Write& write : interface.writes) used[write.input] = true;
  for (const ir::Result& result : interface.results) {
    if (result.of_input) used[result.source] = true;
  }
  for (size_t i = 0; i < interface.uses.size(); ++i) {
    if (interface.uses[i].gradient) used[i] = true;
  }
  used.resize(interface.inputs);
  return used;
}

std::vector<size_t> written_inputs(const Function& function) {
  std::vector<size_t> written;
  for (const ir::Write& write : function.interface().writes) {
    if (write.input < function.interface().inputs) written.push_back(write.input);
  }
  return written;
}

auto as_python(const ir::ProgramRef& program) {
  return std::const_pointer_cast<ir::Program>(program);
}

}  // namespace

void add_capture(py::module_& m) {
  py::class_<Function, std::shared_ptr<Function>>(m, "Function")
      .def(py::init([](const std::shared_ptr<ir::Program>& program) { return Function(program); }),
           py::arg("program").none(false))
      .def_property_readonly("program", [](const Function& f) { return as_python(f.program()); })
      .def_property_readonly("results",
                             [](const Function& f) { return f.interface().results.size(); })
      .def_property_readonly("written", written_inputs)
      .def_property_readonly("used", used_inputs)
      .def("optimized", [](Function& f) { return as_python(f.optimized()); })
      .def_static("frozen",
                  [](const ir::Program& program, py::handle weights) {
                    return Function::frozen(program, from_python<Tensors>(weights));
                  })
      .def("try_call", try_call)
      .def("__call__", [](Function& f, py::handle inputs) {
        return to_python(f.call(from_python<OptionalTensors>(inputs)));
      });

  py::class_<Capture, CaptureRef>(m, "Capture")
      .def(py::init(&make_capture), "nested"_a = false, "differentiable"_a = false)
      .def("__enter__",
           [](const CaptureRef& self) {
             thread_captures().append(set_capture(self));
             return self;
           })
      .def("__exit__",
           [](const Capture&, const py::args&) {
             check(thread_captures().size() > 1, "this capture has not been entered");
             set_capture(thread_captures().attr("pop")().cast<CaptureRef>());
           })
      .def_property_readonly("node_count", &Capture::revision)
      .def(
          "input",
          [](Capture& self, const py::iterable& shape, py::handle dtype, py::handle place,
             bool stop_gradient) {
            return wrap(self.input(
                {shape_with_unknowns(shape), from_python<DType>(dtype), from_python<Place>(place)},
                !stop_gradient));
          },
          "shape"_a, "dtype"_a, "place"_a, "stop_gradient"_a)
      .def("generalize",
           [](Capture& self, py::handle x, const py::iterable& shape) {
             self.generalize(held_tensors(py::make_tuple(x))[0], shape_with_unknowns(shape));
           })
      .def("finish", finish, "outputs"_a, "for_test"_a = false);

  m.def("current_capture", [] { return may_capture ? current() : nullptr; });
  m.def("set_capture", set_capture);
  def<cond>(m, "cond");
  def<while_loop>(m, "while_loop");
  def<by_mode>(m, "by_mode");
}

}  // namespace paddle::python
