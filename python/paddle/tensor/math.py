"""Elementwise arithmetic. Operands broadcast."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases, shortcut
from paddle._C import Dim, Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, arithmetic, formula, in_float64, predicate
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import COMPLEXES, FLOATS, finfo, float64, iinfo
from paddle.tensor._elementwise import binary, binary_inplace, unary, unary_inplace
from paddle.tensor._sizes import (
    check,
    number,
    surely,
)
from paddle.tensor._support import (
    INEXACT,
    floating,
    inplace,
    into,
    like,
    narrowed,
    require_choice,
    require_rank,
    require_same_shape,
    require_tensor,
    scaled,
    widened,
)

__all__ = [
    "abs", "abs_", "acos", "acos_", "acosh", "acosh_", "add", "add_", "add_n", "angle",
    "as_complex", "as_real", "asin", "asin_", "asinh", "asinh_", "atan", "atan2", "atan_", "atanh",
    "atanh_", "ceil", "ceil_", "clamp", "clamp_", "clip", "clip_", "complex", "conj", "copysign",
    "copysign_", "cos", "cos_", "cosh", "cosh_", "deg2rad", "div", "div_", "divide", "divide_",
    "erf", "erf_", "erfinv", "erfinv_", "exp", "exp_", "expm1", "expm1_", "floor", "floor_",
    "floor_divide", "floor_divide_", "floor_mod", "floor_mod_", "fmax", "fmin", "frac", "frac_",
    "frexp", "gcd", "gcd_", "heaviside", "hypot", "hypot_", "imag", "increment", "lcm", "lcm_",
    "ldexp", "ldexp_", "lerp", "lerp_", "log", "log1p", "log1p_", "log2", "log2_", "log10",
    "log10_", "log_", "logaddexp", "logit", "logit_", "maximum", "minimum", "mod", "mod_", "mul",
    "mul_", "multiply", "multiply_", "nan_to_num", "nan_to_num_", "neg", "neg_", "negative",
    "nextafter", "polar", "positive", "pow", "pow_", "rad2deg", "real", "reciprocal", "reciprocal_",
    "remainder", "remainder_", "round", "round_", "rsqrt", "rsqrt_", "scale", "scale_", "sgn",
    "sigmoid", "sigmoid_", "sign", "sign_", "signbit", "sin", "sin_", "sinh", "sinh_", "softmax",
    "sqrt", "sqrt_", "square", "square_", "stanh", "sub", "sub_", "subtract", "subtract_", "tan",
    "tan_", "tanh", "tanh_", "true_divide", "trunc", "trunc_", "view_as_complex", "view_as_real",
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
    check("increment", x.size == 1, "x must have one element", lambda: f"shape {list(x.shape)}")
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
        is_one = bound.ndim and surely(bound.size == 1)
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


def _has_sign(x: Term) -> Term:
    return (x < 0) | (1 / x < 0)


_signbit = predicate(_has_sign)


@formula
def _copysign(x: Term, y: Term) -> Term:
    return T.where(_has_sign(y), -T.abs(x), T.abs(x))


def signbit(x: Tensor, name: str | None = None) -> Tensor:
    """Whether `x` is negative or -0.0."""
    require_tensor("signbit", "x", x)
    return _signbit(x) if x.dtype in FLOATS else x < 0


def copysign(x: Tensor, y: Tensor | float, name: str | None = None) -> Tensor:
    """The magnitude of `x` with the sign of `y`."""
    require_tensor("copysign", "x", x)
    signs = y if isinstance(y, Tensor) else _C.full((), y, float64, x)
    if signs.dtype is x.dtype and x.dtype in FLOATS:
        return _copysign(x, signs.detach())
    return _C.where(signbit(signs), -_C.abs(x), _C.abs(x))


def sgn(x: Tensor, name: str | None = None) -> Tensor:
    """`sign`, which for complex numbers is x / |x|, or 0."""
    require_tensor("sgn", "x", x)
    if x.dtype not in COMPLEXES:
        return _C.sign(x)
    size = _C.abs(x)
    return x / _C.where(size == 0, math.inf, size)


def _times_power_of_two(x: Term, exponent: Term) -> Term:
    """For float64. The power alone may be out of range, so it is applied in three parts."""
    exponent = T.clip(exponent, -3000, 3000)
    third = T.trunc(exponent.detach() * (1 / 3))
    part = 2.0**third
    return x * part * part * 2.0 ** (exponent - 2 * third)


_ldexp = in_float64(_times_power_of_two)


def ldexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """x * 2 ** y, as float64 if either is, and otherwise as float32."""
    require_tensor("ldexp", "x", x)
    require_tensor("ldexp", "y", y)
    dtype = float64 if float64 in (x.dtype, y.dtype) else dtypes.float32
    return _C.cast(_ldexp(_C.cast(x, dtype if x.dtype in FLOATS else float64), y), dtype)


def _exponent(x: Term) -> Term:
    """The e for which |x| / 2 ** e is in [0.5, 1), in float64. It is 0 where there is none."""
    size = T.abs(x.detach())
    size = T.where((size > 0) & (size < math.inf), size, 0.5)
    nearest = T.minimum(T.round(T.log(size) * (1 / math.log(2))), 1023)
    return T.where(size < 2.0**nearest, nearest, nearest + 1)


_frexp = in_float64(_exponent)


def _require_floats(op: str, argument: str, x: Tensor) -> None:
    require_tensor(op, argument, x)
    if x.dtype not in FLOATS:
        raise TypeError(f"{op}: {argument} must hold floats, but is {x.dtype}")


def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The m in [0.5, 1), with the sign of `x`, and the e for which x == m * 2 ** e."""
    _require_floats("frexp", "x", x)
    exponent = _frexp(x.detach())
    return _ldexp(x, -exponent), exponent


_limits = functools.cache(finfo)


@in_float64
def _nextafter(start: Term, goal: Term, tiny: Term, eps: Term, largest: Term) -> Term:
    """A step of just over half the spacing rounds to the neighbour, as in Rump, Zimmermann, Boldo
    and Melquiond, Computing predecessor and successor in rounding to nearest (2009)."""
    size, direction = T.abs(start), T.where(goal > start, 1, -1)
    # Small numbers are scaled, so that their steps are not rounded.
    scale = T.where(size < 1, 2.0**60, 1)
    step = T.where(size < 2 * tiny, tiny * eps * scale, size * scale * (eps / 2 * (1 + eps)))
    stepped = T.scale(step, direction, start * scale) / scale
    stepped = T.where(size == math.inf, direction * -largest, stepped)
    stepped = T.where(stepped == 0, start * 0, stepped)
    return T.where((start == goal) | T.isnan(goal), goal, stepped)


def nextafter(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The float next to `x` in the direction of `y`."""
    _require_floats("nextafter", "x", x)
    _require_floats("nextafter", "y", y)
    limits = _limits(x.dtype)
    return _nextafter(x.detach(), y.detach(), limits.tiny, limits.eps, limits.max)


def softmax(
    input: Tensor, dim: int | None = None, dtype: Any = None, *, out: Tensor | None = None
) -> Tensor:
    """exp(x) over its sum along `dim`: by default axis 0 of 1 or 3 axes, and otherwise axis 1."""
    require_tensor("softmax", "input", input)
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
    return into(out, _C.softmax(input if dtype is None else _C.cast(input, dtype), dim))


def nan_to_num(
    x: Tensor,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Tensor:
    """Replaces NaN and the infinities, the latter by default with the extreme finite values."""
    require_tensor("nan_to_num", "x", x)
    if x.dtype not in FLOATS:
        return _C.clone(x)
    largest = _limits(x.dtype).max
    if posinf is None and neginf is None:
        return _nan_to_finite(x, nan, largest)
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return _nan_to_num(x, nan, high, low)


@formula
def _nan_to_finite(x: Term, nan: Term, largest: Term) -> Term:
    return T.where(T.isnan(x), nan, T.clip(x, -largest, largest))


@formula
def _nan_to_num(x: Term, nan: Term, high: Term, low: Term) -> Term:
    return T.where(T.abs(x) < math.inf, x, T.where(x > 0, high, T.where(x < 0, low, nan)))


def complex(
    real: Tensor, imag: Tensor, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """real + imag * 1j."""
    return into(out, _C.complex(real, imag))


def polar(
    abs: Tensor, angle: Tensor, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The complex numbers with these magnitudes and angles."""
    return into(out, _C.complex(abs * _C.cos(angle), abs * _C.sin(angle)))


def real(x: Tensor, name: str | None = None) -> Tensor:
    """The real part."""
    return _C.real(x)


def imag(x: Tensor, name: str | None = None) -> Tensor:
    """The imaginary part."""
    return _C.imag(x)


def angle(x: Tensor, name: str | None = None) -> Tensor:
    """The angle of complex numbers, in (-pi, pi]."""
    require_tensor("angle", "x", x)
    if x.dtype in COMPLEXES:
        return _C.atan2(_C.imag(x), _C.real(x))
    return _angle(floating(x))


@formula
def _angle(x: Term) -> Term:
    return T.scale(x < 0, math.pi, T.hardtanh(x, 0, 0))  # The second term is 0, or NaN.


def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """Complex numbers from the pairs along the last axis."""
    require_rank("as_complex", "x", x, 1)
    if (holds := x.shape[-1] == 2) is not True:
        check("as_complex", holds, "the last size must be 2", lambda: list(x.shape))
    return _C.complex(x[..., 0], x[..., 1])


def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """The real and imaginary parts, along a new last axis."""
    return _C.as_real(x)


def view_as_complex(input: Tensor) -> Tensor:
    """The same as `as_complex`."""
    return as_complex(input)


def view_as_real(input: Tensor) -> Tensor:
    """The same as `as_real`."""
    return _C.as_real(input)


divide_ = shortcut(2)(inplace(divide))
round_ = shortcut(1)(inplace(round))
clip_ = inplace(clip)
copysign_ = inplace(copysign)
frac_ = inplace(frac)
gcd_ = inplace(gcd)
lcm_ = inplace(lcm)
ldexp_ = inplace(ldexp)
lerp_ = inplace(lerp)
logit_ = inplace(logit)
nan_to_num_ = inplace(nan_to_num)
scale_ = inplace(scale)

clamp, clamp_ = clip, clip_
div, div_ = divide, divide_
floor_mod, floor_mod_ = mod, mod_ = remainder, remainder_
mul, mul_ = multiply, multiply_
sub, sub_ = subtract, subtract_
negative = neg
