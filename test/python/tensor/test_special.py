"""Composed special functions keep their relative accuracy over the whole range."""

import numpy as np
import pytest
from scipy import special

import paddle

POSITIVE = np.concatenate([np.geomspace(1e-30, 1e30, 300), np.linspace(0.01, 40, 2000)])
NEAR_ROOTS = np.add.outer([1, 2], np.outer([-1, 1], np.geomspace(1e-12, 0.1, 20))).ravel()
BOTH_SIGNS = np.concatenate([np.linspace(-80, 80, 2001), np.geomspace(1e-30, 1, 30)])
DTYPES = pytest.mark.parametrize("dtype", ["float64", "float32"])


def lgamma(x):
    """SciPy's loses relative accuracy near the roots, so there this sums the series at 1."""
    root, k = np.rint(x), np.arange(2, 40)
    is_near = (abs(x - root) < 0.3) & ((root == 1) | (root == 2))
    t = np.where(is_near, x - root, 0)
    series = (-t[:, None]) ** k @ (special.zeta(k) / k) - np.euler_gamma * t
    return np.where(is_near, series + (root == 2) * np.log1p(t), special.gammaln(x))


@DTYPES
@pytest.mark.parametrize(
    ("function", "reference", "points"),
    [
        (paddle.lgamma, lgamma, np.concatenate([POSITIVE, NEAR_ROOTS, [1, 2]])),
        (paddle.digamma, special.digamma, POSITIVE[abs(POSITIVE - 1.46) > 0.1]),
        (lambda x: x.polygamma(1), lambda x: special.polygamma(1, x), POSITIVE[POSITIVE > 1e-9]),
        (lambda x: x.polygamma(9), lambda x: special.polygamma(9, x), POSITIVE[300:]),
        *((getattr(paddle, n), getattr(special, n), BOTH_SIGNS) for n in ("i0", "i1")),
        *((getattr(paddle, n), getattr(special, n), -POSITIVE) for n in ("i0e", "i1e")),
    ],
)
def test_relative_error(function, reference, points, dtype):
    points = points.astype(dtype)
    found = function(paddle.to_tensor(points)).numpy()
    tolerance = 3e-14 if dtype == "float64" else 1.2e-7
    np.testing.assert_allclose(found, reference(points.astype("float64")), rtol=tolerance)


def test_poles_and_infinities():
    inf, nan = np.inf, np.nan
    x = paddle.to_tensor([0.0, -0.0, -2, inf, -inf, nan])
    np.testing.assert_array_equal(x.lgamma(), [inf, inf, inf, inf, inf, nan])
    np.testing.assert_array_equal(x.digamma(), [-inf, inf, nan, inf, nan, nan])
    np.testing.assert_array_equal(x.polygamma(1), [inf, inf, inf, 0, nan, nan])
    np.testing.assert_array_equal(x[3:].i0(), [inf, inf, nan])
    np.testing.assert_array_equal(x[3:].i1(), [inf, -inf, nan])
    np.testing.assert_array_equal(x[3:].i0e(), [0, 0, nan])
    np.testing.assert_array_equal(x[:3].sinc(), [1, 1, 0])


def test_the_gradient_of_lgamma_is_digamma():
    points = np.concatenate([POSITIVE, [0.5, 1, 1.5, 2, 2.5, 8.5, -0.5, -3.3]])
    x = paddle.to_tensor(points, stop_gradient=False)
    x.lgamma().backward()
    np.testing.assert_allclose(x.grad, special.digamma(points), rtol=1e-13, atol=1e-13)


def edges(dtype):
    """Each power of two with its neighbours, and the special values."""
    limits = np.finfo(dtype)
    powers = np.ldexp(1.0, np.arange(limits.minexp - limits.nmant, limits.maxexp)).astype(dtype)
    sides = [np.nextafter(powers, np.array(goal, dtype)) for goal in (0, np.inf)]
    sizes = np.concatenate([powers, *sides, np.array([limits.max, np.inf, np.nan], dtype)])
    return np.concatenate([sizes, -sizes])


@pytest.mark.filterwarnings("ignore:.*encountered in nextafter")
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16"])
def test_functions_of_the_bits_are_exact(dtype):
    values = edges(dtype)
    x = paddle.to_tensor(values)
    for goal in (-np.inf, 0, np.inf, np.nan):
        expected = np.nextafter(values, np.array(goal, dtype))
        np.testing.assert_array_equal(x.nextafter(paddle.to_tensor(goal, dtype)), expected)
    mantissa, exponent = x.frexp()
    np.testing.assert_array_equal([mantissa, exponent], np.frexp(values))
    np.testing.assert_array_equal(mantissa.ldexp(exponent), values)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
@pytest.mark.parametrize(("dtype", "error"), [("float64", 1e-10), ("float32", 1e-7)])
def test_incomplete_gamma(name, dtype, error):
    a = np.array([0.01, 0.5, 1, 3, 19.9, 20, 50, 1e3, 1e5])[:, None]
    spread = a + np.sqrt(a) * np.array([-4, -1, -0.1, 0, 0.1, 1, 4, 9])
    x = np.hstack([abs(spread), a * [1e-9, 0.1, 0.5, 2, 10], a + 4.99, a + 5])
    a, x = a.astype(dtype), x.astype(dtype)
    got = getattr(paddle, name)(paddle.to_tensor(a), paddle.to_tensor(x))
    expected = getattr(special, name)(a.astype("float64"), x.astype("float64"))
    np.testing.assert_allclose(got.numpy(), expected, error, np.finfo(dtype).tiny)


def test_incomplete_gamma_at_its_ends():
    a = paddle.to_tensor([2, 2, 0, np.inf, np.nan, 1])
    x = paddle.to_tensor([0, np.inf, 1, 1, 0, np.nan])
    np.testing.assert_array_equal(paddle.gammainc(a, x).numpy(), [0, 1, 1, 0, np.nan, np.nan])
