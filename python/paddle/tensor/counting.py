"""Histograms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, arithmetic, predicate
from paddle.framework.dtype import INTEGERS, dtype_name, float32, float64, int64
from paddle.tensor._sizes import check, check_shape, check_values, larger, number, size_of, surely
from paddle.tensor._support import (
    Int,
    flat,
    floating,
    like,
    require_rank,
    require_same_shape,
    require_tensor,
)
from paddle.tensor.creation import linspace

__all__ = ["bincount", "histogram", "histogram_bin_edges", "histogramdd"]


def _tally(op: str, bins: Tensor, weights: Tensor | None, length: int) -> Tensor:
    weights = _C.full((), 1, int64, bins) if weights is None else weights
    return _C.put(_C.full([length], 0, weights.dtype, weights), weights, [bins], 0, True, op)


def _tally_inside(
    op: str, bins: Tensor, inside: Tensor, weights: Tensor | None, length: int
) -> Tensor:
    """What is not `inside` goes to a spare bin."""
    return _tally(op, _C.cast(_C.where(inside, bins, length), int64), weights, length + 1)[:-1]


def bincount(
    x: Tensor, weights: Tensor | None = None, minlength: Int = 0, name: str | None = None
) -> Tensor:
    """How often each of 0, 1, 2, ... occurs in `x`, or the sum of its weights."""
    require_rank("bincount", "x", x, 1, 1)
    if x.dtype not in INTEGERS:
        raise TypeError(f"bincount: x must hold integers, but is {dtype_name(x.dtype)}")
    bins, least = _C.cast(x, int64), _C.as_size(minlength)
    check("bincount", least >= 0, "minlength must not be negative", lambda: least)
    is_filled = surely(size_of(bins) > 0)
    if not (is_filled and surely(_C.as_size(_C.min(bins, (), False)) >= 0)):
        check_values("bincount", bins, bins >= 0, "x must not be negative")
    if weights is not None:
        require_same_shape("bincount", x, weights)
        weights = weights if weights.dtype is float32 else _C.cast(weights, float64)
    highest = _C.as_size(_C.max(bins if is_filled else _C.pad(bins, 0, 1, -1), (), False))
    return _tally("bincount", bins, weights, larger(highest + 1, least))


def _range(
    op: str, values: Tensor, bins: int, given: Sequence[float] | None, margin: float
) -> tuple[Any, Any]:
    """The `given` range or that of the values, widened by `margin` if it is a single point."""
    if given is not None or surely(size_of(values) == 0):
        low, high = map(number, given or (0, 0))
    else:
        low, high = _C.min(values, (), False), _C.max(values, (), False)
        low, high = number(_C.cast(low, float64)), number(_C.cast(high, float64))
    check(
        op,
        bins >= 1 and (low <= high) & (high - low < math.inf),
        "needs bins >= 1 and a finite range",
        lambda: f"{bins} and [{low:g}, {high:g}]",
    )
    extra = (low == high) * margin
    return low - extra, high + extra


def _flat_values(op: str, x: Tensor) -> Tensor:
    require_tensor(op, "input", x)
    return flat(_C.cast(x.detach(), float64))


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
    values = _flat_values("histogram", input)
    low, high = _range("histogram", values, bins, None if min == max else (min, max), 1)
    if weight is not None:
        require_same_shape("histogram", input, weight)
        weight = flat(weight.detach())
    index = _C.minimum((values - low) * bins / (high - low), bins - 1)
    counts = _tally_inside("histogram", index, (values >= low) & (values <= high), weight, bins)
    if density:
        counts = _C.cast(counts, float64)
        counts = counts / (_C.sum(counts, (), False) * ((high - low) / bins))
    return counts if weight is None and not density else _C.cast(counts, float32)


def _edges(op: str, values: Tensor, bins: int, given: Sequence[float] | None) -> Tensor:
    low, high = _range(op, values, bins, given, 0.5)
    return _C.transfer(linspace(low, high, bins + 1, float64), values)


def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """The edges of equal bins over [min, max], or over the range of the data if both are 0."""
    op = "histogram_bin_edges"
    require_tensor(op, "input", input)
    edges = _edges(op, input.detach(), bins, None if min == max == 0 else (min, max))
    return _C.cast(edges, _C.get_default_dtype())


@arithmetic
def _finer_cell(cell: Term, edges_passed: Term, count: Term) -> Term:
    """The last bin includes its upper edge."""
    return cell * count + T.minimum(edges_passed, count) - 1


@predicate
def _is_between(x: Term, low: Term, high: Term) -> Term:
    return (x >= low) & (x <= high)


def histogramdd(
    x: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor] = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """The counts in a grid of the points along the last axis of `x`, and the edges of the grid.

    `bins` holds a count or the edges for each coordinate, and `ranges` its low and high ends.
    """
    op = "histogramdd"
    require_rank(op, "x", x, 2)
    x = floating(x.detach())
    columns = _C.unbind(_C.flatten(x, 0, -2), 1)
    specs: Sequence[Any] = [bins] * len(columns) if isinstance(bins, int) else bins
    if not columns or len(specs) != len(columns) or (ranges and len(ranges) != 2 * len(columns)):
        raise invalid_argument(
            op, f"needs bins and two ends for each of {len(columns)} coordinates of the points"
        )
    if weights is not None:
        require_tensor(op, "weights", weights)
        check_shape(op, "weights", weights, x.shape[:-1])
        weights = flat(_C.cast(weights.detach(), float64))

    grid: list[Tensor] = []
    cell: Any = 0
    inside: Any = True
    for axis, (values, spec) in enumerate(zip(columns, specs, strict=True)):
        if not isinstance(spec, Tensor):
            given = ranges[2 * axis : 2 * axis + 2] if ranges else None
            spec = _edges(op, values, spec, given)
        require_rank(op, "bins", spec, 1, 1)
        grid.append(edges := like(x, spec.detach()))
        count = edges.shape[0] - 1
        cell = _finer_cell(cell, _C.searchsorted(edges, values, True), count)
        inside = _is_between(values, edges[0], edges[-1]) & inside
    shape = [edges.shape[0] - 1 for edges in grid]
    counts = _C.reshape(_tally_inside(op, cell, inside, weights, math.prod(shape)), shape)
    if density:
        volumes = _C.full((), 1, float64, x)
        for edges in grid:
            volumes = volumes[..., None] * _C.cast(edges[1:] - edges[:-1], float64)
        counts = _C.cast(counts, float64)
        counts = counts / (_C.sum(counts, (), False) * volumes)
    return like(x, counts), grid
