#include "paddle/backends/cpu/strided_loop.h"

#include "paddle/backends/cpu/parallel.h"

namespace paddle::cpu {
namespace {

// Rows of at least this length are blocks by themselves, and so need no gathering.
constexpr int64_t kLongRow = 192;
// Two cache lines of float32 on the side that is written.
constexpr int64_t kTransposedCols = 32;
constexpr int64_t kTinyBlock = 64;

}  // namespace

StridedLoop::StridedLoop(TensorList operands, int64_t block_elements) {
  for (const Tensor& operand : operands) operands_.push_back(operand.physical());
  const Tensor& first = operands_[0];
  for (int back = 1; back <= first.rank(); ++back) {
    if (first.size(-back) == 1) continue;
    Axis axis{first.size(-back)};
    for (const Tensor& operand : operands_) {
      const bool broadcast = back > operand.rank() || operand.size(-back) == 1;
      axis.strides.push_back(broadcast ? 0 : operand.stride(-back));
    }
    axes_.push_back(std::move(axis));
  }
  if (!first.is_contiguous()) {
    std::ranges::sort(axes_, {}, [](const Axis& axis) { return std::abs(axis.strides[0]); });
  }
  merge_axes();
  while (axes_.size() < 2) axes_.push_back({1, Ints(operands_.size(), axes_.empty())});

  bool transposed = pair_transposed_axes();
  if (lengthen_rows()) transposed = false;
  const int64_t widest =
      transposed ? std::max(kTransposedCols, block_elements / axes_[1].size) : block_elements;
  block_cols_ = std::clamp<int64_t>(axes_[0].size, 1, widest);
  block_rows_ = !transposed && block_cols_ >= kLongRow
                    ? 1
                    : std::clamp<int64_t>(axes_[1].size, 1, block_elements / block_cols_);
  block_count_ = ceil_div(axes_[0].size, block_cols_) * ceil_div(axes_[1].size, block_rows_);
  for (size_t axis = 2; axis < axes_.size(); ++axis) block_count_ *= axes_[axis].size;
}

void StridedLoop::merge_axes() {
  for (size_t outer = 1; outer < axes_.size();) {
    Axis& inner = axes_[outer - 1];
    const auto continues = [&](int64_t a, int64_t b) { return a * inner.size == b; };
    if (std::ranges::equal(inner.strides, axes_[outer].strides, continues)) {
      inner.size *= axes_[outer].size;
      axes_.erase(outer);
    } else {
      ++outer;
    }
  }
}

// If an operand is dense along an axis other than the columns, that axis becomes the rows, so that
// a block uses whole cache lines of every operand.
bool StridedLoop::pair_transposed_axes() {
  for (size_t operand = 1; operand < operands_.size(); ++operand) {
    if (std::abs(axes_[0].strides[operand]) <= 1) continue;
    for (Axis* axis = axes_.begin() + 1; axis != axes_.end(); ++axis) {
      if (axis->strides[operand] != 1 || axis->size == 0) continue;
      std::rotate(axes_.begin() + 1, axis, axis + 1);
      return true;
    }
  }
  return false;
}

// Blocks of a few elements would cost more to visit than to work on, so a long outer axis becomes
// the rows. The short axes inside it are still walked first, while their memory is in the cache.
bool StridedLoop::lengthen_rows() {
  int64_t inside = axes_[0].size * axes_[1].size;
  if (inside > kTinyBlock) return false;
  for (size_t axis = 2; axis < axes_.size() && inside <= 4 * kTinyBlock; ++axis) {
    if (axes_[axis].size >= kTinyBlock) {
      std::rotate(axes_.begin() + 1, axes_.begin() + axis, axes_.begin() + axis + 1);
      before_rows_ = axis - 1;
      return true;
    }
    inside *= axes_[axis].size;
  }
  return false;
}

Block StridedLoop::origin(size_t operand) const {
  return {operands_[operand].bytes(), axes_[1].strides[operand], axes_[0].strides[operand]};
}

void StridedLoop::run(double cost, const Visitor& visitor) const {
  const auto block_cost =
      static_cast<int64_t>(cost * static_cast<double>(block_rows_ * block_cols_));
  balanced_for(block_count_, block_cost + 16,
               [&](int64_t begin, int64_t end) { visit(begin, end, visitor); });
}

void StridedLoop::visit(int64_t begin, int64_t end, const Visitor& visitor) const {
  const auto step = [&](size_t axis) {
    return axis == 0 ? block_cols_ : axis == 1 ? block_rows_ : 1;
  };
  SmallVector<Block, 6> blocks;
  Ints item_sizes;
  for (size_t i = 0; i < operands_.size(); ++i) {
    blocks.push_back(origin(i));
    item_sizes.push_back(item_size(operands_[i].dtype()));
  }
  Ints position(axes_.size(), 0);
  const auto move = [&](size_t axis, int64_t distance) {
    position[axis] += distance;
    for (size_t i = 0; i < blocks.size(); ++i) {
      blocks[i].data += distance * axes_[axis].strides[i] * item_sizes[i];
    }
  };
  const auto axis_at = [&](size_t turn) {
    return turn == 0 || turn > before_rows_ + 1 ? turn : turn > before_rows_ ? 1 : turn + 1;
  };
  for (int64_t turn = 0, rest = begin; rest > 0; ++turn) {
    const size_t axis = axis_at(turn);
    const int64_t steps = ceil_div(axes_[axis].size, step(axis));
    move(axis, rest % steps * step(axis));
    rest /= steps;
  }
  for (int64_t block = begin; block < end; ++block) {
    visitor(blocks.data(), std::min(block_rows_, axes_[1].size - position[1]),
            std::min(block_cols_, axes_[0].size - position[0]));
    for (size_t turn = 0; turn < axes_.size(); ++turn) {
      const size_t axis = axis_at(turn);
      const bool wraps = position[axis] + step(axis) >= axes_[axis].size;
      move(axis, wraps ? -position[axis] : step(axis));
      if (!wraps) break;
    }
  }
}

}  // namespace paddle::cpu
