// What paddle.distributed needs of the core: memory for MPI, NCCL, and collectives in programs.

#include <omp.h>
#include <pybind11/stl.h>

#include "paddle/autograd/engine.h"
#include "paddle/backends/cuda/backend.h"
#include "paddle/ops/collective.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

PyObject* transport_function = nullptr;

Tensor call_transport(const Tensor& sent, const ops::Collective& collective) {
  const py::gil_scoped_acquire locked;
  const auto& [op, kind, channel, peer, reduction, shape, counts] = collective;
  const py::object received =
      py::handle(transport_function)(to_python(sent.alias()), op, kind, channel, peer, reduction,
                                     to_python(shape), to_python(counts));
  return from_python<Tensor>(received).alias();
}

void set_transport(py::handle function) {
  Py_XSETREF(transport_function, function.inc_ref().ptr());
  ops::transport = call_transport;
}

Tensor collective(const Tensor& x, std::string_view op, std::string_view kind, int64_t channel,
                  int64_t peer, std::string_view reduction, const Shape& shape,
                  const Shape& counts) {
  return apply1(ops::kCollective, {x},
                ops::Collective{std::string(op), std::string(kind), channel, peer,
                                std::string(reduction), shape, counts});
}

void backward_watching(TensorList outputs, TensorList seeds, bool retain_graph, TensorList leaves,
                       py::handle on_kept) {
  autograd::backward_watching(outputs, seeds, retain_graph, leaves,
                              [&](size_t position) { on_kept(position); });
}

// Unlike `data_ptr`, this leaves the version trusted: whoever writes calls `mark_written`.
int64_t address(const Tensor& x) {
  check(x.has_data() && x.is_contiguous(), "needs a contiguous tensor with data");
  return reinterpret_cast<intptr_t>(x.bytes());
}

void mark_written(const Tensor& x) {
  check(x.has_data(), "needs a tensor with data");
  x.storage().bump_version();
}

int64_t set_thread_count(int64_t count) {
  check(count > 0 && count <= INT16_MAX, "the count must be 1 to {}, but got {}", INT16_MAX, count);
  const int previous = omp_get_max_threads();
  omp_set_num_threads(static_cast<int>(count));
  return previous;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): it came from `address`
void* pointer(intptr_t address) { return reinterpret_cast<void*>(address); }

py::bytes nccl_unique_id() {
  std::string id(cuda::kUniqueIdBytes, 0);
  cuda::runtime().make_unique_id(id.data());
  return {id};
}

// Python holds this instead, since the class itself belongs to the runtime library.
struct NcclCommunicator {
  cuda::Communicator* communicator;
};

NcclCommunicator open_nccl(const std::string& id, int rank, int size) {
  check(id.size() == cuda::kUniqueIdBytes, "an id has {} bytes, but got {}", cuda::kUniqueIdBytes,
        id.size());
  cuda::Runtime& runtime = cuda::runtime();
  const Unlocked unlocked;
  return {runtime.open_communicator(id.data(), rank, size)};
}

using Part = std::tuple<std::string, intptr_t, intptr_t, size_t, std::string, std::string, int>;

void start(const NcclCommunicator& self, const std::vector<Part>& parts) {
  std::vector<cuda::Transfer> transfers;
  transfers.reserve(parts.size());
  for (const auto& [kind, source, target, count, element, reduction, peer] : parts) {
    transfers.push_back({kind.c_str(), pointer(source), pointer(target), count, element.c_str(),
                         reduction.c_str(), peer});
  }
  const Unlocked unlocked;
  self.communicator->start(transfers.data(), transfers.size());
}

bool has_finished(const NcclCommunicator& self) { return self.communicator->has_finished(); }

void close_nccl(const NcclCommunicator& self) {
  const Unlocked unlocked;
  self.communicator->close();
}

}  // namespace

void add_distributed(py::module_& m) {
  def<set_transport>(m, "set_transport");
  def<collective>(m, "collective");
  def<backward_watching, 1>(m, "backward_watching");
  def<address>(m, "address");
  def<mark_written>(m, "mark_written");
  def<set_thread_count>(m, "set_thread_count");
  m.def("nccl_unique_id", nccl_unique_id);
  py::class_<NcclCommunicator>(m, "NcclCommunicator")
      .def(py::init(&open_nccl))
      .def("start", start)
      .def("has_finished", has_finished)
      .def("close", close_nccl);
}

}  // namespace paddle::python
