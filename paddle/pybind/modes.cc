// Mixed precision and profiling.

#include <pybind11/stl.h>

#include <list>

#include "paddle/dispatch/autocast.h"
#include "paddle/dispatch/profile.h"
#include "paddle/ops/elementwise.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

using Names = std::vector<std::string>;

void set_autocast(py::handle dtype, const Names& low, const Names& high, bool others_low) {
  // A scope that has turned autocast off, as the backward pass does, will restore its pointer. So
  // each distinct setting stays as it is, and where it is.
  static thread_local std::list<Autocast> known;
  if (dtype.is_none()) {
    modes().autocast = nullptr;
    return;
  }
  const auto half = from_python<DType>(dtype);
  check(kHalves.contains(half), "mixed precision needs float16 or bfloat16, but got {}", half);
  Autocast settings{
      half, {low.begin(), low.end()}, {high.begin(), high.end()}, others_low, ops::cast};
  const auto found = std::ranges::find(known, settings);
  modes().autocast = found != known.end() ? &*found : &known.emplace_back(std::move(settings));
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
