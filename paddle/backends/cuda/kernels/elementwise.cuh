// The base instructions that C++ lacks, and the kernel that runs an expression over strides.

template <class T>
T power_by_squaring(T base, uint64_t exponent) {
  T power = convert<T>(1);
  for (; exponent > 0; exponent /= 2, base = base * base) {
    if (exponent % 2 == 1) power = power * base;
  }
  return power;
}

template <class T>
T power(T a, T b) {
  if constexpr (Floating<T>) {
    return b == 1 ? a : b == 2 ? a * a : b == 3 ? a * a * a : pow(a, b);
  } else {
    return b < 0 && a != 1 && a != -1 ? 0 : power_by_squaring(a, b);
  }
}

template <class T>
struct Division {
  T quotient, remainder;
};

// As in Python: the quotient rounds down, and the remainder has the sign of the divisor.
template <class T>
Division<T> divide_down(T a, T b, Fault* fault) {
  T quotient;
  T remainder;
  if constexpr (Floating<T>) {
    remainder = fmod(a, b);
    if (b == 0) return {a / b, remainder};
    quotient = round((a - remainder) / b);
    if (remainder == 0) remainder = copysign(T(0), b);
  } else {
    if (b == 0) report(fault, a, 0);
    if (b == 0 || b == -1) return {-a, 0};
    quotient = a / b;
    remainder = a % b;
  }
  if (remainder != 0 && (remainder < 0) != (b < 0)) return {quotient - 1, remainder + b};
  return {quotient, remainder};
}

template <class T>
T shift_left(T a, T b) {
  return b < 0 || b >= T(8 * sizeof(T)) ? 0 : a << b;
}

template <class T>
T shift_right(T a, T b) {
  return a >> (b < 0 || b >= T(8 * sizeof(T)) ? T(8 * sizeof(T) - 1) : b);
}

// Axes are listed from the innermost.
template <int kRank>
struct Extent {
  int64_t packs;  // in all
  int64_t sizes[kRank];
};

template <int kRank>
struct Position {
  int64_t coordinates[kRank];
  int64_t remaining;  // elements from here to the end of the innermost axis
};

// kAccess is 'v' for whole packs, 's' for any stride, 'r' for one element repeated along the
// innermost axis, and 'h' for a number from the host.
template <class T, int kRank, char kAccess>
struct Operand {
  union {
    T* data;
    T value;
    int64_t room[2];
  };
  int64_t strides[kRank];

  T* at(const Position<kRank>& position) const {
    int64_t offset = 0;
    each_lane<kRank>([&](int axis) { offset += position.coordinates[axis] * strides[axis]; });
    return data + offset;
  }

  // Lanes past the end repeat the first one, and so meet no value that isn't there.
  template <int kWidth>
  Pack<T, kWidth> read(const Position<kRank>& position) const {
    if constexpr (kAccess == 'h' || kAccess == 'r') {
      const T only = kAccess == 'h' ? value : *at(position);
      return generate<kWidth>([&](int) { return only; });
    } else {
      const T* first = at(position);
      if (kAccess == 'v' && position.remaining >= kWidth) {
        return *reinterpret_cast<const Pack<T, kWidth>*>(first);
      }
      return generate<kWidth>(
          [&](int k) { return first[k < position.remaining ? k * strides[0] : 0]; });
    }
  }

  template <class Lane, int kWidth>
  void write(const Position<kRank>& position, const Pack<Lane, kWidth>& pack) const {
    T* first = at(position);
    if (position.remaining >= kWidth) return store<kWidth>(first, [&](int k) { return pack[k]; });
    each_lane<kWidth>([&](int k) {
      if (k < position.remaining) first[k] = convert<T>(pack[k]);
    });
  }
};

template <class Math, int kWidth, class... Packs>
Pack<typename Math::T, kWidth> evaluate(Fault* fault, Packs... packs) {
  Pack<typename Math::T, kWidth> result;
#pragma unroll
  for (int k = 0; k < kWidth; ++k)
    result[k] = Math::apply(fault, convert<typename Math::T>(packs[k])...);
  return result;
}

template <class Math, class Index, int kRank, int kWidth, class Output, class... Inputs>
__global__ void map(Extent<kRank> extent, Fault* fault, Output output, Inputs... inputs) {
  if (thread_index() >= extent.packs) return;
  Index rest = thread_index();
  Position<kRank> position;
  each_lane<kRank>([&](int axis) {
    const Index size = axis == 0 ? (extent.sizes[0] + kWidth - 1) / kWidth : extent.sizes[axis];
    position.coordinates[axis] = axis + 1 == kRank ? rest : rest % size;
    rest /= size;
  });
  position.coordinates[0] *= kWidth;
  position.remaining = extent.sizes[0] - position.coordinates[0];
  output.write(position, evaluate<Math, kWidth>(fault, inputs.template read<kWidth>(position)...));
}

// Copies [batch, rows, cols] from a source that is dense along the rows to a target that is dense
// along the columns. A tile passes through shared memory, so both sides move whole lines.
template <class T>
__global__ void transpose(T* target, const T* source, int64_t rows, int64_t cols,
                          int64_t target_row, int64_t source_col, int64_t target_batch,
                          int64_t source_batch) {
  __shared__ T tile[kWarp][kWarp + 1];
  const uint32_t across = (cols + kWarp - 1) / kWarp;
  const uint32_t down = (rows + kWarp - 1) / kWarp;
  const int64_t col = int64_t{blockIdx.x % across} * kWarp;
  const int64_t row = int64_t{blockIdx.x / across % down} * kWarp;
  const int64_t batch = blockIdx.x / across / down;
  source += batch * source_batch + col * source_col + row;
  target += batch * target_batch + row * target_row + col;
  const int x = threadIdx.x;
  each_lane<kWarp * kWarp / kBlock>([&](int k) {
    const int y = threadIdx.y + k * (kBlock / kWarp);
    if (row + x < rows && col + y < cols) tile[y][x] = source[y * source_col + x];
  });
  __syncthreads();
  each_lane<kWarp * kWarp / kBlock>([&](int k) {
    const int y = threadIdx.y + k * (kBlock / kWarp);
    if (row + y < rows && col + x < cols) target[y * target_row + x] = tile[x][y];
  });
}

template <class T>
__global__ void iota(T* values, int64_t count) {
  if (const int64_t i = thread_index(); i < count) values[i] = convert<T>(i);
}
