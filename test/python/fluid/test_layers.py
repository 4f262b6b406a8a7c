"""Each function keeps the defaults and shapes of Paddle 1.8, in a program and in dygraph mode."""

import numpy as np
import pytest
from scipy import special

from paddle import fluid
from paddle.fluid import layers as L

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2, 3, 4)).astype("float32")
M = RNG.normal(size=(3, 4)).astype("float32")
IMAGES = RNG.normal(size=(2, 1, 2, 3)).astype("float32")
P = special.softmax(M, 1)
IDS = np.array([[2], [0], [1]])
PICKED = np.take_along_axis(P, IDS, 1)


def given(array):
    return fluid.initializer.NumpyArrayInitializer(array)


CASES = {
    "mean": (L.mean, [X], [X.mean()]),
    "reduce all axes": (L.reduce_sum, [X], [X.sum()]),
    "reduce keeping": (lambda x: L.reduce_max(x, [0, 2], True), [X], X.max((0, 2), keepdims=True)),
    "reduce a vector": (lambda x: L.reduce_mean(x, dim=0), [M[0]], [M[0].mean()]),
    "align ends": (L.elementwise_sub, [X, M], X - M),
    "align at axis": (
        lambda x, y: L.elementwise_add(x, y, 0, "relu"),
        [X, X[:, :, 0]],
        (X + X[:, :, :1]).clip(0),
    ),
    "trailing ones": (lambda x, y: L.elementwise_mul(x, y, 1), [M, M[:1].T], M * M[0]),
    "shorter x": (lambda x, y: L.elementwise_div(x, y, 0), [M[:, 0], M], M[:, :1] / M),
    "integer quotient": (L.elementwise_div, [np.array([7, -7]), np.array([2, 2])], [3, -3]),
    "operators": (lambda x: (2 - x * x / 4) ** 2 + -x[:, :1], [M], (2 - M * M / 4) ** 2 - M[:, :1]),
    "comparison": (lambda x: (x > 0).astype("float32"), [M], M > 0),
    "matmul": (lambda x: L.matmul(x, x, transpose_y=True, alpha=2), [M], 2 * M @ M.T),
    "mul": (lambda x, y: L.mul(x, y, 2), [X, M.T], X @ M.T),
    "reshape": (lambda x: L.reshape(x, [0, -1], act="tanh"), [X], np.tanh(X.reshape(2, 12))),
    "flatten": (lambda x: L.flatten(x, 2), [X], X.reshape(6, 4)),
    "flatten all": (lambda x: L.flatten(x, 0), [X], X.reshape(1, 24)),
    "expand": (lambda x: L.expand(x, [2, 1]), [M], np.tile(M, (2, 1))),
    "where": (L.where, [M > 0], np.argwhere(M > 0)),
    "split and concat": (lambda x: L.concat(L.split(x, 2)), [M], np.vstack(np.split(M, 2, 1))),
    "squeeze": (lambda x: L.squeeze(L.unsqueeze(x, [1, 3]), [1]), [M], M[..., None]),
    "argmax": (L.argmax, [M], M.argmax(0)),
    "topk": (lambda x: L.topk(x, 2)[1], [M], np.argsort(-M)[:, :2]),
    "leaky_relu": (L.leaky_relu, [M], np.maximum(M, 0.02 * M)),
    "act by name": (lambda x: L.reshape(x, [-1, 4], act="leaky_relu"), [M], np.maximum(M, M / 50)),
    "hard_sigmoid": (L.hard_sigmoid, [M], (0.2 * M + 0.5).clip(0, 1)),
    "softmax": (lambda x: L.softmax(x, False), [M], P),
    "constants": (lambda: L.fill_constant([2], "int64", 3) + L.range(0, 2, 1, "int64"), [], [3, 4]),
    "batch size": (
        lambda x: L.fill_constant_batch_size_like(x, [-1, 1], "int32", 7),
        [M],
        [[7]] * 3,
    ),
    "sums": (lambda x: L.sums([x, x]), [M], 2 * M),
    "cross_entropy": (L.cross_entropy, [P, IDS], -np.log(PICKED)),
    "flat labels": (L.cross_entropy, [P, IDS[:, 0]], -np.log(PICKED[:, 0])),
    "ignored": (
        lambda p, i: L.cross_entropy(p, i, False, 0),
        [P, IDS],
        -np.log(PICKED) * (IDS != 0),
    ),
    "soft": (lambda p: L.cross_entropy(p, p, True), [P], -(P * np.log(P)).sum(1, keepdims=True)),
    "from logits": (L.softmax_with_cross_entropy, [M, IDS], -np.log(PICKED)),
    "sigmoid loss": (L.sigmoid_cross_entropy_with_logits, [M, P], np.logaddexp(M, 0) - M * P),
    "square_error_cost": (L.square_error_cost, [M, P], (M - P) ** 2),
    "accuracy": (L.accuracy, [M, IDS], [np.mean(M.argmax(1) == IDS[:, 0])]),
    "pool stride 1": (
        lambda x: L.pool2d(x, 2),
        [IMAGES],
        np.maximum(IMAGES[..., 1:], IMAGES[..., :2]).max(2, keepdims=True),
    ),
    "pool globally": (
        lambda x: L.pool2d(x, pool_type="avg", global_pooling=True),
        [IMAGES],
        IMAGES.mean((2, 3), keepdims=True),
    ),
    "dropout in test": (lambda x: L.dropout(x, 0.25, is_test=True), [M], 0.75 * M),
    "fc": (lambda x: L.fc(x, 3, 2, given(M.T), act="relu"), [X], (X @ M.T).clip(0)),
    "embedding": (lambda i: L.embedding(i, [3, 4], param_attr=given(M)), [IDS], M[IDS[:, 0]]),
    "fluid.embedding": (lambda i: fluid.embedding(i, [3, 4], param_attr=given(M)), [IDS], M[IDS]),
    "one_hot": (lambda i: L.one_hot(i, 2, True), [IDS], [[0, 0], [1, 0], [0, 1]]),
    "glu": (fluid.nets.glu, [M], M[:, :2] * special.expit(M[:, 2:])),
    "cond": (lambda x: L.cond(L.mean(x * x) > 0, lambda: x + 1, lambda: x) * 2, [M], 2 * M + 2),
}


@pytest.mark.parametrize("mode", ["static", "dygraph"])
@pytest.mark.parametrize("name", CASES)
def test_values_and_shapes(name, mode, start):
    function, arrays, expected = CASES[name]
    if mode == "dygraph":
        with fluid.dygraph.guard():
            actual = function(*map(fluid.dygraph.to_variable, arrays)).numpy()
    else:
        feed = {f"x{i}": array for i, array in enumerate(arrays)}
        result = function(*(fluid.data(k, [None, *v.shape[1:]], v.dtype) for k, v in feed.items()))
        (actual,) = start().run(feed=feed, fetch_list=[result])
    assert actual.shape == np.shape(expected)
    np.testing.assert_allclose(actual, expected, 1e-4, 1e-5)


def test_random_sources_draw_at_each_run_unless_seeded(start):
    fetches = [L.uniform_random([1000]), L.gaussian_random([1000], 2, 3, seed=5)]
    executor = start()
    first, second = (executor.run(fetch_list=fetches) for _ in range(2))
    assert -1 <= first[0].min() < -0.9 and (first[0] != second[0]).any()
    np.testing.assert_array_equal(first[1], second[1])
    assert (first[1].mean(), first[1].std()) == pytest.approx((2, 3), rel=0.15)


@pytest.mark.parametrize(
    ("initializer", "mean", "std"),
    [
        (fluid.initializer.ConstantInitializer(2), 2, 0),
        (fluid.initializer.Normal(loc=1, scale=2), 1, 2),
        (fluid.initializer.Uniform(), 0, 3**-0.5),
        (fluid.initializer.TruncatedNormal(0, 3), 0, 0.88 * 3),
        (fluid.initializer.Xavier(uniform=False), 0, 0.1),
        (fluid.initializer.MSRA(), 0, 0.2),
    ],
)
def test_initializers(initializer, mean, std):
    with fluid.dygraph.guard():
        values = L.create_parameter([50, 150], "float32", default_initializer=initializer).numpy()
    assert (values.mean(), values.std()) == pytest.approx((mean, std), abs=0.05 * std)


def test_a_seeded_initializer_repeats():
    with fluid.dygraph.guard():
        a, b = (fluid.dygraph.Linear(3, 3, fluid.initializer.Xavier(seed=3)) for _ in range(2))
    np.testing.assert_array_equal(a.weight.numpy(), b.weight.numpy())


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: L.data("words", [1], lod_level=1), NotImplementedError, "paddle.nn.LSTM"),
        (lambda x: L.sequence_pool, AttributeError, "paddle.nn.LSTM"),
        (lambda x: fluid.create_lod_tensor, AttributeError, "pad them"),
        (lambda x: fluid.DistributeTranspiler, AttributeError, "parameter servers"),
        (lambda x: L.While, AttributeError, "while_loop"),
        (lambda x: fluid.io.DataLoader, AttributeError, "paddle.io.DataLoader"),
        (lambda x: fluid.dygraph.FC, AttributeError, "paddle.nn"),
        (lambda x: L.embedding(x, [3, 3]), ValueError, "last size must be 1"),
        (lambda x: L.pool2d(x), ValueError, "needs a pool_size"),
        (lambda x: L.elementwise_add(x, x, 1), ValueError, "cannot start at axis 1"),
        (lambda x: L.cross_entropy(x, x), ValueError, "soft_label=True"),
    ],
)
def test_bad_and_retired_calls_say_what_to_do(call, error, message):
    with pytest.raises(error, match=message):
        call(L.data("x", [4]))


@pytest.mark.parametrize("label", [-1, 4])
def test_a_label_out_of_range_raises(label):
    with fluid.dygraph.guard(), pytest.raises((ValueError, IndexError)):
        L.cross_entropy(*map(fluid.dygraph.to_variable, (P[:1], [[label]])))


@pytest.mark.parametrize(("act", "expected"), [("leaky_relu", -0.02), ("hard_sigmoid", 0.3)])
def test_every_act_has_the_slopes_of_its_time(act, expected, start):
    x, one = L.fill_constant([1, 1, 1, 1], "float32", -1), fluid.initializer.Constant(1)
    results = [
        L.fc(x, 1, 1, one, None, act),
        L.conv2d(x, 1, 1, param_attr=one, act=act),
        L.batch_norm(x, act, True, epsilon=0),
        L.scale(x, act=act),
        L.elementwise_min(x, x, act=act),
    ]
    values = [value.item() for value in start().run(fetch_list=results)]
    assert values == pytest.approx([expected] * 5)


def test_results_go_into_the_variables_given_for_them(start):
    x, flag = L.fill_constant([2], "float32", 5), L.zeros([2], "bool")
    L.less_than(x, x + 1, False, flag)
    L.ones_like(x, x)
    assert [each.tolist() for each in start().run(fetch_list=[flag, x])] == [[True] * 2, [1, 1]]
