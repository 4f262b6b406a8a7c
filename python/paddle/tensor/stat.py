"""Spread, order statistics and counts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import COMPLEXES, INTEGERS, dtype_name, float32, float64, int64
from paddle.tensor._support import (
    Axes,
    Int,
    flat,
    floating,
    into,
    move_to_end,
    narrowed,
    reduced_axes,
    require_choice,
    require_rank,
    require_same_shape,
    require_tensor,
    widened,
    with_shape,
)
from paddle.tensor.reduction import any

__all__ = [
    "bincount", "histogram", "median", "quantile", "std", "var",
]  # fmt: skip


def _variance(op: str, x: Tensor, axis: Axes, correction: float, keepdim: bool) -> Tensor:
    axes = reduced_axes(op, x, axis)
    wide = widened(x)
    deviations = wide - _C.mean(wide, axes, True)
    if x.dtype in COMPLEXES:
        deviations = _C.abs(deviations)
    degrees_of_freedom = max(math.prod(x.shape[i] for i in axes) - correction, 0)
    return _C.sum(_C.square(deviations), axes, keepdim) / float(degrees_of_freedom)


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


def _sorted_rows(op: str, x: Tensor, axis: Axes, keepdim: bool) -> tuple[Tensor, Tensor]:
    """`x` with the reduced axes merged into a last one, and the order that sorts that axis."""
    axes = reduced_axes(op, x, axis)
    kept = [1 if i in axes else n for i, n in enumerate(x.shape) if keepdim or i not in axes]
    count = math.prod(x.shape[i] for i in axes)
    rows = with_shape(move_to_end(x, axes), [*kept, count])
    if count == 0:
        rows = _C.full([*kept, 1], math.nan, floating(x).dtype, x)
    return rows, _C.argsort(rows, -1, False, -1)


def _ranked(rows: Tensor, order: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """The value of this rank in each row, and its position. A NaN, sorted last, always wins."""
    index = _C.where(any(_C.isnan(rows), -1), order[..., -1], order[..., rank])
    return _C.take_along_axis(rows, index[..., None], -1)[..., 0], index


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
    require_choice("median", "mode", mode, "avg", "min")
    rows, order = _sorted_rows("median", x, axis, keepdim)
    values, index = _ranked(rows, order, (rows.shape[-1] - 1) // 2)
    values_out, index_out = out if isinstance(out, tuple) else (out, None)
    if mode == "avg":
        upper, _ = _ranked(rows, order, rows.shape[-1] // 2)
        values = _between(widened(values), widened(upper), 0.5)
    elif axis is not None:
        return into(values_out, values), into(index_out, index)
    return into(values_out, values)


def _between(low: Tensor, high: Tensor, weight: float) -> Tensor:
    # Unlike low + weight * (high - low), this holds for infinities.
    return low * (1 - weight) + high * weight if weight else low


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
    rules: dict[str, Callable[[float], float]] = {
        "linear": lambda rank: rank,
        "lower": math.floor,
        "higher": math.ceil,
        "nearest": round,
        "midpoint": lambda rank: (math.floor(rank) + math.ceil(rank)) / 2,
    }
    require_choice("quantile", "interpolation", interpolation, *rules)
    given = q.tolist() if isinstance(q, Tensor) else q
    fractions = given if isinstance(given, Sequence) else [given]
    if not fractions or not all(0 <= fraction <= 1 for fraction in fractions):
        raise invalid_argument("quantile", f"q must be in [0, 1], but got {given}")
    rows, order = _sorted_rows("quantile", x, axis, keepdim)
    rows, results = widened(rows), []
    for fraction in fractions:
        rank = rules[interpolation](fraction * (rows.shape[-1] - 1))
        low, high = (_ranked(rows, order, side(rank))[0] for side in (math.floor, math.ceil))
        results.append(_between(low, high, rank % 1))
    return into(out, narrowed(_C.stack(results, 0) if len(results) > 1 else results[0], x))


def _tally(op: str, bins: Tensor, weights: Tensor, length: int) -> Tensor:
    return _C.put(_C.full([length], 0, weights.dtype, weights), weights, [bins], 0, True, op)


def bincount(
    x: Tensor, weights: Tensor | None = None, minlength: Int = 0, name: str | None = None
) -> Tensor:
    """How often each of 0, 1, 2, ... occurs in `x`, or the sum of its weights."""
    require_rank("bincount", "x", x, 1, 1)
    if x.dtype not in INTEGERS:
        raise TypeError(f"bincount: x must hold integers, but is {dtype_name(x.dtype)}")
    low, high = (int(_C.min(x, (), False)), int(_C.max(x, (), False))) if x.size else (0, -1)
    if low < 0 or minlength < 0:
        raise invalid_argument(
            "bincount", f"x and minlength must not be negative, but got {min(low, int(minlength))}"
        )
    if weights is None:
        weights = _C.full(x.shape, 1, int64, x)
    else:
        require_same_shape("bincount", x, weights)
        weights = weights if weights.dtype is float32 else _C.cast(weights, float64)
    return _tally("bincount", _C.cast(x, int64), weights, max(high + 1, int(minlength)))


def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """Counts in equal bins over [min, max], or over the range of the data if those are equal."""
    require_tensor("histogram", "input", input)
    values = flat(_C.cast(input.detach(), float64))
    if min == max and values.size:
        min, max = float(_C.min(values, (), False)), float(_C.max(values, (), False))
    if min == max:
        min, max = min - 1, max + 1
    if bins < 1 or not -math.inf < min < max < math.inf:
        raise invalid_argument(
            "histogram", f"needs bins >= 1 and a finite range, but got {bins} and [{min}, {max}]"
        )
    if weight is not None:
        require_same_shape("histogram", input, weight)
    weights = _C.full(values.shape, 1, int64, values) if weight is None else flat(weight.detach())
    inside = (values >= min) & (values <= max)
    index = _C.minimum(_C.cast((values[inside] - min) * bins / (max - min), int64), bins - 1)
    counts = _tally("histogram", index, weights[inside], bins)
    if density:
        counts = _C.cast(counts, float64)
        counts = counts / (_C.sum(counts, (), False) * ((max - min) / bins))
    return counts if weight is None and not density else _C.cast(counts, float32)
