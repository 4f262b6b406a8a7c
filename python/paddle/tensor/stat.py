"""Spread, covariance and order statistics."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, arithmetic, formula
from paddle._precision import without_autocast
from paddle.framework.dtype import COMPLEXES, float64, int64
from paddle.tensor._sizes import (
    check,
    check_shape,
    check_values,
    is_unknown,
    surely,
)
from paddle.tensor._support import (
    Axes,
    Int,
    flat,
    floating,
    into,
    like,
    move_to_end,
    narrowed,
    reduced_axes,
    require_choice,
    require_rank,
    require_tensor,
    widened,
)
from paddle.tensor.creation import to_tensor
from paddle.tensor.manipulation import moveaxis
from paddle.tensor.matrices import diagonal

__all__ = [
    "corrcoef", "cov", "median", "nanmedian", "nanquantile", "quantile", "std", "var",
]  # fmt: skip


def _variance(op: str, x: Tensor, axis: Axes, correction: float, keepdim: bool) -> Tensor:
    axes = reduced_axes(op, x, axis)
    wide = widened(x)
    deviations = wide - _C.mean(wide, axes, True)
    if x.dtype in COMPLEXES:
        deviations = _C.abs(deviations)
    total = _C.sum(_C.square(deviations), axes, keepdim)
    freedom = math.prod(x.shape[i] for i in axes) - correction
    return total / (_C.relu(like(total, freedom)) if is_unknown(freedom) else max(freedom, 0.0))


@aliases(input="x", dim="axis")
def var(
    x: Tensor,
    axis: Axes = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    """The variance, with `correction` taken off the count. `unbiased=False` makes that 0."""
    if unbiased is not None:
        if correction != 1:
            raise invalid_argument("var", f"got both unbiased={unbiased} and {correction=}")
        correction = int(unbiased)
    return into(out, narrowed(_variance("var", x, axis, correction, keepdim), x))


def std(
    x: Tensor,
    axis: Axes = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The standard deviation."""
    return narrowed(_C.sqrt(_variance("std", x, axis, int(unbiased), keepdim)), x)


def _observation_weights(name: str, weights: Tensor, rows: Tensor) -> Tensor:
    require_tensor("cov", name, weights)
    check_shape("cov", name, weights, rows.shape[1:])
    check_values("cov", weights, weights >= 0, f"{name} must not be negative")
    return like(rows, weights)


def _covariance(
    op: str, x: Tensor, rowvar: bool, ddof: bool, fweights: Tensor | None, aweights: Tensor | None
) -> Tensor:
    require_rank(op, "x", x, 1, 2)
    rows = widened(x[None] if x.ndim == 1 else x if rowvar else x.T)
    weights = _C.full(rows.shape[1:], 1, rows.dtype, rows)
    if fweights is not None:
        weights = _observation_weights("fweights", fweights, rows)
        check_values(op, fweights, fweights % 1 == 0, "fweights must be whole numbers")
    shares = None if aweights is None else _observation_weights("aweights", aweights, rows)
    weights = weights if shares is None else weights * shares
    total = _C.sum(weights, (), False)
    lost = 1 if shares is None else _C.sum(weights * shares, (), False) / total
    deviations = rows - (rows @ weights / total)[:, None]
    weighted = deviations if fweights is None and shares is None else deviations * weights
    other = _C.conj(deviations) if x.dtype in COMPLEXES else deviations
    return _C.matmul(weighted, other, False, True) / _C.relu(
        _C.real(total - lost if ddof else total)
    )


def _matrix_or_scalar(matrix: Tensor, x: Tensor) -> Tensor:
    return narrowed(matrix[0, 0] if surely(matrix.shape[0] == 1) else matrix, x)


@without_autocast
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The covariance matrix of the rows, or of the columns; unbiased with `ddof`.

    `fweights` says how often each observation occurred, and `aweights` how much it counts.
    """
    return _matrix_or_scalar(_covariance("cov", x, rowvar, ddof, fweights, aweights), x)


def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    """The matrix of Pearson correlations of the rows, or of the columns."""
    covariance = _covariance("corrcoef", x, rowvar, False, None, None)
    spread = _C.sqrt(diagonal(covariance))
    ratios = covariance / spread / spread[:, None]
    if x.dtype not in COMPLEXES:  # Rounding may pass 1. Mending that leaves the gradient alone.
        ratios = ratios + (_C.clip(ratios, -1, 1) - ratios).detach()
    return _matrix_or_scalar(ratios, x)


class _Ranking:
    """`x` with the reduced axes merged into a last one, and that axis in order."""

    def __init__(self, op: str, x: Tensor, axis: Axes, keepdim: bool, skips_nan: bool) -> None:
        axes = reduced_axes(op, x, axis)
        kept, count = [], 1
        for i, size in enumerate(x.shape):
            if i not in axes:
                kept.append(size)
                continue
            count *= size
            if keepdim:
                kept.append(1)
        self.rows = _C.reshape(move_to_end(x, axes), [*kept, count])
        if surely(count == 0):
            self.rows = _C.full([*kept, count := 1], math.nan, floating(x).dtype, x)
        self.order = _C.argsort(self.rows, -1, False, -1)
        self.last, self.skips_nan = count - 1, skips_nan
        self.nans = _C.sum(_C.cast(_C.isnan(self.rows), int64), (-1,), True)

    def ranks(self, fractions: Tensor) -> Tensor:
        """How far into each row these lie. A NaN sorts last, and wins unless it is skipped."""
        if self.skips_nan:
            return fractions * _C.cast(_C.relu(self.last - self.nans), float64)
        return _C.where(self.nans > 0, 1, fractions) * self.last

    def middle(self, upper: int | Tensor) -> Tensor:
        """The rank of the lower (0), or the upper (1), of each row's middle values."""
        return (_middle_number if self.skips_nan else _middle_or_nan)(self.nans, self.last, upper)

    def at(self, ranks: Tensor) -> tuple[Tensor, Tensor]:
        """The values of these ranks in each row, and their positions."""
        index = _C.take_along_axis(self.order, _C.cast(ranks, int64), -1)
        return _C.take_along_axis(self.rows, index, -1), index

    def between(self, ranks: Tensor) -> Tensor:
        """The values at fractional ranks."""
        low, high = (widened(self.at(side(ranks))[0]) for side in (_C.floor, _C.ceil))
        return _blend(low, high, like(low, ranks - _C.floor(ranks)))


@arithmetic
def _middle_number(nans: Term, last: Term, upper: Term) -> Term:
    return T.floor_divide(T.relu(last - nans) + upper, 2)


@arithmetic
def _middle_or_nan(nans: Term, last: Term, upper: Term) -> Term:
    return T.where(nans, last, T.floor_divide(last + upper, 2))


@formula
def _blend(low: Term, high: Term, weight: Term) -> Term:
    """Unlike low + weight * (high - low), this holds for infinities."""
    return T.where(weight, low * (1 - weight) + high * weight, low)


@formula
def _midpoint(low: Term, high: Term) -> Term:
    """Halving first loses the least numbers, and adding first the largest."""
    return T.where(T.abs(low) < 1, (low + high) * 0.5, low * 0.5 + high * 0.5)


def _median(
    op: str, x: Tensor, axis: Axes, keepdim: bool, mode: str, skips_nan: bool
) -> tuple[Tensor, Tensor | None]:
    require_choice(op, "mode", mode, "avg", "min")
    ranking = _Ranking(op, x, axis, keepdim, skips_nan)
    if mode == "avg":
        both = widened(ranking.at(ranking.middle(_C.iota(2, int64, x)))[0])
        return _midpoint(both[..., 0], both[..., 1]), None
    values, index = ranking.at(ranking.middle(0))
    has_index = axis is not None and not (skips_nan and isinstance(axis, Sequence))
    return _C.squeeze(values, (-1,)), _C.squeeze(index, (-1,)) if has_index else None


@aliases(input="x", dim="axis")
def median(
    x: Tensor,
    axis: Int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
    *,
    out: Tensor | tuple[Tensor, Tensor] | None = None,
) -> Tensor | tuple[Tensor, Tensor]:
    """The middle value. Of two, "avg" takes the mean and "min" the lower.

    With "min" and an axis, the positions are returned too.
    """
    values, index = _median("median", x, axis, keepdim, mode, skips_nan=False)
    values_out, index_out = out if isinstance(out, tuple) else (out, None)
    values = into(values_out, values)
    return values if index is None else (values, into(index_out, index))


def nanmedian(
    x: Tensor, axis: Axes = None, keepdim: bool = False, mode: str = "avg", name: str | None = None
) -> Tensor | tuple[Tensor, Tensor]:
    """`median`, passing over NaN. Where there is nothing else it is NaN, at position -1."""
    values, index = _median("nanmedian", x, axis, keepdim, mode, skips_nan=True)
    values = narrowed(values, x)
    return values if index is None else (values, _C.where(_C.isnan(values), -1, index))


def _quantile(
    op: str, x: Tensor, q: Any, axis: Axes, keepdim: bool, interpolation: str, skips_nan: bool
) -> Tensor:
    rules: dict[str, Callable[[Tensor], Tensor]] = {
        "linear": lambda rank: rank,
        "lower": _C.floor,
        "higher": _C.ceil,
        "nearest": _C.round,
        "midpoint": lambda rank: (_C.floor(rank) + _C.ceil(rank)) / 2,
    }
    require_choice(op, "interpolation", interpolation, *rules)
    ranking = _Ranking(op, x, axis, keepdim, skips_nan)
    fractions = flat(_C.transfer(to_tensor(q, float64), x))
    check(op, fractions.size > 0, "q must hold a fraction", lambda: "none")
    check_values(op, fractions, (fractions >= 0) & (fractions <= 1), "q must be in [0, 1]")
    ranks = rules[interpolation](ranking.ranks(fractions))
    values = narrowed(ranking.between(ranks), x)
    return values[..., 0] if surely(fractions.size == 1) else _C.contiguous(moveaxis(values, -1, 0))


@aliases(input="x", dim="axis")
def quantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The value below which a fraction `q` lies. Several fractions add a leading axis."""
    return into(out, _quantile("quantile", x, q, axis, keepdim, interpolation, skips_nan=False))


def nanquantile(
    x: Tensor,
    q: float | Sequence[float] | Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> Tensor:
    """`quantile`, passing over NaN."""
    return _quantile("nanquantile", x, q, axis, keepdim, interpolation, skips_nan=True)
