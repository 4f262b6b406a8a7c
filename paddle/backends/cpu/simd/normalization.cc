#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/normalization.cc"
#include <hwy/foreach_target.h>

#include <numeric>

#include "paddle/backends/cpu/simd/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// Sees [rows, features] as lines of whole vectors: narrow rows go side by side, so a line holds
// each feature several times. Values for each feature are repeated to match.
template <class T>
class Columns {
 public:
  Columns(int64_t elements, int64_t features, bool widen)
      : elements_(elements),
        features_(features),
        width_(widen && features < kWide ? round_up(kWide, std::lcm(features, kLanes<T>))
                                         : features),
        lines_(ceil_div(elements, width_)) {}

  template <class Value>
  std::vector<T> repeat(const Value& value_of_feature) const {
    std::vector<T> line(width_);
    for (int64_t i = 0; i < width_; ++i) {
      line[i] = i < features_ ? static_cast<T>(value_of_feature(i)) : line[i - features_];
    }
    return line;
  }

  // Calls `body(offset, count)` for each line.
  template <class Body>
  void each_line(const Body& body) const {
    parallel_for(lines_, 2 * width_, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (int64_t line = begin; line < end; ++line) body(line * width_, length_of(line));
    });
  }

  // Calls `body(offset, count, first, second)` for each line, which adds to two lines of sums.
  // Returns their totals for each feature. Short runs add up in T, and the runs in double.
  template <class Body>
  std::array<std::vector<double>, 2> add_up(const Body& body) const {
    const int64_t shares = std::clamp<int64_t>(ceil_div(lines_, kRun), 1, kShares);
    const Scratch<double> partial(shares * 2 * features_);
    parallel_for(shares, 2 * elements_ / shares, [&](int64_t begin, int64_t end) HWY_ATTR {
      const Scratch<T> run(2 * width_);
      const Scratch<double> runs(2 * width_);
      for (int64_t share = begin; share < end; ++share) {
        std::fill_n(runs.data(), 2 * width_, 0);
        const int64_t last = lines_ * (share + 1) / shares;
        for (int64_t line = lines_ * share / shares; line < last;) {
          std::fill_n(run.data(), 2 * width_, 0);
          for (const int64_t stop = std::min(line + kRun, last); line < stop; ++line) {
            body(line * width_, length_of(line), run.data(), run.data() + width_);
          }
          for (int64_t i = 0; i < 2 * width_; ++i) runs[i] += run[i];
        }
        for (const int half : {0, 1})
          fold(&runs[half * width_], width_, &partial[(half * shares + share) * features_]);
      }
    });
    std::array totals = {std::vector<double>(features_), std::vector<double>(features_)};
    for (const int half : {0, 1})
      fold(&partial[half * shares * features_], shares * features_, totals[half].data());
    return totals;
  }

 private:
  static constexpr int64_t kWide = 16 * kLanes<T>;
  static constexpr int64_t kRun = 32;
  // A fixed number, so that results don't depend on the number of threads.
  static constexpr int64_t kShares = 48;

  HWY_INLINE void fold(const double* values, int64_t count, double* totals) const {
    std::copy_n(values, features_, totals);
    for (const double* row = values + features_; row < values + count; row += features_)
      std::transform(row, row + features_, totals, totals, std::plus());
  }

  int64_t length_of(int64_t line) const { return std::min(width_, elements_ - line * width_); }

  int64_t elements_, features_, width_, lines_;
};

// A parameter, or what stands for it when it is absent.
template <class T>
Tensor parameter_or(const Tensor& parameter, int64_t features, int absent) {
  if (parameter) return row_major(parameter);
  Tensor filled = Tensor::empty({features}, kDTypeOf<T>);
  fill(filled, static_cast<T>(absent));
  return filled;
}

double epsilon_of(const Call& call) { return call.attributes.as<ops::Normalization>().epsilon; }

double inverse_deviation(double variance, double epsilon) {
  return 1 / std::sqrt(variance + epsilon);
}

template <class T>
void store_parameter_grads(const std::array<std::vector<double>, 2>& totals, const Call& call) {
  for (int i : {0, 1}) std::ranges::copy(totals[i], call.outputs[i + 1].data<T>());
}

template <class T>
void layer_norm(const Call& call) {
  const Tensor input = row_major(call.inputs[0]);
  const int64_t count = input.size(-1);
  const Tensor weights = parameter_or<T>(call.inputs[1], count, 1);
  const Tensor biases = parameter_or<T>(call.inputs[2], count, 0);
  const T* xs = input.data<T>();
  const T* weight = weights.data<T>();
  const T* bias = biases.data<T>();
  T* ys = call.outputs[0].data<T>();
  T* means = call.outputs[1].data<T>();
  T* variances = call.outputs[2].data<T>();
  parallel_for(input.numel() / count, 3 * count + 64, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      const T* x = xs + row * count;
      T* y = ys + row * count;
      means[row] = sum_of<T>(count, [&](auto at) PADDLE_VECTOR { return at.load(x); }) / count;
      const auto mean = splat(means[row]);
      variances[row] = sum_of<T>(count,
                                 [&](auto at) PADDLE_VECTOR {
                                   const auto centered = at.load(x) - mean;
                                   return centered * centered;
                                 }) /
                       count;
      const auto inverse = splat<T>(inverse_deviation(variances[row], epsilon_of(call)));
      each_vector<T>(count, [=](auto at) PADDLE_VECTOR {
        at.store(y, hn::MulAdd((at.load(x) - mean) * inverse, at.load(weight), at.load(bias)));
      });
    }
  });
}

template <class T>
void layer_norm_grad(const Call& call) {
  const Tensor grad = row_major(call.inputs[0]);
  const Tensor input = row_major(call.inputs[1]);
  const int64_t features = input.size(-1);
  const Tensor weights = parameter_or<T>(call.inputs[2], features, 1);
  const T* gs = grad.data<T>();
  const T* xs = input.data<T>();
  const T* weight = weights.data<T>();
  const T* means = call.inputs[3].data<T>();
  const T* variances = call.inputs[4].data<T>();
  T* dxs = call.outputs[0].data<T>();
  const auto one_row = [&](int64_t offset, int64_t count, T* dweight, T* dbias) HWY_ATTR {
    const T* g = gs + offset;
    const T* x = xs + offset;
    T* dx = dxs + offset;
    const auto mean = splat(means[offset / count]);
    const auto inverse = splat<T>(inverse_deviation(variances[offset / count], epsilon_of(call)));
    const auto normal = [=](auto at) PADDLE_VECTOR { return (at.load(x) - mean) * inverse; };
    const auto scaled = [=](auto at) PADDLE_VECTOR { return at.load(g) * at.load(weight); };
    const auto both = [=](auto at) PADDLE_VECTOR { return scaled(at) * normal(at); };
    const auto shift = splat<T>(sum_of<T>(count, scaled) / count);
    const auto slope = splat<T>(sum_of<T>(count, both) / count);
    each_vector<T>(count, [=](auto at) PADDLE_VECTOR {
      const auto n = normal(at);
      at.store(dx, hn::NegMulAdd(n, slope, scaled(at) - shift) * inverse);
      at.store(dweight, hn::MulAdd(at.load(g), n, at.load(dweight)));
      at.store(dbias, at.load(dbias) + at.load(g));
    });
  };
  store_parameter_grads<T>(Columns<T>(input.numel(), features, false).add_up(one_row), call);
}

// Batch norm with known statistics, on the lines of `Columns`.
template <class T>
class Normalizer {
 public:
  Normalizer(const Columns<T>& columns, const Tensor& means, const Tensor& variances,
             const Tensor& weight, const Tensor& bias, double epsilon) {
    const auto values = [&](const Tensor& given, int absent) {
      return columns.repeat([absent, dense = row_major(given)](int64_t c) {
        return dense ? dense.data<T>()[c] : absent;
      });
    };
    means_ = values(means, 0);
    biases_ = values(bias, 0);
    factors_ = columns.repeat(
        [&, weights = values(weight, 1), variances = values(variances, 0)](int64_t c) {
          return weights[c] * inverse_deviation(variances[c], epsilon);
        });
  }

  // Pointers that a loop keeps in registers.
  struct Line {
    const T *mean, *factor, *bias;

    template <class At>
    HWY_INLINE Vec<T> centered(At at, const T* x) const {
      return at.load(x) - at.load(mean);
    }
    template <class At>
    HWY_INLINE Vec<T> normal(At at, const T* x) const {
      return hn::MulAdd(centered(at, x), at.load(factor), at.load(bias));
    }
  };
  Line line() const { return {means_.data(), factors_.data(), biases_.data()}; }

 private:
  std::vector<T> means_, factors_, biases_;
};

template <class T, class Activation>
void batch_norm(const Call& call, double epsilon, Activation activation) {
  const Tensor input = channels_last(call.inputs[0]);
  const Tensor output = call.outputs[0].allocate_channels_last();
  const int64_t channels = input.size(1);
  const auto count = static_cast<double>(input.numel()) / static_cast<double>(channels);
  const T* xs = input.data<T>();
  T* ys = output.data<T>();
  T* means = call.outputs[1].data<T>();
  T* variances = call.outputs[2].data<T>();
  const Columns<T> columns(input.numel(), channels, true);

  // One pass gives both moments about a guess at the mean. That cancels badly only if the guess
  // was many deviations off, and then a second pass starts from the true mean.
  std::copy_n(xs, channels, means);
  for (int pass = 0, settled = 0; pass < 2 && settled < channels; ++pass) {
    const std::vector<T> guess = columns.repeat([&](int64_t c) { return means[c]; });
    const auto [sums, squares] =
        columns.add_up([&](int64_t offset, int64_t n, T* sum, T* square) HWY_ATTR {
          each_vector<T>(n, [=, x = xs + offset, guess = guess.data()](auto at) PADDLE_VECTOR {
            const auto centered = at.load(x) - at.load(guess);
            at.store(sum, at.load(sum) + centered);
            at.store(square, hn::MulAdd(centered, centered, at.load(square)));
          });
        });
    for (int64_t c = 0; c < channels; ++c) {
      const double miss = sums[c] / count;
      means[c] = static_cast<T>(means[c] + miss);
      variances[c] = static_cast<T>(std::max(squares[c] / count - miss * miss, 0.0));
      settled += miss * miss <= 16 * variances[c];
    }
  }

  const Normalizer<T> normalizer(columns, call.outputs[1], call.outputs[2], call.inputs[1],
                                 call.inputs[2], epsilon);
  const Tensor addend =
      call.inputs.size() > 3 && call.inputs[3] ? channels_last(call.inputs[3]) : Tensor();
  columns.each_line([=, norm = normalizer.line(), addends = data_or_null<T>(addend)](
                        int64_t offset, int64_t n) HWY_ATTR {
    each_vector<T>(n, [=](auto at) PADDLE_VECTOR {
      const auto normal = norm.normal(at, xs + offset);
      at.store(ys + offset, activation.of(addends ? normal + at.load(addends + offset) : normal));
    });
  });
}

// What went into the activation is made again, with the same bits, rather than read from memory.
template <class T, class Activation>
void batch_norm_grad(const Call& call, double epsilon, Activation activation) {
  const Tensor grad = channels_last(call.inputs[0]);
  const Tensor input = channels_last(call.inputs[1]);
  const Tensor output = call.outputs[0].allocate_channels_last();
  const int64_t channels = input.size(1);
  const auto count = static_cast<double>(input.numel()) / static_cast<double>(channels);
  const T* gs = grad.data<T>();
  const T* xs = input.data<T>();
  T* dxs = output.data<T>();
  const auto inverse = [epsilon, variances = row_major(call.inputs[4])](int64_t c) {
    return inverse_deviation(variances.data<T>()[c], epsilon);
  };
  const Columns<T> columns(input.numel(), channels, true);
  const Normalizer<T> normalizer(columns, call.inputs[3], call.inputs[4], call.inputs[2],
                                 call.inputs.size() > 5 ? call.inputs[5] : Tensor(), epsilon);
  const auto norm = normalizer.line();
  const auto normal_grad = [=](auto at, int64_t offset) PADDLE_VECTOR {
    return activation.grad(norm.normal(at, xs + offset), at.load(gs + offset));
  };

  auto totals = columns.add_up([=](int64_t offset, int64_t n, T* dot, T* sum) HWY_ATTR {
    each_vector<T>(n, [=](auto at) PADDLE_VECTOR {
      const auto g = normal_grad(at, offset);
      at.store(dot, hn::MulAdd(g, norm.centered(at, xs + offset), at.load(dot)));
      at.store(sum, at.load(sum) + g);
    });
  });
  for (int64_t c = 0; c < channels; ++c) totals[0][c] *= inverse(c);
  store_parameter_grads<T>(totals, call);

  const std::vector<T> slope =
      columns.repeat([&](int64_t c) { return totals[0][c] * inverse(c) / count; });
  const std::vector<T> shift = columns.repeat([&](int64_t c) { return totals[1][c] / count; });
  columns.each_line(
      [=, slope = slope.data(), shift = shift.data()](int64_t offset, int64_t n) HWY_ATTR {
        each_vector<T>(n, [=](auto at) PADDLE_VECTOR {
          const auto g = normal_grad(at, offset) - at.load(shift);
          at.store(dxs + offset, hn::NegMulAdd(norm.centered(at, xs + offset), at.load(slope), g) *
                                     at.load(norm.factor));
        });
      });
}

template <class T>
void batch_norm(const Call& call) {
  batch_norm<T>(call, epsilon_of(call), activations::Identity());
}

template <class T>
void batch_norm_grad(const Call& call) {
  batch_norm_grad<T>(call, epsilon_of(call), activations::Identity());
}

void fused_batch_norm(const Call& call) {
  const auto& fused = call.attributes.as<ops::FusedNormalization>();
  with_activation(fused.activation, [&](auto activation) {
    batch_norm<float>(call, fused.norm.epsilon, activation);
  });
}

void fused_batch_norm_grad(const Call& call) {
  const auto& fused = call.attributes.as<ops::FusedNormalization>();
  with_activation(fused.activation, [&](auto activation) {
    batch_norm_grad<float>(call, fused.norm.epsilon, activation);
  });
}

void register_kernels() {
  implement_floats<layer_norm<float>, layer_norm<double>>(ops::kLayerNorm);
  implement_floats<layer_norm_grad<float>, layer_norm_grad<double>>(ops::kLayerNormGrad);
  implement_floats<batch_norm<float>, batch_norm<double>>(ops::kBatchNorm);
  implement_floats<batch_norm_grad<float>, batch_norm_grad<double>>(ops::kBatchNormGrad);
  ops::kFusedBatchNorm.implement(DeviceKind::kCpu, {DType::kFloat32}, fused_batch_norm);
  ops::kFusedBatchNormGrad.implement(DeviceKind::kCpu, {DType::kFloat32}, fused_batch_norm_grad);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
