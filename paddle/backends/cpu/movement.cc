// Kernels that are only copies into parts of their output.

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/ops/complex.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/joining.h"

namespace paddle::cpu {
namespace {

Tensor part_of(const Tensor& x, const ops::Ranges& ranges) {
  return x.alias(ops::sliced(x.geometry(), ranges));
}

// Part 0 is the real one, and part 1 the imaginary one.
Tensor complex_part(const Tensor& x, int part) {
  const Tensor pairs = as_real(x);
  Geometry geometry = pairs.geometry();
  geometry.offset += part;
  geometry.shape.pop_back();
  geometry.strides.pop_back();
  return pairs.alias(std::move(geometry));
}

void follow_layout(const Tensor& output, const Tensor& input) {
  if (input.is_channels_last()) output.allocate_channels_last();
}

void iota(const Call& call) {
  const Tensor& output = call.outputs[0];
  visit_dtype(output.dtype(), [&]<class T>() {
    T* values = output.data<T>();
    parallel_for(output.numel(), 1, [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) values[i] = convert<T>(i);
    });
  });
}

void concat(const Call& call) {
  const Tensor& output = call.outputs[0];
  follow_layout(output, call.inputs[0]);
  ops::Ranges ranges = ops::whole_ranges(output.shape());
  const int axis = call.attributes.as<ops::Concatenation>().axis;
  for (const Tensor& piece : call.inputs) {
    ranges[axis].count = piece.dim(axis);
    copy(piece, part_of(output, ranges));
    ranges[axis].start = ranges[axis].start + piece.dim(axis);
  }
}

void unslice(const Call& call) {
  const Tensor& output = call.outputs[0];
  follow_layout(output, call.inputs[0]);
  copy(call.inputs[1], output);
  copy(call.inputs[0], part_of(output, call.attributes.as<ops::Placement>().ranges));
}

void complex(const Call& call) {
  for (int part : {0, 1}) copy(call.inputs[part], complex_part(call.outputs[0], part));
}

const KernelFile file([] {
  constexpr DeviceKind kCpu = DeviceKind::kCpu;
  ops::kFull.implement(kCpu, kAllDTypes, [](const Call& c) { copy(c.inputs[0], c.outputs[0]); });
  ops::kIota.implement(kCpu, kAllDTypes, iota);
  ops::kConcat.implement(kCpu, kAllDTypes, concat);
  ops::kUnslice.implement(kCpu, kAllDTypes, unslice);
  ops::kComplex.implement(kCpu, kWideFloats, complex);
  ops::kImag.implement(kCpu, kComplexes,
                       [](const Call& c) { copy(complex_part(c.inputs[0], 1), c.outputs[0]); });
});

}  // namespace
}  // namespace paddle::cpu
