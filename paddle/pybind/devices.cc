#include <pybind11/stl.h>

#include "paddle/backends/cuda/backend.h"
#include "paddle/dispatch/primitive.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

using namespace py::literals;

std::vector<std::string> import_folders() {
  std::vector<std::string> folders;
  for (py::handle entry : py::module_::import("sys").attr("path")) {
    if (!PyUnicode_Check(entry.ptr())) continue;
    folders.push_back(py::bytes(checked(PyUnicode_EncodeFSDefault(entry.ptr()))));
  }
  return folders;
}

py::object default_device() { return py::str(name_of(default_place().kind)); }

py::object gpu_obstacle() { return py::cast(cuda::obstacle()); }

py::object gpu_info() {
  const cuda::Description& gpu = cuda::runtime().description();
  return py::dict("name"_a = std::string(gpu.name), "major"_a = gpu.major, "minor"_a = gpu.minor,
                  "multi_processor_count"_a = gpu.processors, "total_memory"_a = gpu.memory,
                  "cuda"_a = gpu.cuda_version, "cudnn"_a = gpu.cudnn_version);
}

py::object gpu_memory_stats() {
  const auto [allocated, peak, reserved] = cuda::runtime().memory_stats();
  return py::dict("allocated"_a = allocated, "peak"_a = peak, "reserved"_a = reserved);
}

void gpu_empty_cache() { cuda::runtime().empty_cache(); }
void gpu_synchronize() { cuda::runtime().synchronize(); }

void gpu_compile_only(const Ints& architectures) {
  cuda::compile_only({architectures.begin(), architectures.end()});
}

py::object gpu_gaps() {
  py::list gaps;
  for (const Primitive* primitive : all_primitives()) {
    const auto& [on_cpu, on_gpu] = primitive->kernels;
    for (int code = 0; code < kDTypeCount && !primitive->definition; ++code) {
      const DType dtype = widened(static_cast<DType>(code));
      if (on_cpu.dtypes.contains(dtype) && !on_gpu.dtypes.contains(dtype)) {
        gaps.append(py::make_tuple(primitive->name, name_of(dtype)));
      }
    }
  }
  return gaps;
}

}  // namespace

void add_devices(py::module_& m) {
  cuda::install(import_folders());
  def<default_device>(m, "get_default_device");
  def<set_default_place>(m, "set_default_device");
  def<gpu_obstacle>(m, "gpu_obstacle");
  def<gpu_info>(m, "gpu_info");
  def<gpu_memory_stats>(m, "gpu_memory_stats");
  def<gpu_empty_cache>(m, "gpu_empty_cache");
  def<gpu_synchronize>(m, "gpu_synchronize");
  def<gpu_compile_only>(m, "gpu_compile_only");
  def<gpu_gaps>(m, "gpu_gaps");
}

}  // namespace paddle::python
