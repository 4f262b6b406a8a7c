"""Sizes and values that a program learns only when it runs, in the places of Python numbers.

Each function is captured once with unknown sizes, and then must give eager's answer at several.
"""

import numpy as np
import pytest

import paddle
from paddle import _C

SHAPES = [(5, 7), (2, 2), (1, 3), (9, 4)]


def captured(function):
    """`function` of a matrix of any shape, as a program."""
    with _C.Capture() as capture:
        result = function(capture.input([None, None], "float64", "cpu", True))
        program, externals = capture.finish([result])
    return lambda x: program([x, *externals])[0]


def matrix(*shape):
    return paddle.to_tensor(np.random.default_rng(shape).uniform(0.5, 3, shape))


def size(x, axis):
    return paddle.shape(x)[axis]


def count(x):
    """A number in [0, rows] that depends on the values."""
    return (x[:, 0] > 1.5).sum()


CASES = {
    "shape": paddle.shape,
    "numel": paddle.numel,
    "size": lambda x: x / x.size,
    "is_empty": lambda x: x[x > 2.9].is_empty(),
    "to_tensor of a size": lambda x: paddle.to_tensor(x.shape[0]),
    "to_tensor of a shape": lambda x: paddle.to_tensor(x.shape, "float32"),
    "to_tensor of a ratio": lambda x: paddle.to_tensor(x.shape[0] / 2),
    "to_tensor of a mix": lambda x: paddle.to_tensor([[1, x.shape[1]], [x[0, 0], 2.5]]),
    "to_tensor of tensors": lambda x: paddle.to_tensor([x[0], x[-1]]),
    "assign": lambda x: paddle.assign(x.shape),
    "Tensor": lambda x: paddle.Tensor(*x.shape),
    "full": lambda x: paddle.full([size(x, 1), 2], x[0, 0]),
    "full of a size": lambda x: paddle.full(paddle.shape(x), x.shape[0], "int32"),
    "full_like": lambda x: paddle.full_like(x, count(x)),
    "arange": lambda x: paddle.arange(size(x, 0)),
    "arange down": lambda x: paddle.arange(x.shape[1], 2, -2),
    "arange by a size": lambda x: paddle.arange(1, 20, x.shape[0], "float32"),
    "arange of floats": lambda x: paddle.arange(0.5, x.shape[1], x[0, 0]),
    "arange in halves": lambda x: paddle.arange(0, x.shape[1], 0.5),
    "range": lambda x: paddle.range(1, count(x)),
    "linspace": lambda x: paddle.linspace(x[0, 0], x.shape[1] - 1, x.shape[0]),
    "logspace": lambda x: paddle.logspace(0, 2, size(x, 1), x[0, 0]),
    "eye": lambda x: paddle.eye(x.shape[0], size(x, 1)),
    "tril": lambda x: paddle.tril(x, x.shape[1] - x.shape[0]),
    "reshape": lambda x: x.reshape(paddle.shape(x).flip(0)),
    "unflatten": lambda x: x.flatten().unflatten(0, [-1, x.shape[0]]),
    "expand": lambda x: x[:1].expand([count(x), -1]),
    "tile": lambda x: x.tile(paddle.shape(x)),
    "slice": lambda x: paddle.slice(x, [0, 1], [count(x), -size(x, 0)], paddle.shape(x) - 1),
    "crop": lambda x: paddle.crop(x, paddle.to_tensor([count(x), -1]), [0, 1]),
    "narrow": lambda x: x.narrow(0, -count(x), count(x)),
    "split": lambda x: x.split([count(x), -1])[1],
    "tensor_split": lambda x: x.tensor_split(3, 1)[1],
    "roll": lambda x: x.roll([-count(x), x.shape[0]], [1, 0]),
    "repeat_interleave": lambda x: x.repeat_interleave(count(x), 1),
    "topk": lambda x: x.topk(count(x).clip(1), 0)[0],
    "scale": lambda x: x.scale(x[0, 0], 1),
    "scale of integers": lambda x: x.astype("int32").scale(count(x)).scale(x[0, 0]),
    "clip": lambda x: x.clip(x[0, 0], x.shape[1] + 3),
    "alpha": lambda x: paddle.add(x, x, alpha=x.shape[0]),
    "masked_fill": lambda x: x.masked_fill(x > 2, x.shape[0]),
    "quantile": lambda x: x.quantile(x[0, 0] / 3, 1),
    "bincount": lambda x: x[0].astype("int64").bincount(minlength=x.shape[0]),
    "any of nothing": lambda x: x[x > 2.9].any(),
    "unique of nothing": lambda x: x[x > 2.9].unique(),
    "cumprod of nothing": lambda x: x[x > 2.9].cumprod(0),
    "searchsorted in nothing": lambda x: paddle.searchsorted(x[x > 2.9].sort(), x),
    "equal_all": lambda x: x.equal_all(x.T.clip(9) * 0 + 1) | x[:2, :2].equal_all(x),
    "seeded": lambda x: x + paddle.uniform([1], "float64", seed=3),
}


@pytest.mark.parametrize("function", CASES.values(), ids=CASES)
def test_gives_eagers_answer(function):
    program = captured(function)
    for shape in SHAPES:
        found, expected = program(matrix(*shape)), function(matrix(*shape))
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(found.numpy(), expected.numpy(), rtol=1e-6)


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda x: paddle.randint(1, x.shape[1], paddle.shape(x)), 25),
        (lambda x: paddle.uniform(x.shape, min=x[0, 0], max=x.shape[1]), 26),
        (lambda x: paddle.randperm(x.shape[1]), 24.5),
        (lambda x: paddle.multinomial(x, x.shape[1], True), 24.5),
        (lambda x: paddle.bernoulli(x / 4), 0.5),
        (paddle.standard_gamma, 2),
        (paddle.poisson, 2),
        (lambda x: paddle.binomial(x * 10, x / 8), 5),
    ],
)
def test_random_draws(draw, mean):
    paddle.seed(0)
    samples = captured(draw)(paddle.full([200, 50], 2, "float64"))
    assert samples.numpy().mean() == pytest.approx(mean, rel=0.05)


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda x: paddle.bernoulli(x), "bernoulli: probabilities"),
        (lambda x: (-x[0]).astype("int64").bincount(), "bincount: x must not be negative"),
        (lambda x: x.quantile(x.max()), "quantile: q"),
        (lambda x: paddle.poisson(-x), "poisson: x must be"),
    ],
)
def test_checks_happen_when_the_program_runs(function, text):
    program = captured(function)
    with pytest.raises(ValueError, match=text):
        program(matrix(5, 7))


def test_iteration_needs_a_known_length():
    assert captured(lambda x: sum(x.shape[0] * n for n in paddle.shape(x)))(matrix(2, 3)) == 10
    with pytest.raises(_C.CaptureError):
        captured(sum)


def test_a_captured_tensor_prints_without_values():
    with _C.Capture() as capture:
        x = capture.input([2, 3], "float32", "cpu", True)
        text = repr(x)
        with pytest.raises(_C.CaptureError):
            format(x.sum(), ".2f")
    assert text == "Tensor(shape=[2, 3], dtype=float32, place=Place(cpu), stop_gradient=True)"


def test_an_op_with_its_own_seed_works_under_to_static():
    def noisy(x):
        return x + paddle.uniform([3], seed=7)

    x = paddle.ones([3])
    assert paddle.jit.to_static(noisy, full_graph=True)(x).tolist() == noisy(x).tolist()
