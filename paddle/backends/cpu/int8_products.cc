#include "paddle/backends/cpu/int8_products.h"

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/layout.h"

namespace paddle::cpu {

using enum ops::Int8Product::Operand;

Int8Problem::Int8Problem(const Call& call) {
  const auto& product = call.attributes.as<ops::Int8Product>();
  const auto laid_out = [&](const Tensor& image) {
    return product.is_matmul() || !image ? row_major(image) : channels_last(image);
  };
  const auto number = [](const Tensor& given) { return given ? *given.data<float>() : 1; };
  is_matmul = product.is_matmul();
  is_unsigned = product.is_unsigned;
  conv = is_matmul ? ops::Convolution{{1}, {0}, {0}, {1}} : product.conv;
  x = laid_out(call.inputs[kX]);
  weight = row_major(call.inputs[kWeight]);
  factor = row_major(call.inputs[kFactor]);
  bias = row_major(call.inputs[kBias]);
  addend = laid_out(call.inputs[kAddend]);
  const auto allocated = [&](const Tensor& result) {
    return is_matmul ? result : result.allocate_channels_last();
  };
  y = allocated(call.outputs[0]);
  values = product.keeps_values ? allocated(call.outputs[1]) : rounds() ? Tensor() : y;
  addend_step = number(call.inputs[kAddendStep]);
  step = number(call.inputs[kStep]);

  weight_shape = is_matmul ? Shape{weight.size(1), weight.size(0), 1} : weight.shape();
  x_shape = is_matmul ? Shape{1, weight.size(0), x.numel() / weight.size(0)} : x.shape();
  y_shape = is_matmul ? Shape{1, weight.size(1), x_shape[2]} : y.shape();

  activation = product.activation;
  levels = product.levels;
  if (activation == &ops::relu && !values) {  // rounding to levels from 0 up includes it
    activation = &ops::identity;
    levels.low = 0;
  }
}

ConvAxis Int8Problem::axis(int from_last) const {
  const auto shaped = [](const Shape& shape) { return Tensor::dataless(shape, DType::kInt8); };
  return {{shaped(x_shape), shaped(weight_shape), shaped(y_shape), nullptr, conv}, from_last};
}

namespace {

bool is_depthwise(const Tensor& weight, const ops::Int8Product& product) {
  const int64_t groups = product.conv.groups;
  return groups > 1 && weight.size(0) == groups && weight.size(1) == 1;
}

bool we_take(const Tensor& weight, const ops::Int8Product& product) {
  // A float32 holds the sum of this many products exactly.
  constexpr int64_t kMostTaps = 1024;
  // Fewer outputs would leave most lanes idle.
  constexpr int64_t kSmallestGroup = 8;
  const ops::Convolution& conv = product.conv;
  if (weight.rank() > 4) return false;
  if (product.is_matmul() || conv.groups == 1) return true;
  if (!is_depthwise(weight, product)) return weight.size(0) / conv.groups >= kSmallestGroup;
  // It writes out the padding, and all that a window spans.
  return weight.numel() / conv.groups <= kMostTaps &&
         std::max({std::ranges::max(conv.strides), std::ranges::max(conv.dilations),
                   std::ranges::max(conv.pad_before), std::ranges::max(conv.pad_after)}) <= 64;
}

bool library_takes(const Tensor& weight, const ops::Int8Product& product) {
  return int8::library && int8::library().takes(weight, product);
}

// With VNNI our products are as fast as oneDNN's once they are deep, and have more to offer:
// Winograd's method, and values beside levels.
bool prefers_library(const Tensor& weight, const ops::Int8Product& product) {
  const bool is_deep = weight.size(!product.is_matmul()) >= 64 && product.conv.groups == 1;
  return library_takes(weight, product) &&
         !(int8::has_vnni && !int8::library().has_amx && is_deep && we_take(weight, product));
}

// Of the operands it reads only the weight, so a pass can ask before it has the others.
bool is_exact_and_fast(TensorList inputs, Attributes attributes) {
  constexpr int64_t kLongestSum = INT32_MAX / (255 * 128);
  const auto& product = attributes.as<ops::Int8Product>();
  const Tensor& weight = inputs[kWeight];
  return !weight.is_empty() && weight.numel() / weight.size(product.is_matmul()) <= kLongestSum &&
         (prefers_library(weight, product) ? !product.keeps_values : we_take(weight, product));
}

void multiply(const Call& call) {
  const auto& product = call.attributes.as<ops::Int8Product>();
  const Int8Problem problem(call);
  if (prefers_library(problem.weight, product)) {
    // Without VNNI, ours is faster by Winograd's method, and quicker to start on a single pixel.
    const int8::Library library = int8::library();
    if (library.has_vnni || !we_take(problem.weight, product)) return library.multiply(problem);
    if (int8::by_winograd(problem)) return;
    if (problem.is_matmul || problem.y.numel() > problem.outputs())
      return library.multiply(problem);
  }
  if (is_depthwise(problem.weight, product)) return int8::depthwise(problem);
  if (!int8::by_winograd(problem)) int8::by_patches(problem);
}

const KernelFile file([] {
  ops::kInt8Product.implement(DeviceKind::kCpu, {DType::kInt8, DType::kFloat32}, multiply,
                              is_exact_and_fast);
});

}  // namespace
}  // namespace paddle::cpu
