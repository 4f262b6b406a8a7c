#include "paddle/ops/gather.h"

#include <cstring>

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/tiles.h"

namespace paddle::cpu {
namespace {

[[noreturn]] void fail_index(const ops::Lookup& lookup, int64_t lowest, int64_t size,
                             int64_t position) {
  throw Error(lookup.bad_index,
              format("an index must be in [{}, {}), but got {}", lowest, size, position));
}

// A lookup sees x as [outer, rows, inner], and its result as [outer, picks, inner].
struct Picks {
  Picks(const Tensor& x, TensorList indices, const ops::Lookup& lookup)
      : shape(ops::index_shape(indices)),
        outer(product(axes_of(x.shape(), 0, lookup.axis)).value()),
        count(product(shape).value()),
        inner(product(axes_of(x.shape(), lookup.axis + indices.size(), x.rank())).value()),
        picked(Tensor::empty(shape, DType::kInt64)),
        row(picked.data<int64_t>()) {
    int axis = lookup.axis;
    for (const Tensor& index : indices) add_axis(index, x.size(axis++), lookup);
  }

  void add_axis(const Tensor& index, int64_t size, const ops::Lookup& lookup) {
    if (count > 0) {
      const int64_t lowest = lookup.allows_negative ? -size : 0;
      const bool first = rows == 1;  // until then, every pick is row 0
      const Tensor wide = index.dtype() == DType::kInt64 ? index : row_major(index, DType::kInt64);
      const StridedLoop loop({picked, wide}, kGrain / 8);
      const auto add_block = [=, &lookup](const Block* blocks, int64_t lines, int64_t cols) {
        const auto [to, from] = std::pair(blocks[0], blocks[1]);
        for (int64_t line = 0; line < lines; ++line) {
          auto* row = reinterpret_cast<int64_t*>(to.data) + line * to.row_stride;
          const auto* positions = reinterpret_cast<int64_t*>(from.data) + line * from.row_stride;
          for (int64_t i = 0; i < cols; ++i) {
            const int64_t position = positions[i * from.col_stride];
            if (position < lowest || position >= size) [[unlikely]]
              fail_index(lookup, lowest, size, position);
            row[i] = (first ? 0 : row[i] * size) + (position < 0 ? position + size : position);
          }
        }
      };
      loop.run(2, add_block);
    }
    rows *= size;
  }

  Shape shape;
  int64_t outer, rows = 1, count, inner;
  Tensor picked;  // the row of each pick
  const int64_t* row;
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
    parallel_for(picks.outer * picks.count, inner + 2, [=, &picks](int64_t begin, int64_t end) {
      const int64_t* row = picks.row;
      for (int64_t slab = begin / picks.count; slab * picks.count < end; ++slab) {
        const int64_t first = slab * picks.count;
        const T* from = source + slab * picks.rows * inner;
        T* to = target + first * inner;
        const int64_t width = inner;
        for (int64_t i = std::max<int64_t>(begin - first, 0),
                     last = std::min(picks.count, end - first);
             i < last; ++i)
          copy_row(to + i * width, from + row[i] * width, width);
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
