// Both norms see x as [rows, features]. Parameters and statistics are in the wide type.

template <Floating T>
T inverse_deviation(T variance, double epsilon) {
  return 1 / sqrt(variance + T(epsilon));
}

template <int kWidth, class T>
Pack<T, kWidth> load_or(const T* parameter, int64_t i, T absent) {
  return parameter ? load<kWidth>(parameter + i) : generate<kWidth>([&](int) { return absent; });
}

template <class T, int kWidth, class W = Wide<T>>
__global__ void layer_norm(T* y, W* means, W* variances, const T* x, const W* weight, const W* bias,
                           int64_t rows, int64_t features, double epsilon) {
  const int64_t row = row_index();
  if (row >= rows) return;
  x += row * features;
  y += row * features;
  const auto average = [&](auto term) {
    W total = 0;
    each_pack<kWidth>(features, [&](int64_t i) {
      for (W value : load<kWidth>(x + i).items) total += term(value);
    });
    return sum_across_row(total) / features;
  };
  const W mean = average([](W value) { return value; });
  const W variance = average([&](W value) { return (value - mean) * (value - mean); });
  const W inverse = inverse_deviation(variance, epsilon);
  each_pack<kWidth>(features, [&](int64_t i) {
    const auto pack = load<kWidth>(x + i);
    const auto factor = load_or<kWidth>(weight, i, W(1));
    const auto shift = load_or<kWidth>(bias, i, W(0));
    store<kWidth>(y + i,
                  [&](int k) { return fma((pack[k] - mean) * inverse, factor[k], shift[k]); });
  });
  if (threadIdx.x != 0) return;
  means[row] = mean;
  variances[row] = variance;
}

template <class T, int kWidth, class W = Wide<T>>
__global__ void layer_norm_input_grad(T* dx, const T* g, const T* x, const W* weight,
                                      const W* means, const W* variances, int64_t rows,
                                      int64_t features, double epsilon) {
  const int64_t row = row_index();
  if (row >= rows) return;
  const int64_t offset = row * features;
  const W mean = means[row];
  const W inverse = inverse_deviation(variances[row], epsilon);
  // Calls `body(i, scaled gradient, normalised x)` for each pack.
  const auto each = [&](auto body) {
    each_pack<kWidth>(features, [&](int64_t i) {
      const auto grad = load<kWidth>(g + offset + i);
      const auto pack = load<kWidth>(x + offset + i);
      const auto factor = load_or<kWidth>(weight, i, W(1));
      body(i, generate<kWidth>([&](int k) { return grad[k] * factor[k]; }),
           generate<kWidth>([&](int k) { return (pack[k] - mean) * inverse; }));
    });
  };
  W shift = 0;
  W slope = 0;
  each([&](int64_t, const auto& scaled, const auto& normal) {
    each_lane<kWidth>([&](int k) {
      shift += scaled[k];
      slope += scaled[k] * normal[k];
    });
  });
  shift = sum_across_row(shift) / features;
  slope = sum_across_row(slope) / features;
  each([&](int64_t i, const auto& scaled, const auto& normal) {
    store<kWidth>(dx + offset + i,
                  [&](int k) { return (scaled[k] - shift - normal[k] * slope) * inverse; });
  });
}

// Two sums for each feature and each run of rows, into [runs, 2, features]. The moments are taken
// about the first row, and in double, so that one pass gives a variance that hasn't cancelled.
template <class T, int kWidth, Sums kSums, class W = Wide<T>>
__global__ void column_sums(double* partial, const T* x, const T* g, const W* means,
                            const W* variances, int64_t rows, int64_t features, double epsilon) {
  const int64_t feature = thread_index() * kWidth;
  Pack<double, kWidth> sums[2]{};
  if (feature < features) {
    auto center =
        kSums == Sums::kBatchNormGrad ? load<kWidth>(means + feature) : load<kWidth>(x + feature);
    for (int64_t row = blockIdx.y * blockDim.y + threadIdx.y; row < rows;
         row += gridDim.y * blockDim.y) {
      const auto pack = load<kWidth>(x + row * features + feature);
      if constexpr (kSums == Sums::kMoments) {
        each_lane<kWidth>([&](int k) {
          const double centered = double{pack[k]} - center[k];
          sums[0][k] = fma(centered, centered, sums[0][k]);
          sums[1][k] += centered;
        });
      } else {
        const auto grad = load<kWidth>(g + row * features + feature);
        W inverse = 1;
        if constexpr (kSums == Sums::kLayerNormGrad) {
          center = generate<kWidth>([&](int) { return means[row]; });
          inverse = inverse_deviation(variances[row], epsilon);
        }
        each_lane<kWidth>([&](int k) {
          sums[0][k] += grad[k] * ((pack[k] - center[k]) * inverse);
          sums[1][k] += grad[k];
        });
      }
    }
  }
  each_lane<2>([&](int which) {
    const auto totals = across_column(sums[which], [](double a, double b) { return a + b; });
    if (feature >= features || threadIdx.y != 0) return;
    store<kWidth>(partial + (2 * blockIdx.y + which) * features + feature,
                  [&](int k) { return totals[k]; });
  });
}

// A warp adds up the runs of each feature, and one of its threads calls `body(feature, a, b)`.
template <class Body>
void finish_sums(const double* partial, int64_t runs, int64_t features, Body body) {
  const int64_t feature = row_index();
  if (feature >= features) return;
  const auto total = [&](int which) {
    double sum = 0;
    each_pack<1>(runs,
                 [&](int64_t run) { sum += partial[(2 * run + which) * features + feature]; });
    return sum_across_row(sum);
  };
  const double first = total(0);
  const double second = total(1);
  if (threadIdx.x == 0) body(feature, first, second);
}

template <class W>
__global__ void layer_norm_parameter_grads(W* dweight, W* dbias, const double* partial,
                                           int64_t runs, int64_t features) {
  finish_sums(partial, runs, features, [&](int64_t i, double dot, double sum) {
    dweight[i] = dot;
    dbias[i] = sum;
  });
}

template <class T, class W = Wide<T>>
__global__ void batch_norm_statistics(W* means, W* variances, W* factors, const double* partial,
                                      const T* x, const W* weight, int64_t runs, int64_t rows,
                                      int64_t features, double epsilon) {
  finish_sums(partial, runs, features, [&](int64_t i, double squares, double sum) {
    const double miss = sum / rows;
    const W variance = larger(squares / rows - miss * miss, 0.0);
    means[i] = convert<W>(x[i]) + miss;
    variances[i] = variance;
    factors[i] = (weight ? weight[i] : 1) * inverse_deviation<double>(variance, epsilon);
  });
}

// The gradient of x will be (g - shift - (x - mean) * slope) * factor.
template <class W>
__global__ void batch_norm_coefficients(W* dweight, W* dbias, W* shifts, W* slopes, W* factors,
                                        const double* partial, const W* weight, const W* variances,
                                        int64_t runs, int64_t rows, int64_t features,
                                        double epsilon) {
  finish_sums(partial, runs, features, [&](int64_t i, double dot, double sum) {
    const double inverse = inverse_deviation<double>(variances[i], epsilon);
    dweight[i] = dot * inverse;
    dbias[i] = sum;
    shifts[i] = sum / rows;
    slopes[i] = dot * inverse * inverse / rows;
    factors[i] = (weight ? weight[i] : 1) * inverse;
  });
}
