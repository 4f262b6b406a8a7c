// Kernels that are only copies into parts of their output.

#include "paddle/backends/layout.h"
#include "paddle/ops/complex.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/joining.h"

namespace paddle {
namespace {

Tensor part_of(const Tensor& x, const Ranges& ranges) {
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

void concat(const Call& call) {
  const Tensor& output = call.outputs[0];
  follow_layout(output, call.inputs[0]);
  Ranges ranges = ops::whole_ranges(output.shape());
  const int axis = call.attributes.as<ops::Concatenation>().axis;
  for (const Tensor& piece : call.inputs) {
    ranges[axis].count = piece.dim(axis);
    copy_elements(piece, part_of(output, ranges));
    ranges[axis].start = ranges[axis].start + piece.dim(axis);
  }
}

void unslice(const Call& call) {
  const Tensor& output = call.outputs[0];
  follow_layout(output, call.inputs[0]);
  copy_elements(call.inputs[1], output);
  copy_elements(call.inputs[0], part_of(output, call.attributes.as<ops::Placement>().ranges));
}

void slice_update(const Call& call) {
  const Tensor& output = call.outputs[0];
  if (!output.shares_storage(call.inputs[0])) {
    follow_layout(output, call.inputs[0]);
    copy_elements(call.inputs[0], output);
  }
  copy_elements(call.inputs[1], part_of(output, call.attributes.as<Ranges>()));
}

void complex(const Call& call) {
  for (int part : {0, 1}) copy_elements(call.inputs[part], complex_part(call.outputs[0], part));
}

void whole_copy(const Call& call) { copy_elements(call.inputs[0], call.outputs[0]); }

}  // namespace

void implement_movement(DeviceKind device) {
  ops::kFull.implement(device, kAllDTypes, whole_copy);
  ops::kTransfer.implement(device, kAllDTypes, whole_copy);
  ops::kConcat.implement(device, kAllDTypes, concat);
  ops::kUnslice.implement(device, kAllDTypes, unslice);
  ops::kSliceUpdate.implement(device, kAllDTypes, slice_update);
  ops::kComplex.implement(device, kWideFloats, complex);
  ops::kImag.implement(device, kComplexes, [](const Call& call) {
    copy_elements(complex_part(call.inputs[0], 1), call.outputs[0]);
  });
}

}  // namespace paddle
