#pragma once

#include <functional>

#include "paddle/core/tensor.h"

namespace paddle::cpu {

// A block of elements. Strides count elements.
struct Block {
  std::byte* data;
  int64_t row_stride, col_stride;
};

// The one routine that walks strides. It broadcasts operands against the first, orders and merges
// their axes, and cuts the elements into small two-dimensional blocks for the threads to share.
class StridedLoop {
 public:
  StridedLoop(TensorList operands, int64_t block_elements);

  // The most that a block has.
  int64_t block_rows() const { return block_rows_; }
  int64_t block_cols() const { return block_cols_; }
  int64_t block_count() const { return block_count_; }
  // An operand's first block.
  Block origin(size_t operand) const;

  using Visitor = std::function<void(const Block* blocks, int64_t rows, int64_t cols)>;
  // Visits blocks [begin, end), with one Block for each operand.
  void visit(int64_t begin, int64_t end, const Visitor& visitor) const;
  // Visits all blocks on all threads, where an element costs `cost`.
  void run(double cost, const Visitor& visitor) const;

 private:
  struct Axis {
    int64_t size;
    Ints strides;  // by operand
  };

  void merge_axes();
  bool pair_transposed_axes();
  bool lengthen_rows();

  Tensors operands_;
  SmallVector<Axis, 6> axes_;  // innermost first: columns, rows, then the rest
  size_t before_rows_ = 0;     // how many of the rest a walk finishes before it takes further rows
  int64_t block_rows_, block_cols_, block_count_;
};

}  // namespace paddle::cpu
