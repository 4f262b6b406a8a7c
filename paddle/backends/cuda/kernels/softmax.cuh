// A row of threads takes each row, and finds it in the cache after the first pass.

template <class T>
struct Normalizer {
  T top, total;  // the largest element, and the sum of exp(x - top)
};

// A NaN may be missed as the largest, but it still spoils the sum.
template <int kWidth, class T>
Normalizer<Wide<T>> normalizer_of(const T* x, int64_t length) {
  using W = Wide<T>;
  W top = -infinity<W>();
  each_pack<kWidth>(length, [&](int64_t i) {
    for (W value : load<kWidth>(x + i).items) top = fmax(top, value);
  });
  top = across_row(top, [](W a, W b) { return fmax(a, b); });
  W total = 0;
  each_pack<kWidth>(length, [&](int64_t i) {
    for (W value : load<kWidth>(x + i).items) total += exp(value - top);
  });
  return {top, sum_across_row(total)};
}

template <class T, int kWidth, bool kLog>
__global__ void softmax(T* y, const T* x, int64_t rows, int64_t length) {
  if (row_index() >= rows) return;
  x += row_index() * length;
  y += row_index() * length;
  const auto row = normalizer_of<kWidth>(x, length);
  const auto correction = kLog ? log(row.total) : 1 / row.total;
  each_pack<kWidth>(length, [&](int64_t i) {
    const auto pack = load<kWidth>(x + i);
    store<kWidth>(y + i, [&](int k) {
      return kLog ? pack[k] - row.top - correction : exp(pack[k] - row.top) * correction;
    });
  });
}

template <class T, int kWidth, bool kLog>
__global__ void softmax_grad(T* dx, const T* g, const T* y, int64_t rows, int64_t length) {
  if (row_index() >= rows) return;
  const int64_t offset = row_index() * length;
  Wide<T> total = 0;
  each_pack<kWidth>(length, [&](int64_t i) {
    const auto grad = load<kWidth>(g + offset + i);
    const auto result = load<kWidth>(y + offset + i);
    each_lane<kWidth>([&](int k) { total += kLog ? grad[k] : grad[k] * result[k]; });
  });
  total = sum_across_row(total);
  each_pack<kWidth>(length, [&](int64_t i) {
    const auto grad = load<kWidth>(g + offset + i);
    const auto result = load<kWidth>(y + offset + i);
    store<kWidth>(dx + offset + i, [&](int k) {
      return kLog ? grad[k] - exp(result[k]) * total : result[k] * (grad[k] - total);
    });
  });
}

template <class T, int kWidth>
__global__ void cross_entropy(T* losses, const T* x, const int64_t* labels, int64_t rows,
                              int64_t classes, int64_t ignored, Fault* fault) {
  if (row_index() >= rows) return;
  x += row_index() * classes;
  const int64_t label = labels[row_index()];
  Wide<T> loss = 0;
  if (label != ignored) {
    if (label < 0 || label >= classes) return report(fault, label, classes);
    const auto row = normalizer_of<kWidth>(x, classes);
    loss = log(row.total) - (convert<Wide<T>>(x[label]) - row.top);
  }
  if (threadIdx.x == 0) losses[row_index()] = convert<T>(loss);
}

template <class T, int kWidth>
__global__ void cross_entropy_grad(T* dx, const T* x, const int64_t* labels, const T* grads,
                                   int64_t rows, int64_t classes, int64_t ignored) {
  if (row_index() >= rows) return;
  x += row_index() * classes;
  dx += row_index() * classes;
  const int64_t label = labels[row_index()];
  const auto grad = convert<Wide<T>>(grads[row_index()]);
  const auto row = normalizer_of<kWidth>(x, classes);
  const auto factor = grad / row.total;
  each_pack<kWidth>(classes, [&](int64_t i) {
    const auto pack = load<kWidth>(x + i);
    store<kWidth>(dx + i, [&](int k) {
      return label == ignored ? 0 : exp(pack[k] - row.top) * factor - (i + k == label ? grad : 0);
    });
  });
}
