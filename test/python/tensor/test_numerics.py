"""IEEE special values, accuracy over the whole range, and long sums."""

import numpy as np
import pytest

import paddle
from records.elementwise import COMPARISONS, FLOAT_FUNCTIONS, ROUNDINGS

UNARY = {
    **{name: reference for name, (reference, _, _) in FLOAT_FUNCTIONS.items()},
    **ROUNDINGS,
    **{name: getattr(np, name) for name in ("abs", "sign", "square", "negative")},
}
BINARY = {
    **COMPARISONS,
    **{
        name: getattr(np, name)
        for name in ("add", "subtract", "multiply", "divide", "floor_divide", "remainder")
    },
    **{name: getattr(np, name) for name in ("maximum", "minimum", "fmax", "fmin")},
    **{name: getattr(np, name) for name in ("hypot", "logaddexp", "heaviside")},
    "atan2": np.arctan2,
    "pow": np.power,
}
both_widths = pytest.mark.parametrize("dtype", ["float32", "float64"])


def special_values(dtype):
    limits = np.finfo(dtype)
    sizes = [0, limits.tiny, 1e-8, 0.5, 1, 2, 3, 88.5, 709.5, 1e10, limits.max, np.inf]
    return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)


def assert_accurate(result, reference, *operands):
    with np.errstate(all="ignore"):
        expected = reference(*(x.astype("float64") for x in operands)).astype(result.dtype)
    if expected.dtype == bool:
        np.testing.assert_array_equal(result, expected)
    else:
        limits = np.finfo(result.dtype)
        np.testing.assert_allclose(result, expected, rtol=8 * limits.eps, atol=limits.tiny)
    return expected


@both_widths
@pytest.mark.parametrize("name", UNARY)
def test_unary_special_values(name, dtype):
    x = special_values(dtype)
    result = getattr(paddle, name)(paddle.to_tensor(x)).numpy()
    expected = assert_accurate(result, UNARY[name], x)
    zeros = (expected == 0) & (x == 0) & (name not in ("sign", "erfinv"))  # These drop it.
    np.testing.assert_array_equal(np.signbit(result[zeros]), np.signbit(expected[zeros]))


@both_widths
@pytest.mark.parametrize("name", UNARY)
def test_unary_accuracy_at_every_scale(name, dtype):
    sizes = np.concatenate([np.geomspace(1e-30, 1e30, 2000), np.linspace(0, 4, 1001)])
    x = np.concatenate([sizes, -sizes, 1 - sizes, 1 + sizes]).astype(dtype)
    assert_accurate(getattr(paddle, name)(paddle.to_tensor(x)).numpy(), UNARY[name], x)


@both_widths
@pytest.mark.parametrize("name", BINARY)
def test_binary_special_values(name, dtype):
    x, y = np.meshgrid(special_values(dtype), special_values(dtype))
    result = getattr(paddle, name)(paddle.to_tensor(x), paddle.to_tensor(y))
    assert_accurate(result.numpy(), BINARY[name], x, y)


@both_widths
@pytest.mark.parametrize("exponent", [-2, -1, -0.5, 0, 0.5, 1, 2, 3])
def test_constant_powers_of_special_values(exponent, dtype):
    x = special_values(dtype)
    result = paddle.to_tensor(x) ** exponent
    assert_accurate(result.numpy(), np.power, x, np.full_like(x, exponent))


@both_widths
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("length", [1, 7, 16, 1000])
def test_searching_among_special_values(length, side, dtype):
    values = special_values(dtype)
    row = np.sort(np.random.default_rng(length).choice(values, length))
    places = paddle.searchsorted(*map(paddle.to_tensor, (row, values)), right=side == "right")
    np.testing.assert_array_equal(places.numpy(), np.searchsorted(row, values, side))


def test_integer_division_at_the_limits():
    lowest = paddle.to_tensor([-(2**63)])
    assert (lowest // -1).tolist() == [-(2**63)]
    assert (lowest % -1).tolist() == [0]
    assert (paddle.to_tensor([2**62 + 1]) // 1).tolist() == [2**62 + 1]


@pytest.mark.parametrize(
    ("shape", "axis"), [([1 << 24], None), ([1 << 22, 3], 0), ([3, 1 << 22], 1), ([1 << 18, 64], 0)]
)
def test_long_sums_do_not_drift(shape, axis):
    x, tenth = paddle.full(shape, 0.1), float(np.float32(0.1))
    count = shape[axis or 0]
    np.testing.assert_allclose(x.sum(axis).numpy(), tenth * count, rtol=2e-6)
    np.testing.assert_allclose(x.mean(axis).numpy(), tenth, rtol=2e-6)


def test_long_running_sum_does_not_drift():
    total = paddle.full([1 << 22], 0.1).cumsum(0)[-1].item()
    assert total == pytest.approx(float(np.float32(0.1)) * (1 << 22), rel=2e-6)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_types_accumulate_in_float32(dtype):
    ones = paddle.ones([8192], dtype)
    assert ones.sum().item() == ones.cumsum(0)[-1].item() == (ones @ ones).item() == 8192
    assert (ones * 1024).mean().item() == (ones[:4096] * 16).norm().item() == 1024


def test_variance_survives_a_large_mean():
    assert paddle.to_tensor([1e7, 1e7 + 1, 1e7 + 2]).var().item() == 1
