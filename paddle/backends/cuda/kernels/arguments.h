#pragma once

// The structs that kernels take. Both the host's compiler and NVRTC, which has no headers, read
// this.
#ifdef __CUDACC_RTC__
using uint8_t = unsigned char;
using int8_t = signed char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;
#else
#include <cstdint>
#endif

namespace paddle::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlock = 256;

// The first bad value that a kernel met, for the host to raise. A trap would cost the context.
struct Fault {
  int64_t found, value, limit;
};

enum class Fold : uint8_t { kSum, kProd, kMax, kMin };

// What the norms add up for each column.
enum class Sums : uint8_t { kMoments, kBatchNormGrad, kLayerNormGrad };

struct Sizes {
  int64_t rank, values[32];
};

struct Key {
  uint64_t seed, offset;
};

// Pooling over three axes, of which the first may be trivial.
struct Windows {
  struct Axis {
    int64_t size = 1, count = 1, window = 1, stride = 1, before = 0, after = 0;
  };
  Axis axes[3];
  int64_t images, channels, adaptive, exclusive, divisor;
};

// As many parameters as the 4 KB of one launch's arguments describe.
struct Parameters {
  static constexpr int kCapacity = 40;
  static constexpr int kBlockElements = 8 * kBlock;
  struct Entry {
    void* lists[6];  // the parameter and its states, then null
    const void* grad;
    int64_t elements, first_block;
    double rate, l2, decoupled_decay;
  };
  Entry entries[kCapacity];
  int64_t count;
};

}  // namespace paddle::cuda
