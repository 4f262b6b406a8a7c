"""Functions that ONNX lacks, or that onnxruntime lacks for a dtype, from those that they have."""

from __future__ import annotations

import math

import numpy as np

from paddle.onnx._graph import FLOATS, Value


def exp(x: Value) -> Value:
    return x.op("Exp")


def log(x: Value) -> Value:
    return x.op("Log")


def sqrt(x: Value) -> Value:
    return x.op("Sqrt")


def tanh(x: Value) -> Value:
    return x.op("Tanh")


def sigmoid(x: Value) -> Value:
    return function("Sigmoid", x)


def expm1(x: Value) -> Value:
    return tanh(x * 0.5) * (exp(x) + 1)


def log1p(x: Value) -> Value:
    # The quotient makes up for the digits of x that the sum lost.
    total = x + 1
    corrected = log(total) * (x / (total - 1))
    return (total.equals(1) | total.equals(math.inf)).where(x, corrected)


def trunc(x: Value) -> Value:
    return (x > 0).where(x.op("Floor"), x.op("Ceil"))


def hypot(x: Value, y: Value) -> Value:
    large, small = abs(x).maximum(abs(y)), abs(x).minimum(abs(y))
    ratio = small / large
    scaled = large.equals(0).where(0, large * sqrt(ratio * ratio + 1))
    return (abs(x).equals(math.inf) | abs(y).equals(math.inf)).where(math.inf, scaled)


def _sign_with_zeros(x: Value) -> Value:
    """-1 or 1, also for the two zeros."""
    return ((x < 0) | (x.op("Reciprocal") < 0)).where(-1, x.graph.constant(1, x.dtype))


def atan(x: Value) -> Value:
    if x.dtype != "float64":
        return x.op("Atan")
    # What the float32 angle misses is so small that it equals its own tangent.
    x = clamp(x, -1e300, 1e300)
    rough = atan(x.cast("float32")).cast("float64")
    sine, cosine = rough.op("Sin"), rough.op("Cos")
    return rough + (x * cosine - sine) / (cosine + x * sine)


def atan2(y: Value, x: Value) -> Value:
    rise, run = abs(y), abs(x)
    slope = rise.equals(run).where((rise > 0).cast(y.dtype), rise / run)
    angle = atan(slope)
    return (_sign_with_zeros(x) < 0).where(math.pi - angle, angle) * _sign_with_zeros(y)


def _cosh(x: Value) -> Value:
    root = exp(abs(x) * 0.5)  # The whole power overflows before the result does.
    return root * 0.5 * root + exp(-abs(x)) * 0.5


def _or_log_of_twice(near: Value, x: Value) -> Value:
    return (x > 1e15).where(log(x) + math.log(2), near)


def _asinh(x: Value) -> Value:
    square = x * x
    near = log1p(abs(x) + square / (sqrt(square + 1) + 1))
    return _or_log_of_twice(near, abs(x)) * _sign_with_zeros(x)


def _erf(x: Value) -> Value:
    """The integral itself, by a Gauss-Legendre rule that is exact in float64. Past 6 it is 1."""
    points, weights = (column[20:] for column in np.polynomial.legendre.leggauss(40))
    x = clamp(x, -6, 6)
    heights = exp((x * x).unsqueeze(-1) * x.graph.constant(-(points**2), x.dtype))
    areas = heights * x.graph.constant(weights * 2 / math.sqrt(math.pi), x.dtype)
    return clamp(x * areas.along("ReduceSum", [-1], keepdims=0), -1, 1)


# The operators that onnxruntime has for float32 only, or with too few digits.
_IN_FLOAT64 = {
    "Tan": lambda x: x.op("Sin") / x.op("Cos"),
    "Asin": lambda x: atan(x / sqrt((1 - x) * (x + 1))),
    "Acos": lambda x: atan(sqrt((1 - x) / (x + 1))) * 2,
    "Sinh": lambda x: tanh(x) * _cosh(x),
    "Cosh": _cosh,
    "Asinh": _asinh,
    "Acosh": lambda x: _or_log_of_twice(log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)), x),
    "Atanh": lambda x: (log1p(x) - log1p(-x)) * 0.5,
    "Erf": _erf,
    "Sigmoid": lambda x: (exp(-x) + 1).op("Reciprocal"),
    "Softplus": lambda x: x.maximum(0) + log1p(exp(-abs(x))),
}


def function(kind: str, x: Value) -> Value:
    """The ONNX operator of that name, to the full precision of `x`."""
    return _IN_FLOAT64[kind](x) if x.dtype == "float64" and kind in _IN_FLOAT64 else x.op(kind)


def erfinv(x: Value) -> Value:
    """Winitzki's estimate, then two steps of Halley's method in float64."""
    target = abs(x.cast("float64"))
    shape, level = 0.147, -log1p(-(target * target))
    middle = 2 / (math.pi * shape) - level * 0.5
    root = estimate = sqrt(sqrt(middle * middle + level / shape) - middle)
    for _ in range(2):
        step = (_erf(root) - target) * exp(root * root) * (math.sqrt(math.pi) / 2)
        root = root - step / (root * step + 1)
    # Next to 1, erf is too flat to improve on the estimate.
    root = (target > 1 - 1e-14).where(target.equals(1).where(math.inf, estimate), root)
    return root.cast(x.dtype) * _sign_with_zeros(x)


def clamp(x: Value, low: Value | float, high: Value | float) -> Value:
    bounds = [x.graph.operand(bound, x.dtype) for bound in (low, high)]
    # A NaN bound limits nothing here, and Clip does not say what it does with one.
    fixed = all(bound.number is not None and not math.isnan(bound.number) for bound in bounds)
    if fixed and (x.graph.opset >= 12 or x.dtype == "float32"):
        return x.op("Clip", *bounds)
    raised = (x < bounds[0]).where(bounds[0], x)
    return (raised > bounds[1]).where(bounds[1], raised)


def _float_division(x: Value, y: Value) -> tuple[Value, Value]:
    rest = x.op("Mod", y, fmod=1)
    wraps = ~rest.equals(0) & ((rest < 0) ^ (y < 0))
    quotient = ((x - rest) / y).op("Round") - wraps.cast(x.dtype)
    return y.equals(0).where(x / y, quotient), wraps.where(rest + y, rest)


def floor_divide(x: Value, y: Value) -> Value:
    if x.dtype in FLOATS:
        return _float_division(x, y)[0]
    return x / y - (~(x % y).equals(0) & ((x < 0) ^ (y < 0))).cast(x.dtype)


def remainder(x: Value, y: Value) -> Value:
    return _float_division(x, y)[1] if x.dtype in FLOATS else x % y


def power(x: Value, y: Value) -> Value:
    if x.dtype in FLOATS:
        if y.number in (0.5, -0.5):
            return sqrt(x) if y.number > 0 else sqrt(x).op("Reciprocal")
        return x.op("Pow", y)
    if y.number == 2:
        return x * x
    # Runtimes take integer powers in floating point, which rounds. An exponent past six bits
    # overflows unless the base is 0, 1 or -1, and then only its parity counts.
    bits = ((y < 0) | (y > 63)).where(y % 2 + 62, y)
    result, square = x.graph.constant(1, x.dtype), x
    for _ in range(6):
        result = result * (bits % 2).equals(1).where(square, 1)
        square, bits = square * square, bits / 2
    return ((y < 0) & ~abs(x).equals(1)).where(0, result)


def _powers_of_two(x: Value) -> Value:
    """The value of each bit of an integer. That of the sign bit is negative."""
    return x.graph.constant(1 << np.arange(np.iinfo(x.dtype).bits), x.dtype)


def bitwise(kind: str, x: Value, y: Value) -> Value:
    """`kind` is And, Or or Xor."""
    if x.graph.opset >= 18:
        return x.op(f"Bitwise{kind}", y)
    powers = _powers_of_two(x)

    def bits_of(number: Value) -> Value:
        negative = (number < 0).unsqueeze(-1)
        magnitude = (number < 0).where(-1 - number, number).unsqueeze(-1)
        return (magnitude / powers % 2).equals(1) ^ negative

    bits = bits_of(x).op(kind, bits_of(y)).cast(x.dtype)
    return (bits @ powers.unsqueeze(1)).squeeze(-1)


def shift_left(x: Value, count: Value) -> Value:
    limited = clamp(count, 0, np.iinfo(x.dtype).bits - 1)
    return limited.equals(count).where(x * _powers_of_two(x).op("Gather", limited.cast("int64")), 0)


def shift_right(x: Value, count: Value) -> Value:
    limited = clamp(count, 0, np.iinfo(x.dtype).bits - 2)
    shifted = floor_divide(x, _powers_of_two(x).op("Gather", limited.cast("int64")))
    return limited.equals(count).where(shifted, -(x < 0).cast(x.dtype))
