// An unsigned integer that orders as the value does, with NaN largest and the two zeros equal. It
// has 64 bits for the 8-byte types, and 32 for the others.
template <class T>
uint64_t sort_key(T element, bool descending) {
  constexpr uint64_t kSign = sizeof(T) == 8 ? 1ULL << 63 : 1ULL << 31;
  constexpr uint64_t kAll = 2 * kSign - 1;
  const auto value = convert<Wide<T>>(element);
  uint64_t key;
  if constexpr (Floating<Wide<T>>) {
    key = sizeof(T) == 8 ? __double_as_longlong(value) : __float_as_uint(value);
    key = value != value ? kAll : value < 0 ? ~key : key | kSign;
  } else {
    key = static_cast<int64_t>(value) + kSign;
  }
  return (descending ? ~key : key) & kAll;
}

struct Candidate {
  uint64_t key;
  int64_t position;
};

// The position that sorts first in each run. Over `among`, the winners of an earlier level, if
// there is one.
template <class T>
__global__ void first_in_order(int64_t* winners, const T* values, const int64_t* among,
                               int64_t rows, int64_t length, int64_t entries, int64_t run,
                               int64_t runs, int64_t descending) {
  const int64_t slot = row_index();
  if (slot >= rows * runs) return;
  const int64_t row = slot / runs;
  const int64_t first = slot % runs * run;
  const auto better = [](Candidate a, Candidate b) {
    return a.key < b.key || (a.key == b.key && a.position < b.position) ? a : b;
  };
  Candidate best{~0ULL, length};
  each_pack<1>(min(run, entries - first), [&](int64_t i) {
    const int64_t position = among ? among[row * entries + first + i] : first + i;
    best = better(best, {sort_key(values[row * length + position], descending), position});
  });
  best = across_row(best, better);
  if (threadIdx.x == 0) winners[slot] = best.position;
}

// Narrow keys leave room for the number of their row, so that one sort orders all rows.
template <class T>
__global__ void make_keys(uint64_t* keys, int64_t* order, const T* values, int64_t count,
                          int64_t length, int64_t descending) {
  const int64_t i = thread_index();
  if (i >= count) return;
  keys[i] = sort_key(values[i], descending) | (sizeof(T) == 8 ? 0 : i / length << 32);
  order[i] = i;
}

__global__ void rows_of(uint64_t* rows, const int64_t* order, int64_t count, int64_t length) {
  if (const int64_t i = thread_index(); i < count) rows[i] = order[i] / length;
}

__global__ void leading_positions(int64_t* positions, const int64_t* order, int64_t count,
                                  int64_t wanted, int64_t length) {
  const int64_t i = thread_index();
  if (i < count) positions[i] = order[i / wanted * length + i % wanted] % length;
}

// `ranks` are the running sums of the mask.
__global__ void list_coordinates(int64_t* coordinates, const bool* mask, const int64_t* ranks,
                                 int64_t count, const __grid_constant__ Sizes sizes) {
  int64_t i = thread_index();
  if (i >= count || !mask[i]) return;
  coordinates += (ranks[i] - 1) * sizes.rank;
  for (int axis = sizes.rank; axis-- > 0; i /= sizes.values[axis]) {
    coordinates[axis] = i % sizes.values[axis];
  }
}
