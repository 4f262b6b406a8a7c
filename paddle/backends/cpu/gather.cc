#include "paddle/ops/gather.h"

#include <cstring>

#include "paddle/backends/cpu/backend.h"
#include "paddle/backends/cpu/layout.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/tiles.h"

namespace paddle::cpu {
namespace {

[[noreturn]] void fail_index(const ops::Lookup& lookup, int64_t lowest, int64_t size,
                             const Tensor& index) {
  const Tensor dense = row_major(index);
  const int64_t* first = dense.data<int64_t>();
  const int64_t* stray = std::find_if(first, first + dense.numel() - 1, [=](int64_t position) {
    return position < lowest || position >= size;
  });
  throw Error(lookup.bad_index,
              format("an index must be in [{}, {}), but got {}", lowest, size, *stray));
}

// Adds one index's share to the rows of a block of picks, and tells whether it was in range.
bool add_positions(Block picks, Block index, int64_t lines, int64_t cols, int64_t lowest,
                   int64_t size, bool is_first) {
  if (cols < 8 && lines > cols) {  // the long side goes in the inner loop
    std::swap(lines, cols);
    std::swap(picks.row_stride, picks.col_stride);
    std::swap(index.row_stride, index.col_stride);
  }
  bool strays = false;
  for (int64_t line = 0; line < lines; ++line) {
    auto* row = reinterpret_cast<uint64_t*>(picks.data) + line * picks.row_stride;
    const auto* from = reinterpret_cast<const int64_t*>(index.data) + line * index.row_stride;
    for (int64_t i = 0; i < cols; ++i, row += picks.col_stride, from += index.col_stride) {
      int64_t position = *from;
      if (static_cast<uint64_t>(position) >= static_cast<uint64_t>(size)) [[unlikely]] {
        strays |= position < lowest || position >= 0;
        position += size;
      }
      *row = is_first ? position : *row * size + position;
    }
  }
  return !strays;
}

// A lookup sees x as [outer, rows, inner], and its result as [outer, picks, inner].
struct Picks {
  Picks(const Tensor& x, TensorList indices, const ops::Lookup& lookup)
      : shape(ops::index_shape(indices)),
        outer(product(axes_of(x.shape(), 0, lookup.axis)).value()),
        rows(product(axes_of(x.shape(), lookup.axis, lookup.axis + indices.size())).value()),
        count(product(shape).value()),
        inner(product(axes_of(x.shape(), lookup.axis + indices.size(), x.rank())).value()),
        picked(Tensor::empty(shape, DType::kInt64)),
        row(picked.data<int64_t>()) {
    if (count == 0) return;
    Tensors operands = {picked};
    for (const Tensor& index : indices)
      operands.push_back(index.dtype() == DType::kInt64 ? index : row_major(index, DType::kInt64));
    const auto add_block = [&](const Block* blocks, int64_t lines, int64_t cols) {
      for (size_t i = 0; i < indices.size(); ++i) {
        const int64_t size = x.shape()[lookup.axis + i].value();
        const int64_t lowest = lookup.allows_negative ? -size : 0;
        if (!add_positions(blocks[0], blocks[i + 1], lines, cols, lowest, size, i == 0))
          fail_index(lookup, lowest, size, operands[i + 1]);
      }
    };
    // Small indices of one shape skip the walk over strides.
    if (count > kGrain / 8 ||
        !std::ranges::all_of(operands, [&](const Tensor& each) { return is_flat(each, count); })) {
      StridedLoop(operands, kGrain / 8).run(2.0 * std::ssize(indices), std::cref(add_block));
      return;
    }
    SmallVector<Block, 6> blocks;
    for (const Tensor& operand : operands) blocks.push_back({operand.bytes(), 0, 1});
    add_block(blocks.data(), 1, count);
  }

  Shape shape;
  int64_t outer, rows, count, inner;
  Tensor picked;  // the row of each pick
  const int64_t* row;
};

template <class T>
T sum_of(T a, T b) {
  using Wide = std::conditional_t<kHalves.contains(kDTypeOf<T>), float, T>;
  return convert<T>(static_cast<Wide>(convert<Wide>(a) + convert<Wide>(b)));
}

template <class T>
void add_row(T* target, const T* source, int64_t count) {
  if (const TileLoop add = tile_loop(kDTypeOf<T>, expr::Opcode::kAdd); add && count >= 16) {
    const TileOperand operands[] = {{target, -1}, {source, -1}};
    return add(target, operands, count);
  }
  for (int64_t i = 0; i < count; ++i) target[i] = sum_of(target[i], source[i]);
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
        const int64_t last = std::min(picks.count, end - first);
        int64_t i = std::max<int64_t>(begin - first, 0);
        if (width == 1) {
#pragma GCC unroll 4
          for (; i < last; ++i) to[i] = from[row[i]];
        }
        for (; i < last; ++i) std::memcpy(to + i * width, from + row[i] * width, width * sizeof(T));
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
  // Where rows are single elements, one value serves all picks as it is.
  const bool repeats = picks.inner == 1 && call.inputs[1].numel() == 1;
  const Tensor values = repeats ? row_major(call.inputs[1]) : repeated_to(call.inputs[1], shape);
  if (!output.shares_storage(call.inputs[0])) copy(call.inputs[0], output);

  visit_dtype(output.dtype(), [&]<class T>() {
    const T* source = values.data<T>();
    T* target = output.data<T>();
    const int64_t inner = picks.inner;
    if (inner == 1) {
      // Too little work lies in one pick for threads to share a slab.
      return parallel_for(picks.outer, 2 * picks.count, [&](int64_t begin, int64_t end) {
        const int64_t step = repeats ? 0 : 1;
        const bool accumulates = lookup.accumulate;
        for (int64_t slab = begin; slab < end; ++slab) {
          T* to = target + slab * picks.rows;
          const T* value = source + slab * picks.count * step;
          for (const int64_t row : std::span(picks.row, picks.count)) {
            to[row] = accumulates ? sum_of(to[row], *value) : *value;
            value += step;
          }
        }
      });
    }
    // A thread owns a range of the target's rows and sees their picks in order, so equal indices
    // neither race nor depend on the number of threads.
    const int64_t cost = std::max<int64_t>(picks.count * inner / picks.rows, 1);
    parallel_for(picks.outer * picks.rows, cost, [&](int64_t begin, int64_t end) {
      for (int64_t slab = begin / picks.rows; slab * picks.rows < end; ++slab) {
        for (int64_t pick = 0; pick < picks.count; ++pick) {
          const int64_t row = slab * picks.rows + picks.row[pick];
          if (row < begin || row >= end) continue;
          const T* value = source + (slab * picks.count + pick) * inner;
          if (lookup.accumulate) {
            add_row(target + row * inner, value, inner);
          } else {
            std::memcpy(target + row * inner, value, inner * sizeof(T));
          }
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
