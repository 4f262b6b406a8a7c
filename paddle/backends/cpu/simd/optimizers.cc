#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "paddle/backends/cpu/simd/optimizers.cc"
#include <hwy/foreach_target.h>

#include "paddle/backends/cpu/simd/vectors-inl.h"
#include "paddle/ops/optimizers.h"

HWY_BEFORE_NAMESPACE();
namespace paddle::cpu::HWY_NAMESPACE {
namespace {

// All parameters as one long array, which the threads share evenly.
template <class T>
class Parameters {
 public:
  explicit Parameters(const Call& call)
      : update(call.attributes.as<ops::Update>()),
        lists(call.outputs.size() / update.count()),
        rates_(row_major(ops::Update::rates(call.inputs))) {
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (!call.outputs[i].shares_storage(call.inputs[i])) copy(call.inputs[i], call.outputs[i]);
      values_.push_back(call.outputs[i].data<T>());
    }
    for (size_t i = 0; i < update.count(); ++i) {
      grads_.push_back(row_major(call.inputs[call.outputs.size() + i]));
      starts_.push_back(starts_.back() + grads_[i].numel());
    }
    if (call.inputs.back()) grad_scale_ = call.inputs.back().item().to<T>();
  }

  double rate(size_t i) const { return rates_.data<double>()[i]; }
  // Entry i of the parameters (list 0), or of a list of states.
  T* at(size_t list, size_t i) const { return values_[list * update.count() + i]; }

  // Calls `body(i, begin, end, gradient)` on ranges of elements, where `gradient(lanes, value)`
  // gives the scaled and regularised gradient.
  template <class Body>
  void each_range(const Body& body) const {
    parallel_for(starts_.back(), 4, [&](int64_t begin, int64_t end) HWY_ATTR {
      for (size_t i = 0; i < update.count(); ++i) {
        const int64_t first = std::max(begin, starts_[i]) - starts_[i];
        const int64_t last = std::min(end, starts_[i + 1]) - starts_[i];
        if (first >= last) continue;
        body(i, first, last,
             [g = grads_[i].data<T>(), scale = grad_scale_, l2 = static_cast<T>(update.l2[i])](
                 auto at, Vec<T> value) PADDLE_VECTOR {
               const auto scaled = at.load(g) * splat(scale);
               return l2 == 0 ? scaled : hn::MulAdd(value, splat(l2), scaled);
             });
      }
    });
  }

  const ops::Update& update;
  const size_t lists;

 private:
  Tensor rates_;
  SmallVector<T*, 64> values_;
  Tensors grads_;
  SmallVector<int64_t, 16> starts_ = {0};
  T grad_scale_ = 1;
};

// The state of a weight that gets no gradient decays through the subnormal numbers, on which
// arithmetic is many times slower. They are far below what can move a weight.
template <class V>
HWY_INLINE V flush_subnormal(V x) {
  const auto smallest = splat(std::numeric_limits<hn::TFromV<V>>::min() * 1024);
  return hn::IfThenZeroElse(hn::Lt(hn::Abs(x), smallest), x);
}

template <class T>
void momentum(const Call& call) {
  const Parameters<T> all(call);
  all.each_range([&](size_t i, int64_t begin, int64_t end, auto gradient) HWY_ATTR {
    T* param = all.at(0, i);
    T* velocities = all.lists > 1 ? all.at(1, i) : nullptr;
    const auto rate = splat<T>(all.rate(i));
    const auto momentum = splat<T>(all.update.momentum);
    const bool nesterov = all.update.nesterov;
    each_vector<T>(begin, end, [=](auto at) PADDLE_VECTOR {
      const auto value = at.load(param);
      auto step = gradient(at, value);
      if (velocities) {
        const auto velocity = flush_subnormal(hn::MulAdd(at.load(velocities), momentum, step));
        at.store(velocities, velocity);
        step = nesterov ? hn::MulAdd(velocity, momentum, step) : velocity;
      }
      at.store(param, hn::NegMulAdd(rate, step, value));
    });
  });
}

template <class T>
void adam(const Call& call) {
  const Parameters<T> all(call);
  const ops::Update& update = all.update;
  all.each_range([&](size_t i, int64_t begin, int64_t end, auto gradient) HWY_ATTR {
    T* param = all.at(0, i);
    T* firsts = all.at(1, i);
    T* seconds = all.at(2, i);
    T* largest = all.lists > 5 ? all.at(5, i) : nullptr;
    const double correction = std::sqrt(1 - *all.at(4, i));
    const auto rate = splat<T>(all.rate(i) * correction / (1 - *all.at(3, i)));
    const auto epsilon = splat<T>(update.epsilon * correction);
    const auto decay = splat<T>(1 - all.rate(i) * update.decoupled_decay[i]);
    const auto beta1 = splat<T>(update.beta1);
    const auto beta2 = splat<T>(update.beta2);
    each_vector<T>(begin, end, [=](auto at) PADDLE_VECTOR {
      const auto one = splat<T>(1);
      const auto value = at.load(param);
      const auto g = gradient(at, value);
      const auto first = flush_subnormal(hn::MulAdd(beta1, at.load(firsts), (one - beta1) * g));
      auto second = flush_subnormal(hn::MulAdd(beta2, at.load(seconds), (one - beta2) * g * g));
      at.store(firsts, first);
      at.store(seconds, second);
      if (largest) {
        second = nan_max(second, at.load(largest));
        at.store(largest, second);
      }
      at.store(param, hn::NegMulAdd(rate, first / (hn::Sqrt(second) + epsilon), value * decay));
    });
  });
  for (size_t i = 0; i < update.count(); ++i) {
    *all.at(3, i) *= static_cast<T>(update.beta1);
    *all.at(4, i) *= static_cast<T>(update.beta2);
  }
}

void register_kernels() {
  implement_floats<momentum<float>, momentum<double>>(ops::kMomentum);
  implement_floats<adam<float>, adam<double>>(ops::kAdam);
}

}  // namespace
}  // namespace paddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PADDLE_SIMD_KERNELS()
#endif
