"""Gamma and Bessel functions, from their series in float64.

Gradients come from the same series. So that they stay finite, each branch gets harmless operands
wherever another one is taken.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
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


def _evaluate(op: str, x: Tensor, function: Callable[[Tensor, float], Tensor]) -> Tensor:
    """Calls `function(x, error)` in float64, with the error that the dtype of `x` allows."""
    require_tensor(op, "x", x)
    if x.dtype in COMPLEXES:
        raise TypeError(f"{op}: x must be real, but is {x.dtype}")
    return like(floating(x), function(_C.cast(x, float64), 1e-17 if x.dtype is float64 else 1e-9))


def _polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    """The lowest power comes first."""
    total = _C.scale(x, coefficients[-1], coefficients[-2])
    for coefficient in coefficients[-3::-1]:
        total = _C.scale(total, x, coefficient)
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


def _reflected(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where `x` is negative; 1 - x there and `x` elsewhere; and pi * x within half a turn."""
    negative = x < 0
    mirrored = _C.where(negative, x, 0.25)
    return negative, _C.where(negative, 1 - x, x), (mirrored - _C.round(mirrored)) * math.pi


def stirling_rest(inverse: Tensor, plus: float = 0.0) -> Tensor:
    """By how much lgamma(1 / inverse) exceeds Stirling's formula, for arguments from 8.5."""
    terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)]
    return _C.scale(_polynomial(inverse * inverse, terms), inverse, plus)


def _lgamma(x: Tensor, error: float) -> Tensor:
    negative, z, angle = _reflected(x)

    # Around the roots at 1 and 2, a series that keeps the relative error small.
    is_small = z < 2.5
    small = _C.where(is_small, z, 2)
    t = small - _C.round(small)
    divisor = _C.where(small <= 0.5, small * (small + 1), _C.where(small < 1.5, small, 1))
    near = t * _polynomial(t, _lgamma_near_two(error)) - _C.log(divisor)

    # Stirling's series, which needs 8.5 or more: gamma(z + 6) is gamma(z) * z * ... * (z + 5).
    large = _C.where(is_small, 2.5, z)
    is_low = large < 8.5
    low = _C.where(is_low, large, 1)
    ends = low * (low + 5)
    factors = _C.where(is_low, ends * (ends + 4) * (ends + 6), 1)
    large = _C.where(is_low, large + 6, large)
    rest = stirling_rest(1 / large, math.log(2 * math.pi) / 2 - 0.5)
    far = (large - 0.5) * (_C.log(large) - 1) - _C.log(factors) + rest

    value = _C.where(is_small, near, far)
    value = _C.where(negative, math.log(math.pi) - _C.log(_C.abs(_C.sin(angle))) - value, value)
    return _C.where(x == -math.inf, math.inf, value)


def lgamma(x: Tensor, name: str | None = None) -> Tensor:
    """log |gamma(x)|."""
    return _evaluate("lgamma", x, _lgamma)


def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """The logarithm of the multivariate gamma function of dimension `p`."""
    if p < 1:
        raise invalid_argument("multigammaln", f"p must be at least 1, but got {p}")

    def total(wide: Tensor, error: float) -> Tensor:
        terms = _lgamma(wide[..., None] - _C.iota(p, float64, wide) / 2, error)
        return _C.sum(terms, -1, False) + p * (p - 1) / 4 * math.log(math.pi)

    return _evaluate("multigammaln", x, total)


def _cot_derivative(n: int) -> list[float]:
    """The n-th derivative of cot, as a polynomial in cot."""
    coefficients = [0.0, 1.0]
    for _ in range(n):
        slopes = [k * c for k, c in enumerate(coefficients)][1:]
        coefficients = [-a - b for a, b in zip([*slopes, 0, 0], [0, 0, *slopes], strict=True)]
    return coefficients


def _polygamma(n: int, x: Tensor, error: float) -> Tensor:
    negative, z, angle = _reflected(x)
    # The sum of (z + k) ** -(n + 1): its first terms one by one, and the rest in closed form.
    count = (10 + 2 * n) if error < 1e-10 else (5 + n)
    total = z ** -(n + 1.0)
    for k in range(1, count):
        total = total + (z + k) ** -(n + 1.0)
    inverse = 1 / (z + count)
    rest = _C.scale(_polynomial(inverse * inverse, _zeta_tail(n + 1)), inverse, 0.5)
    integral = inverse ** float(n) / n if n else -_C.log(z + count)
    value = (total + integral + rest * inverse ** (n + 1.0)) * float(math.factorial(n))

    mirror = _polynomial(_C.cos(angle) / _C.sin(angle), _cot_derivative(n)) * math.pi ** (n + 1)
    if n == 0:
        mirror = _C.where(angle == 0, math.nan, mirror)  # The two sides of a pole disagree.
    return _C.where(negative, -value - mirror, value if n % 2 else -value)


def digamma(x: Tensor, name: str | None = None) -> Tensor:
    """The derivative of `lgamma`."""
    return _evaluate("digamma", x, functools.partial(_polygamma, 0))


def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """The n-th derivative of `digamma`."""
    if not 0 <= n <= _HIGHEST_ORDER:
        raise invalid_argument("polygamma", f"n must be in [0, {_HIGHEST_ORDER}], but got {n}")
    return _evaluate("polygamma", x, functools.partial(_polygamma, n))


@functools.cache
def _bessel_series(order: int, error: float) -> tuple[float, list[float], list[float]]:
    """Where to switch; the series in (x / 2) ** 2 below that; and the one in 1 / x above."""
    switch = 21.0 if error < 1e-10 else 11.0
    rising = (1 / (math.factorial(k) * math.factorial(k + order)) for k in itertools.count())
    ratios = (((2 * k - 1) ** 2 - 4 * order**2) / (8 * k) for k in itertools.count(1))
    falling = itertools.accumulate(ratios, lambda a, b: a * b, initial=1.0)
    near = _enough(rising, switch**2 / 4, error * math.exp(switch) / switch**2)
    return switch, near, _enough(falling, 1 / switch, error)


def _bessel(order: int, damped: bool, x: Tensor, error: float) -> Tensor:
    switch, near_terms, far_terms = _bessel_series(order, error)
    size = _C.abs(x)
    is_small = size < switch
    half, large = _C.where(is_small, x, 0) / 2, _C.where(is_small, switch, size)
    near = _polynomial(half * half, near_terms)
    if damped:
        near = near * _C.exp(-size)
    else:
        large = _C.minimum(large, 1000)  # The result overflows long before.
    far = _polynomial(1 / large, far_terms) * _C.rsqrt(large) / math.sqrt(2 * math.pi)
    if not damped:
        root = _C.exp(large / 2)
        far = far * root * root
    if order:
        near, far = near * half, far * _C.sign(x)
    return _C.where(is_small, near, far)


def i0(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
    return _evaluate("i0", x, functools.partial(_bessel, 0, False))


def i0e(x: Tensor, name: str | None = None) -> Tensor:
    """exp(-|x|) * i0(x), without overflow."""
    return _evaluate("i0e", x, functools.partial(_bessel, 0, True))


def i1(x: Tensor, name: str | None = None) -> Tensor:
    """The modified Bessel function of the first kind, of order 1."""
    return _evaluate("i1", x, functools.partial(_bessel, 1, False))


def i1e(x: Tensor, name: str | None = None) -> Tensor:
    """exp(-|x|) * i1(x), without overflow."""
    return _evaluate("i1e", x, functools.partial(_bessel, 1, True))


def _sinc(x: Tensor, error: float) -> Tensor:
    # The quotient loses its derivatives near 0.
    is_small = _C.abs(x) < 0.01
    small, large = _C.where(is_small, x, 0) * math.pi, _C.where(is_small, 1, x)
    near = _polynomial(small * small, [(-1) ** k / math.factorial(2 * k + 1) for k in range(5)])
    turns = _C.round(large)
    sine = _C.sin((large - turns) * math.pi) * (1 - 2 * (turns.detach() % 2))
    return _C.where(is_small, near, sine / (large * math.pi))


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
