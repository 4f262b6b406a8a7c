#pragma once

#include <vector>

#include "paddle/dispatch/apply.h"

// Each update is one primitive over all parameters. Its inputs are a list of parameters, a list
// for each kind of state, a list of gradients, a float64 host vector of learning rates, and an
// optional 0-D factor for the gradients. Its outputs are the new parameters and states.
namespace paddle::ops {

struct Update {
  // One of each for every parameter.
  std::vector<double> l2, decoupled_decay;
  // SGD has no state, and momentum has velocities.
  double momentum = 0;
  bool nesterov = false;
  // Adam's states are the two moments, the two powers of beta, and for AMSGrad the largest second
  // moments.
  double beta1 = 0, beta2 = 0, epsilon = 0;

  size_t count() const { return l2.size(); }
  size_t state_count(TensorList inputs) const { return (inputs.size() - 2) / count() - 2; }
  static const Tensor& rates(TensorList inputs) { return inputs[inputs.size() - 2]; }

  Fields fields() {
    return {{"l2", &l2},
            {"decoupled_decay", &decoupled_decay},
            {"momentum", &momentum},
            {"nesterov", &nesterov},
            {"beta1", &beta1},
            {"beta2", &beta2},
            {"epsilon", &epsilon}};
  }
};

extern const Primitive kMomentum;
extern const Primitive kAdam;

// A tensor, so that a captured update follows a schedule.
struct Rates : Tensor {};
using Doubles = std::span<const double>;

void sgd(TensorList params, TensorList grads, const Rates& rates, Doubles l2,
         const Tensor& grad_scale);
void momentum(TensorList params, TensorList grads, TensorList velocities, const Rates& rates,
              Doubles l2, const Tensor& grad_scale, double momentum, bool nesterov);
void adam(TensorList params, TensorList grads, TensorList moment1, TensorList moment2,
          TensorList moment2_max, TensorList beta1_pow, TensorList beta2_pow, const Rates& rates,
          Doubles l2, Doubles decoupled_decay, const Tensor& grad_scale, double beta1, double beta2,
          double epsilon);

}  // namespace paddle::ops
