#pragma once

#include <vector>

#include "paddle/dispatch/apply.h"

// Each update is one primitive over all parameters. Its inputs are a list of parameters, a list
// for each kind of state, a list of gradients and an optional 0-D factor for the gradients. Its
// outputs are the new parameters and states.
namespace paddle::ops {

struct Update {
  // One of each for every parameter.
  std::vector<double> rates, l2, decoupled_decay;
  // SGD has no state, and momentum has velocities.
  double momentum = 0;
  bool nesterov = false;
  // Adam's states are the two moments, the two powers of beta, and for AMSGrad the largest second
  // moments.
  double beta1 = 0, beta2 = 0, epsilon = 0;

  size_t count() const { return rates.size(); }
  size_t state_count(TensorList inputs) const { return (inputs.size() - 1) / count() - 2; }
};

extern const Primitive kMomentum;
extern const Primitive kAdam;

using Doubles = std::span<const double>;

void sgd(TensorList params, TensorList grads, Doubles rates, Doubles l2, const Tensor& grad_scale);
void momentum(TensorList params, TensorList grads, TensorList velocities, Doubles rates, Doubles l2,
              const Tensor& grad_scale, double momentum, bool nesterov);
void adam(TensorList params, TensorList grads, TensorList moment1, TensorList moment2,
          TensorList moment2_max, TensorList beta1_pow, TensorList beta2_pow, Doubles rates,
          Doubles l2, Doubles decoupled_decay, const Tensor& grad_scale, double beta1, double beta2,
          double epsilon);

}  // namespace paddle::ops
