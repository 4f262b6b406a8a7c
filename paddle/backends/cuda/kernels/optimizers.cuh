// One launch updates many parameters. Each block takes a piece of one.

inline const Parameters::Entry& own_entry(const Parameters& all) {
  int found = 0;
  for (int step = 32; step > 0; step /= 2) {
    if (found + step < all.count && all.entries[found + step].first_block <= blockIdx.x)
      found += step;
  }
  return all.entries[found];
}

// Calls `rule(value, gradient, states)` on each element of this block's piece. It changes the value
// and the first kStates of the lists `which`. Every load is under way before the first store.
template <class T, int kStates, class Rule>
void update(const Parameters::Entry& entry, const T* grad_scale, Pack<int, 4> which, Rule rule) {
  constexpr int kEach = Parameters::kBlockElements / kBlock;
  const int64_t first = (blockIdx.x - entry.first_block) * Parameters::kBlockElements + threadIdx.x;
  const auto each = [&](auto body) {
    each_lane<kEach>([&](int k) {
      if (const int64_t i = first + k * kBlock; i < entry.elements) body(k, i);
    });
  };
  const auto list = [&](int number) { return static_cast<T*>(entry.lists[number]); };
  const T scale = grad_scale ? *grad_scale : 1;
  const T l2 = entry.l2;
  T values[kEach], grads[kEach], states[kEach][3];
  each([&](int k, int64_t i) {
    values[k] = list(0)[i];
    grads[k] = static_cast<const T*>(entry.grad)[i] * scale;
    each_lane<kStates>([&](int s) { states[k][s] = list(which[s])[i]; });
  });
  each([&](int k, int64_t i) {
    rule(values[k], l2 == 0 ? grads[k] : fma(values[k], l2, grads[k]), states[k]);
    list(0)[i] = values[k];
    each_lane<kStates>([&](int s) { list(which[s])[i] = states[k][s]; });
  });
}

template <class T, int kStates>
__global__ void momentum(const __grid_constant__ Parameters all, const T* grad_scale,
                         double momentum, int64_t nesterov) {
  const auto& entry = own_entry(all);
  update<T, kStates>(entry, grad_scale, {1}, [&](T& value, T step, T* velocity) {
    if constexpr (kStates > 0) {
      *velocity = fma(*velocity, T(momentum), step);
      step = nesterov ? fma(*velocity, T(momentum), step) : *velocity;
    }
    value = fma(T(-entry.rate), step, value);
  });
}

template <class T, bool kAmsGrad>
__global__ void adam(const __grid_constant__ Parameters all, const T* grad_scale, double beta1,
                     double beta2, double epsilon) {
  const auto& entry = own_entry(all);
  const T correction = sqrt(1 - *static_cast<const T*>(entry.lists[4]));
  const T rate = T(entry.rate) * correction / (1 - *static_cast<const T*>(entry.lists[3]));
  const T decay = 1 - entry.rate * entry.decoupled_decay;
  update<T, 2 + kAmsGrad>(entry, grad_scale, {1, 2, 5}, [&](T& value, T g, T* moments) {
    moments[0] = fma(T(beta1), moments[0], (1 - T(beta1)) * g);
    moments[1] = fma(T(beta2), moments[1], (1 - T(beta2)) * g * g);
    const T second = kAmsGrad ? moments[2] = larger(moments[1], moments[2]) : moments[1];
    value = fma(-rate, moments[0] / (sqrt(second) + T(epsilon) * correction), value * decay);
  });
}

template <class T>
__global__ void advance_powers(const __grid_constant__ Parameters all, double beta1, double beta2) {
  if (thread_index() >= all.count) return;
  *static_cast<T*>(all.entries[thread_index()].lists[3]) *= T(beta1);
  *static_cast<T*>(all.entries[thread_index()].lists[4]) *= T(beta2);
}
