"""The regularised incomplete gamma functions, in float64 and a fixed number of passes.

Each method gets harmless operands wherever another is taken, so that gradients stay finite.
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
from paddle.tensor._sizes import check_values, possibly
from paddle.tensor._support import floating, inplace, like, require_tensor
from paddle.tensor.reduction import any
from paddle.tensor.special import lgamma, stirling_rest

__all__ = ["gammainc", "gammainc_", "gammaincc", "gammaincc_"]

_LARGE = 20.0


def _leading_term(a: Tensor, x: Tensor) -> Tensor:
    return _C.exp(a * _C.log(x) - x - lgamma(a + 1))


@formula
def _series(a: Term, x: Term) -> Term:
    total = x / (a + 70)
    for k in range(69, 0, -1):
        total = T.scale(total, x, x) / (a + k)
    return total + 1


def _below_by_series(a: Tensor, x: Tensor) -> Tensor:
    """The share below x, for a small `a` and x < a + 5."""
    return _series(a, x) * _leading_term(a, x)


@formula
def _fraction(a: Term, x: Term) -> Term:
    excess = x - a
    tail = excess + 61
    for k in range(30, 0, -1):
        tail = excess + (2 * k - 1) + T.scale(a, k, -k * k) / tail
    return a / tail


def _above_by_fraction(a: Tensor, x: Tensor) -> Tensor:
    """The share above x, for a small `a` and x >= a + 5, from Legendre's continued fraction."""
    return _fraction(a, x) * _leading_term(a, x)


@functools.cache
def _quadrature() -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(48)


@formula
def _bell(a: Term, start: Term, step: Term, node: Term, weight: Term) -> Term:
    u = start + step * (node + 1)
    return T.exp(a * (u - T.expm1(u))) * weight


def _tail_by_quadrature(a: Tensor, x: Tensor) -> Tensor:
    """The share on the side of x that is away from a large `a`. In u = log(t / a), the density is
    a bell, and is integrated until it has fallen by about e^40."""
    nodes, weights = (_C.from_numpy(part, a) for part in _quadrature())
    slope, room = _C.abs(x / a - 1), 80 / a
    width = (1.6 * room / (_C.hypot(slope, _C.sqrt(room)) + slope)).detach()
    step = _C.where(x < a, -width, width)[..., None] / 2
    heights = _bell(a[..., None], _C.log(x / a)[..., None], step, nodes, weights)
    area = _C.sum(heights, -1, False) * width / 2
    return area * _C.sqrt(a / math.tau) * _C.exp(-stirling_rest(1 / a))


def _share(op: str, x: Tensor, y: Tensor, above: bool) -> Tensor:
    for argument, value in ("x", x), ("y", y):
        require_tensor(op, argument, value)
        if value.dtype in COMPLEXES:
            raise TypeError(f"{op}: {argument} must be real, but is {value.dtype}")
        check_values(op, value, ~(value < 0), f"{argument} must not be negative")
    a, limit = _C.cast(x, float64), _C.cast(y, float64)
    none_below, none_above = (limit == 0) | (a == math.inf), limit == math.inf
    at_end = none_below | none_above
    large = (a >= _LARGE) & ~at_end
    far = (limit >= a + 5) & ~large & ~at_end
    near = ~(large | far | at_end)

    def only(where: Tensor, method: Callable[[Tensor, Tensor], Tensor], idle: float) -> Tensor:
        if where is not near and not possibly(any(where)):
            return _C.full((), 0, float64, a)
        return _C.where(where, method(_C.where(where, a, idle), _C.where(where, limit, 10.0)), 0)

    # The smaller share, or at any rate one that is not close to 1.
    tail = only(near, _below_by_series, 10.0) + only(far, _above_by_fraction, 1.5)
    tail = tail + only(large, _tail_by_quadrature, _LARGE)
    is_above = far | none_above | (large & (limit >= a))
    share = _C.where(is_above == above, tail, 1 - tail)
    undefined = _C.isnan(a - limit)
    return like(floating(x), _C.where(undefined, math.nan, share))


def gammainc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The probability that a gamma variable of shape `x` is below `y`."""
    return _share("gammainc", x, y, False)


def gammaincc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """1 - gammainc(x, y), accurate also where it is small."""
    return _share("gammaincc", x, y, True)


gammainc_ = inplace(gammainc)
gammaincc_ = inplace(gammaincc)
