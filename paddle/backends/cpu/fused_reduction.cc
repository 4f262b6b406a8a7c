// Sums an expression a chunk at a time, so that its terms stay in the second cache.

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/run_kernel.h"
#include "paddle/ops/fused.h"

namespace paddle::cpu {
namespace {

constexpr int64_t kChunkElements = 32768;

Shape shape_of_terms(TensorList inputs, Attributes attributes) {
  return ops::kElementwise.infer(inputs, attributes.as<ops::FusedReduction>().terms)[0].shape;
}

// The axes from the outermost in memory to the innermost, as a full operand has them.
Ints memory_order(TensorList inputs, const Shape& shape) {
  Ints order = axis_range(0, static_cast<int>(shape.size()));
  const auto is_image = [&](const Tensor& x) {
    return x && x.shape() == shape && x.is_channels_last();
  };
  if (std::ranges::any_of(inputs, is_image))
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

// With all the axes of the terms, in that order.
Tensor arranged(const Tensor& x, const Ints& order) {
  const Tensor physical = x.physical();
  Geometry geometry{.offset = physical.geometry().offset};
  for (int64_t axis : order) {
    const int64_t own = axis - (std::ssize(order) - x.rank());
    geometry.shape.push_back(own < 0 ? 1 : physical.shape()[own]);
    geometry.strides.push_back(own < 0 ? 0 : physical.strides()[own]);
  }
  return physical.alias(std::move(geometry));
}

// The axes before `axis` are fixed in a chunk, `axis` is cut into runs, and the rest are whole.
class Chunks {
 public:
  explicit Chunks(Shape shape) : shape_(std::move(shape)), axis_(shape_.size() - 1) {
    int64_t inner = 1;
    while (axis_ > 0 && inner * shape_[axis_].value() <= kChunkElements)
      inner *= shape_[axis_--].value();
    run_ = even_part(shape_[axis_].value(), kChunkElements / inner, 1);
  }

  size_t axis() const { return axis_; }
  int64_t runs() const { return ceil_div(shape_[axis_].value(), run_); }
  int64_t count() const { return product(axes_of(shape_, 0, axis_)).value() * runs(); }

  // A tensor that has `one_per_run` has a single position for each run.
  Tensor part(const Tensor& x, int64_t chunk, bool one_per_run = false) const {
    Geometry geometry = x.geometry();
    for (size_t axis = axis_ + 1; axis-- > 0;) {
      const int64_t steps = axis == axis_ ? runs() : shape_[axis].value();
      const int64_t step = axis == axis_ && !one_per_run ? run_ : 1;
      const int64_t start = chunk % steps * step;
      chunk /= steps;
      if (geometry.shape[axis] == 1) continue;
      geometry.offset += start * geometry.strides[axis];
      geometry.shape[axis] = std::min(step, geometry.shape[axis].value() - start);
    }
    return x.alias(std::move(geometry));
  }

 private:
  Shape shape_;
  size_t axis_;
  int64_t run_;
};

void reduce(const Call& call) {
  const auto& fused = call.attributes.as<ops::FusedReduction>();
  const Shape whole = shape_of_terms(call.inputs, call.attributes);
  const Ints order = memory_order(call.inputs, whole);
  const DType dtype = call.outputs[0].dtype();
  Tensors operands;
  for (const Tensor& input : call.inputs)
    operands.push_back(input ? arranged(input, order) : input);

  Shape shape;
  Shape kept = whole;
  ops::Reduction reduction{.keepdim = true};
  for (int64_t axis : order) {
    if (std::ranges::binary_search(fused.reduction.axes, axis)) {
      reduction.axes.push_back(std::ssize(shape));
      kept[axis] = 1;
    }
    shape.push_back(whole[axis]);
  }
  const Tensor output = arranged(call.outputs[0].alias({kept, row_major_strides(kept)}), order);
  const Chunks chunks(shape);
  const bool sums_runs = std::ranges::binary_search(reduction.axes, chunks.axis());
  Shape partial = output.shape();
  std::copy_n(shape.begin(), chunks.axis(), partial.begin());
  if (sums_runs) partial[chunks.axis()] = chunks.runs();
  const Tensor sums = Tensor::empty(partial, dtype);

  parallel_for(chunks.count(), kChunkElements, [&](int64_t begin, int64_t end) {
    for (int64_t chunk = begin; chunk < end; ++chunk) {
      Tensors parts;
      for (const Tensor& operand : operands)
        parts.push_back(operand ? chunks.part(operand, chunk) : operand);
      const Tensor terms = Tensor::empty(shape_of_terms(parts, call.attributes), dtype);
      run_kernel(ops::kElementwise, parts, fused.terms, terms);
      run_kernel(ops::kSum, {terms}, reduction, chunks.part(sums, chunk, sums_runs));
    }
  });
  run_kernel(ops::kSum, {sums}, reduction, output);
  if (!fused.averages) return;
  const Tensor count = Tensor::literal((product(whole) / product(kept)).value());
  run_kernel(ops::kElementwise, {output, count},
             ops::ElementwiseAttributes{&ops::divide, dtype, dtype}, output);
}

bool is_long(TensorList inputs, Attributes attributes) {
  return kWideFloats.contains(attributes.as<ops::FusedReduction>().terms.result) &&
         product(shape_of_terms(inputs, attributes)).value() > 4 * kChunkElements &&
         std::ranges::none_of(inputs,
                              [](const Tensor& x) { return x && kHalves.contains(x.dtype()); });
}

const KernelFile file([] {
  ops::kFusedReduction.implement(DeviceKind::kCpu, kWideFloats, reduce, is_long);
});

}  // namespace
}  // namespace paddle::cpu
