// Copies of blocks, between every pair of dtypes.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/block_copy.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/backends/cpu/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

template <bool kIsPlain, class To, class From, class Convert>
HWY_INLINE void copy_dense(To* to, const From* from, int64_t count, const Convert& convert) {
  // From AVX2 on, float16 converts in hardware.
  constexpr bool kHasFloat16 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;
  const hn::Rebind<hwy::float16_t, Tag<float>> halves;
  if constexpr (kHasFloat16 && std::is_same_v<To, float> && std::is_same_v<From, Float16>) {
    each_vector<float>(count, [=](auto at) PADDLE_VECTOR {
      at.store(to, hn::PromoteTo(Tag<float>(), hn::BitCast(halves, at.load(&from->bits))));
    });
  } else if constexpr (kHasFloat16 && std::is_same_v<To, Float16> && std::is_same_v<From, float>) {
    each_vector<float>(count, [=](auto at) PADDLE_VECTOR {
      at.store(&to->bits, hn::BitCast(hn::RebindToUnsigned<decltype(halves)>(),
                                      hn::DemoteTo(halves, at.load(from))));
    });
  } else {
    // On Zen 3, memmove is ten times slower if the two sides are differently aligned.
    const bool aligned =
        (reinterpret_cast<uintptr_t>(to) ^ reinterpret_cast<uintptr_t>(from)) % 32 == 0;
    if (kIsPlain && aligned && count * sizeof(To) >= 2048) {
      return void(std::memmove(static_cast<void*>(to), from, count * sizeof(To)));
    }
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) to[i] = convert(from[i]);
  }
}

// Rows of at least kPiece bytes, in pieces of that size. The last overlaps the one before.
template <int64_t kPiece>
void copy_short_rows(Block target, Block source, int64_t rows, int64_t bytes) {
  if constexpr (kPiece > 1) {
    if (bytes < kPiece) return copy_short_rows<kPiece / 2>(target, source, rows, bytes);
  }
  const hn::FixedTag<uint8_t, kPiece> tag;
  auto* to = reinterpret_cast<uint8_t*>(target.data);
  const auto* from = reinterpret_cast<const uint8_t*>(source.data);
  for (; rows > 0; --rows, to += target.row_stride, from += source.row_stride) {
#pragma GCC unroll 1
    for (int64_t i = 0; i < bytes - kPiece; i += kPiece)
      hn::StoreU(hn::LoadU(tag, from + i), tag, to + i);
    hn::StoreU(hn::LoadU(tag, from + bytes - kPiece), tag, to + bytes - kPiece);
  }
}

// Three planes into pixels, as at the start of most networks for images.
HWY_INLINE int64_t interleave_colours(uint32_t* to, const uint32_t* from, int64_t pitch,
                                      int64_t pixels) {
  const Tag<uint32_t> tag;
  const int64_t whole = pixels - pixels % kLanes<uint32_t>;
  for (int64_t i = 0; i < whole; i += kLanes<uint32_t>) {
    hn::StoreInterleaved3(hn::LoadU(tag, from + i), hn::LoadU(tag, from + pitch + i),
                          hn::LoadU(tag, from + 2 * pitch + i), tag, to + 3 * i);
  }
  return whole;
}

constexpr int64_t kSquare = 8;

// `transpose` for 64-bit words, in squares that use up each cache line at once. The last squares
// overlap those before them.
void transpose_words(uint64_t* target, int64_t target_stride, const uint64_t* source,
                     int64_t source_stride, int64_t rows, int64_t cols) {
  const hn::Full128<uint64_t> tag;
  for (int64_t top = 0; top < rows; top += kSquare) {
    for (int64_t left = 0; left < cols; left += kSquare) {
      const int64_t row = std::min(top, rows - kSquare), col = std::min(left, cols - kSquare);
      HWY_ALIGN uint64_t square[kSquare][kSquare];
      for (int64_t j = 0; j < kSquare; j += 2) {
        const uint64_t* from = source + (col + j) * source_stride + row;
        for (int64_t i = 0; i < kSquare; i += 2) {
          const auto a = hn::LoadU(tag, from + i), b = hn::LoadU(tag, from + source_stride + i);
          hn::Store(hn::InterleaveLower(tag, a, b), tag, &square[i][j]);
          hn::Store(hn::InterleaveUpper(tag, a, b), tag, &square[i + 1][j]);
        }
      }
      for (int64_t i = 0; i < kSquare; ++i)
        std::memcpy(target + (row + i) * target_stride + col, square[i], sizeof(square[i]));
    }
  }
}

// Loops over bools do not vectorise.
template <class T>
using Bytes = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

template <class Target, class From>
void copy_block(Block target, Block source, int64_t rows, int64_t cols) {
  using To = Bytes<Target>;
  using Stored = Bytes<From>;
  const auto read = [](Stored value) -> To {
    // Memory from elsewhere may hold other bytes than 0 and 1 in a bool.
    if constexpr (std::is_same_v<From, bool>) {
      return convert<To>(std::min<uint8_t>(value, 1));
    } else {
      return convert<Target>(value);
    }
  };
  auto* to = reinterpret_cast<To*>(target.data);
  const auto* from = reinterpret_cast<const Stored*>(source.data);
  constexpr bool kIsPlain = std::is_same_v<Target, From> && !std::is_same_v<From, bool>;
  if constexpr (kIsPlain && sizeof(To) == 8) {
    if (target.col_stride == 1 && source.row_stride == 1 && rows >= kSquare && cols >= kSquare) {
      return transpose_words(reinterpret_cast<uint64_t*>(to), target.row_stride,
                             reinterpret_cast<const uint64_t*>(from), source.col_stride, rows,
                             cols);
    }
  }
  if constexpr (kIsPlain && sizeof(To) == 4) {
    if (target.col_stride == 1 && source.row_stride == 1 && source.col_stride > 1) {
      const int64_t done =
          cols == 3 && target.row_stride == 3
              ? interleave_colours(reinterpret_cast<uint32_t*>(to),
                                   reinterpret_cast<const uint32_t*>(from), source.col_stride, rows)
              : 0;
      return transpose(to + 3 * done, target.row_stride, from + done, source.col_stride,
                       rows - done, cols);
    }
  }
  if constexpr (kIsPlain) {
    constexpr int64_t kSize = sizeof(To);
    if (target.col_stride == 1 && source.col_stride == 1 && rows > 1 && cols > 0 &&
        cols * kSize <= 1024) {
      target.row_stride *= kSize;
      source.row_stride *= kSize;
      return copy_short_rows<kLanes<uint8_t>>(target, source, rows, cols * kSize);
    }
  }

  if (cols < 4 && rows > cols) {  // the long side goes in the inner loop
    std::swap(rows, cols);
    std::swap(target.row_stride, target.col_stride);
    std::swap(source.row_stride, source.col_stride);
  }
  for (int64_t row = 0; row < rows; ++row, to += target.row_stride, from += source.row_stride) {
    if (target.col_stride == 1 && source.col_stride == 1) {
      copy_dense<kIsPlain>(to, from, cols, read);
    } else if (std::is_same_v<Target, From> && target.col_stride == 1 && source.col_stride == -1) {
#pragma omp simd
      for (int64_t col = 0; col < cols; ++col) to[col] = read(from[-col]);
    } else if (target.col_stride == 1 && source.col_stride == 0) {
      const To value = read(*from);
      for (int64_t col = 0; col < cols; ++col) to[col] = value;
    } else {
#pragma GCC unroll 4
      for (int64_t col = 0; col < cols; ++col) {
        to[col * target.col_stride] = read(from[col * source.col_stride]);
      }
    }
  }
}

void stream_bytes(std::byte* target, const std::byte* source, int64_t bytes) {
  const Tag<uint8_t> tag;
  const int64_t head =
      std::min<int64_t>(-reinterpret_cast<uintptr_t>(target) % kVectorBytes, bytes);
  const int64_t tail = bytes - (bytes - head) % kVectorBytes;
  std::copy_n(source, head, target);
  for (int64_t i = head; i < tail; i += kLanes<uint8_t>) {
    hn::Stream(hn::LoadU(tag, reinterpret_cast<const uint8_t*>(source + i)), tag,
               reinterpret_cast<uint8_t*>(target + i));
  }
  std::copy(source + tail, source + bytes, target + tail);
}

template <class To>
void register_copies_to() {
  for (int code = 0; code < kDTypeCount; ++code) {
    const auto source = static_cast<DType>(code);
    block_copy(kDTypeOf<To>, source) =
        visit_dtype(source, []<class From>() -> BlockCopy { return copy_block<To, From>; });
  }
}

void register_kernels() {
  stream_out = stream_bytes;
  for (int code = 0; code < kDTypeCount; ++code) {
    visit_dtype(static_cast<DType>(code), []<class To>() { register_copies_to<To>(); });
  }
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
