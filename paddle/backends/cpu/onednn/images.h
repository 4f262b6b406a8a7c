#pragma once

#include "paddle/backends/cpu/onednn/plans.h"
#include "paddle/ops/convolution.h"

// Our images, weights and windows, as oneDNN describes them.
namespace paddle::cpu::onednn {

inline dnnl::memory::dims dims_of(const Ints& values) { return {values.begin(), values.end()}; }

inline dnnl::memory::dims dims_of(const Shape& shape) {
  dnnl::memory::dims dims;
  for (Dim size : shape) dims.push_back(size.value());
  return dims;
}

inline dnnl::memory::desc image_layout(const Shape& shape, dnnl::memory::data_type type) {
  using enum dnnl::memory::format_tag;
  constexpr std::array kChannelsLast = {nwc, nhwc, ndhwc};
  return {dims_of(shape), type, kChannelsLast[shape.size() - 3]};
}

inline dnnl::memory::desc weight_layout(Shape shape, int64_t groups, dnnl::memory::data_type type) {
  if (groups > 1) {
    shape[0] = shape[0] / groups;
    shape.insert(0, groups);
  }
  return {dims_of(shape), type, dims_of(row_major_strides(shape))};
}

// oneDNN counts a dilation from 0.
inline dnnl::memory::dims gaps_of(const ops::Convolution& conv) {
  dnnl::memory::dims gaps = dims_of(conv.dilations);
  for (int64_t& gap : gaps) --gap;
  return gaps;
}

// The start of the key for a primitive's plan.
inline PlanKey key_for(const Primitive& primitive, std::initializer_list<Shape> shapes,
                       std::initializer_list<Ints> settings) {
  PlanKey key = {reinterpret_cast<intptr_t>(&primitive)};
  for (const Shape& shape : shapes) {
    key.push_back(std::ssize(shape));
    for (Dim size : shape) key.push_back(size.value());
  }
  for (const Ints& values : settings) key.append(values);
  return key;
}

}  // namespace paddle::cpu::onednn
