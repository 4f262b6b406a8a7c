#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/normalization.cc"
#include <hwy/foreach_target.h>

#include <numeric>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/normalization.h"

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
        width_(widen && features < 16 * kLanes<T> ? std::lcm(features, 4 * kLanes<T>) : features),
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
    const int64_t shares = std::min(ceil_div(lines_, kRun), kShares);
    std::vector<double> partial(shares * 2 * width_);
    parallel_for(shares, 2 * elements_ / shares, [&](int64_t begin, int64_t end) HWY_ATTR {
      const Scratch<T> run(2 * width_);
      for (int64_t share = begin; share < end; ++share) {
        const int64_t last = lines_ * (share + 1) / shares;
        for (int64_t line = lines_ * share / shares; line < last;) {
          std::fill_n(run.data(), 2 * width_, 0);
          for (const int64_t stop = std::min(line + kRun, last); line < stop; ++line) {
            body(line * width_, length_of(line), run.data(), run.data() + width_);
          }
          for (int64_t i = 0; i < 2 * width_; ++i) partial[share * 2 * width_ + i] += run[i];
        }
      }
    });
    std::array totals = {std::vector<double>(features_), std::vector<double>(features_)};
    for (int64_t i = 0; i < std::ssize(partial); i += features_) {
      std::vector<double>& total = totals[i / width_ % 2];
      for (int64_t feature = 0; feature < features_; ++feature)
        total[feature] += partial[i + feature];
    }
    return totals;
  }

 private:
  static constexpr int64_t kRun = 32;
  // A fixed number, so that results don't depend on the number of threads.
  static constexpr int64_t kShares = 48;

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

double inverse_deviation(double variance, const Call& call) {
  return 1 / std::sqrt(variance + call.attributes.as<ops::Normalization>().epsilon);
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
      const auto inverse = splat<T>(inverse_deviation(variances[row], call));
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
    const auto inverse = splat<T>(inverse_deviation(variances[offset / count], call));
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

template <class T>
void batch_norm(const Call& call) {
  const Tensor input = channels_last(call.inputs[0]);
  const Tensor output = call.outputs[0].allocate_channels_last();
  const int64_t channels = input.size(1);
  const auto count = static_cast<double>(input.numel()) / static_cast<double>(channels);
  const Tensor weights = parameter_or<T>(call.inputs[1], channels, 1);
  const Tensor biases = parameter_or<T>(call.inputs[2], channels, 0);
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

  const std::vector<T> mean = columns.repeat([&](int64_t c) { return means[c]; });
  const std::vector<T> bias = columns.repeat([&](int64_t c) { return biases.data<T>()[c]; });
  const std::vector<T> factor = columns.repeat(
      [&](int64_t c) { return weights.data<T>()[c] * inverse_deviation(variances[c], call); });
  columns.each_line([&, mean = mean.data(), factor = factor.data(), bias = bias.data()](
                        int64_t offset, int64_t n) HWY_ATTR {
    each_vector<T>(n, [=, x = xs + offset, y = ys + offset](auto at) PADDLE_VECTOR {
      at.store(y, hn::MulAdd(at.load(x) - at.load(mean), at.load(factor), at.load(bias)));
    });
  });
}

template <class T>
void batch_norm_grad(const Call& call) {
  const Tensor grad = channels_last(call.inputs[0]);
  const Tensor input = channels_last(call.inputs[1]);
  const Tensor output = call.outputs[0].allocate_channels_last();
  const int64_t channels = input.size(1);
  const auto count = static_cast<double>(input.numel()) / static_cast<double>(channels);
  const Tensor weights = parameter_or<T>(call.inputs[2], channels, 1);
  const T* gs = grad.data<T>();
  const T* xs = input.data<T>();
  T* dxs = output.data<T>();
  const auto inverse = [&](int64_t c) {
    return inverse_deviation(call.inputs[4].data<T>()[c], call);
  };
  const Columns<T> columns(input.numel(), channels, true);
  const std::vector<T> means =
      columns.repeat([&](int64_t c) { return call.inputs[3].data<T>()[c]; });
  const T* mean = means.data();

  auto totals = columns.add_up([&](int64_t offset, int64_t n, T* dot, T* sum) HWY_ATTR {
    each_vector<T>(n, [=, g = gs + offset, x = xs + offset](auto at) PADDLE_VECTOR {
      at.store(dot, hn::MulAdd(at.load(g), at.load(x) - at.load(mean), at.load(dot)));
      at.store(sum, at.load(sum) + at.load(g));
    });
  });
  for (int64_t c = 0; c < channels; ++c) totals[0][c] *= inverse(c);
  store_parameter_grads<T>(totals, call);

  const std::vector<T> slope =
      columns.repeat([&](int64_t c) { return totals[0][c] * inverse(c) / count; });
  const std::vector<T> shift = columns.repeat([&](int64_t c) { return totals[1][c] / count; });
  const std::vector<T> factor =
      columns.repeat([&](int64_t c) { return weights.data<T>()[c] * inverse(c); });
  columns.each_line([&, slope = slope.data(), shift = shift.data(), factor = factor.data()](
                        int64_t offset, int64_t n) HWY_ATTR {
    each_vector<T>(
        n, [=, g = gs + offset, x = xs + offset, dx = dxs + offset](auto at) PADDLE_VECTOR {
          const auto centered = at.load(x) - at.load(mean);
          at.store(dx, hn::NegMulAdd(centered, at.load(slope), at.load(g) - at.load(shift)) *
                           at.load(factor));
        });
  });
}

void register_kernels() {
  implement_floats<layer_norm<float>, layer_norm<double>>(ops::kLayerNorm);
  implement_floats<layer_norm_grad<float>, layer_norm_grad<double>>(ops::kLayerNormGrad);
  implement_floats<batch_norm<float>, batch_norm<double>>(ops::kBatchNorm);
  implement_floats<batch_norm_grad<float>, batch_norm_grad<double>>(ops::kBatchNormGrad);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
