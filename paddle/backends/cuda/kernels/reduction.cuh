// One level of a reduction folds [outer, length, inner] in runs along the middle axis, into
// [outer, runs, inner].

template <Fold kFold, class T>
struct Folder {
  static T identity() {
    if constexpr (kFold == Fold::kSum || kFold == Fold::kProd) {
      return convert<T>(kFold == Fold::kProd ? 1 : 0);
    } else if constexpr (Floating<T>) {
      return kFold == Fold::kMin ? infinity<T>() : -infinity<T>();
    } else {
      return kFold == Fold::kMin ? ~0ULL >> 1 : 1ULL << 63;
    }
  }

  T operator()(T a, T b) const {
    if constexpr (kFold == Fold::kMax) {
      return larger(a, b);
    } else if constexpr (kFold == Fold::kMin) {
      return smaller(a, b);
    } else {
      return kFold == Fold::kProd ? a * b : a + b;
    }
  }

  template <int kWidth, class In>
  void into(Pack<T, kWidth>& totals, const In* values) const {
    const auto pack = load<kWidth>(values);
    each_lane<kWidth>([&](int k) { totals[k] = (*this)(totals[k], convert<T>(pack[k])); });
  }
};

template <class T>
T divided(T total, int64_t divisor) {
  return divisor == 1 ? total : total / convert<T>(divisor);
}

// For inner = 1. A row of threads takes each run.
template <Fold kFold, class Total, int kWidth, class In, class Out>
__global__ void fold_rows(Out* target, const In* source, int64_t outer, int64_t length, int64_t run,
                          int64_t runs, int64_t divisor) {
  const int64_t slot = row_index();
  if (slot >= outer * runs) return;
  const int64_t first = slot % runs * run;
  source += slot / runs * length + first;
  const Folder<kFold, Total> folder;
  auto totals = generate<kWidth>([&](int) { return folder.identity(); });
  each_pack<kWidth>(min(run, length - first), [&](int64_t i) { folder.into(totals, source + i); });
  Total total = folder.identity();
  each_lane<kWidth>([&](int k) { total = folder(total, totals[k]); });
  total = across_row(total, folder);
  if (threadIdx.x == 0) target[slot] = convert<Out>(divided(total, divisor));
}

template <Fold kFold, class Total, int kWidth, class In, class Out>
__global__ void fold_columns(Out* target, const In* source, int64_t outer, int64_t length,
                             int64_t inner, int64_t divisor) {
  const int64_t column = thread_index() * kWidth;
  const int64_t slab = column / inner;
  const Folder<kFold, Total> folder;
  auto totals = generate<kWidth>([&](int) { return folder.identity(); });
  if (slab < outer) {
    source += slab * length * inner + column % inner;
    for (int64_t i = blockIdx.y * blockDim.y + threadIdx.y; i < length;
         i += gridDim.y * blockDim.y) {
      folder.into(totals, source + i * inner);
    }
  }
  totals = across_column(totals, folder);
  if (slab >= outer || threadIdx.y != 0) return;
  store<kWidth>(target + (slab * gridDim.y + blockIdx.y) * inner + column % inner,
                [&](int k) { return divided(totals[k], divisor); });
}

// The running sums of each run. `before` has the running sums of whole runs, if there are several.
template <class Total, class In, class Out>
__global__ void scan_rows(Out* target, const In* source, const Total* before, int64_t outer,
                          int64_t length, int64_t run, int64_t runs) {
  const int64_t slot = row_index();
  if (slot >= outer * runs) return;
  const int64_t first = slot % runs * run;
  const int64_t offset = slot / runs * length + first;
  const int64_t count = min(run, length - first);
  const int lane = threadIdx.x;
  Total carry = first == 0 ? Total{} : before[slot - 1];
  for (int64_t i = lane; i - lane < count; i += kWarp) {
    Total sum = i < count ? convert<Total>(source[offset + i]) : Total{};
    for (int step = 1; step < kWarp; step *= 2) {
      const Total earlier = shuffle(sum, max(lane - step, 0));
      if (lane >= step) sum = earlier + sum;
    }
    sum = carry + sum;
    if (i < count) target[offset + i] = convert<Out>(sum);
    carry = shuffle(sum, kWarp - 1);
  }
}
