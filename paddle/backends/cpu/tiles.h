#pragma once

#include "paddle/backends/cpu/strided_loop.h"
#include "paddle/dispatch/expression.h"

// The precompiled loops that the evaluator strings together. simd/ fills these tables for the
// instruction set at hand.
namespace paddle::cpu {

// Copies a block, converting its elements.
using BlockCopy = void (*)(Block target, Block source, int64_t rows, int64_t cols);
inline BlockCopy block_copies[kDTypeCount][kDTypeCount];

inline BlockCopy& block_copy(DType target, DType source) {
  return block_copies[static_cast<int>(target)][static_cast<int>(source)];
}

// A result this large will have left the cache before it is read.
inline constexpr int64_t kStreamingBytes = 32 << 20;

// Copies bytes past the cache, which spares reading the lines that they replace. Other threads see
// them after hwy::FlushStream.
inline void (*stream_out)(std::byte* target, const std::byte* source, int64_t bytes) = nullptr;

// The bytes of the widest vector.
inline constexpr int64_t kVectorBytes = 64;

inline constexpr int64_t kRepeatBytes = 2 * kVectorBytes;

// Element i is at `i & mask`. A mask of 0 is for one value, repeated over kRepeatBytes.
struct TileOperand {
  const void* data;
  int64_t mask;
};

// Runs one instruction over `count` elements. Null where a dtype lacks the instruction.
using TileLoop = void (*)(void* result, const TileOperand* operands, int64_t count);
inline TileLoop tile_loops[kDTypeCount][expr::kOpcodeCount];

inline TileLoop& tile_loop(DType dtype, expr::Opcode opcode) {
  return tile_loops[static_cast<int>(dtype)][static_cast<int>(opcode)];
}

}  // namespace paddle::cpu
