#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/softmax.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/math-inl.h"
#include "paddle/ops/softmax.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kExpCost = 6;

// Calls `body(row, offset, length)` for each row of the last axis.
template <class Body>
void each_row(const Tensor& x, int64_t cost, const Body& body) {
  const int64_t length = x.size(-1);
  parallel_for(x.numel() / length, cost * length + 64, [&](int64_t begin, int64_t end) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) body(row, row * length, length);
  });
}

// A NaN may be missed here, but it still spoils the sum that follows.
template <class T>
HWY_INLINE T largest(const T* x, int64_t count) {
  const auto larger = [](Vec<T> a, Vec<T> b) PADDLE_VECTOR { return hn::Max(a, b); };
  const auto load = [&](auto at) PADDLE_VECTOR { return at.load(x); };
  const auto lowest = splat(-std::numeric_limits<T>::infinity());
  return hn::ReduceMax(Tag<T>(), fold_vectors<T>(0, count, lowest, larger, load));
}

// The sum of exp(x - shift), where the shift is the largest x. Its terms go to `terms`, unless that
// is null.
template <class T>
T exp_sum(const T* x, T shift, int64_t count, T* terms = nullptr) {
  const auto offset = splat(shift);
  return sum_of<T>(count, [&](auto at) PADDLE_VECTOR {
    __builtin_prefetch(x + count + at.index);  // the next row arrives during this arithmetic
    const auto term = math::decay(at.load(x) - offset);
    if (terms) at.store(terms, term);
    return term;
  });
}

template <class T>
HWY_INLINE void scale_row(T* y, int64_t count, T factor) {
  each_vector<T>(count, [&](auto at) PADDLE_VECTOR { at.store(y, at.load(y) * splat(factor)); });
}

template <class T>
void softmax(const Call& call) {
  const Tensor input = row_major(call.inputs[0]);
  const bool log = call.attributes.as<ops::Softmax>().log;
  const T* xs = input.data<T>();
  T* ys = call.outputs[0].data<T>();
  each_row(input, kExpCost, [&](int64_t, int64_t offset, int64_t count) HWY_ATTR {
    const T* x = xs + offset;
    T* y = ys + offset;
    const T top = largest(x, count);
    if (!log) return scale_row(y, count, 1 / exp_sum(x, top, count, y));
    const auto log_sum = splat(std::log(exp_sum(x, top, count)));
    each_vector<T>(count,
                   [&](auto at) PADDLE_VECTOR { at.store(y, at.load(x) - splat(top) - log_sum); });
  });
}

template <class T>
void softmax_grad(const Call& call) {
  const Tensor grad = row_major(call.inputs[0]);
  const Tensor result = row_major(call.inputs[1]);
  const bool log = call.attributes.as<ops::Softmax>().log;
  const T* gs = grad.data<T>();
  const T* ys = result.data<T>();
  T* dxs = call.outputs[0].data<T>();
  each_row(grad, log ? kExpCost : 2, [&](int64_t, int64_t offset, int64_t count) HWY_ATTR {
    const T* g = gs + offset;
    const T* y = ys + offset;
    T* dx = dxs + offset;
    if (log) {
      const auto total = splat(sum_of<T>(count, [&](auto at) PADDLE_VECTOR { return at.load(g); }));
      each_vector<T>(count, [&](auto at) PADDLE_VECTOR {
        at.store(dx, hn::NegMulAdd(math::exp(at.load(y)), total, at.load(g)));
      });
    } else {
      const auto dot =
          splat(sum_of<T>(count, [&](auto at) PADDLE_VECTOR { return at.load(g) * at.load(y); }));
      each_vector<T>(count,
                     [&](auto at) PADDLE_VECTOR { at.store(dx, at.load(y) * (at.load(g) - dot)); });
    }
  });
}

// Calls `body(row, offset, classes, label)`, with the label -1 where it is ignored.
template <class Body>
void each_labelled_row(const Call& call, const Body& body) {
  const Tensor labels = row_major(call.inputs[1]);
  const int64_t* label = labels.data<int64_t>();
  const int64_t ignored = call.attributes.as<ops::CrossEntropy>().ignore_index;
  each_row(call.inputs[0], kExpCost, [&](int64_t row, int64_t offset, int64_t classes) HWY_ATTR {
    const int64_t value = label[row];
    check<ErrorKind::kOutOfRange>(value == ignored || (0 <= value && value < classes),
                                  "a label must be in [0, {}) or be ignore_index, but got {}",
                                  classes, value);
    body(row, offset, classes, value == ignored ? -1 : value);
  });
}

template <class T>
void cross_entropy(const Call& call) {
  const Tensor logits = row_major(call.inputs[0]);
  const T* xs = logits.data<T>();
  T* losses = call.outputs[0].data<T>();
  each_labelled_row(call,
                    [&](int64_t row, int64_t offset, int64_t classes, int64_t label) HWY_ATTR {
                      losses[row] = 0;
                      if (label < 0) return;
                      const T* x = xs + offset;
                      const T top = largest(x, classes);
                      losses[row] = std::log(exp_sum(x, top, classes)) - (x[label] - top);
                    });
}

template <class T>
void cross_entropy_grad(const Call& call) {
  const Tensor logits = row_major(call.inputs[0]);
  const Tensor grad = row_major(call.inputs[2]);
  const T* xs = logits.data<T>();
  const T* g = grad.data<T>();
  T* dxs = call.outputs[0].data<T>();
  each_labelled_row(call,
                    [&](int64_t row, int64_t offset, int64_t classes, int64_t label) HWY_ATTR {
                      const T* x = xs + offset;
                      T* dx = dxs + offset;
                      if (label < 0) return void(std::fill_n(dx, classes, 0));
                      scale_row(dx, classes, g[row] / exp_sum(x, largest(x, classes), classes, dx));
                      dx[label] -= g[row];
                    });
}

void register_kernels() {
  implement_floats<softmax<float>, softmax<double>>(ops::kSoftmax);
  implement_floats<softmax_grad<float>, softmax_grad<double>>(ops::kSoftmaxGrad);
  implement_floats<cross_entropy<float>, cross_entropy<double>>(ops::kCrossEntropy);
  implement_floats<cross_entropy_grad<float>, cross_entropy_grad<double>>(ops::kCrossEntropyGrad);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
