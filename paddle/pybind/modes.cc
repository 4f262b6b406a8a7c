// Mixed precision and profiling.

#include <pybind11/stl.h>

#include "paddle/dispatch/autocast.h"
#include "paddle/dispatch/profile.h"
#include "paddle/ops/elementwise.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

using Names = std::vector<std::string>;

void set_autocast(py::handle dtype, const Names& low, const Names& high, bool others_low) {
  // An outer scope may restore its pointer to this, so the settings stay where they are.
  static thread_local Autocast settings;
  if (dtype.is_none()) {
    modes().autocast = nullptr;
    return;
  }
  const auto half = from_python<DType>(dtype);
  check(kHalves.contains(half), "mixed precision needs float16 or bfloat16, but got {}", half);
  settings = {half, {low.begin(), low.end()}, {high.begin(), high.end()}, others_low, ops::cast};
  modes().autocast = &settings;
}

py::tuple get_autocast() {
  const Autocast* autocast = modes().autocast;
  if (!autocast) return py::make_tuple(py::none(), py::tuple(), py::tuple(), false);
  const auto listed = [](const Autocast::Names& names) {
    return py::tuple(py::cast(Names(names.begin(), names.end())));
  };
  return py::make_tuple(to_python(autocast->dtype), listed(autocast->low), listed(autocast->high),
                        autocast->others_low);
}

py::list stop_profile() {
  py::list events;
  for (const auto& [name, thread, start, end] : profile::stop())
    events.append(py::make_tuple(name, thread, start, end));
  return events;
}

}  // namespace

void add_modes(py::module_& m) {
  m.def("set_autocast", set_autocast);
  def<get_autocast>(m, "get_autocast");
  m.def("start_profile", profile::start);
  m.def("stop_profile", stop_profile);
}

}  // namespace paddle::python
