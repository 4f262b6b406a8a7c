#include <gtest/gtest.h>

#include "paddle/autograd/engine.h"
#include "paddle/autograd/history.h"
#include "paddle/ir/capture.h"
#include "paddle/ops/convolution.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/indexing.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/pooling.h"
#include "paddle/ops/search.h"
#include "paddle/ops/views.h"

namespace paddle {
namespace {

using expr::Expression;
using expr::Term;

Tensor dataless(const Shape& shape) {
  return ir::current_capture()->input({shape, DType::kFloat32}, false);
}

TEST(Expression, DropsRepeatedAndDeadInstructions) {
  const Expression expression([] {
    const Term x = Term::input(0);
    log(Term::input(1));
    return exp(x) * exp(x);
  });
  EXPECT_EQ(expression.code().size(), 3);
  EXPECT_FALSE(expression.reads(1));
  EXPECT_EQ(expression.register_count(), 1);
}

TEST(Expression, GradientReadsOnlyWhatItNeeds) {
  const Expression& of_relu = ops::relu.gradient(0, false).expression();
  EXPECT_FALSE(of_relu.reads(0));
  EXPECT_TRUE(of_relu.reads(1));
  const Expression& of_product = ops::multiply.gradient(0, false).expression();
  EXPECT_FALSE(of_product.reads(0));
  EXPECT_TRUE(of_product.reads(1));
}

TEST(Apply, InfersSymbolicShapesThroughAModel) {
  ir::Capture capture({});
  const TracerMode tracing(&capture);
  const Dim batch = Dim::fresh();
  const Dim width = Dim::fresh();
  Tensor x = dataless({batch, 3, 8, 2 * width});
  x = ops::relu(ops::conv(x, dataless({4, 3, 3, 3}), {}, {1, 1}, {1, 1}, {1, 1}, {1, 1}, 1) + 1);
  x = ops::max_pool(x, {2, 2}, {2, 2}, {0, 0}, {0, 0}, false)[0];
  EXPECT_EQ(x.shape(), (Shape{batch, 4, 4, width}));
  x = ops::linear(ops::reshape(x, {-1, 16}), dataless({16, 10}), dataless({10}));
  EXPECT_EQ(x.shape(), (Shape{batch * width, 10}));
  EXPECT_FALSE(x.has_data());
  EXPECT_EQ(ops::get_item(x, {ops::Slice{}, Dim(-1)}).shape(), Shape{batch * width});
  EXPECT_THROW(ops::matmul(x, dataless({9, batch})), Error);
}

TEST(Apply, GivesDataDependentSizesFreshSymbols) {
  ir::Capture capture({});
  const TracerMode tracing(&capture);
  const Tensor x = dataless({5, 2});
  EXPECT_FALSE(ops::nonzero(x).dim(0).is_known());
  EXPECT_NE(ops::nonzero(x).dim(0), ops::nonzero(x).dim(0));
}

TEST(Autograd, RunsAndFreesAMillionNodes) {
  const Tensor x = ops::full({}, 0, DType::kFloat64, Place());
  autograd::set_requires_grad(x, true);
  Tensor y = x;
  for (int i = 1; i < 1'000'000; ++i) y = y + x;
  autograd::backward({y}, {Tensor()}, false);
  y = {};
  EXPECT_EQ(autograd::grad_of(x).item().to<double>(), 1e6);
}

}  // namespace
}  // namespace paddle
