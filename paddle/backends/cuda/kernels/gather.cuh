// A lookup sees x as [outer, rows, inner], and its result as [outer, picks, inner].

// Extends each pick's row number by one indexed axis.
template <class Index>
__global__ void add_axis(int64_t* rows, const Index* positions, int64_t picks, int64_t size,
                         int64_t lowest, int64_t is_first, Fault* fault) {
  const int64_t pick = thread_index();
  if (pick >= picks) return;
  const int64_t position = positions[pick];
  if (position < lowest || position >= size) report(fault, position, size);
  rows[pick] = (is_first ? 0 : rows[pick] * size) + (position < 0 ? position + size : position);
}

template <int kBytes>
__global__ void take(Pack<char, kBytes>* target, const Pack<char, kBytes>* source,
                     const int64_t* row, int64_t count, int64_t rows, int64_t picks,
                     int64_t inner) {
  const int64_t i = thread_index();
  if (i >= count) return;
  const int64_t line = i / inner;
  target[i] = source[(line / picks * rows + row[line % picks]) * inner + i % inner];
}

// The picks are sorted by row. The first of each row applies them all, in their order, so equal
// indices neither race nor add up differently from run to run.
template <class T, bool kAccumulate>
__global__ void put(T* target, const T* values, const int64_t* row, const int64_t* order,
                    int64_t count, int64_t rows, int64_t picks, int64_t inner) {
  const int64_t i = thread_index();
  if (i >= count) return;
  const int64_t slab = i / inner / picks;
  const int64_t pick = i / inner % picks;
  const int64_t own = row[pick];
  T& element = target[(slab * rows + own) * inner + i % inner];
  values += slab * picks * inner + i % inner;
  if constexpr (kAccumulate) {
    if (pick > 0 && row[pick - 1] == own) return;
    auto total = convert<Wide<T>>(element);
    for (int64_t next = pick; next < picks && row[next] == own; ++next) {
      total = total + convert<Wide<T>>(values[order[next] * inner]);
    }
    element = convert<T>(total);
  } else if (pick + 1 == picks || row[pick + 1] != own) {
    element = values[order[pick] * inner];
  }
}
