// Positional bindings of ops. Signatures, defaults and docstrings are in the Python package.

#include "paddle/ops/complex.h"
#include "paddle/ops/convolution.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/normalization.h"
#include "paddle/ops/optimizers.h"
#include "paddle/ops/pooling.h"
#include "paddle/ops/quantization.h"
#include "paddle/ops/random.h"
#include "paddle/ops/recurrent.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/search.h"
#include "paddle/ops/softmax.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/exchange.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

// The lookups of the reference differ in what a bad index raises.
template <class Run>
Tensor look_up(const Tensor& x, int64_t axis, bool accumulate, std::string_view op,
               const Run& run) {
  try {
    const bool value_error = op == "embedding" || op == "index_select";
    return run({wrap_axis(axis, x.rank()), accumulate, op != "embedding",
                value_error ? ErrorKind::kInvalidArgument : ErrorKind::kOutOfRange});
  } catch (Error& error) {
    error.blame(op);
    throw;
  }
}

Tensor take(const Tensor& x, TensorList indices, int64_t axis, std::string_view op) {
  return look_up(x, axis, false, op,
                 [&](const ops::Lookup& lookup) { return ops::take(x, indices, lookup); });
}

Tensor put(const Tensor& x, const Tensor& values, TensorList indices, int64_t axis, bool accumulate,
           std::string_view op) {
  return look_up(x, axis, accumulate, op,
                 [&](const ops::Lookup& lookup) { return ops::put(x, values, indices, lookup); });
}

// Binds a function whose last parameter, the place, may be left out.
template <auto kFunction>
void def_creation(py::module_& module, const char* name) {
  static const char* op = name;
  constexpr Py_ssize_t kArity = []<class... Parameters>(Tensor (*)(Parameters...)) {
    return sizeof...(Parameters);
  }(kFunction);
  const FastFunction entry = [](PyObject*, PyObject* const* arguments, Py_ssize_t count) {
    SmallVector<PyObject*, 5> all(arguments, arguments + count);
    if (count == kArity - 1) all.push_back(Py_None);
    return guarded(op, [&] { return call_converted(kFunction, all.data(), std::ssize(all)); });
  };
  add_function(module, name, entry, module);
}

Tensor tensor_from_numpy(py::handle array, Place place) {
  const Tensor values = from_numpy(array, place);
  return modes().tracer ? ops::clone(values) : values;
}

// A captured fill value need not be known.
Tensor full(const Shape& shape, py::handle value, DType dtype, Place place) {
  if (!is_dim(value) && !(is_tensor(value) && !unwrap(value).has_data())) {
    return ops::full(shape, from_python<Scalar>(value), dtype, place);
  }
  return apply1(ops::kFull, {ops::view_as(from_python<Operand>(value).alias(), {})},
                TensorSpec{shape, dtype, place});
}

Tensor assign(const Tensor& target, const Operand& value) { return ops::assign(target, value); }

}  // namespace

void add_ops(py::module_& m) {
  def_creation<full>(m, "full");
  def_creation<ops::uniform>(m, "uniform");
  def_creation<ops::normal>(m, "normal");
  def_creation<ops::randint>(m, "randint");
  def<ops::reshape>(m, "reshape");
  def<ops::transpose>(m, "transpose");
  def<ops::expand>(m, "expand");
  def<ops::squeeze>(m, "squeeze");
  def<ops::unsqueeze>(m, "unsqueeze");
  def<ops::flatten>(m, "flatten");
  def<ops::split>(m, "split");
  def<ops::unbind>(m, "unbind");
  def<ops::concat>(m, "concat");
  def<ops::stack>(m, "stack");
  def<ops::pad>(m, "pad");
  def<ops::clone>(m, "clone");
  def<ops::contiguous>(m, "contiguous");
  def<ops::cast>(m, "cast");
  def<ops::complex>(m, "complex");
  def<ops::real>(m, "real");
  def<ops::imag>(m, "imag");
  def<ops::take_along_axis>(m, "take_along_axis");
  def<ops::put_along_axis>(m, "put_along_axis");
  def<ops::nonzero>(m, "nonzero");
  def<ops::argsort>(m, "argsort");
  def<ops::argmax>(m, "argmax");
  def<ops::argmin>(m, "argmin");
  def<ops::sum>(m, "sum");
  def<ops::mean>(m, "mean");
  def<ops::prod>(m, "prod");
  def<ops::max>(m, "max");
  def<ops::min>(m, "min");
  def<ops::cumsum>(m, "cumsum");
  def<ops::matmul>(m, "matmul");
  def<ops::max_pool>(m, "max_pool");
  def<ops::avg_pool>(m, "avg_pool");
  def<ops::adaptive_max_pool>(m, "adaptive_max_pool");
  def<ops::adaptive_avg_pool>(m, "adaptive_avg_pool");
  def<ops::softmax>(m, "softmax");
  def<ops::log_softmax>(m, "log_softmax");
  def<ops::cross_entropy>(m, "cross_entropy");
  def<ops::dropout>(m, "dropout");
  def_creation<ops::iota>(m, "iota");
  def_creation<tensor_from_numpy>(m, "from_numpy");
  def<ops::transfer>(m, "transfer");
  def<assign>(m, "assign_");
  def<take>(m, "take");
  def<put>(m, "put");
  def<ops::linear, 2>(m, "linear");
  def<ops::conv, 2>(m, "conv");
  def<ops::conv_transpose, 2>(m, "conv_transpose");
  def<ops::layer_norm, 1, 2>(m, "layer_norm");
  def<ops::batch_norm, 3, 4>(m, "batch_norm");
  def<ops::attention, 3>(m, "attention");
  def<ops::recurrent, 3, 4>(m, "recurrent");
  def<ops::quantize>(m, "quantize");
  def<ops::dequantize>(m, "dequantize");
  def<ops::fake_quantize>(m, "fake_quantize");
  def<ops::expect_range>(m, "expect_range");
  def<ops::restore_weight>(m, "restore_weight");
  def<ops::weight_only_linear, 3>(m, "weight_only_linear");
  def<ops::sgd, 4>(m, "sgd_");
  def<ops::momentum, 5>(m, "momentum_");
  def<ops::adam, 10>(m, "adam_");
}

}  // namespace paddle::python
