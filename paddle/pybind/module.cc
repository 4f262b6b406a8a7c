#include <pybind11/stl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/core/flags.h"
#include "paddle/dispatch/modes.h"
#include "paddle/ops/random.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/exchange.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

using namespace py::literals;

void reacquire_gil(void* thread_state) {
  try {
    PyEval_RestoreThread(static_cast<PyThreadState*>(thread_state));
  } catch (...) {
    // At exit, Python ends a daemon thread by unwinding it, which would abort in a destructor.
    for (;;) pause();
  }
}

void poll_signals() {
  const py::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() < 0) throw py::error_already_set();
}

py::object get_flag_value(std::string_view name) { return py::cast(get_flag(std::string(name))); }

void set_flag_value(std::string_view name, std::string_view value) {
  set_flag(std::string(name), std::string(value));
}

py::object cpu_info() {
  return py::dict("isa"_a = cpu::instruction_set(), "threads"_a = cpu::thread_count(),
                  "onednn"_a = cpu::onednn_version());
}

py::object memory_stats() {
  const auto [allocated, peak, cached] = cpu::allocator().stats();
  return py::dict("allocated"_a = allocated, "peak"_a = peak, "cached"_a = cached);
}

// conda's builds of Python have no os.memfd_create.
int memory_file() {
  const int descriptor = memfd_create("paddle", MFD_CLOEXEC);
  if (descriptor >= 0) return descriptor;
  PyErr_SetFromErrno(PyExc_OSError);
  throw py::error_already_set();
}

void define_module(py::module_& m) {
  init_flags_and_logging();
  cpu::install();
  interpreter_lock = {[]() -> void* { return PyEval_SaveThread(); }, reacquire_gil, poll_signals};
  capture_error =
      checked(PyErr_NewException("paddle.jit.CaptureError", PyExc_RuntimeError, nullptr))
          .release()
          .ptr();
  m.add_object("CaptureError", capture_error);
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(std::move(error));
    } catch (const Error&) {
      raise_current_exception("");
    }
  });

  add_tensor_type(m);
  add_ops(m);
  add_formulas(m);
  add_numerics(m);
  add_autograd(m);
  add_devices(m);
  add_distributed(m);
  add_modes(m);
  add_guards(m);
  add_large_bytes(m);
  add_dim(m);
  add_program(m);
  add_capture(m);
  def<to_dlpack>(m, "to_dlpack");
  def<from_dlpack>(m, "from_dlpack");
  def<default_dtype>(m, "get_default_dtype");
  def<set_default_dtype>(m, "set_default_dtype");
  def<get_flag_value>(m, "get_flag");
  def<set_flag_value>(m, "set_flag");
  def<cpu::fma_peak_gflops>(m, "fma_peak_gflops");
  m.def("bind_types", bind_types);
  m.def("get_rng_state", ops::random_state);
  m.def("set_rng_state", ops::set_random_state);
  m.def("cpu_info", cpu_info);
  m.def("memory_stats", memory_stats);
  m.def("memory_file", memory_file);
  m.def("empty_cache", [] { cpu::allocator().empty_cache(); });
}

}  // namespace
}  // namespace paddle::python

PYBIND11_MODULE(_C, module) { paddle::python::define_module(module); }
