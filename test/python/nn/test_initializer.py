import math

import numpy as np
import pytest
from scipy import stats

import paddle
from paddle import nn
from paddle.nn import initializer as init


def made(initializer, shape, dtype="float32"):
    return paddle.create_parameter(shape, dtype, default_initializer=initializer).numpy()


def uniform(bound):
    return stats.uniform(-bound, 2 * bound)


def assert_drawn_from(values, distribution):
    assert stats.kstest(values.ravel(), distribution.cdf).pvalue > 1e-4


MATRIX, FILTER = [100, 300], [60, 20, 5, 5]


@pytest.mark.parametrize(
    ("initializer", "shape", "distribution"),
    [
        (init.Uniform(1, 3), MATRIX, stats.uniform(1, 2)),
        (init.Normal(1, 3), MATRIX, stats.norm(1, 3)),
        (init.TruncatedNormal(1, 2), MATRIX, stats.truncnorm(-1.5, 0.5, 1, 2)),
        (init.TruncatedNormal(std=0.02), MATRIX, stats.norm(0, 0.02)),
        (init.TruncatedNormal(a=5, b=6), MATRIX, stats.truncnorm(5, 6)),
        (init.XavierUniform(), MATRIX, uniform(math.sqrt(6 / 400))),
        (init.XavierUniform(fan_in=1, fan_out=5, gain=2), MATRIX, uniform(2)),
        (init.XavierNormal(), FILTER, stats.norm(0, math.sqrt(2 / 2000))),
        (init.KaimingNormal(), MATRIX, stats.norm(0, math.sqrt(2 / 100))),
        (init.KaimingNormal(mode="fan_out"), FILTER, stats.norm(0, math.sqrt(2 / 1500))),
        (init.KaimingUniform(None, 1, "leaky_relu"), FILTER, uniform(math.sqrt(3 / 500))),
    ],
)
def test_distributions(initializer, shape, distribution):
    assert_drawn_from(made(initializer, shape), distribution)


@pytest.mark.parametrize(
    ("weight", "distribution"),
    [
        (lambda: nn.Linear(100, 300).weight, uniform(math.sqrt(6 / 400))),
        (lambda: nn.Embedding(100, 300).weight, uniform(math.sqrt(6 / 400))),
        (lambda: nn.Conv2D(40, 60, 5, groups=2).weight, stats.norm(0, math.sqrt(2 / 1000))),
        (lambda: nn.Conv2DTranspose(20, 60, 5).weight, uniform(math.sqrt(6 / 2000))),
        (lambda: nn.GRUCell(50, 100).weight_ih, uniform(0.1)),
    ],
)
def test_layer_defaults(weight, distribution):
    assert_drawn_from(weight().numpy(), distribution)


@pytest.mark.parametrize("shape", [[1, 1], [7, 7], [5, 3, 4], [33, 6], [200, 200]])
def test_orthogonal(shape):
    matrix = made(init.Orthogonal(2), shape, "float64").reshape(shape[0], -1)
    np.testing.assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, rtol=1e-12)


def test_dirac_makes_a_convolution_the_identity():
    x = paddle.randn([2, 4, 5, 5])
    conv = nn.Conv2D(4, 4, 3, padding=1, groups=2, weight_attr=init.Dirac(2))
    np.testing.assert_allclose(conv(x).numpy(), x.numpy(), atol=1e-6)


def test_bilinear_is_a_symmetric_tent():
    tent = np.array([0.25, 0.75, 0.75, 0.25])
    np.testing.assert_allclose(made(init.Bilinear(), [2, 1, 4, 4])[1, 0], np.outer(tent, tent))


def test_assign_keeps_the_dtype_and_takes_the_shape():
    values = made(init.Assign(np.arange(3)), [1])
    assert values.tolist() == [0, 1, 2] and values.dtype == np.float32
    assert made(init.Assign([0.1]), [1], "float64").tolist() == [0.1]


def test_calling_writes_in_place_without_history():
    weight = nn.Linear(2, 2).weight
    view = weight.detach()
    init.Constant(7)(weight)
    assert (view.numpy() == 7).all() and weight.is_leaf and weight.trainable


def test_global_initializer_beats_a_default_but_not_an_attr():
    init.set_global_initializer(init.Constant(2), init.Constant(3))
    try:
        norm, linear = nn.BatchNorm1D(1), nn.Linear(1, 1, init.Constant(5))
    finally:
        init.set_global_initializer(None)
    assert [p.item() for p in norm.parameters() + linear.parameters()] == [2, 3, 0, 1, 5, 3]
    assert nn.Linear(1, 1).bias.item() == 0


def test_gains():
    assert init.calculate_gain("tanh") == 5 / 3
    assert init.calculate_gain("leaky_relu", 1) == 1
    with pytest.raises(ValueError, match="gelu"):
        init.calculate_gain("gelu")


@pytest.mark.parametrize(
    ("initializer", "shape", "error"),
    [
        (init.Bilinear(), [2, 2], ValueError),
        (init.Dirac(2), [3, 2, 1], AssertionError),
        (init.Orthogonal(), [3], AssertionError),
        (init.TruncatedNormal(a=8, b=9), [3], ValueError),
    ],
)
def test_refusals(initializer, shape, error):
    with pytest.raises(error, match=type(initializer).__name__):
        made(initializer, shape)
