#pragma once

#include "paddle/dispatch/apply.h"

namespace paddle::ops {

// The recurrence of an LSTM, whose gates are in the order input, forget, candidate, output.
// Takes the input's share of the gates [time, batch, 4 * hidden], the first h and c, and
// weight_hh. Gives h and c for every step, then the activated gates.
extern const Primitive kLstm;
// Takes the activated gates, every c, the first c, weight_hh, and the optional gradients of every
// h and every c. Gives the gradients of the gates, the first h and the first c.
extern const Primitive kLstmGrad;

struct Recurrence {
  std::string mode;

  Fields fields() { return {{"mode", &mode}}; }
};

// The other recurrences, which are loops over steps. Takes the input's share of the gates, the
// first h, weight_hh and a GRU's optional bias_hh. Gives h for every step.
extern const Primitive kRecurrence;

// One layer and direction of "LSTM", "GRU", "RNN_TANH" or "RNN_RELU" over [time, batch, features].
// `weights` are weight_ih, weight_hh, bias_ih and bias_hh. Gives the outputs, then the last states.
Tensors recurrent(std::string_view mode, const Tensor& x, TensorList states, TensorList weights,
                  const Tensor& lengths, bool reverse);

}  // namespace paddle::ops
