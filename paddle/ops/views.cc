#include "paddle/ops/views.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/complex.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {
namespace {

// Splits the input into runs of axes that step through memory evenly. The new shape is a view if
// its axes tile each run exactly.
bool reshape_view(const Geometry& input, Attributes /*attributes*/, std::span<Geometry> outputs) {
  Geometry& output = outputs[0];
  output.offset = input.offset;
  output.strides = row_major_strides(output.shape);
  if (input.is_contiguous()) return true;

  size_t to = output.shape.size();
  for (size_t from = input.shape.size(); from > 0;) {
    int64_t run = input.shape[--from].value();
    if (run == 1) continue;
    const int64_t stride = input.strides[from];
    while (from > 0 && (input.shape[from - 1] == 1 || input.strides[from - 1] == stride * run)) {
      run *= input.shape[--from].value();
    }
    int64_t tiled = 1;
    while (to > 0 && tiled < run) {
      output.strides[--to] = stride * tiled;
      tiled *= output.shape[to].value();
    }
    if (tiled != run) return false;
  }
  return true;
}

}  // namespace

const Primitive kReshape{
    .name = "reshape",
    .attributes = &kAttributes<Shape>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const auto& shape = attributes.as<Shape>();
      check(may_equal(product(shape), product(inputs[0].shape())) &&
                std::ranges::all_of(shape, [](Dim size) { return may_be_at_most(0, size); }),
            "the shape {} cannot hold the elements of the shape {}", shape, inputs[0].shape());
      return {{shape, inputs[0].dtype()}};
    },
    .view = reshape_view,
    .gradient = [](const Backward& b) -> Tensors { return {view_as(b.grad(), b.input_shape())}; },
};

const Primitive kTranspose{
    .name = "transpose",
    .attributes = &kAttributes<Ints>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const Tensor& x = inputs[0];
      const auto& permutation = attributes.as<Ints>();
      check(std::ranges::is_permutation(permutation, axis_range(0, x.rank())),
            "perm must hold each axis of the shape {} once, but got {}", x.shape(), permutation);
      Shape shape;
      for (int64_t axis : permutation) shape.push_back(x.shape()[axis]);
      return {{shape, x.dtype()}};
    },
    .view =
        [](const Geometry& input, Attributes attributes, std::span<Geometry> outputs) {
          outputs[0].offset = input.offset;
          for (int64_t axis : attributes.as<Ints>()) {
            outputs[0].strides.push_back(input.strides[axis]);
          }
          return true;
        },
    .gradient = [](const Backward& b) -> Tensors {
      return {transpose(b.grad(), inverse_permutation(b.attributes.as<Ints>()))};
    },
};

const Primitive kBroadcast{
    .name = "broadcast",
    .attributes = &kAttributes<Shape>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const auto& shape = attributes.as<Shape>();
      check(broadcasts_to(inputs[0].shape(), shape) &&
                std::ranges::all_of(shape, [](Dim size) { return may_be_at_most(0, size); }),
            "the shape {} does not broadcast to {}", inputs[0].shape(), shape);
      return {{shape, inputs[0].dtype()}};
    },
    .view =
        [](const Geometry& input, Attributes, std::span<Geometry> outputs) {
          Geometry& output = outputs[0];
          output.offset = input.offset;
          output.strides.resize(output.shape.size() - input.shape.size(), 0);
          for (size_t axis = 0; axis < input.shape.size(); ++axis) {
            const bool same = input.shape[axis] == output.shape[output.strides.size()];
            output.strides.push_back(same ? input.strides[axis] : 0);
          }
          return true;
        },
    .gradient = [](const Backward& b) -> Tensors { return {b.grad()}; },
};

const Primitive kSlice{
    .name = "slice",
    .attributes = &kAttributes<Ranges>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      return {{checked_counts(attributes.as<Ranges>(), inputs[0].shape()), inputs[0].dtype()}};
    },
    .view =
        [](const Geometry& input, Attributes attributes, std::span<Geometry> outputs) {
          outputs[0] = sliced(input, attributes.as<Ranges>());
          return true;
        },
    .gradient = [](const Backward& b) -> Tensors {
      return {unslice(b.grad(), b.input_shape(), b.attributes.as<Ranges>(), 0)};
    },
};

// Unlike a slice for each piece, this has a gradient that costs one concat.
const Primitive kSplit{
    .name = "split",
    .attributes = &kAttributes<Sections>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      const auto& [sizes, axis] = attributes.as<Sections>();
      check_axis(inputs[0], axis);
      Specs specs(sizes.size(), inputs[0].spec());
      Dim total = 0;
      bool negative = false;
      for (size_t i = 0; i < sizes.size(); ++i) {
        total = total + (specs[i].shape[axis] = sizes[i]);
        negative |= !may_be_at_most(0, sizes[i]);
      }
      check(!negative && may_equal(total, inputs[0].dim(axis)),
            "the sections {} do not add up to axis {} of the shape {}", sizes, axis,
            inputs[0].shape());
      return specs;
    },
    .view =
        [](const Geometry& input, Attributes attributes, std::span<Geometry> outputs) {
          const int axis = attributes.as<Sections>().axis;
          int64_t offset = input.offset;
          for (Geometry& output : outputs) {
            output.strides = input.strides;
            output.offset = offset;
            offset += output.shape[axis].value() * input.strides[axis];
          }
          return true;
        },
    .gradient = [](const Backward& b) -> Tensors {
      Tensors pieces;
      for (size_t i = 0; i < b.grads.size(); ++i) pieces.push_back(grad_or_zeros(b, i));
      return {concat(pieces, b.attributes.as<Sections>().axis)};
    },
};

Tensor write_through(const Primitive& view, Attributes attributes, size_t slot, const Tensor& x,
                     const Tensor& value) {
  if (&view == &kTranspose) return transpose(value, inverse_permutation(attributes.as<Ints>()));
  if (&view == &kSlice) return slice_update(x, value, attributes.as<Ranges>());
  if (&view == &kAsReal) return view_as_complex(value);
  if (&view == &kSplit) {
    const auto& [sizes, axis] = attributes.as<Sections>();
    Ranges ranges = whole_ranges(x.shape());
    for (size_t i = 0; i < slot; ++i) ranges[axis].start = ranges[axis].start + sizes[i];
    ranges[axis].count = sizes[slot];
    return slice_update(x, value, ranges);
  }
  check<ErrorKind::kUncapturable>(
      &view == &kReshape || product(x.shape()) == product(value.shape()),
      "cannot write into a view of a broadcast tensor");
  return view_as(value, x.shape());
}

Ranges whole_ranges(const Shape& shape) {
  Ranges ranges;
  for (Dim size : shape) ranges.push_back({0, size});
  return ranges;
}

Geometry sliced(const Geometry& geometry, const Ranges& ranges) {
  Geometry result = geometry;
  for (size_t axis = 0; axis < ranges.size(); ++axis) {
    const auto& [start, count, step] = ranges[axis];
    result.shape[axis] = count;
    if (count != 0) result.offset += start.value() * geometry.strides[axis];
    if (count.value() > 1) result.strides[axis] *= step;
  }
  return result;
}

Tensor view_as(const Tensor& x, const Shape& shape) { return apply1(kReshape, {x}, shape); }

Tensor reshape(const Tensor& x, const Shape& sizes) {
  if (!is_known(sizes) && std::ranges::any_of(sizes, &Dim::has_signed_symbol)) {
    Shape kept = x.shape();
    kept.resize(sizes.size(), 0);
    for (Dim& size : kept) size = size * min(Dim(1), product(x.shape()));
    return view_as(x, resolve_when_run(sizes, 0, kept, product(x.shape())));
  }
  Shape shape;
  int inferred = -1;
  for (int axis = 0; std::cmp_less(axis, sizes.size()); ++axis) {
    const Dim size = sizes[axis];
    check(may_be_at_most(0, size) || (size == -1 && inferred < 0),
          "a shape may hold one -1 and no other negative size, but got {}", sizes);
    if (size == -1) inferred = axis;
    // For a tensor without elements, 0 is a size like any other.
    const bool copies = size == 0 && !x.is_empty();
    check(!copies || axis < x.rank(), "a 0 in {} has no axis of the shape {} to copy", sizes,
          x.shape());
    shape.push_back(copies ? x.dim(axis) : size == -1 ? 1 : size);
  }
  if (inferred >= 0) {
    const Dim count = product(x.shape());
    const Dim rest = product(shape);
    shape[inferred] = rest == 0 ? 0 : count / rest;
    check(may_equal(shape[inferred] * rest, count),
          "the shape {} cannot hold the elements of the shape {}", sizes, x.shape());
  }
  return view_as(x, shape);
}

Tensor squeeze(const Tensor& x, const Ints& axes) {
  SmallVector<bool, 8> chosen(x.rank() + 1, axes.empty());
  for (int64_t axis : axes) chosen[wrap_axis(axis, x.rank())] = true;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim size = x.dim(axis);
    // Whoever names an axis of unknown size expects it to be 1.
    const bool drops =
        chosen[axis] && (axes.empty() ? !presume_nonzero(size - 1) : may_equal(size, 1));
    if (!drops) shape.push_back(size);
    if (drops && !axes.empty()) assume_equal(size, 1);
  }
  return view_as(x, shape);
}

Tensor unsqueeze(const Tensor& x, const Ints& axes) {
  check(axes.size() <= kMaxRank, "a tensor may have {} axes, but got {}", kMaxRank, axes.size());
  Shape shape = x.shape();
  for (int64_t axis : axes) shape.insert(wrap_axis(axis, static_cast<int>(shape.size()) + 1), 1);
  return view_as(x, shape);
}

Tensor flatten(const Tensor& x, int64_t start_axis, int64_t stop_axis) {
  const int first = wrap_axis(start_axis, x.rank());
  const int last = std::min(wrap_axis(stop_axis, x.rank()) + 1, x.rank());
  check(first < last || x.rank() == 0, "start_axis {} comes after stop_axis {}", start_axis,
        stop_axis);
  Shape shape = axes_of(x.shape(), 0, first);
  shape.push_back(product(axes_of(x.shape(), first, last)));
  shape.append(x.shape().begin() + last, x.shape().end());
  return view_as(x, shape);
}

Tensor transpose(const Tensor& x, const Ints& permutation) {
  Ints wrapped;
  for (int64_t axis : permutation) wrapped.push_back(wrap_axis(axis, x.rank()));
  return apply1(kTranspose, {x}, wrapped);
}

Tensor swap_axes(const Tensor& x, int64_t a, int64_t b) {
  const int first = wrap_axis(a, x.rank());
  const int second = wrap_axis(b, x.rank());
  if (first == second) return x;
  Ints permutation = axis_range(0, x.rank());
  std::swap(permutation[first], permutation[second]);
  return apply1(kTranspose, {x}, permutation);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) { return apply1(kBroadcast, {x}, shape); }

Tensor expand(const Tensor& x, const Shape& sizes) {
  Shape kept(sizes.size(), -1);
  Shape shape = sizes;
  for (int back = 1; back <= x.rank() && std::cmp_less_equal(back, shape.size()); ++back) {
    *(kept.end() - back) = x.dim(-back);
    if (Dim& size = *(shape.end() - back); size == -1) size = x.dim(-back);
  }
  const bool is_read = !is_known(sizes) && std::ranges::any_of(sizes, &Dim::has_signed_symbol);
  return broadcast_to(x, is_read ? resolve_when_run(sizes, -1, kept, std::nullopt) : shape);
}

Tensor slice(const Tensor& x, const Ranges& ranges) { return apply1(kSlice, {x}, ranges); }

Tensor narrow(const Tensor& x, int axis, const Range& range) {
  Ranges ranges = whole_ranges(x.shape());
  ranges[axis] = range;
  return slice(x, ranges);
}

Tensor flip(const Tensor& x, int axis) {
  return narrow(x, axis, {x.dim(axis) - 1, x.dim(axis), -1});
}

Tensors split_into(const Tensor& x, const Shape& sections, int axis) {
  return apply(kSplit, {x}, Sections{sections, axis});
}

Tensors split(const Tensor& x, const Shape& sections, int64_t axis) {
  check_min_rank(x, 1, "x");
  const int along = wrap_axis(axis, x.rank());
  Shape sizes = sections;
  if (Dim* inferred = std::ranges::find(sizes, Dim(-1)); inferred != sizes.end()) {
    Dim rest = x.dim(along) - 1;
    for (Dim size : sizes) rest = rest - size;
    if (may_be_at_most(0, rest)) *inferred = rest;
  }
  return split_into(x, sizes, along);
}

Tensors unbind(const Tensor& x, int64_t axis) {
  check_min_rank(x, 1, "x");
  const int along = wrap_axis(axis, x.rank());
  // An empty or broadcast tensor can have an axis of any length.
  constexpr int64_t kMostPieces = int64_t{1} << 24;
  check(x.size(along) <= kMostPieces, "the number of parts must be at most {}, but got {}",
        kMostPieces, x.size(along));
  Shape shape = x.shape();
  shape.erase(along);
  Tensors pieces = split_into(x, Shape(x.size(along), 1), along);
  for (Tensor& piece : pieces) piece = view_as(piece, shape);
  return pieces;
}

}  // namespace paddle::ops
