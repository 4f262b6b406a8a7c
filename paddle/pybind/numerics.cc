// Positional bindings of linear algebra, Fourier transforms and views of raw storage.

#include "paddle/autograd/reinterpret.h"
#include "paddle/ops/decompositions.h"
#include "paddle/ops/elimination.h"
#include "paddle/ops/fourier.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {

void add_numerics(py::module_& m) {
  def<ops::cholesky>(m, "cholesky");
  def<ops::lu>(m, "lu");
  def<ops::row_order>(m, "row_order");
  def<ops::triangular_solve>(m, "triangular_solve");
  def<ops::solve>(m, "solve");
  def<ops::det>(m, "det");
  def<ops::qr>(m, "qr");
  def<ops::svd>(m, "svd");
  def<ops::eigh>(m, "eigh");
  def<ops::eig>(m, "eig");
  def<ops::pinv>(m, "pinv");
  def<ops::fft>(m, "fft");
  def<autograd::byte_offset>(m, "byte_offset");
  def<autograd::reinterpret>(m, "as_strided");
}

}  // namespace paddle::python
