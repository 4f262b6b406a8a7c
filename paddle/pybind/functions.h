#pragma once

#include "paddle/pybind/errors.h"

namespace paddle::python {

void add_ops(py::module_& module);
void add_autograd(py::module_& module);
void add_devices(py::module_& module);

}  // namespace paddle::python
