#pragma once

#include "paddle/pybind/errors.h"

namespace paddle::python {

void add_ops(py::module_& module);
void add_formulas(py::module_& module);
void add_numerics(py::module_& module);
void add_autograd(py::module_& module);
void add_devices(py::module_& module);
void add_distributed(py::module_& module);
void add_modes(py::module_& module);
void add_guards(py::module_& module);
void add_large_bytes(py::module_& module);
void add_dim(py::module_& module);
void add_capture(py::module_& module);
void add_program(py::module_& module);

}  // namespace paddle::python
