// One step of an LSTM, with a thread for each element of the state.

// Activates the gates in place.
template <class T>
__global__ void lstm_cell(T* gates, T* h, T* c, const T* old_c, int64_t count, int64_t hidden) {
  const int64_t i = thread_index();
  if (i >= count) return;
  gates += i / hidden * 3 * hidden + i;
  const T input = gates[0] = sigmoid(gates[0]);
  const T forget = gates[hidden] = sigmoid(gates[hidden]);
  const T candidate = gates[2 * hidden] = tanh(gates[2 * hidden]);
  const T output = gates[3 * hidden] = sigmoid(gates[3 * hidden]);
  const T state = c[i] = fma(forget, old_c[i], input * candidate);
  h[i] = output * tanh(state);
}

// `dh` and `dc` arrive from the next step, and `dc` leaves for the previous one. `gh` and `gc` are
// this step's own gradients, if it has any.
template <class T>
__global__ void lstm_cell_grad(T* dgates, T* dc, const T* dh, const T* gh, const T* gc,
                               const T* gates, const T* c, const T* old_c, int64_t count,
                               int64_t hidden) {
  const int64_t i = thread_index();
  if (i >= count) return;
  gates += i / hidden * 3 * hidden + i;
  dgates += i / hidden * 3 * hidden + i;
  const T input = gates[0];
  const T forget = gates[hidden];
  const T candidate = gates[2 * hidden];
  const T output = gates[3 * hidden];
  const T squashed = tanh(c[i]);
  const T to_h = dh[i] + (gh ? gh[i] : 0);
  const T to_c = dc[i] + (gc ? gc[i] : 0) + to_h * output * (1 - squashed * squashed);
  dgates[0] = to_c * candidate * input * (1 - input);
  dgates[hidden] = to_c * old_c[i] * forget * (1 - forget);
  dgates[2 * hidden] = to_c * input * (1 - candidate * candidate);
  dgates[3 * hidden] = to_h * squashed * output * (1 - output);
  dc[i] = to_c * forget;
}
