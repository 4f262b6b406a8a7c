#include "paddle/ops/gather.h"

#include <cstring>

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/tiles.h"

namespace paddle::cpu {
namespace {

// A lookup sees x as [outer, rows, inner], and its result as [outer, picks, inner].
struct Picks {
  Picks(const Tensor& x, TensorList indices, const ops::Lookup& lookup)
      : shape(ops::index_shape(indices)),
        outer(product(axes_of(x.shape(), 0, lookup.axis)).value()),
        count(product(shape).value()),
        inner(product(axes_of(x.shape(), lookup.axis + indices.size(), x.rank())).value()),
        row(count) {
    std::fill_n(row.data(), count, 0);
    const Tensor positions = Tensor::empty(shape, DType::kInt64);
    int axis = lookup.axis;
    for (const Tensor& index : indices) {
      copy(index, positions);
      add_axis(positions.data<int64_t>(), x.size(axis++), lookup);
    }
  }

  void add_axis(const int64_t* positions, int64_t size, const ops::Lookup& lookup) {
    const int64_t lowest = lookup.allows_negative ? -size : 0;
    parallel_for(count, 2, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t position = positions[i];
        if (position < lowest || position >= size) [[unlikely]] {
          throw Error(lookup.bad_index,
                      format("an index must be in [{}, {}), but got {}", lowest, size, position));
        }
        row[i] = row[i] * size + (position < 0 ? position + size : position);
      }
    });
    rows *= size;
  }

  Shape shape;
  int64_t outer, rows = 1, count, inner;
  Scratch<int64_t> row;  // for each pick
};

template <class T>
void copy_row(T* target, const T* source, int64_t count) {
  if (count == 1) {
    *target = *source;
  } else {
    std::memcpy(target, source, count * sizeof(T));
  }
}

template <class T>
void add_row(T* target, const T* source, int64_t count) {
  using Wide = std::conditional_t<kHalves.contains(kDTypeOf<T>), float, T>;
  if (const TileLoop add = tile_loop(kDTypeOf<T>, expr::Opcode::kAdd); add && count >= 16) {
    const TileOperand operands[] = {{target, -1}, {source, -1}};
    return add(target, operands, count);
  }
  for (int64_t i = 0; i < count; ++i) {
    target[i] = convert<T>(static_cast<Wide>(convert<Wide>(target[i]) + convert<Wide>(source[i])));
  }
}

void take(const Call& call) {
  const Tensor x = row_major(call.inputs[0]);
  const Picks picks(x, call.inputs.subspan(1), call.attributes.as<ops::Lookup>());
  visit_dtype(x.dtype(), [&]<class T>() {
    const T* source = x.data<T>();
    T* target = call.outputs[0].data<T>();
    const int64_t inner = picks.inner;
    parallel_for(picks.outer * picks.count, inner + 2, [&](int64_t begin, int64_t end) {
      const T* slab = source + begin / picks.count * picks.rows * inner;
      for (int64_t i = begin, pick = begin % picks.count; i < end; ++i) {
        copy_row(target + i * inner, slab + picks.row[pick] * inner, inner);
        if (++pick == picks.count) {
          pick = 0;
          slab += picks.rows * inner;
        }
      }
    });
  });
}

void put(const Call& call) {
  const auto& lookup = call.attributes.as<ops::Lookup>();
  const Tensor& output = call.outputs[0];
  const TensorList indices = call.inputs.subspan(2);
  const Picks picks(output, indices, lookup);  // checks the indices before anything is written

  Shape shape = axes_of(output.shape(), 0, lookup.axis);
  shape.append(picks.shape);
  shape.append(output.shape().begin() + lookup.axis + indices.size(), output.shape().end());
  const bool broadcast = call.inputs[1].shape() != shape;
  const Tensor values =
      broadcast ? Tensor::empty(shape, output.dtype()) : row_major(call.inputs[1]);
  if (broadcast) copy(call.inputs[1], values);
  if (!output.shares_storage(call.inputs[0])) copy(call.inputs[0], output);

  visit_dtype(output.dtype(), [&]<class T>() {
    const T* source = values.data<T>();
    T* target = output.data<T>();
    const int64_t inner = picks.inner;
    // A thread owns a range of the target's rows and sees their picks in order, so equal indices
    // neither race nor depend on the number of threads.
    const int64_t cost = std::max<int64_t>(picks.count * inner / picks.rows, 1);
    parallel_for(picks.outer * picks.rows, cost, [&](int64_t begin, int64_t end) {
      for (int64_t slab = begin / picks.rows; slab * picks.rows < end; ++slab) {
        for (int64_t pick = 0; pick < picks.count; ++pick) {
          const int64_t row = slab * picks.rows + picks.row[pick];
          if (row < begin || row >= end) continue;
          const T* value = source + (slab * picks.count + pick) * inner;
          (lookup.accumulate ? add_row<T> : copy_row<T>)(target + row * inner, value, inner);
        }
      }
    });
  });
}

const KernelFile file([] {
  ops::kTake.implement(DeviceKind::kCpu, kAllDTypes, take);
  // Half types add up in float32.
  ops::kPut.implement(DeviceKind::kCpu, kIntegral | kWideFloats | kComplexes, put);
});

}  // namespace
}  // namespace paddle::cpu
