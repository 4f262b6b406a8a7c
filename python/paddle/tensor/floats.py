"""The parts of floating-point numbers: signs, exponents, neighbours and special values."""

from __future__ import annotations

import functools
import math

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula, in_float64, predicate
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import FLOATS, finfo, float64
from paddle.tensor._support import inplace, require_tensor

__all__ = [
    "copysign", "copysign_", "frexp", "ldexp", "ldexp_", "nan_to_num", "nan_to_num_", "nextafter",
    "signbit",
]  # fmt: skip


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


@in_float64
def _mantissa(x: Term, exponent: Term) -> Term:
    """The power of two alone may be out of range, so it is applied in halves."""
    half = T.floor(exponent * -0.5)
    part = 2.0**half
    return x * part * part * (1 - exponent - 2 * half)


def _require_floats(op: str, argument: str, x: Tensor) -> None:
    require_tensor(op, argument, x)
    if x.dtype not in FLOATS:
        raise TypeError(f"{op}: {argument} must hold floats, but is {x.dtype}")


def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The m in [0.5, 1), with the sign of `x`, and the e for which x == m * 2 ** e."""
    _require_floats("frexp", "x", x)
    exponent = _frexp(x.detach())
    return _mantissa(x, exponent), exponent


_limits = functools.cache(finfo)


_LIFT = 2.0**60


@formula
def _nextafter(start: Term, goal: Term, tiny: Term, eps: Term, largest: Term) -> Term:
    """A step of just over half the spacing rounds to the neighbour, as in Rump, Zimmermann, Boldo
    and Melquiond, Computing predecessor and successor in rounding to nearest (2009)."""
    size, direction = T.abs(start), T.where(goal > start, 1, -1)
    # Small numbers are lifted, so that their steps are not rounded.
    is_small = size < 1
    lifted = T.where(is_small, start * _LIFT, start)
    step = T.where(size < 2 * tiny, tiny * _LIFT * eps, T.abs(lifted) * (eps / 2 * (1 + eps)))
    stepped = T.scale(step, direction, lifted) * T.where(is_small, 1 / _LIFT, 1)
    stepped = T.where(size == math.inf, direction * -largest, stepped)
    stepped = T.where(stepped == 0, start * 0, stepped)
    return T.where((start == goal) | T.isnan(goal), goal, stepped)


def nextafter(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The float next to `x` in the direction of `y`."""
    _require_floats("nextafter", "x", x)
    _require_floats("nextafter", "y", y)
    limits, start, goal = _limits(x.dtype), x.detach(), y.detach()
    if x.dtype is not y.dtype:
        start, goal = _C.cast(start, float64), _C.cast(goal, float64)
    return _C.cast(_nextafter(start, goal, limits.tiny, limits.eps, limits.max), x.dtype)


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


copysign_ = inplace(copysign)
ldexp_ = inplace(ldexp)
nan_to_num_ = inplace(nan_to_num)
