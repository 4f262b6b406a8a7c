// Positional bindings of linear algebra, transforms, rearrangements and views of raw storage.

#include "paddle/autograd/reinterpret.h"
#include "paddle/ops/along_axis.h"
#include "paddle/ops/complex.h"
#include "paddle/ops/decompositions.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/elimination.h"
#include "paddle/ops/fourier.h"
#include "paddle/ops/gcd.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/rearranging.h"
#include "paddle/ops/reduction.h"
#include "paddle/ops/resampling.h"
#include "paddle/ops/scan.h"
#include "paddle/ops/search.h"
#include "paddle/ops/views.h"
#include "paddle/pybind/arguments.h"
#include "paddle/pybind/functions.h"

namespace paddle::python {
namespace {

Tensor resize(const Tensor& x, const Shape& size, std::string_view mode, std::string_view placement,
              py::handle factors) {
  Tensors operands;
  for (const py::handle factor : factors) operands.push_back(from_python<Operand>(factor));
  return ops::resize(x, size, mode, placement, operands);
}

// Unlike `swap_axes`, it never gives x itself.
Tensor swapped(const Tensor& x, int64_t a, int64_t b) {
  const Tensor y = ops::swap_axes(x, a, b);
  return y.is(x) ? ops::view_as(x, x.shape()) : y;
}

Tensor index_sample(const Tensor& x, const Tensor& index) {
  return ops::take_along_axis(x, index, 1);
}

Tensor trace(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return ops::sum(ops::diagonal(x, offset, axis1, axis2), {-1}, false);
}

// Of a real tensor too.
Tensor parts(const Tensor& x) {
  if (kComplexes.contains(x.dtype())) return ops::view_as_real(x);
  return ops::stack({x, ops::imag(x)}, -1);
}

}  // namespace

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
  def<resize>(m, "resize");
  def<ops::sample>(m, "sample");
  def<ops::scan>(m, "scan");
  def<ops::searchsorted>(m, "searchsorted");
  def<ops::combine_along_axis>(m, "combine_along_axis");
  def<ops::gcd>(m, "gcd");
  def<index_sample>(m, "index_sample");
  def<trace>(m, "trace");
  def<parts>(m, "as_real");
  def<ops::view_as_complex>(m, "as_complex");
  def<swapped>(m, "swapaxes");
  def<ops::move_axes>(m, "moveaxis");
  def<ops::unflatten>(m, "unflatten");
  def<ops::reversed>(m, "flip");
  def<ops::roll>(m, "roll");
  def<ops::diagonal>(m, "diagonal");
  def<ops::diagonal_scatter>(m, "diagonal_scatter");
  def<ops::diagonal_matrices>(m, "diag_embed");
  def<ops::tril>(m, "tril");
  def<ops::triu>(m, "triu");
  def<autograd::byte_offset>(m, "byte_offset");
  def<autograd::reinterpret>(m, "as_strided");
}

}  // namespace paddle::python
