"""Gamma and Bessel functions, from their series in float64.

Gradients come from the same series. So that they stay finite, each branch gets harmless operands
wherever another one is taken.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._formula import T, Term, define
from paddle.framework.dtype import COMPLEXES, float64
from paddle.tensor._support import floating, inplace, like, require_tensor

__all__ = [
    "digamma", "digamma_", "gammaln", "gammaln_", "i0", "i0_", "i0e", "i1", "i1e", "lgamma",
    "lgamma_", "multigammaln", "multigammaln_", "polygamma", "polygamma_", "sinc", "sinc_",
]  # fmt: skip

# B2, B4, B6, ...
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_EULER = 0.5772156649015329
# The factorial of a higher order is past float64.
_HIGHEST_ORDER = 170
# The series of a higher order is too long for one expression, and runs op by op.
_HIGHEST_FUSED_ORDER = 8


@functools.cache
def _series(op: str, is_float64: bool, function: Callable[..., Term], settings: Any = ()) -> Any:
    """`function(*settings, x, error)` as an op, with the error that its dtype allows."""
    error = 1e-17 if is_float64 else 1e-9
    if settings and settings[0] > _HIGHEST_FUSED_ORDER:
        return lambda x: like(floating(x), function(*settings, _C.cast(x, float64), error))
    return define(op, "wide", 1, lambda x: function(*settings, x, error))


def _require_real(op: str, x: Tensor) -> None:
    if not isinstance(x, Tensor) or x.dtype in COMPLEXES:
        require_tensor(op, "x", x)
        raise TypeError(f"{op}: x must be real, but is {x.dtype}")


def _evaluate(op: str, x: Tensor, function: Callable[..., Term], *settings: Any) -> Tensor:
    if type(x) is not Tensor or x.dtype in COMPLEXES:
        _require_real(op, x)
    return _series(op, x.dtype is float64, function, settings)(x)


def _polynomial(x: Term, coefficients: Sequence[float]) -> Term:
    """The lowest power comes first."""
    total = T.scale(x, coefficients[-1], coefficients[-2])
    for coefficient in coefficients[-3::-1]:
        total = T.scale(total, x, coefficient)
    return total


def _enough(coefficients: Iterable[float], reach: float, error: float) -> list[float]:
    """Those before the first whose term is below `error` at x = reach."""
    large = itertools.takewhile(
        lambda kc: abs(kc[1]) * reach ** kc[0] > error, enumerate(coefficients)
    )
    return [coefficient for _, coefficient in large]


def _zeta_tail(order: int) -> list[float]:
    """By Euler and Maclaurin, the sum of (z + k) ** -order over k >= 0 exceeds its integral by
    z ** -order times 1/2 + p(1 / z ** 2) / z. These are the coefficients of p."""
    return [
        b * math.comb(order + 2 * k - 2, 2 * k - 1) / (2 * k) for k, b in enumerate(_BERNOULLI, 1)
    ]


def _zeta_minus_one(order: int) -> float:
    z = 32
    tail = (
        z / (order - 1) + 0.5 + sum(c / z ** (2 * k + 1) for k, c in enumerate(_zeta_tail(order)))
    )
    return math.fsum([*(k**-order for k in range(2, z)), tail * z**-order])


@functools.cache
def _lgamma_near_two(error: float) -> list[float]:
    """The series of lgamma(2 + t) / t."""
    higher = ((-1) ** k * _zeta_minus_one(k) / k for k in itertools.count(2))
    return _enough(itertools.chain([1 - _EULER], higher), 0.5, error)


def _reflected(x: Term) -> tuple[Term, Term, Term]:
    """Where `x` is negative; 1 - x there and `x` elsewhere; and pi * x within half a turn."""
    negative = x < 0
    mirrored = T.where(negative, x, 0.25)
    return negative, T.where(negative, 1 - x, x), (mirrored - T.round(mirrored)) * math.pi


def stirling_rest(inverse: Term, plus: float = 0.0, error: float = 0.0) -> Term:
    """By how much lgamma(1 / inverse) exceeds Stirling's formula, for arguments from 8.5."""
    terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
    return T.scale(_polynomial(inverse * inverse, _enough(terms, 8.5**-2, error)), inverse, plus)


def _lgamma(x: Term, error: float) -> Term:
    negative, z, angle = _reflected(x)

    # Around the roots at 1 and 2, a series that keeps the relative error small.
    is_small = z < 2.5
    small = T.where(is_small, z, 2)
    t = small - T.round(small)
    divisor = T.where(small <= 0.5, small * (small + 1), T.where(small < 1.5, small, 1))
    near = t * _polynomial(t, _lgamma_near_two(error))

    # Stirling's series, which needs 8.5 or more: gamma(z + 6) is gamma(z) * z * ... * (z + 5).
    large = T.where(is_small, 2.5, z)
    is_low = large < 8.5
    low = T.where(is_low, large, 1)
    ends = low * (low + 5)
    factors = T.where(is_low, ends * (ends + 4) * (ends + 6), 1)
    large = T.where(is_low, large + 6, large)
    rest = stirling_rest(1 / large, math.log(2 * math.pi) / 2 - 0.5, error)
    far = T.scale(large - 0.5, T.log(large) - 1, rest)

    # One logarithm serves the divisors of both series, and the sine of a reflection.
    value, divisor = T.where(is_small, near, far), T.where(is_small, divisor, factors)
    divisor = T.where(negative, T.abs(T.sin(angle)) / T.where(negative, divisor, 1), divisor)
    value = T.where(negative, math.log(math.pi) - value, value) - T.log(divisor)
    return T.where(x == -math.inf, math.inf, value)


def lgamma(x: Tensor, name: str | None = None) -> Tensor:
    """log |gamma(x)|."""
    return _evaluate("lgamma", x, _lgamma)


def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension `p`."""
    if p < 1:
        raise invalid_argument("multigammaln", f"p must be at least 1, but got {p}")

    _require_real("multigammaln", x)
    halves = _C.unsqueeze(_C.iota(p, float64, x) * 0.5, (-1,) * x.ndim)
    terms = _series("lgamma", x.dtype is float64, _lgamma)(_C.cast(x, float64) - halves)
    return like(floating(x), _C.sum(terms, 0, False) + p * (p - 1) / 4 * math.log(math.pi))


def _cot_derivative(n: int) -> list[float]:
    """The n-th derivative of cot, as a polynomial in cot."""
    coefficients = [0.0, 1.0]
    for _ in range(n):
        slopes = [k * c for k, c in enumerate(coefficients)][1:]
        coefficients = [-a - b for a, b in zip([*slopes, 0, 0], [0, 0, *slopes], strict=True)]
    return coefficients


def _power(x: Term, exponent: int) -> Term:
    if exponent == 1:
        return x
    return _power(x * x, exponent // 2) if exponent % 2 == 0 else _power(x, exponent - 1) * x


def _polygamma(n: int, x: Term, error: float) -> Term:
    negative, z, angle = _reflected(x)
    # The sum of (z + k) ** -(n + 1): its first terms one by one, and the rest in closed form.
    count = (10 + 2 * n) if error < 1e-10 else (5 + n)
    total = _power(1 / z, n + 1)
    for k in range(1, count):
        total = total + _power(1 / (z + k), n + 1)
    inverse = 1 / (z + count)
    rest = T.scale(_polynomial(inverse * inverse, _zeta_tail(n + 1)), inverse, 0.5)
    integral = _power(inverse, n) * (1 / n) if n else -T.log(z + count)
    value = (total + integral + rest * _power(inverse, n + 1)) * float(math.factorial(n))

    mirror = _polynomial(T.cos(angle) / T.sin(angle), _cot_derivative(n)) * math.pi ** (n + 1)
    if n == 0:
        mirror = T.where(angle == 0, math.nan, mirror)  # The two sides of a pole disagree.
    return T.where(negative, -value - mirror, value if n % 2 else -value)


def digamma(x: Tensor, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return _evaluate("digamma", x, _polygamma, 0)


def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """The n-th derivative of `digamma`."""
    if not hasattr(n, "__index__"):
        raise wrong_type("polygamma", "n", "an int", n)
    if not 0 <= n <= _HIGHEST_ORDER:
        raise invalid_argument("polygamma", f"n must be in [0, {_HIGHEST_ORDER}], but got {n}")
    return _evaluate("polygamma", x, _polygamma, operator.index(n))


@functools.cache
def _bessel_series(order: int, error: float) -> tuple[float, list[float], list[float]]:
    """Where to switch; the series in (x / 2) ** 2 below that; and the one in 1 / x above."""
    switch = 21.0 if error < 1e-10 else 11.0
    rising = (1 / (math.factorial(k) * math.factorial(k + order)) for k in itertools.count())
    ratios = (((2 * k - 1) ** 2 - 4 * order**2) / (8 * k) for k in itertools.count(1))
    falling = itertools.accumulate(ratios, lambda a, b: a * b, initial=1.0)
    near = _enough(rising, switch**2 / 4, error * math.exp(switch) / switch**2)
    return switch, near, _enough(falling, 1 / switch, error)


def _bessel(order: int, damped: bool, x: Term, error: float) -> Term:
    switch, near_terms, far_terms = _bessel_series(order, error)
    size = T.abs(x)
    is_small = size < switch
    half, large = T.where(is_small, x, 0) * 0.5, T.where(is_small, switch, size)
    near = _polynomial(half * half, near_terms)
    if damped:
        near = near * T.exp(-size)
    else:
        large = T.minimum(large, 1000)  # The result overflows long before.
    far = _polynomial(1 / large, far_terms) * T.rsqrt(large) * (2 * math.pi) ** -0.5
    if not damped:
        root = T.exp(large * 0.5)
        far = far * root * root
    if order:
        near, far = near * half, far * T.sign(x)
    return T.where(is_small, near, far)


def i0(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
    return _evaluate("i0", x, _bessel, 0, False)


def i0e(x: Tensor, name: str | None = None) -> Tensor:
    """exp(-|x|) * i0(x), without overflow."""
    return _evaluate("i0e", x, _bessel, 0, True)


def i1(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 1."""
    return _evaluate("i1", x, _bessel, 1, False)


def i1e(x: Tensor, name: str | None = None) -> Tensor:
    """exp(-|x|) * i1(x), without overflow."""
    return _evaluate("i1e", x, _bessel, 1, True)


def _sinc(x: Term, error: float) -> Term:
    # The quotient loses its derivatives near 0.
    is_small = T.abs(x) < 0.01
    small, large = T.where(is_small, x, 0) * math.pi, T.where(is_small, 1, x)
    near = _polynomial(small * small, [(-1) ** k / math.factorial(2 * k + 1) for k in range(5)])
    turns = T.round(large)
    sine = T.sin((large - turns) * math.pi) * T.where(T.floor(turns * 0.5) * 2 == turns, 1, -1)
    return T.where(is_small, near, sine / (large * math.pi))


def sinc(x: Tensor, name: str | None = None) -> Tensor:
    """sin(pi * x) / (pi * x), or 1 at 0."""
    return _evaluate("sinc", x, _sinc)


digamma_ = inplace(digamma)
i0_ = inplace(i0)
lgamma_ = inplace(lgamma)
multigammaln_ = inplace(multigammaln)
polygamma_ = inplace(polygamma)
sinc_ = inplace(sinc)

gammaln, gammaln_ = lgamma, lgamma_
