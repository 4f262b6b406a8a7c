"""Sorting, and finding positions."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple

from paddle import _C
from paddle._aliases import aliases, shortcut
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import int32, int64
from paddle.tensor._sizes import (
    check,
    repeat_while,
    same_sizes,
    size_of,
    smaller,
    surely,
)
from paddle.tensor._support import (
    Int,
    along,
    flat,
    index_dtype,
    into,
    move_to_end,
    one_axis,
    positions,
    require_choice,
    require_rank,
    require_tensor,
    scan,
)
from paddle.tensor.reduction import any

__all__ = [
    "argmax", "argmin", "argsort", "argwhere", "bucketize", "isin", "kthvalue", "mode", "msort",
    "nonzero", "searchsorted", "sort", "topk", "unique", "unique_consecutive", "where", "where_",
]  # fmt: skip


def _arg_extreme(
    op: str, kernel: Any, x: Tensor, axis: Int | None, keepdim: bool, dtype: Any
) -> Tensor:
    require_tensor(op, "x", x)
    if axis is not None and x.ndim:
        index = kernel(x, operator.index(axis), keepdim)
    else:
        index = kernel(*one_axis(op, x, axis), False)
        index = _C.reshape(index, [1] * x.ndim) if keepdim else index
    return index if dtype == "int64" else _C.cast(index, index_dtype(op, dtype))


@aliases(input="x", dim="axis", keepdims="keepdim")
def argmax(
    x: Tensor,
    axis: Int | None = None,
    keepdim: bool = False,
    dtype: Any = "int64",
    name: str | None = None,
) -> Tensor:
    """The position of the first largest value along `axis`, or in the flattened tensor."""
    return _arg_extreme("argmax", _C.argmax, x, axis, keepdim, dtype)


@aliases(input="x", dim="axis", keepdims="keepdim")
def argmin(
    x: Tensor,
    axis: Int | None = None,
    keepdim: bool = False,
    dtype: Any = "int64",
    name: str | None = None,
) -> Tensor:
    """The position of the first smallest value along `axis`, or in the flattened tensor."""
    return _arg_extreme("argmin", _C.argmin, x, axis, keepdim, dtype)


@aliases(input="x", dim="axis")
def argsort(
    x: Tensor,
    axis: Int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The positions that sort `x`. The sort is always stable, and NaN is largest."""
    order = _C.argsort(*one_axis("argsort", x, axis), descending, -1)
    return order if x.ndim else order[0]


def sort(
    x: Tensor,
    axis: Int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """The values in order along `axis`, with NaN largest."""
    source, axis = one_axis("sort", x, axis)
    values = _C.take_along_axis(source, _C.argsort(source, axis, descending, -1), axis)
    return values if x.ndim else values[0]


def msort(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`sort` along axis 0."""
    return into(out, sort(input, 0))


class TopKRetType(NamedTuple):
    values: Tensor
    indices: Tensor


def _first_k(
    op: str, x: Tensor, k: Int, axis: Int | None, descending: bool
) -> tuple[Tensor, Tensor, int]:
    source, axis = one_axis(op, x, -1 if axis is None else axis)
    count, size = _C.as_size(k), source.shape[axis]
    holds = (count >= 1) & (count <= size)
    check(op, holds, "k must be from 1 to the size of the axis", lambda: f"{count} of {size}")
    return source, _C.argsort(source, axis, descending, count), axis


@aliases(input="x", dim="axis")
def topk(
    x: Tensor,
    k: Int,
    axis: Int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> TopKRetType:
    """The `k` largest or smallest values along `axis`, always in order, and their positions."""
    source, index, axis = _first_k("topk", x, k, axis, largest)
    results = _picked(source, index, axis, x.ndim > 0)
    return TopKRetType(*(results if out is None else map(into, out, results)))


def _picked(x: Tensor, index: Tensor, axis: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    values = _C.take_along_axis(x, index, axis)
    return (values, index) if keepdim else (_C.squeeze(values, (axis,)), _C.squeeze(index, (axis,)))


def kthvalue(
    x: Tensor, k: int, axis: Int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The k-th smallest value along `axis`, counting from 1, and its position."""
    source, order, axis = _first_k("kthvalue", x, k, axis, False)
    return _picked(source, along(order, axis, slice(-1, None)), axis, keepdim and x.ndim > 0)


def mode(
    x: Tensor, axis: Int = -1, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest of the commonest values along `axis`, and its last position."""
    source, axis = one_axis("mode", x, axis)
    order = _C.argsort(source, axis, False, -1)
    ordered, place = _C.take_along_axis(source.detach(), order, axis), positions(source, axis)
    earlier = _C.roll(ordered, (1,), (axis,))
    run_start = scan(_C.where(ordered != earlier, place, 0), axis, "maximum")
    index = _C.take_along_axis(order, _C.argmax(place - run_start, axis, True), axis)
    return _picked(source, index, axis, keepdim and x.ndim > 0)


@aliases(input="x")
def nonzero(x: Tensor, as_tuple: bool = False, *, out: Tensor | None = None) -> Any:
    """The coordinates of the non-zero values: a row for each value, or a vector for each axis."""
    rows = into(out, _C.nonzero(x))
    return tuple(_C.unbind(rows, 1)) if as_tuple else rows


def argwhere(input: Tensor) -> Tensor:
    """The same as `nonzero`."""
    return _C.nonzero(input)


@shortcut(3)
@aliases(input="x", other="y")
def where(
    condition: Tensor,
    x: Tensor | float | None = None,
    y: Tensor | float | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Any:
    """`x` where the condition holds and `y` elsewhere. With neither, `nonzero` as a tuple."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    if x is None or y is None:
        raise invalid_argument("where", "needs both x and y, or neither")
    return into(out, _C.where(condition, x, y))


def where_(
    condition: Tensor, x: Tensor | None = None, y: Tensor | None = None, name: str | None = None
) -> Tensor:
    """`where`, written into `x`."""
    if x is None or y is None:
        raise invalid_argument("where_", "needs both x and y")
    require_tensor("where_", "x", x)
    return _C.assign_(x, _C.where(condition, x, y))


@aliases(input="values")
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    out: Tensor | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the sorted last axis: before its equals, or to their right."""
    require_rank("searchsorted", "sorted_sequence", sorted_sequence, 1)
    require_tensor("searchsorted", "values", values)
    if side is not None:
        require_choice("searchsorted", "side", side, None, "left", "right")
    rows = sorted_sequence
    if rows.ndim > 1:
        check(
            "searchsorted",
            same_sizes(rows.shape[:-1], values.shape[:-1]),
            "all sizes but the last must match",
            lambda: f"{list(rows.shape)} and {list(values.shape)}",
        )
    if sorter is not None:
        rows = _C.take_along_axis(rows, sorter, -1)
    places = _places(rows, values, right if side is None else side == "right")
    return into(out, _C.cast(places, int32) if out_int32 else places)


def _comparable(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    if x.dtype is y.dtype:
        return x, y
    common = int64 if {x.dtype, y.dtype} <= dtypes.INTEGERS else dtypes.float64
    return _C.cast(x, common), _C.cast(y, common)


def _places(rows: Tensor, values: Tensor, right: bool) -> Tensor:
    """One row serves values of any shape."""
    rows, values = _comparable(rows, values)
    if rows.ndim == values.ndim:
        return _C.searchsorted(rows, values, right)
    return _C.reshape(_C.searchsorted(rows, flat(values), right), values.shape)


@aliases(input="x", boundaries="sorted_sequence")
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The bucket of each value, given the sorted boundaries between buckets."""
    require_rank("bucketize", "sorted_sequence", sorted_sequence, 1, 1)
    require_tensor("bucketize", "x", x)
    places = _places(sorted_sequence, x, right)
    return into(out, _C.cast(places, int32) if out_int32 else places)


@aliases(elements="x", test_elements="test_x")
def isin(
    x: Tensor,
    test_x: Tensor,
    assume_unique: bool = False,
    invert: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether each value of `x` occurs in `test_x`."""
    require_tensor("isin", "x", x)
    require_tensor("isin", "test_x", test_x)
    members, values = _comparable(flat(test_x.detach()), flat(x))
    count = size_of(members)
    may_be_empty = not surely(count > 0)
    if may_be_empty:
        members = _C.pad(members, 0, 1 - smaller(count, 1), 0)
    members = _C.take_along_axis(members, _C.argsort(members, 0, False, -1), 0)
    # The first member that is not below a value, or else the last.
    nearest = _C.take_along_axis(members, _C.searchsorted(members[:-1], values, False), 0)
    found = _C.reshape(nearest == values, x.shape)
    if may_be_empty:
        found = found & (count > 0)
    return ~found if invert else found


def _items(op: str, x: Tensor, axis: Any) -> tuple[Tensor, int, Tensor]:
    """`one_axis`, and the items along that axis: a vector, or else the columns of a matrix."""
    source, axis = one_axis(op, x, axis)
    source = source.detach()
    if source.ndim == 1:
        return source, axis, source
    moved = move_to_end(source, [axis])
    *others, count = moved.shape
    return source, axis, _C.reshape(moved, [math.prod(others), count])


class Runs:
    """The runs of equal items of a vector, or of equal columns of a matrix."""

    def __init__(self, items: Tensor) -> None:
        if items.ndim == 1:
            changes = items[1:] != items[:-1]
        else:
            changes = any(items[:, 1:] != items[:, :-1], 0)
        self._is_bound = _C.pad(changes, (smaller(items.shape[-1], 1),), (1,), True)
        self._bounds = flat(_C.nonzero(self._is_bound))
        self.starts = self._bounds[:-1]

    def numbers(self) -> Tensor:
        """Which run each item is in."""
        return _C.cumsum(_C.cast(self._is_bound[:-1], int64), 0) - 1

    def lengths(self) -> Tensor:
        return self._bounds[1:] - self.starts


def _selected(x: Tensor, axis: int, index: Tensor) -> Tensor:
    if x.ndim == 1:
        return _C.take_along_axis(x, index, 0)
    return _C.take(x, [index], axis, "unique")


def _with_extras(op: str, values: Tensor, dtype: Any, extras: list[Tensor]) -> Any:
    if dtype != "int64":
        dtype = index_dtype(op, dtype)
        extras = [_C.cast(extra, dtype) for extra in extras]
    return (values, *extras) if extras else values


def _column_order(columns: Tensor) -> Tensor:
    """Stable sorts, from the last row to the first."""

    def sort_by_row(order: Tensor, row: Any) -> tuple[Tensor, Any]:
        return order[_C.argsort(columns[row][order], 0, False, -1)], row - 1

    rows, count = columns.shape
    order = _C.iota(count, int64, columns)
    if surely(count < 2):
        return order
    return repeat_while(lambda _, row: row >= 0, sort_by_row, order, rows - 1)[0]


def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The distinct values, or slices along `axis`, in order.

    On request also: where each first occurs, which one each item of `x` is, and their counts.
    """
    source, axis, items = _items("unique", x, axis)
    order = _C.argsort(items, 0, False, -1) if items.ndim == 1 else _column_order(items)
    runs = Runs(_selected(items, 1, order))
    first = _selected(order, 0, runs.starts)
    extras = [first] if return_index else []
    if return_inverse:
        extras.append(_C.put_along_axis(order, order, runs.numbers(), 0, False))
    if return_counts:
        extras.append(runs.lengths())
    return _with_extras("unique", _selected(source, axis, first), dtype, extras)


@aliases(input="x", dim="axis")
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    name: str | None = None,
) -> Any:
    """`unique`, merging only equal neighbours and keeping the order."""
    source, axis, items = _items("unique_consecutive", x, axis)
    runs = Runs(items)
    extras = [runs.numbers()] if return_inverse else []
    if return_counts:
        extras.append(runs.lengths())
    return _with_extras("unique_consecutive", _selected(source, axis, runs.starts), dtype, extras)
