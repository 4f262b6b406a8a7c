"""The regularised incomplete gamma functions, in float64 and a fixed number of passes.

Each of three methods runs on just the elements that it suits.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula
from paddle.framework.dtype import COMPLEXES, float64
from paddle.tensor._sizes import check_values, possibly, size_of
from paddle.tensor._support import flat, floating, inplace, like, require_tensor
from paddle.tensor.special import lgamma, stirling_rest

__all__ = ["gammainc", "gammainc_", "gammaincc", "gammaincc_"]

_LARGE = 20.0


@formula
def _times_leading_term(factor: Term, a: Term, x: Term, log_factorial: Term) -> Term:
    return factor * T.exp(a * T.log(x) - x - log_factorial)


@formula
def _series(a: Term, x: Term) -> Term:
    total = x / (a + 70)
    for k in range(69, 0, -1):
        total = T.scale(total, x, x) / (a + k)
    return total + 1


def _below_by_series(a: Tensor, x: Tensor) -> Tensor:
    """The share below x, for a small `a` and x < a + 5."""
    return _times_leading_term(_series(a, x), a, x, lgamma(a + 1))


@formula
def _fraction(a: Term, x: Term) -> Term:
    excess = x - a
    tail = excess + 61
    for k in range(30, 0, -1):
        tail = excess + (2 * k - 1) + T.scale(a, k, -k * k) / tail
    return a / tail


def _above_by_fraction(a: Tensor, x: Tensor) -> Tensor:
    """The share above x, for a small `a` and x >= a + 5, from Legendre's continued fraction."""
    return _times_leading_term(_fraction(a, x), a, x, lgamma(a + 1))


@functools.cache
def _quadrature(count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(count)


@formula
def _half_width(a: Term, x: Term, fall: Term) -> Term:
    """Half of the distance, signed, over which the bell falls by about e ** fall."""
    slope, room = T.abs(x / a - 1), 2 * fall / a
    return T.where(x < a, -0.8, 0.8) * room / (T.hypot(slope, T.sqrt(room)) + slope)


@formula
def _bell(a: Term, start: Term, step: Term, node: Term, weight: Term) -> Term:
    u = start + step * (node + 1)
    return T.exp(a * (u - T.expm1(u))) * weight


@formula
def _normalised_area(heights: Term, step: Term, a: Term) -> Term:
    return heights * T.abs(step) * T.sqrt(a / math.tau) * T.exp(-stirling_rest(1 / a))


def _tail_by_quadrature(a: Tensor, x: Tensor, count: int, fall: float) -> Tensor:
    """The share on the side of x that is away from a large `a`. In u = log(t / a), the density is
    a bell, and is integrated at `count` nodes."""
    nodes, weights = (_C.from_numpy(part, a) for part in _quadrature(count))
    step = _half_width(a.detach(), x.detach(), fall)
    columns = (_C.unsqueeze(part, (1,)) for part in (a, _C.log(x / a), step))
    return _normalised_area(_C.sum(_bell(*columns, nodes, weights), (1,), False), step, a)


_SERIES, _FRACTION, _QUADRATURE = 1, 2, 3
_METHODS: dict[int, Callable[[Tensor, Tensor], Tensor]] = {
    _SERIES: _below_by_series,
    _FRACTION: _above_by_fraction,
    _QUADRATURE: functools.partial(_tail_by_quadrature, count=48, fall=40.0),
}
# Enough for a result in float32.
_SHORTER_METHODS = _METHODS | {
    _QUADRATURE: functools.partial(_tail_by_quadrature, count=20, fall=25.0)
}


@formula
def _method(a: Term, x: Term) -> Term:
    """A key of `_METHODS`, or 0 where the tail is empty."""
    method = T.where(a >= _LARGE, _QUADRATURE, T.where(x >= a + 5, _FRACTION, _SERIES))
    return T.where((x == 0) | (a == math.inf) | (x == math.inf), 0, method)


@formula
def _from_tail(tail: Term, a: Term, x: Term, method: Term, above: Term) -> Term:
    is_above = (method == _FRACTION) | (x == math.inf) | ((method == _QUADRATURE) & (x >= a))
    return T.where(T.isnan(a - x), math.nan, T.where(is_above == above, tail, 1 - tail))


def _share(op: str, x: Tensor, y: Tensor, above: bool) -> Tensor:
    for argument, value in ("x", x), ("y", y):
        require_tensor(op, argument, value)
        if value.dtype in COMPLEXES:
            raise TypeError(f"{op}: {argument} must be real, but is {value.dtype}")
        check_values(op, value, ~(value < 0), f"{argument} must not be negative")
    a, limit = _C.cast(x, float64), _C.cast(y, float64)
    choices = _method(a.detach(), limit.detach())
    shape, choices = choices.shape, flat(choices)
    a, limit = flat(_C.expand(a, shape)), flat(_C.expand(limit, shape))

    # The smaller share, or at any rate one that is not close to 1.
    tail = _C.full(choices.shape, 0, float64, a)
    for choice, method in (_METHODS if x.dtype is float64 else _SHORTER_METHODS).items():
        places = flat(_C.nonzero(choices == choice))
        if possibly(size_of(places) > 0):
            part = method(_C.take_along_axis(a, places, 0), _C.take_along_axis(limit, places, 0))
            tail = _C.put_along_axis(tail, places, part, 0, False)
    return like(floating(x), _C.reshape(_from_tail(tail, a, limit, choices, above), shape))


def gammainc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The probability that a gamma variable of shape `x` is below `y`."""
    return _share("gammainc", x, y, False)


def gammaincc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """1 - gammainc(x, y), accurate also where it is small."""
    return _share("gammaincc", x, y, True)


gammainc_ = inplace(gammainc)
gammaincc_ = inplace(gammaincc)
