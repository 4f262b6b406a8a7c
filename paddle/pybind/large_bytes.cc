// The bytes of a checkpoint. Copying them, or faulting them in on small pages, would take most of
// the time of saving or loading it.

#include <pybind11/numpy.h>
#include <sys/mman.h>
#include <unistd.h>

#include "paddle/dispatch/modes.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"
#include "paddle/pybind/tensor_object.h"

namespace paddle::python {
namespace {

py::object bytes_on_huge_pages(int64_t size) {
  py::object bytes = checked(PyBytes_FromStringAndSize(nullptr, size));
  char* const data = PyBytes_AS_STRING(bytes.ptr());
  const auto head = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(data) % getpagesize());
  if (head < size) madvise(data + head, size - head, MADV_HUGEPAGE);
  return bytes;
}

py::object bytes_of(const Tensor& x) {
  Tensor tensor = with_data(x).alias();
  if (!tensor.place().is_host() || !tensor.is_contiguous())
    tensor = tensor.copy_as(tensor.dtype(), Place());
  const py::capsule owner(new Tensor(tensor),
                          [](void* held) { delete static_cast<Tensor*>(held); });
  py::array_t<uint8_t> view(tensor.numel() * item_size(tensor.dtype()),
                            reinterpret_cast<const uint8_t*>(tensor.bytes()), owner);
  view.attr("setflags")(py::arg("write") = false);
  return view;
}

py::object read_bytes(int64_t descriptor, int64_t offset, int64_t size) {
  py::object bytes = bytes_on_huge_pages(size);
  char* const data = PyBytes_AS_STRING(bytes.ptr());
  int64_t done = 0;
  while (done < size) {
    ssize_t count = 0;
    {
      const Unlocked unlocked;
      count = pread(static_cast<int>(descriptor), data + done, size - done, offset + done);
    }
    if (count == 0) return py::bytes(data, done);
    if (count < 0 && errno != EINTR) PyErr_SetFromErrno(PyExc_OSError);
    if (PyErr_Occurred() || PyErr_CheckSignals() != 0) throw py::error_already_set();
    done += std::max<ssize_t>(count, 0);
  }
  return bytes;
}

}  // namespace

void add_large_bytes(py::module_& m) {
  def<bytes_of>(m, "bytes_of");
  def<read_bytes>(m, "read_bytes");
}

}  // namespace paddle::python
