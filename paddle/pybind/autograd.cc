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
  def<is_grad_enabled>(m, "is_grad_enabled");
  def<set_grad_enabled>(m, "set_grad_enabled");
}

}  // namespace paddle::python
