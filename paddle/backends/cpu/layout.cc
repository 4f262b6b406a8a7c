#include "paddle/backends/cpu/layout.h"

#include <hwy/cache_control.h>

#include "paddle/backends/cpu/allocator.h"
#include "paddle/backends/cpu/parallel.h"
#include "paddle/backends/cpu/tiles.h"

namespace paddle::cpu {
namespace {

constexpr int64_t kCopyBlockElements = 2048;

// Rows this far apart share a few sets of the cache, and evict each other while they fill.
constexpr int64_t kCrowdedBytes = 2048;

// Transposes each block into a tile, and then writes that out a whole row at a time.
void transpose_through_tiles(const StridedLoop& loop, BlockCopy copy_block, const Tensor& target) {
  const int64_t size = item_size(target.dtype());
  const bool streams = target.numel() * size >= kStreamingBytes;
  parallel_for(loop.block_count(), kCopyBlockElements / 2, [&](int64_t begin, int64_t end) {
    const Scratch<std::byte> tile(kCopyBlockElements * size);
    loop.visit(begin, end, [&](const Block* blocks, int64_t rows, int64_t cols) {
      copy_block({tile.data(), cols, 1}, blocks[1], rows, cols);
      if (!streams)
        return block_copy(target.dtype(), target.dtype())(blocks[0], {tile.data(), cols, 1}, rows,
                                                          cols);
      for (int64_t row = 0; row < rows; ++row) {
        stream_out(blocks[0].data + row * blocks[0].row_stride * size, &tile[row * cols * size],
                   cols * size);
      }
    });
    if (streams) hwy::FlushStream();
  });
}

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
  const StridedLoop loop({target, source}, kCopyBlockElements);
  const Block to = loop.origin(0);
  const Block from = loop.origin(1);
  if (to.col_stride == 1 && from.row_stride == 1 && from.col_stride > 1 && loop.block_rows() > 8 &&
      to.row_stride * item_size(target.dtype()) % kCrowdedBytes == 0)
    return transpose_through_tiles(loop, copy_block, target);
  loop.run(0.5, [=](const Block* blocks, int64_t rows, int64_t cols) {
    copy_block(blocks[0], blocks[1], rows, cols);
  });
}

void fill(const Tensor& target, const Scalar& value) { copy(Tensor::literal(value), target); }

}  // namespace paddle::cpu
