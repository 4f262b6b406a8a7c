#include "paddle/backends/cpu/layout.h"

#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/tiles.h"

namespace paddle::cpu {
namespace {

constexpr int64_t kCopyBlockElements = 2048;

}  // namespace

void copy(const Tensor& source, const Tensor& target) {
  if (target.is_empty()) return;
  const BlockCopy copy_block = block_copy(target.dtype(), source.dtype());
  const int64_t count = target.numel();
  if (count <= kGrain && is_flat(target, count) &&
      (source.numel() == 1 || is_flat(source, count))) {
    return copy_block({target.bytes(), 0, 1}, {source.physical().bytes(), 0, source.numel() > 1}, 1,
                      count);
  }
  StridedLoop({target, source}, kCopyBlockElements)
      .run(0.5, [=](const Block* blocks, int64_t rows, int64_t cols) {
        copy_block(blocks[0], blocks[1], rows, cols);
      });
}

void fill(const Tensor& target, const Scalar& value) { copy(Tensor::literal(value), target); }

}  // namespace paddle::cpu
