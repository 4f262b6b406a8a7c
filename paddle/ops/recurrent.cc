#include "paddle/ops/recurrent.h"

#include "paddle/ops/checks.h"
#include "paddle/ops/creation.h"
#include "paddle/ops/elementwise.h"
#include "paddle/ops/gather.h"
#include "paddle/ops/joining.h"
#include "paddle/ops/matmul.h"
#include "paddle/ops/sizes.h"

namespace paddle::ops {
namespace {

using T = expr::Term;

// Runs `step(input, states)` over time, and gives each state at every step.
template <class Step>
Tensors scan(const Tensor& inputs, Tensors states, Step step) {
  std::vector<Tensors> history(states.size());
  for (const Tensor& input : unbind(inputs, 0)) {
    states = step(input, states);
    for (size_t i = 0; i < states.size(); ++i) history[i].push_back(states[i]);
  }
  Tensors stacked;
  for (const Tensors& steps : history) stacked.push_back(stack(steps, 0));
  return stacked;
}

Tensors gates_of(const Tensor& joined, int count) {
  return split_into(joined, Shape(count, joined.dim(1) / count), 1);
}

Tensors lstm_definition(TensorList inputs, Attributes /*attributes*/) {
  const Tensor weight = matrix_transpose(inputs[3]);
  return scan(inputs[0], {inputs[1], inputs[2]}, [&](const Tensor& input, const Tensors& states) {
    const Tensors gates = gates_of(input + matmul(states[0], weight), 4);
    const Tensor c = sigmoid(gates[1]) * states[1] + sigmoid(gates[0]) * tanh(gates[2]);
    return Tensors{sigmoid(gates[3]) * tanh(c), c};
  });
}

Tensors lstm_gradient(const Backward& b) {
  const Tensor& h = b.outputs[0];
  Tensors grads = apply(
      kLstmGrad, {b.outputs[2], b.outputs[1], b.inputs[2], b.inputs[3], b.grads[0], b.grads[1]});
  if (b.wanted.has(3)) {
    const Tensor previous_h =
        concat({unsqueeze(b.inputs[1], {0}), narrow(h, 0, {0, h.dim(0) - 1})}, 0);
    grads.push_back(matmul(flatten(grads[0], 0, 1), flatten(previous_h, 0, 1), true));
  }
  return grads;
}

Tensor gru_step(const Tensor& input, const Tensor& recurrence, const Tensor& h) {
  static const Elementwise gate(
      "gru_gate", TypeRule::kFloating, +[](T a, T b) { return expr::sigmoid(a + b); });
  static const Elementwise candidate(
      "gru_candidate", TypeRule::kFloating,
      +[](T a, T reset, T b) { return expr::tanh(a + reset * b); });
  const Tensors a = gates_of(input, 3);
  const Tensors b = gates_of(recurrence, 3);
  return lerp(candidate(a[2], gate(a[0], b[0]), b[2]), h, gate(a[1], b[1]));
}

int gate_count(std::string_view mode) {
  if (mode == "LSTM") return 4;
  if (mode == "GRU") return 3;
  check(mode == "RNN_TANH" || mode == "RNN_RELU",
        "the mode must be LSTM, GRU, RNN_TANH or RNN_RELU, but got {}", mode);
  return 1;
}

Tensors recurrence_definition(TensorList inputs, Attributes attributes) {
  const std::string& mode = attributes.as<Recurrence>().mode;
  const Tensor weight = contiguous(matrix_transpose(inputs[2]));
  const Elementwise& activation = mode == "RNN_RELU" ? relu : tanh;
  return scan(inputs[0], {inputs[1]}, [&](const Tensor& input, const Tensors& h) -> Tensors {
    if (mode == "GRU") return {gru_step(input, linear(h[0], weight, inputs[3]), h[0])};
    return {activation(input + matmul(h[0], weight))};
  });
}

// The spec of one state at every step.
TensorSpec infer_states(const Tensor& gates, int count, TensorList first_states,
                        const Tensor& weight) {
  check(gates.rank() == 3 && gates.dim(0) != 0, "the gates must have 3 axes and a step, but got {}",
        gates.shape());
  const Dim hidden = gates.dim(2) / count;
  check_shape(gates, {gates.dim(0), gates.dim(1), hidden * count}, "the gates");
  check_shape(weight, {gates.dim(2), hidden}, "weight_hh");
  for (const Tensor& state : first_states) check_shape(state, {gates.dim(1), hidden}, "a state");
  return {{gates.dim(0), gates.dim(1), hidden}, gates.dtype()};
}

void check_arguments(std::string_view mode, const Tensor& x, TensorList states,
                     TensorList weights) {
  const size_t state_count = mode == "LSTM" ? 2 : 1;
  check(states.size() == state_count && weights.size() == 4 && weights[0] && weights[1],
        "{} needs {} states and 4 weights, but got {} and {}", mode, state_count, states.size(),
        weights.size());
  check(x.rank() == 3 && x.dim(0) != 0, "the input must have 3 axes and a step, but got {}",
        x.shape());
  check_min_rank(weights[1], 2, "weight_hh");
  const Dim hidden = weights[1].dim(1);
  const Dim gates = hidden * gate_count(mode);
  check_shape(weights[0], {gates, x.dim(2)}, "for this input, weight_ih");
  check_shape(weights[1], {gates, hidden}, "weight_hh");
  for (const Tensor& bias : weights.subspan(2)) check_shape(bias, {gates}, "a bias");
  for (const Tensor& state : states) check_shape(state, {x.dim(1), hidden}, "a state");
  Tensors all = {x};
  all.append(states);
  all.append(weights);
  check_same_dtype(all);
  check_dtype(x, kFloats, "the input");
}

// Each state at every step, going forwards over all steps.
Tensors run_forwards(std::string_view mode, const Tensor& x, TensorList states,
                     TensorList weights) {
  // Only a GRU keeps its two biases apart.
  const bool gru = mode == "GRU";
  Tensor bias = weights[2];
  if (!gru && weights[3]) bias = bias ? bias + weights[3] : weights[3];
  const Tensor inputs = linear(x, matrix_transpose(weights[0]), bias);
  if (mode == "LSTM") {
    Tensors results = apply(kLstm, {inputs, states[0], states[1], weights[1]});
    results.resize(2);
    return results;
  }
  return apply(kRecurrence, {inputs, states[0], weights[1], gru ? weights[3] : Tensor()},
               Recurrence{std::string(mode)});
}

// Rows of different lengths all run to the end, and what lies past a row's length is masked.
Tensors run_ragged(std::string_view mode, const Tensor& x, TensorList states, TensorList weights,
                   const Tensor& lengths, bool reverse) {
  check_shape(lengths, {x.dim(1)}, "the sequence lengths");
  check_dtype(lengths, kIntegers, "the sequence lengths");
  const Shape grid = axes_of(x.shape(), 0, 2);
  const Tensor steps = positions_along(grid, 0, x.place());
  const Tensor rows = iota(x.dim(1), DType::kInt64, x.place());
  const Tensor last = minimum(maximum(cast(lengths, DType::kInt64), 0), number(x.dim(0))) - 1;
  const Tensor valid = less_equal(steps, last);
  const auto in_running_order = [&](const Tensor& sequence) {
    const Tensor masked = where(unsqueeze(valid, {-1}), sequence, 0);
    return reverse ? take(masked, {where(valid, last - steps, steps), rows}, {}) : masked;
  };
  const Tensors history = run_forwards(mode, in_running_order(x), states, weights);
  Tensors results = {in_running_order(history[0])};
  const Tensor never_ran = unsqueeze(less_than(last, 0), {-1});
  for (size_t i = 0; i < states.size(); ++i) {
    results.push_back(where(never_ran, states[i], take(history[i], {last, rows}, {})));
  }
  return results;
}

}  // namespace

const Primitive kLstm{
    .name = "lstm",
    .operands = "xxxx",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      const Tensor& gates = inputs[0];
      check_same_dtype(inputs);
      const TensorSpec states = infer_states(gates, 4, inputs.subspan(1, 2), inputs[3]);
      return {states, states, gates.spec()};
    },
    .gradient = lstm_gradient,
    .saves = {.inputs = Slots::from(0), .outputs = Slots::from(0)},
    .definition = lstm_definition,
    .differentiable_outputs = 2,
    .traits = kFirstOrderGradient,
};

const Primitive kLstmGrad{
    .name = "lstm_grad",
    .operands = "xxxx??",
    .infer = [](TensorList inputs, Attributes) -> Specs {
      check_same_dtype(inputs);
      const Shape states = infer_states(inputs[0], 4, {inputs[2]}, inputs[3]).shape;
      for (size_t i : {1, 4, 5}) check_shape(inputs[i], states, "the states");
      return {inputs[0].spec(), inputs[2].spec(), inputs[2].spec()};
    },
};

const Primitive kRecurrence{
    .name = "recurrence",
    .operands = "xxx?",
    .attributes = &kAttributes<Recurrence>,
    .infer = [](TensorList inputs, Attributes attributes) -> Specs {
      return {infer_states(inputs[0], gate_count(attributes.as<Recurrence>().mode), {inputs[1]},
                           inputs[2])};
    },
    .definition = recurrence_definition,
    .traits = kGradientNeedsSizes,
};

Tensors recurrent(std::string_view mode, const Tensor& x, TensorList states, TensorList weights,
                  const Tensor& lengths, bool reverse) {
  check_arguments(mode, x, states, weights);
  if (lengths) return run_ragged(mode, x, states, weights, transfer(lengths, x.place()), reverse);
  const Tensors history = run_forwards(mode, reverse ? flip(x, 0) : x, states, weights);
  Tensors results = {reverse ? clone(flip(history[0], 0)) : history[0]};
  for (const Tensor& steps : history) {
    results.push_back(clone(squeeze(narrow(steps, 0, {x.dim(0) - 1, 1}), {0})));
  }
  return results;
}

}  // namespace paddle::ops
