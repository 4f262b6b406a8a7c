"""Activation functions."""

import numpy as np
from scipy import special

from records import Op, bad, call, data, distinct, exactly, float64_apart, unary

F = "nn.functional."


def activation(name, reference, *options, **fields):
    return unary(F + name, reference, low=-8, high=8, options=({}, *options), **fields)


def leaky_relu(x, negative_slope=0.01):
    return np.where(x > 0, x, negative_slope * x)


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def gelu(x, approximate=False):
    if approximate in (True, "tanh"):
        return x * special.expit(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3))
    return x * special.ndtr(x)


def softplus(x, beta=1, threshold=20):
    return np.where(beta * x > threshold, x, np.logaddexp(0, beta * x) / beta)


def prelu(x, weight, data_format="NCHW"):
    if weight.size == 1:
        return leaky_relu(x, weight.item())
    return leaky_relu(
        x, weight if data_format[1] != "C" else weight.reshape(-1, *[1] * (x.ndim - 2))
    )


def log_softmax(x, axis=-1):
    if x.ndim == 0 or x.size == 0:
        return np.zeros_like(x)
    return x - special.logsumexp(x, axis, keepdims=True)


def glu(x, axis=-1):
    values, gates = np.split(x, 2, axis)
    return values * special.expit(gates)


def maxout(x, groups, axis=1):
    x = np.moveaxis(x, axis, 0)
    return np.moveaxis(np.max([x[i::groups] for i in range(groups)], 0), 0, axis)


SOFTMAX_SAMPLES = [
    call(data(3, 37)),
    call(data(3, 5, 4), axis=1),
    call(data(6, 2), 0),
    call(exactly([[1000, 1001, 999], [-1000, -1002, -1001]])),
    call(data()),
    call(data(0, 3)),
]
BAD_AXIS = [bad(call(data(2, 3), 2), ValueError, "softmax", "2")]


def swiglu(x, y=None):
    gates, values = np.split(x, 2, -1) if y is None else (x, y)
    return gates * special.expit(gates) * values


OPS = [
    Op(
        F + "swiglu",
        swiglu,
        [call(data(3, 8)), call(data(3, 4), data(3, 4))],
        bad=[bad(call(data(2, 3)), ValueError, "swiglu", "[2, 3]")],
    ),
    activation("relu", lambda x: np.maximum(x, 0), inplace=True),
    activation("relu6", lambda x: np.clip(x, 0, 6)),
    activation("leaky_relu", leaky_relu, {"negative_slope": -1.5}, inplace=True),
    activation(
        "thresholded_relu",
        lambda x, threshold=1.0, value=0.0: np.where(x > threshold, x, value),
        {"threshold": -2.0, "value": 3.0},
        inplace=True,
    ),
    activation("elu", elu, {"alpha": 0.5}, {"alpha": -2.0}, inplace=True),
    activation(
        "celu",
        lambda x, alpha=1.0: alpha * elu(x / alpha),
        {"alpha": 2.5},
        bad=[bad(call(data(2), 0), ZeroDivisionError, "celu", "alpha")],
    ),
    *float64_apart(
        activation(
            "selu",
            lambda x, scale=1.0507009873554805, alpha=1.6732632423543772: scale * elu(x, alpha),
            {"scale": 1.5, "alpha": 0.25},
            bad=[
                bad(call(data(2), scale=0.5), ValueError, "selu", "0.5"),
                bad(call(data(2), alpha=-1.0), ValueError, "selu", "-1.0"),
            ],
        )
    ),
    activation(
        "gelu",
        gelu,
        *({"approximate": value} for value in (True, "tanh", "none")),
        bad=[bad(call(data(2), "erf"), ValueError, "gelu", "erf")],
    ),
    activation("silu", lambda x: x * special.expit(x)),
    activation("swish", lambda x: x * special.expit(x)),
    activation("mish", lambda x: x * np.tanh(np.logaddexp(0, x))),
    activation("sigmoid", special.expit),
    activation("tanh", np.tanh, inplace=True),
    activation("log_sigmoid", lambda x: -np.logaddexp(0, -x)),
    activation("hardswish", lambda x: x * np.clip(x + 3, 0, 6) / 6),
    *float64_apart(
        activation(
            "hardsigmoid",
            lambda x, slope=0.1666667, offset=0.5: np.clip(slope * x + offset, 0, 1),
            {"slope": 0.25, "offset": 0.125},
        )
    ),
    activation(
        "hardtanh",
        lambda x, min=-1.0, max=1.0: np.clip(x, min, max),
        {"min": -3.0, "max": 5.0},
        inplace=True,
    ),
    activation(
        "hardshrink", lambda x, threshold=0.5: x * (np.abs(x) > threshold), {"threshold": 3.0}
    ),
    activation(
        "softshrink",
        lambda x, threshold=0.5: x - np.clip(x, -threshold, threshold),
        {"threshold": 3.0},
        bad=[bad(call(data(2), -1.0), ValueError, "softshrink", "-1.0")],
    ),
    activation("tanhshrink", lambda x: x - np.tanh(x)),
    activation("softplus", softplus, {"beta": 0.5, "threshold": 2}),
    activation("softsign", lambda x: x / (1 + np.abs(x))),
    Op(
        F + "rrelu",
        lambda x, lower, upper, training: leaky_relu(x, (lower + upper) / 2),
        [call(data(3, 5), 0.25, 0.5, training=False), call(data(), 0.0, 1.0, training=False)],
        bad=[bad(call(data(2), 0.5, 0.25), ValueError, "rrelu", "0.5", "0.25")],
    ),
    Op(
        F + "prelu",
        prelu,
        [
            call(data(2, 3, 4, 5), data(3)),
            call(data(2, 4, 5, 3), data(3), "NHWC"),
            call(data(2, 4, 3), data(3), "NLC"),
            call(data(4, 3), data(3)),
            call(data(7), data(1)),
            call(data(), data()),
            call(data(0, 3, 2), data(3)),
        ],
        bad=[
            bad(call(data(2, 3), data(2)), AssertionError, "prelu", "[2, 3]", "[2]"),
            bad(call(data(2, 3), data(1, 3)), AssertionError, "prelu", "[1, 3]"),
            bad(call(data(2, 3), data(3), "CHW"), ValueError, "prelu", "CHW"),
        ],
    ),
    Op(
        F + "softmax",
        lambda x, axis=-1: np.exp(log_softmax(x, axis)),
        SOFTMAX_SAMPLES,
        bad=BAD_AXIS,
        inplace=True,
    ),
    Op(F + "log_softmax", log_softmax, SOFTMAX_SAMPLES, bad=BAD_AXIS),
    Op(
        F + "softmax:dtype",
        lambda x, dtype: special.softmax(x, -1),
        [call(data(2, 5), dtype="float64")],
        dtypes=("float32", "int64"),
        result="float64",
    ),
    Op(
        F + "glu",
        glu,
        [call(data(3, 8)), call(data(2, 6, 3), 1), call(data(0, 4))],
        bad=[
            bad(call(data(2, 3)), ValueError, "glu", "[2, 3]"),
            bad(call(data(2, 4), 2), ValueError, "glu", "2"),
        ],
    ),
    Op(
        F + "maxout",
        maxout,
        [
            call(distinct(2, 6, 3, 2), 3),
            call(distinct(2, 3, 2, 4), 2, -1),
            call(distinct(0, 4, 2, 2), 2),
            call(distinct(2, 4, 0, 3), 2),
        ],
        bad=[
            bad(call(data(1, 4, 2, 2), 3), ValueError, "maxout", "4", "3"),
            bad(call(data(1, 4, 2, 2), 0), ValueError, "maxout", "0"),
            bad(call(data(1, 4, 2, 2), 2, 2), ValueError, "maxout", "axis"),
            bad(call(data(1, 4, 2), 2), ValueError, "maxout", "[1, 4, 2]"),
        ],
    ),
]
