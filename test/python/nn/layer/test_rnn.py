import copy
from functools import partial

import numpy as np
import pytest
from scipy.special import expit

import paddle
from paddle import nn


def step(cell, x, h, c):
    """One step of one row, from the textbook equations."""
    weights = {name: value.numpy() for name, value in cell.state_dict().items()}
    driven = weights["weight_ih"] @ x + weights["bias_ih"]
    recalled = weights["weight_hh"] @ h + weights["bias_hh"]
    if isinstance(cell, nn.LSTMCell):
        i, f, g, o = np.split(driven + recalled, 4)
        c = expit(f) * c + expit(i) * np.tanh(g)
        return expit(o) * np.tanh(c) @ weights.get("weight_ho", np.eye(len(c))), c
    if isinstance(cell, nn.GRUCell):
        r, z, _ = np.split(expit(driven + recalled), 3)
        return z * h + (1 - z) * np.tanh(driven[-len(h) :] + r * recalled[-len(h) :]), c
    total = driven + recalled
    return np.tanh(total) if cell.activation == "tanh" else np.maximum(total, 0), c


def run_stack(model, x, h, c, lengths):
    h, c, slot = h.copy(), c.copy(), 0
    for layer in model:
        halves = []
        for reverse, cell in enumerate(layer.children()):
            halves.append(np.zeros((*x.shape[:2], h.shape[-1])))
            for row, length in enumerate(lengths):
                for time in range(length)[:: -1 if reverse else 1]:
                    h[slot, row], c[slot, row] = step(
                        cell, x[row, time], h[slot, row], c[slot, row]
                    )
                    halves[-1][row, time] = h[slot, row]
            slot += 1
        x = np.concatenate(halves, -1)
    return x, h, c


STACKS = [
    nn.LSTM,
    nn.GRU,
    nn.SimpleRNN,
    partial(nn.SimpleRNN, activation="relu"),
    partial(nn.LSTM, proj_size=2),
]


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("lengths", [None, [4, 1, 0]])
@pytest.mark.parametrize(("direction", "time_major"), [("forward", True), ("bidirect", False)])
def test_stacks(stack, lengths, direction, time_major):
    model = stack(3, 5, 2, direction, time_major, dropout=0.5).double().eval()
    rng, slots, paired = np.random.default_rng(0), 2 * model.num_directions, model.mode == "LSTM"
    x, h, c = (
        rng.normal(size=s) for s in [(3, 4, 3), (slots, 3, model.proj_size or 5), (slots, 3, 5)]
    )
    outputs, states = model(
        paddle.to_tensor(x.swapaxes(0, int(time_major))),
        (paddle.to_tensor(h), paddle.to_tensor(c)) if paired else paddle.to_tensor(h),
        lengths and paddle.to_tensor(lengths),
    )
    actual = [outputs.numpy().swapaxes(0, int(time_major)), *(states if paired else [states])]
    for result, expected in zip(
        actual, run_stack(model, x, h, c, lengths or [4] * 3), strict=False
    ):
        np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-10, atol=1e-12)


def values_and_gradients(run, model, arrays, dtype):
    """The results of `run`, and the gradients of a fixed random mix of them."""
    inputs = [paddle.to_tensor(array, dtype, stop_gradient=False) for array in arrays]
    results, rng = run(model, *inputs), np.random.default_rng(1)
    loss = sum((y * paddle.to_tensor(rng.normal(size=y.shape), dtype)).sum() for y in results)
    return [t.numpy() for t in (*results, *paddle.grad(loss, inputs + model.parameters()))]


@pytest.mark.parametrize(
    ("batch", "time", "width", "hidden"),
    [(1, 1, 1, 1), (3, 7, 5, 3), (2, 3, 17, 16), (5, 4, 9, 17), (33, 9, 31, 67), (7, 2, 3, 130)],
)
@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("direction", ["forward", "bidirect"])
def test_float32_lstm_agrees_with_float64(batch, time, width, hidden, ragged, direction):
    model, rng = nn.LSTM(width, hidden, direction=direction), np.random.default_rng(0)
    state = (model.num_directions, batch, hidden)
    arrays = [rng.normal(size=shape) for shape in [(batch, time, width), state, state]]
    lengths = paddle.to_tensor(rng.integers(0, time + 1, batch)) if ragged else None

    def run(model, x, h, c):
        outputs, states = model(x, (h, c), lengths)
        return outputs, *states

    exact = values_and_gradients(run, copy.deepcopy(model).double(), arrays, "float64")
    for fast, slow in zip(values_and_gradients(run, model, arrays, "float32"), exact, strict=True):
        np.testing.assert_allclose(fast, slow, rtol=0, atol=1e-5 * max(1, abs(slow).max()))


@pytest.mark.parametrize("stack", STACKS)
def test_gradients_with_lengths_and_initial_states(stack):
    model, rng = stack(3, 5, direction="bidirect").double(), np.random.default_rng(0)
    x, h, c = (
        paddle.to_tensor(rng.normal(size=shape), stop_gradient=False)
        for shape in [(2, 4, 3), (2, 2, model.proj_size or 5), (2, 2, 5)]
    )
    states = [h, c] if model.mode == "LSTM" else [h]

    def loss():
        outputs, last = model(x, states, paddle.to_tensor([4, 2]))
        return outputs.sin().sum() + last[-1].sin().sum()

    loss().backward()
    for tensor in x, *states, *model.parameters():
        values, direction, ends = tensor.numpy(), rng.normal(size=tensor.shape), []
        for shift in 1e-6, -1e-6, 0:
            tensor.set_value(values + shift * direction)
            ends.append(loss().item())
        slope = (tensor.grad.numpy() * direction).sum()
        assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("cell", [nn.SimpleRNNCell, nn.GRUCell, nn.LSTMCell])
@pytest.mark.parametrize("reverse", [False, True])
def test_a_hooked_cell_is_stepped_to_the_same_result(cell, reverse):
    model, calls = nn.RNN(cell(3, 4), reverse).double(), []
    arguments = lambda rnn, x: rnn(x)[:1], model, [np.random.default_rng(0).normal(size=(2, 5, 3))]
    fused = values_and_gradients(*arguments, "float64")
    model.cell.register_forward_pre_hook(lambda *_: calls.append(1))
    for a, b in zip(values_and_gradients(*arguments, "float64"), fused, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-10, atol=1e-12)
    assert len(calls) == 5


class RunningSum(nn.RNNCellBase):
    state_shape = (1,)

    def forward(self, inputs, states, gain=1):
        total = states + gain * inputs
        return {"total": total}, total


def test_any_cell_runs_both_ways_and_stops_at_its_length():
    x = paddle.to_tensor([[[1.0], [2.0], [4.0]]] * 2)
    outputs, states = nn.BiRNN(RunningSum(), RunningSum())(
        x, None, paddle.to_tensor([3, 2]), gain=2
    )
    assert outputs["total"][0].tolist() == [[2, 14], [6, 12], [14, 8]]
    assert [state.tolist() for state in states] == [[[14], [6]]] * 2


def test_each_weight_has_two_keys():
    state = nn.LSTM(2, 3, direction="bidirect").state_dict()
    names = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]
    flat = [f"{name}_l0{suffix}" for suffix in ("", "_reverse") for name in names]
    nested = [f"0.cell_{side}.{name}" for side in ("fw", "bw") for name in names]
    assert list(state) == flat + nested
    assert all(state[a] is state[b] for a, b in zip(flat, nested, strict=True))


def test_dropout_falls_only_between_layers():
    x = paddle.randn([2, 3, 4])
    for depth in 1, 2:
        model = nn.GRU(4, 4, depth, dropout=0.5)
        assert np.allclose(model(x)[0].numpy(), model.eval()(x)[0].numpy()) == (depth == 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.LSTM(1, 1, direction="sideways"), "sideways"),
        (lambda: nn.GRUCell(1, 0), "hidden_size"),
        (lambda: nn.LSTMCell(1, 2, proj_size=2), "proj_size"),
        (lambda: nn.GRU(1, 1)(paddle.ones([2, 1])), r"\[2, 1\]"),
        (lambda: nn.GRU(1, 1)(paddle.ones([1, 1, 1]), paddle.ones([2, 1, 1])), r"\[2, 1, 1\]"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_weight_that_a_convolution_made_follows_writes():
    image = nn.Conv2D(2, 7, 1)(paddle.randn([1, 2, 28, 1])).detach()
    model, x = nn.LSTM(5, 7), paddle.randn([2, 3, 5])
    model.weight_hh_l0.data = image[0, :, :, 0].T
    model(x)
    image.zero_()
    result = model(x)[0]
    model.weight_hh_l0.data = paddle.zeros([28, 7])
    np.testing.assert_array_equal(result, model(x)[0])
