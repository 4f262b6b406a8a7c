"""Sums, products and extremes: over axes, and running along one."""

from __future__ import annotations

import operator
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, arithmetic, predicate
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import int32, int64
from paddle.tensor._sizes import (
    check,
    check_shape,
    possibly,
    same_sizes,
    size_of,
    surely,
)
from paddle.tensor._support import (
    INEXACT,
    Axes,
    Int,
    along,
    index_dtype,
    inplace,
    into,
    is_plain_data,
    like,
    narrowed,
    normalize_axis,
    one_axis,
    positions,
    require_rank,
    require_tensor,
    scan,
    widened,
)

__all__ = [
    "all", "amax", "amin", "any", "count_nonzero", "cummax", "cummin", "cumprod", "cumprod_",
    "cumsum", "cumsum_", "cumulative_trapezoid", "diff", "logcumsumexp", "logsumexp", "max", "mean",
    "min", "nanmean", "nansum", "prod", "reduce_as", "sum", "trapezoid",
]  # fmt: skip

_SUMMED_AS_INT64 = frozenset({dtypes.bool, int32})
_reduction_aliases = aliases(input="x", dim="axis")


@_reduction_aliases
def sum(
    x: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The sum over `axis`, or over everything. bool and int32 are summed as int64."""
    if dtype is None:
        if getattr(x, "dtype", None) in _SUMMED_AS_INT64:
            x = _C.cast(x, int64)
    elif isinstance(dtype, bool):  # sum(x, axis, keepdim), in the order of the other reductions.
        return sum(x, axis, None, dtype, out=out)
    else:
        x = _C.cast(x, dtype)
    return into(out, _C.sum(x, () if axis is None else axis, keepdim))


@_reduction_aliases
def mean(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: Any = None,
    out: Tensor | None = None,
) -> Tensor:
    """The mean over `axis`, or over everything."""
    if dtype is not None:
        x = _C.cast(x, dtype)
    return into(out, _C.mean(x, () if axis is None else axis, keepdim))


@_reduction_aliases
def prod(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    dtype: Any = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The product over `axis`, or over everything."""
    if dtype is not None:
        x = _C.cast(x, dtype)
    return into(out, _C.prod(x, () if axis is None else axis, keepdim))


def max(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The largest value over `axis`, or over everything. Ties share the gradient."""
    return _C.max(x, () if axis is None else axis, keepdim)


def min(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """The smallest value over `axis`, or over everything. Ties share the gradient."""
    return _C.min(x, () if axis is None else axis, keepdim)


@_reduction_aliases
def amax(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The same as `max`."""
    return into(out, max(x, axis, keepdim))


@_reduction_aliases
def amin(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The same as `min`."""
    return into(out, min(x, axis, keepdim))


def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """`x` summed down to the shape of `target`, which must broadcast to that of `x`."""
    require_tensor("reduce_as", "target", target)
    require_rank("reduce_as", "x", x, target.ndim)
    shape = [1] * (x.ndim - target.ndim) + target.shape
    axes = [axis for axis, size in enumerate(shape) if surely(size == 1)]
    total = sum(x[None], [0] + [axis + 1 for axis in axes], None, True)[0]
    need = "target must broadcast to x"
    holds = same_sizes(total.shape, shape)
    check("reduce_as", holds, need, lambda: f"{list(target.shape)} and {list(x.shape)}")
    return _C.reshape(total, target.shape)


def count_nonzero(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """How many values along `axis`, or in all, are not 0."""
    return sum(_C.cast(x, dtypes.bool), axis, None, keepdim)


@_reduction_aliases
def any(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Whether some value is non-zero."""
    truths = _C.cast(x, dtypes.bool)
    # The maximum is quicker than a count, but is not defined for no values.
    if possibly(size_of(truths) == 0):
        return into(out, count_nonzero(truths, axis, keepdim) > 0)
    return into(out, max(truths, axis, keepdim))


@_reduction_aliases
def all(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Whether every value is non-zero."""
    truths = _C.cast(x, dtypes.bool)
    if possibly(size_of(truths) == 0):
        return into(out, count_nonzero(~truths, axis, keepdim) == 0)
    return into(out, min(truths, axis, keepdim))


@arithmetic
def _without_nan(x: Term) -> Term:
    return T.where(T.isnan(x), 0, x)


def nansum(
    x: Tensor, axis: Axes = None, dtype: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """`sum`, passing over NaN."""
    require_tensor("nansum", "x", x)
    return sum(_without_nan(x), axis, dtype, keepdim)


def nanmean(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """`mean`, passing over NaN."""
    require_tensor("nanmean", "x", x)
    total = nansum(widened(x), axis, None, keepdim)
    return narrowed(total / count_nonzero(~_C.isnan(x), axis, keepdim).astype(total.dtype), x)


@_reduction_aliases
def logsumexp(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """log(sum(exp(x))), without overflow."""
    require_tensor("logsumexp", "x", x)
    wide = widened(x)
    peak = (sum if surely(size_of(x) == 0) else max)(wide.detach(), axis, keepdim=True)
    peak = _C.where(_C.isfinite(peak), peak, 0)
    result = _C.log(sum(_C.exp(wide - peak), axis, None, True)) + peak
    return into(out, narrowed(result if keepdim else sum(result, axis), x))


@_reduction_aliases
def cumsum(
    x: Tensor,
    axis: Int | None = None,
    dtype: Any = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The running sum along `axis`, or along the flattened tensor. Integers give int64."""
    source, position = one_axis("cumsum", x, axis)
    if dtype is None:
        dtype = x.dtype if x.dtype in INEXACT else int64
    return into(out, _ranked_like(_C.cumsum(_C.cast(source, dtype), position), x, axis))


def _ranked_like(result: Tensor, x: Tensor, axis: Int | None) -> Tensor:
    """Undoes what `one_axis` does to a 0-D tensor."""
    return result if x.ndim or axis is None else result[0]


@aliases(input="x")
def cumprod(
    x: Tensor,
    dim: Int | None = None,
    *,
    dtype: Any = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The running product along `dim`, or along the flattened tensor."""
    source, axis = one_axis("cumprod", x if dtype is None else _C.cast(x, dtype), dim)
    products = scan(widened(source) if source.dtype in INEXACT else source, axis, "multiply")
    return into(out, _ranked_like(narrowed(products, source), x, dim))


def cumprod_(
    x: Tensor, dim: Int | None = None, dtype: Any = None, name: str | None = None
) -> Tensor:
    """`cumprod`, in place."""
    return inplace(cumprod)(x, dim, dtype=dtype)


def logcumsumexp(
    x: Tensor, axis: Int | None = None, dtype: Any = None, name: str | None = None
) -> Tensor:
    """log(cumsum(exp(x))), without overflow."""
    source, position = one_axis("logcumsumexp", x if dtype is None else _C.cast(x, dtype), axis)
    return _ranked_like(narrowed(scan(widened(source), position, "logaddexp"), source), x, axis)


@predicate
def _sets_record(x: Term, extreme: Term) -> Term:
    return (x == extreme) | T.isnan(x)


def _running_extreme(
    op: str, pick: str, x: Tensor, axis: Int | None, dtype: Any
) -> tuple[Tensor, Tensor]:
    source, position = one_axis(op, x, axis)
    values = scan(source.detach(), position, pick)
    records = _C.where(_sets_record(source, values), positions(source, position), 0)
    index = scan(records, position, "maximum")
    if not is_plain_data(source):
        values = _C.take_along_axis(source, index, position)
    if dtype != "int64":
        index = _C.cast(index, index_dtype(op, dtype))
    return _ranked_like(values, x, axis), _ranked_like(index, x, axis)


def cummax(
    x: Tensor, axis: Int | None = None, dtype: Any = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The running maximum, and the latest position at which it was seen."""
    return _running_extreme("cummax", "maximum", x, axis, dtype)


def cummin(
    x: Tensor, axis: Int | None = None, dtype: Any = "int64", name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The running minimum, and the latest position at which it was seen."""
    return _running_extreme("cummin", "minimum", x, axis, dtype)


@_reduction_aliases
def diff(
    x: Tensor,
    n: int = 1,
    axis: Int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The differences between neighbours along `axis`, taken `n` times."""
    require_rank("diff", "x", x, 1)
    if n < 1:
        raise invalid_argument("diff", f"n must be at least 1, but got {n}")
    axis = normalize_axis("diff", axis, x.ndim)
    if prepend is not None or append is not None:
        x = _C.concat([part for part in (prepend, x, append) if part is not None], axis)
    difference = operator.ne if x.dtype is dtypes.bool else operator.sub
    for _ in range(n):
        x = difference(along(x, axis, slice(1, None)), along(x, axis, slice(-1)))
        if surely(x.shape[axis] == 0):
            break
    return into(out, x)


def _trapezoids(op: str, y: Tensor, x: Tensor | None, dx: Any, axis: int) -> Tensor:
    """The area between each pair of neighbours."""
    require_rank(op, "y", y, 1)
    axis = normalize_axis(op, axis, y.ndim)
    wide = widened(y)
    if x is not None:
        if dx is not None:
            raise invalid_argument(op, "takes x or dx, but got both")
        require_rank(op, "x", x, 1)
        if x.ndim == 1:
            check_shape(op, "x", x, [y.shape[axis]])
            x = x[(..., *[None] * (y.ndim - axis - 1))]
        dx = diff(like(wide, x), axis=axis - y.ndim)
    sums = along(wide, axis, slice(-1)) + along(wide, axis, slice(1, None))
    return sums * (0.5 if dx is None else like(wide, dx) / 2)


def trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    dx: float | Tensor | None = None,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """The integral of samples `y`, taken at `x` or `dx` apart, by the trapezoid rule."""
    return narrowed(_C.sum(_trapezoids("trapezoid", y, x, dx, axis), axis, False), y)


def cumulative_trapezoid(
    y: Tensor,
    x: Tensor | None = None,
    dx: float | Tensor | None = None,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """`trapezoid` up to each sample after the first."""
    return narrowed(_C.cumsum(_trapezoids("cumulative_trapezoid", y, x, dx, axis), axis), y)


cumsum_ = inplace(cumsum)
