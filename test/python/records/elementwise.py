"""Arithmetic, comparisons, and logical and bitwise ops."""

import numpy as np
from scipy import special

from records import (
    BOOL,
    COMPLEXES,
    FLOATS,
    INTS,
    REALS,
    SMALL_INTS,
    Op,
    bad,
    binary,
    call,
    constant,
    data,
    exactly,
    mask,
    unary,
)

NUMBERS = REALS + SMALL_INTS + COMPLEXES
BITS = INTS + SMALL_INTS
WIDE_FLOATS = ("float64", "float32")
EDGES = constant(exactly([0.0, -0.0, 1.5, -2.0, np.inf, -np.inf, np.nan]))
POSITIVE = (1.0, 4.0)

# name: (reference, low, high)
FLOAT_FUNCTIONS = {
    "acos": (np.arccos, -0.9, 0.9),
    "acosh": (np.arccosh, 1.1, 5),
    "asin": (np.arcsin, -0.9, 0.9),
    "asinh": (np.arcsinh, -3, 3),
    "atan": (np.arctan, -3, 3),
    "atanh": (np.arctanh, -0.9, 0.9),
    "cos": (np.cos, -3, 3),
    "cosh": (np.cosh, -3, 3),
    "erf": (special.erf, -3, 3),
    "erfinv": (special.erfinv, -0.95, 0.95),
    "exp": (np.exp, -3, 3),
    "expm1": (np.expm1, -3, 3),
    "log": (np.log, 0.1, 5),
    "log10": (np.log10, 0.1, 5),
    "log1p": (np.log1p, -0.9, 5),
    "log2": (np.log2, 0.1, 5),
    "reciprocal": (lambda x: 1 / x, 0.3, 3),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 0.1, 5),
    "sigmoid": (special.expit, -5, 5),
    "sin": (np.sin, -3, 3),
    "sinh": (np.sinh, -3, 3),
    "sqrt": (np.sqrt, 0.1, 5),
    "tan": (np.tan, -1.3, 1.3),
    "tanh": (np.tanh, -3, 3),
}
ROUNDINGS = {"ceil": np.ceil, "floor": np.floor, "round": np.round, "trunc": np.trunc}
COMPARISONS = {
    "equal": np.equal,
    "not_equal": np.not_equal,
    "less_than": np.less,
    "less_equal": np.less_equal,
    "greater_than": np.greater,
    "greater_equal": np.greater_equal,
}


def keeping_dtype(function):
    return lambda x, *args, **kwargs: np.asarray(function(x, *args, **kwargs)).astype(x.dtype)


def divide(x, y, rounding_mode):
    return {"floor": np.floor, "trunc": np.trunc}[rounding_mode](x / y).astype(x.dtype)


def scale(x, scale=1.0, bias=0.0, bias_after_scale=True, act=None):
    result = x * scale + bias if bias_after_scale else (x + bias) * scale
    return (np.tanh(result) if act else result).astype(x.dtype)


def logit(x, eps=None):
    return special.logit(np.clip(x, eps, 1 - eps) if eps else x)


def right_shift(x, y, is_arithmetic=True):
    if is_arithmetic:
        return x >> y
    unsigned = f"u{x.itemsize}"
    return (x.view(unsigned) >> y.astype(unsigned)).view(x.dtype)


def nan_to_num(x, nan=0.0, posinf=None, neginf=None):
    return np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)


NEARBY = [
    call(exactly([1, 2, np.inf, np.inf, np.nan]), exactly([1, 2.5, np.inf, 1, np.nan]), **options)
    for options in ({}, {"rtol": 0.3}, {"atol": 0.6, "equal_nan": True})
]

OPS = [
    *(
        unary(name, reference, low=low, high=high, inplace=True)
        for name, (reference, low, high) in FLOAT_FUNCTIONS.items()
    ),
    *(
        unary(f"{name}:integers", FLOAT_FUNCTIONS[name][0], low=1, dtypes=INTS)
        for name in ("exp", "log", "sin", "sqrt", "tanh")
    ),
    *(
        unary(f"{name}:complex", FLOAT_FUNCTIONS[name][0], low=0.2, high=1.2, dtypes=COMPLEXES)
        for name in ("cos", "exp", "log", "reciprocal", "sin", "sqrt", "tanh")
    ),
    *(unary(n, keeping_dtype(f), dtypes=REALS, inplace=True) for n, f in ROUNDINGS.items()),
    Op("round:ties", np.round, [call(constant(exactly([0.5, 1.5, 2.5, -0.5])))]),
    unary("round:decimals", np.round, options=[{"decimals": 1}, {"decimals": -1}], high=40),
    unary("abs", np.abs, dtypes=NUMBERS, inplace=True),
    unary("neg", np.negative, dtypes=REALS + COMPLEXES, inplace=True),
    unary("sign", np.sign, dtypes=REALS),
    unary("square", np.square, dtypes=REALS + COMPLEXES, inplace=True),
    unary("frac", keeping_dtype(lambda x: x - np.trunc(x)), dtypes=REALS, inplace=True),
    unary("logit", logit, low=0.05, high=0.95, options=[{}, {"eps": 0.25}], inplace=True),
    unary("stanh", lambda x: 1.7159 * np.tanh(0.67 * x), differs="float32 constants"),
    unary("deg2rad", np.deg2rad, dtypes=REALS),
    unary("rad2deg", np.rad2deg, dtypes=REALS),
    unary("conj", np.conj, dtypes=REALS + COMPLEXES),
    unary("real", np.real, dtypes=COMPLEXES),
    unary("imag", np.imag, dtypes=COMPLEXES),
    unary("angle", np.angle, dtypes=FLOATS + COMPLEXES),
    unary("as_real", lambda x: np.stack([x.real, x.imag], -1), dtypes=COMPLEXES),
    Op(
        "as_complex",
        lambda x: x[..., 0] + 1j * x[..., 1],
        [call(data(3, 2)), call(data(2))],
        WIDE_FLOATS,
        [bad(call(data(2, 3)), ValueError, "as_complex", "[2, 3]")],
        derivatives=0,
    ),
    binary("complex", lambda x, y: x + 1j * y, dtypes=WIDE_FLOATS, derivatives=0),
    binary("polar", lambda r, t: r * np.exp(1j * t), x=POSITIVE, dtypes=WIDE_FLOATS, derivatives=0),
    binary("add", np.add, dtypes=NUMBERS, inplace=True),
    binary("subtract", np.subtract, dtypes=NUMBERS, inplace=True),
    binary("multiply", np.multiply, dtypes=NUMBERS, inplace=True),
    binary("divide", np.divide, y=POSITIVE, dtypes=REALS + COMPLEXES, inplace=True),
    Op("add:alpha", lambda x, y, alpha: x + alpha * y, [call(data(4), data(4), alpha=2)], REALS),
    Op(
        "subtract:alpha",
        lambda x, y, alpha: x - alpha * y,
        [call(data(4), data(4), alpha=2)],
        REALS,
        inplace=True,
    ),
    Op(
        "divide:rounding",
        divide,
        [
            call(exactly([7, -7, 7, -7, 1]), exactly([2, 2, -2, -2, -3]), rounding_mode=mode)
            for mode in ("floor", "trunc")
        ],
        REALS,
        [bad(call(data(2), data(2), rounding_mode="up"), ValueError, "divide", "'up'")],
        derivatives=0,
        inplace=True,
    ),
    *(
        binary(name + label, reference, y=y, dtypes=dtypes, derivatives=order, inplace=True)
        for name, reference, order in [
            ("floor_divide", np.floor_divide, 0),
            ("remainder", np.mod, 2),
        ]
        for label, y, dtypes in [("", POSITIVE, REALS + SMALL_INTS), (":negative", (-4, -1), REALS)]
    ),
    Op(
        "floor_divide:by zero",
        np.floor_divide,
        [],
        INTS,
        [bad(call(exactly([1]), exactly([0])), ValueError, "zero", differs="another class")],
    ),
    binary("pow", np.power, x=(0.5, 3), y=(0, 3), dtypes=REALS, inplace=True),
    Op(
        "pow:number",
        np.power,
        [call(data(5, low=0.5), power) for power in (0, 1, 2, 3, 0.5, -1, -0.5, 2.5)]
        + [call(data(5), power) for power in (2, 3)],
    ),
    binary("maximum", np.maximum, dtypes=REALS),
    binary("minimum", np.minimum, dtypes=REALS),
    binary("fmax", np.fmax, dtypes=REALS),
    binary("fmin", np.fmin, dtypes=REALS),
    binary("atan2", np.arctan2),
    binary("hypot", np.hypot, inplace=True),
    binary("logaddexp", np.logaddexp),
    binary("copysign", np.copysign, inplace=True),
    Op("heaviside", np.heaviside, [call(constant(exactly([-1, 0, 2])), data(2, 3))]),
    Op(
        "add_n",
        lambda xs: sum(xs),
        [call([data(2, 3)] * 3), call([data()])],
        REALS,
        [bad(call([data(2, 3), data(3)]), ValueError, "add_n", "[2, 3]", "[3]")],
        tolerance=2,
    ),
    Op(
        "increment",
        lambda x, value: x + value,
        [call(data(1), 2)],
        REALS,
        [bad(call(data(2)), ValueError, "increment", "[2]")],
        derivatives=0,
    ),
    unary(
        "scale",
        scale,
        options=[{"scale": 2, "bias": 1}, {"scale": -3, "bias": 2, "bias_after_scale": False}],
        dtypes=REALS,
        inplace=True,
    ),
    unary("scale:activation", scale, options=[{"scale": 0.5, "act": "tanh"}]),
    unary(
        "scale:fraction of integers",
        scale,
        options=[{"scale": 0.5}],
        dtypes=INTS,
        differs="truncates the factor to 0",
    ),
    unary(
        "clip",
        lambda x, min=None, max=None: np.clip(x, min, max),
        options=[{"min": -1, "max": 2}, {"min": 0}, {"max": 1}],
        dtypes=REALS,
        bad=[bad(call(data(3), 4, 2), ValueError, "clip", "4", "2")],
        inplace=True,
    ),
    Op(
        "clip:tensor bounds",
        np.clip,
        [call(data(9), constant(exactly(-1)), constant(exactly([1])))],
    ),
    Op("clip:float bounds", np.clip, [call(data(9), -1.5, 0.5)], INTS),
    Op(
        "lerp",
        lambda x, y, weight: x + weight * (y - x),
        [call(data(2, 3), data(3), 0.25), call(data(2, 3), data(3), data(2, 1))],
        differs="gives the weight no gradient",
        inplace=True,
    ),
    Op("nan_to_num", nan_to_num, [call(EDGES, 1.0, 2.0, -3.0)], inplace=True),
    Op("nan_to_num:defaults", nan_to_num, [call(EDGES)], ("float64",)),
    *(
        Op(name, getattr(np, name), [call(EDGES), call(data()), call(data(0))], derivatives=0)
        for name in ("isnan", "isinf", "isfinite", "isposinf", "isneginf", "signbit")
    ),
    *(
        binary(n, f, dtypes=REALS + SMALL_INTS + BOOL, derivatives=0)
        for n, f in COMPARISONS.items()
    ),
    Op("isclose", np.isclose, NEARBY, derivatives=0),
    Op("allclose", np.allclose, [*NEARBY, call(exactly([1]), exactly([1]))], derivatives=0),
    Op(
        "equal_all",
        np.array_equal,
        [call(exactly(x), exactly([1, 2])) for x in ([1, 2], [1, 3], [[1, 2]])],
        REALS,
        derivatives=0,
    ),
    *(
        binary(name, getattr(np, name), dtypes=BOOL + REALS, derivatives=0, inplace=True)
        for name in ("logical_and", "logical_or", "logical_xor")
    ),
    unary("logical_not", np.logical_not, dtypes=BOOL + REALS, derivatives=0, inplace=True),
    *(
        binary(name, getattr(np, name), x=(-99, 99), y=(-99, 99), dtypes=BITS + BOOL, inplace=True)
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor")
    ),
    unary("bitwise_not", np.invert, dtypes=BITS + BOOL, inplace=True),
    binary("bitwise_left_shift", np.left_shift, y=(0, 4), dtypes=BITS),
    binary("bitwise_right_shift", right_shift, x=(-99, 99), y=(0, 4), dtypes=BITS),
    Op(
        "bitwise_right_shift:logical",
        right_shift,
        [call(data(30, low=-99, high=99), data(30, low=0, high=4), False)],
        BITS,
    ),
    Op(
        "where",
        np.where,
        [
            call(mask(3, 4), data(3, 4), data(3, 4)),
            call(mask(3, 1), data(4), data()),
            call(mask(0, 2), data(2), data(2)),
        ],
        NUMBERS + BOOL,
        [
            bad(call(data(2), data(2), data(2)), ValueError, "where", "float32"),
            bad(call(mask(2), data(2)), ValueError, "where"),
        ],
    ),
    Op("where:numbers", np.where, [call(mask(5), data(5), 2.0), call(mask(5), 0.5, data(5))]),
]
