#include "paddle/autograd/engine.h"
#include "paddle/autograd/function.h"
#include "paddle/autograd/history.h"
#include "paddle/dispatch/modes.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

class BackwardFunction final : public PythonCallback {
 public:
  using PythonCallback::PythonCallback;
  Tensors call(TensorList grads, TensorList saved) override {
    return from_python<OptionalTensors>(function(to_python(grads), to_python(saved)));
  }
};

Tensors record_function(std::string_view name, TensorList inputs, TensorList outputs,
                        const OptionalTensors& saved, py::handle function) {
  return autograd::record_function(std::string(name), inputs, outputs, saved,
                                   std::make_shared<BackwardFunction>(function));
}

// Gives back a packed value. A program's control flow may use and drop it without the GIL.
class Restore final : public autograd::Callback {
 public:
  explicit Restore(py::object function) : function_(std::move(function)) {}
  ~Restore() override {
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(function_.release().ptr());
    PyGILState_Release(state);
  }
  Tensors call(TensorList /*grads*/, TensorList /*saved*/) override {
    const py::gil_scoped_acquire locked;
    return {from_python<Tensor>(function_())};
  }

 private:
  py::object function_;
};

// The thread's own state holds its function, and lets go of it under the lock.
auto pack_function() {
  return py::reinterpret_borrow<py::dict>(PyThreadState_GetDict())["paddle.pack"];
}

std::shared_ptr<autograd::Callback> pack(const Tensor& value) {
  const py::gil_scoped_acquire locked;
  return std::make_shared<Restore>(py::object(pack_function())(to_python(value)));
}

py::object set_packer(py::handle function) {
  py::object previous = autograd::packer() ? py::object(pack_function()) : py::none();
  pack_function() = function;
  autograd::packer() = function.is_none() ? nullptr : pack;
  return previous;
}

void record_write(const Tensor& target, const Tensor& value) {
  tape::check_writable(target);
  tape::record_write(target, value);
}

void clear_grads(TensorList tensors, bool set_to_zero) {
  for (const Tensor& tensor : tensors) autograd::clear_grad(tensor, set_to_zero);
}

bool is_grad_enabled() { return modes().grad; }
void set_grad_enabled(bool enabled) { modes().grad = enabled; }

}  // namespace

void add_autograd(py::module_& m) {
  def<autograd::backward, 1>(m, "backward");
  def<autograd::grad, 1>(m, "grad");
  def<record_function>(m, "record_function");
  def<record_write>(m, "record_write");
  def<clear_grads>(m, "clear_grads");
  def<autograd::widen_gradient>(m, "widen_gradient");
  def<autograd::gradient_dtype>(m, "gradient_dtype");
  def<set_packer>(m, "set_packer");
  def<is_grad_enabled>(m, "is_grad_enabled");
  def<set_grad_enabled>(m, "set_grad_enabled");
}

}  // namespace paddle::python
