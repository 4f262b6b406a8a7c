"""Elementwise arithmetic. Operands broadcast."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases, shortcut
from paddle._C import Dim, Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, arithmetic, formula, in_float64
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import COMPLEXES, FLOATS, float64, iinfo
from paddle.tensor._elementwise import binary, binary_inplace, unary, unary_inplace
from paddle.tensor._sizes import check, number, size_of, surely
from paddle.tensor._support import (
    INEXACT,
    floating,
    inplace,
    into,
    like,
    narrowed,
    require_choice,
    require_same_shape,
    require_tensor,
    scaled,
    widened,
)

__all__ = [
    "abs", "abs_", "acos", "acos_", "acosh", "acosh_", "add", "add_", "add_n", "asin", "asin_",
    "asinh", "asinh_", "atan", "atan2", "atan_", "atanh", "atanh_", "ceil", "ceil_", "clamp",
    "clamp_", "clip", "clip_", "conj", "cos", "cos_", "cosh", "cosh_", "deg2rad", "div", "div_",
    "divide", "divide_", "erf", "erf_", "erfinv", "erfinv_", "exp", "exp_", "expm1", "expm1_",
    "floor", "floor_", "floor_divide", "floor_divide_", "floor_mod", "floor_mod_", "fmax", "fmin",
    "frac", "frac_", "gcd", "gcd_", "heaviside", "hypot", "hypot_", "increment", "lcm", "lcm_",
    "lerp", "lerp_", "log", "log1p", "log1p_", "log2", "log2_", "log10", "log10_", "log_",
    "logaddexp", "logit", "logit_", "maximum", "minimum", "mod", "mod_", "mul", "mul_", "multiply",
    "multiply_", "neg", "neg_", "negative", "positive", "pow", "pow_", "rad2deg", "reciprocal",
    "reciprocal_", "remainder", "remainder_", "round", "round_", "rsqrt", "rsqrt_", "scale",
    "scale_", "sgn", "sigmoid", "sigmoid_", "sign", "sign_", "sin", "sin_", "sinh", "sinh_",
    "softmax", "sqrt", "sqrt_", "square", "square_", "stanh", "sub", "sub_", "subtract",
    "subtract_", "tan", "tan_", "tanh", "tanh_", "true_divide", "trunc", "trunc_",
]  # fmt: skip

abs, abs_ = unary("abs", "The magnitude."), unary_inplace("abs")
neg, neg_ = unary("neg", "-x."), unary_inplace("neg")
sign, sign_ = unary("sign", "-1, 0 or 1, by the sign of x."), unary_inplace("sign")
square, square_ = unary("square", "x * x."), unary_inplace("square")
reciprocal, reciprocal_ = unary("reciprocal", "1 / x."), unary_inplace("reciprocal")
sqrt, sqrt_ = unary("sqrt", "The square root."), unary_inplace("sqrt")
rsqrt, rsqrt_ = unary("rsqrt", "1 / sqrt(x)."), unary_inplace("rsqrt")
exp, exp_ = unary("exp", "e ** x."), unary_inplace("exp")
expm1, expm1_ = unary("expm1", "exp(x) - 1, accurate near 0."), unary_inplace("expm1")
log, log_ = unary("log", "The natural logarithm."), unary_inplace("log")
log1p, log1p_ = unary("log1p", "log(1 + x), accurate near 0."), unary_inplace("log1p")
log2, log2_ = unary("log2", "The logarithm to base 2."), unary_inplace("log2")
log10, log10_ = unary("log10", "The logarithm to base 10."), unary_inplace("log10")
sin, sin_ = unary("sin", "The sine."), unary_inplace("sin")
cos, cos_ = unary("cos", "The cosine."), unary_inplace("cos")
tan, tan_ = unary("tan", "The tangent."), unary_inplace("tan")
asin, asin_ = unary("asin", "The inverse sine."), unary_inplace("asin")
acos, acos_ = unary("acos", "The inverse cosine."), unary_inplace("acos")
atan, atan_ = unary("atan", "The inverse tangent."), unary_inplace("atan")
sinh, sinh_ = unary("sinh", "The hyperbolic sine."), unary_inplace("sinh")
cosh, cosh_ = unary("cosh", "The hyperbolic cosine."), unary_inplace("cosh")
tanh, tanh_ = unary("tanh", "The hyperbolic tangent."), unary_inplace("tanh")
asinh, asinh_ = unary("asinh", "The inverse hyperbolic sine."), unary_inplace("asinh")
acosh, acosh_ = unary("acosh", "The inverse hyperbolic cosine."), unary_inplace("acosh")
atanh, atanh_ = unary("atanh", "The inverse hyperbolic tangent."), unary_inplace("atanh")
erf, erf_ = unary("erf", "The error function."), unary_inplace("erf")
erfinv, erfinv_ = unary("erfinv", "The inverse error function."), unary_inplace("erfinv")
sigmoid, sigmoid_ = unary("sigmoid", "1 / (1 + exp(-x))."), unary_inplace("sigmoid")
floor, floor_ = unary("floor", "Rounds down."), unary_inplace("floor")
ceil, ceil_ = unary("ceil", "Rounds up."), unary_inplace("ceil")
conj = unary("conj", "The complex conjugate.")

multiply, multiply_ = binary("multiply", "x * y."), binary_inplace("multiply")
floor_divide, floor_divide_ = (
    binary("floor_divide", "x / y, rounded down."),
    binary_inplace("floor_divide"),
)
remainder, remainder_ = (
    binary("remainder", "x % y, which has the sign of y."),
    binary_inplace("remainder"),
)
pow, pow_ = binary("pow", "x ** y."), binary_inplace("pow")
hypot, hypot_ = binary("hypot", "sqrt(x * x + y * y), without overflow."), binary_inplace("hypot")
maximum = binary("maximum", "The larger of x and y, or NaN if either is.")
minimum = binary("minimum", "The smaller of x and y, or NaN if either is.")
fmax = binary("fmax", "The larger of x and y, passing over a NaN.")
fmin = binary("fmin", "The smaller of x and y, passing over a NaN.")
atan2 = binary("atan2", "The angle of the point whose ordinate is x and whose abscissa is y.")
logaddexp = binary("logaddexp", "log(exp(x) + exp(y)), without overflow.")


def _is_one_pass(x: Tensor, y: Tensor, factor: Any) -> bool:
    """Whether x + factor * y has a product, and no promotion between its two steps."""
    is_plain = isinstance(x, Tensor) and isinstance(y, Tensor) and type(factor) in (int, float)
    return is_plain and factor != 1 and x.dtype is y.dtype and x.dtype in FLOATS


@shortcut(2)
@aliases(input="x", other="y")
def add(
    x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    """x + alpha * y."""
    if _is_one_pass(x, y, alpha):
        return into(out, _C.scale(y, alpha, x))
    return into(out, _C.add(x, scaled(y, alpha)))


@shortcut(2)
@aliases(input="x", other="y")
def add_(x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1) -> Tensor:
    """`add`, in place."""
    return _C.add_(x, scaled(y, alpha))


@shortcut(2)
@aliases(input="x", other="y")
def subtract(
    x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1, out: Tensor | None = None
) -> Tensor:
    """x - alpha * y."""
    if _is_one_pass(x, y, alpha):
        return into(out, _C.scale(y, -alpha, x))
    return into(out, _C.subtract(x, scaled(y, alpha)))


@shortcut(2)
@aliases(input="x", other="y")
def subtract_(x: Tensor, y: Tensor, name: str | None = None, *, alpha: float = 1) -> Tensor:
    """`subtract`, in place."""
    return _C.subtract_(x, scaled(y, alpha))


@shortcut(2)
@aliases(input="x", other="y")
def divide(
    x: Tensor,
    y: Tensor,
    name: str | None = None,
    *,
    rounding_mode: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """x / y, rounded down for "floor" and toward 0 for "trunc"."""
    require_choice("divide", "rounding_mode", rounding_mode, None, "floor", "trunc")
    if rounding_mode is None:
        return into(out, _C.divide(x, y))
    floored = _C.floor_divide(x, y)
    if rounding_mode == "floor":
        return into(out, floored)
    if floored.dtype in FLOATS:
        return into(out, _C.trunc(_C.divide(x, y)))
    return into(out, _C.where((floored < 0) & (_C.remainder(x, y) != 0), floored + 1, floored))


def true_divide(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """input / other."""
    return into(out, _C.divide(input, other))


def positive(x: Tensor, name: str | None = None) -> Tensor:
    """`x` itself."""
    require_tensor("positive", "x", x)
    if x.dtype is dtypes.bool:
        raise TypeError("positive: x must hold numbers, but is bool")
    return x


@aliases(input="x", other="y")
def gcd(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The greatest common divisor of integers, which is 0 only for two zeros."""
    for argument, value in ("x", x), ("y", y):
        require_tensor("gcd", argument, value)
        if value.dtype not in dtypes.INTEGERS:
            raise TypeError(f"gcd: {argument} must hold integers, but is {value.dtype}")
    return _C.gcd(x, y)


@aliases(input="x", other="y")
def lcm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The least common multiple of integers, or 0 if either is."""
    return _lcm(x, y, gcd(x, y))


@arithmetic
def _lcm(x: Term, y: Term, divisor: Term) -> Term:
    return T.abs(T.floor_divide(x, T.where(divisor, divisor, 1)) * y)


def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    """The sum of tensors of one shape."""
    terms = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    if not terms:
        raise invalid_argument("add_n", "needs at least one tensor, but got none")
    require_tensor("add_n", "inputs", terms[0])
    total = terms[0] if len(terms) > 1 else _C.clone(terms[0])
    for term in terms[1:]:
        require_same_shape("add_n", total, term)
        total = total + term
    return total


def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Adds `value` to a one-element tensor, in place."""
    require_tensor("increment", "x", x)
    check("increment", size_of(x) == 1, "x must have one element", lambda: f"shape {list(x.shape)}")
    return _C.add_(x, like(x, value))


def scale(
    x: Tensor,
    scale: float | Tensor = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """scale * x + bias, or scale * (x + bias), in the dtype of `x`; then the activation `act`."""
    require_tensor("scale", "x", x)
    factor, source = number(scale), x
    if x.dtype not in INEXACT:
        if (isinstance(factor, Dim) or surely(factor % 1 == 0)) and surely(bias % 1 == 0):
            factor, bias = factor if isinstance(factor, Dim) else int(factor), int(bias)
        else:
            source = _C.cast(x, float64)
    if bias_after_scale and source.dtype in FLOATS:
        result = _C.scale(source, factor, bias)
    else:
        result = source * factor + bias if bias_after_scale else (source + bias) * factor
    result = _C.cast(result, x.dtype)
    if act is None:
        return result
    require_choice("scale", "act", act, "relu", "sigmoid", "softmax", "tanh")
    return _C.softmax(result, -1) if act == "softmax" else getattr(_C, act)(result)


def _bound(x: Tensor, bound: Any, infinity: float) -> Any:
    if bound is None and x.dtype in FLOATS:
        return infinity
    if bound is None:
        return iinfo(x.dtype).min if infinity < 0 else iinfo(x.dtype).max
    if isinstance(bound, Tensor):
        is_one = bound.ndim and surely(size_of(bound) == 1)
        return _C.cast(_C.reshape(bound, ()) if is_one else bound, x.dtype)
    return bound


@aliases(input="x")
def clip(
    x: Tensor,
    min: float | Tensor | None = None,
    max: float | Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`x`, limited to [min, max]."""
    require_tensor("clip", "x", x)
    if isinstance(min, float) or isinstance(max, float):
        x = floating(x)
    low, high = _bound(x, min, -math.inf), _bound(x, max, math.inf)
    if not isinstance(low, Tensor) and not isinstance(high, Tensor) and surely(low > high):
        raise invalid_argument("clip", f"min must not exceed max, but got {low} and {high}")
    return into(out, _C.clip(x, low, high))


def lerp(x: Tensor, y: Tensor, weight: float | Tensor, name: str | None = None) -> Tensor:
    """x + weight * (y - x)."""
    return _C.lerp(x, y, weight)


@shortcut(1)
@aliases(input="x")
def round(
    x: Tensor, decimals: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Rounds to `decimals` places, with ties going to the even neighbour."""
    require_tensor("round", "x", x)
    if decimals == 0 or (decimals > 0 and x.dtype not in INEXACT):
        return into(out, _C.round(x))
    if math.fabs(decimals) > 308:
        raise invalid_argument("round", f"decimals must be in [-308, 308], but got {decimals}")
    factor = 10.0 ** math.fabs(decimals)
    if decimals < 0:
        return into(out, _C.cast(_C.round(_C.cast(x, float64) / factor) * factor, x.dtype))
    return into(out, _round_to_fractions(x, factor))


@in_float64
def _round_to_fractions(x: Term, parts: Term) -> Term:
    moved = x * parts
    return T.where(T.abs(moved) == math.inf, x, T.round(moved) / parts)


@shortcut(1)
@aliases(x="input")
def trunc(input: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Rounds toward 0."""
    return into(out, _C.trunc(input))


@aliases(x="input")
def trunc_(input: Tensor, name: str | None = None) -> Tensor:
    """`trunc`, in place."""
    return _C.trunc_(input)


@aliases(input="x")
def frac(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """x - trunc(x)."""
    return into(out, _frac(x))


@arithmetic
def _frac(x: Term) -> Term:
    return x - T.trunc(x)


def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    """log(x / (1 - x)), with `x` first limited to [eps, 1 - eps]."""
    require_tensor("logit", "x", x)
    p = _C.clip(widened(x), eps, 1 - eps) if eps else widened(x)
    return narrowed(_C.log(p / (1 - p)), x)


def stanh(
    x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None
) -> Tensor:
    """scale_b * tanh(scale_a * x)."""
    require_tensor("stanh", "x", x)
    return narrowed(_C.tanh(widened(x) * scale_a) * scale_b, x)


def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    """Degrees as radians."""
    require_tensor("deg2rad", "x", x)
    return floating(x) * (math.pi / 180)


def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    """Radians as degrees."""
    require_tensor("rad2deg", "x", x)
    return floating(x) * (180 / math.pi)


def heaviside(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """0 where x < 0, y where x == 0, and 1 where x > 0."""
    require_tensor("heaviside", "x", x)
    return _heaviside(x, y)


@arithmetic
def _heaviside(x: Term, y: Term) -> Term:
    return T.where(x == 0, y, T.where(T.isnan(x), x.detach(), x > 0))


def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """`sign`, which for complex numbers is x / |x|, or 0."""
    require_tensor("sgn", "x", x)
    if x.dtype not in COMPLEXES:
        return _C.sign(x)
    size = _C.abs(x)
    return _C.complex(_share_of(_C.real(x), size), _share_of(_C.imag(x), size))


@formula
def _share_of(part: Term, size: Term) -> Term:
    return part / T.where(size == 0, math.inf, size)


def softmax(
    input: Tensor, dim: int | None = None, dtype: Any = None, *, out: Tensor | None = None
) -> Tensor:
    """exp(x) over its sum along `dim`: by default axis 0 of 1 or 3 axes, and otherwise axis 1."""
    require_tensor("softmax", "input", input)
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
    return into(out, _C.softmax(input if dtype is None else _C.cast(input, dtype), dim))


divide_ = shortcut(2)(inplace(divide))
round_ = shortcut(1)(inplace(round))
clip_ = inplace(clip)
frac_ = inplace(frac)
gcd_ = inplace(gcd)
lcm_ = inplace(lcm)
lerp_ = inplace(lerp)
logit_ = inplace(logit)
scale_ = inplace(scale)

clamp, clamp_ = clip, clip_
div, div_ = divide, divide_
floor_mod, floor_mod_ = mod, mod_ = remainder, remainder_
mul, mul_ = multiply, multiply_
sub, sub_ = subtract, subtract_
negative = neg
