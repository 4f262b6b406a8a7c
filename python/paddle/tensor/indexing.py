"""Reading and writing at positions that tensors give."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument, out_of_range
from paddle.framework import dtype as dtypes
from paddle.framework.dtype import FLOATS, INTEGERS, int32, int64
from paddle.tensor._sizes import (
    check,
    check_shape,
    check_values,
    doubling,
    possibly,
    same_sizes,
    size_of,
)
from paddle.tensor._support import (
    INEXACT,
    Int,
    Ints,
    flat,
    index_dtype,
    inplace,
    into,
    is_plain_data,
    like,
    normalize_axis,
    pairs_apart,
    require_choice,
    require_rank,
    require_tensor,
    scaled,
)
from paddle.tensor.manipulation import broadcast_shape
from paddle.tensor.search import Runs

__all__ = [
    "gather", "gather_nd", "index_add", "index_add_", "index_fill", "index_fill_", "index_put",
    "index_put_", "index_sample", "index_select", "masked_fill", "masked_fill_", "masked_scatter",
    "masked_scatter_", "masked_select", "multiplex", "put_along_axis", "put_along_axis_", "scatter",
    "scatter_", "scatter_add", "scatter_add_", "scatter_nd", "scatter_nd_add", "scatter_reduce",
    "shard_index", "take", "take_along_axis", "take_along_dim",
]  # fmt: skip


def _index_vector(op: str, index: Tensor, lowest_rank: int) -> Tensor:
    """`index` as a vector, or as a scalar. A single column counts as a vector."""
    require_tensor(op, "index", index)
    index_dtype(op, index.dtype)
    if index.ndim == 2 and possibly(index.shape[1] == 1):
        return _C.reshape(index, index.shape[:1])
    require_rank(op, "index", index, lowest_rank, 1)
    return index


def _invalid_index(function: Callable[..., Tensor], *args: Any) -> Tensor:
    """For the ops to which a bad index is a ValueError."""
    try:
        return function(*args)
    except IndexError as error:
        raise ValueError(str(error).replace("(OutOfRange)", "(InvalidArgument)")) from None


def _or_along_axis(other: Callable[..., Tensor]) -> Callable[[Any], Callable[..., Tensor]]:
    """Sends calls of the form `(input, dim, index, ...)` to `other`."""

    def decorate(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Tensor:
            has_dim = "dim" in kwargs or (len(args) > 1 and isinstance(args[1], int))
            return (other if has_dim else function)(*args, **kwargs)

        return wrapper

    return decorate


def _gather_along(input: Tensor, dim: int, index: Tensor, out: Tensor | None = None) -> Tensor:
    return take_along_axis(input, index, dim, broadcast=False, out=out)


def _scatter_along(
    input: Tensor, dim: int, index: Tensor, src: Any = None, reduce: Any = None, value: Any = None
) -> Tensor:
    values = value if src is None else src
    return put_along_axis(input, index, values, dim, reduce or "assign", broadcast=False)


@_or_along_axis(_gather_along)
def gather(
    x: Tensor,
    index: Tensor,
    axis: Int | None = None,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The slices along `axis` that `index` lists. A 0-D index drops the axis."""
    require_rank("gather", "x", x, 1)
    axis = 0 if axis is None else normalize_axis("gather", axis, x.ndim, out_of_range)
    return into(out, _C.take(x, [_index_vector("gather", index, 0)], axis, "gather"))


@aliases(input="x", dim="axis")
def index_select(
    x: Tensor, index: Tensor, axis: Any = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The slices along `axis` that `index` lists."""
    op = "index_select"
    if isinstance(index, int):  # The order (input, dim, index).
        index, axis = axis, index
    require_rank(op, "x", x, 1)
    axis = normalize_axis(op, axis, x.ndim, out_of_range)
    return into(out, _C.take(x, [_index_vector(op, index, 1)], axis, op))


def _coordinates(op: str, x: Tensor, index: Tensor) -> tuple[Tensor, list[Tensor]]:
    """`x` and an index for each leading axis, from coordinates along the last axis of `index`."""
    require_rank(op, "index", index, 1)
    index_dtype(op, index.dtype)
    depth = operator.index(index.shape[-1])
    if depth > x.ndim:
        raise invalid_argument(
            op, f"index {list(index.shape)} has more coordinates than x {list(x.shape)} has axes"
        )
    if depth == 0:
        return x[None], [_C.full(index.shape[:-1], 0, int64, x)]
    return x, _C.unbind(index, -1)


def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """The slices at the coordinates that lie along the last axis of `index`."""
    require_tensor("gather_nd", "x", x)
    return _invalid_index(_C.take, *_coordinates("gather_nd", x, index), 0, "gather_nd")


def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    """`x` with `updates` added where `gather_nd` would read."""
    require_tensor("scatter_nd_add", "x", x)
    require_tensor("scatter_nd_add", "updates", updates)
    op = "scatter_nd_add"
    target, indices = _coordinates(op, x, index)
    check_shape(op, "updates", updates, [*index.shape[:-1], *x.shape[index.shape[-1] :]])
    result = _C.put(target, updates, indices, 0, True, op)
    return result if target is x else result[0]


def scatter_nd(index: Tensor, updates: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """`scatter_nd_add` into zeros of the given shape."""
    require_tensor("scatter_nd", "updates", updates)
    return scatter_nd_add(_C.full(shape, 0, updates.dtype, updates), index, updates)


@_or_along_axis(_scatter_along)
def scatter(
    x: Tensor,
    index: Tensor,
    updates: Tensor,
    overwrite: bool = True,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`x` with the rows that `index` lists replaced by those of `updates`.

    Of several updates to a row the last counts, or with `overwrite=False` their sum.
    """
    require_tensor("scatter", "updates", updates)
    require_rank("scatter", "x", x, 1)
    index = _index_vector("scatter", index, 0)
    if index.ndim and updates.ndim:
        updates = updates[: size_of(index)]
    check_shape("scatter", "updates", updates, [*index.shape, *x.shape[1:]])
    if not overwrite:
        x = _C.put(x, like(x, 0), [index], 0, False, "scatter")
    return into(out, _C.put(x, updates, [index], 0, not overwrite, "scatter"))


@aliases(input="x", dim="axis", source="value")
def index_add(
    x: Tensor,
    index: Tensor,
    axis: Any,
    value: Tensor,
    alpha: float = 1,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """`x` with alpha * value added to the slices along `axis` that `index` lists."""
    require_tensor("index_add", "x", x)
    require_tensor("index_add", "value", value)
    op = "index_add"
    if isinstance(index, int):  # The order (input, dim, index).
        index, axis = axis, index
    axis, index = normalize_axis(op, axis, x.ndim, out_of_range), _index_vector(op, index, 1)
    check_shape(op, "value", value, [*x.shape[:axis], size_of(index), *x.shape[axis + 1 :]])
    return into(out, _C.put(x, scaled(value, alpha), [index], axis, True, op))


def index_fill(
    x: Tensor, index: Tensor, axis: int, value: float | Tensor, name: str | None = None
) -> Tensor:
    """`x` with the slices along `axis` that `index` lists set to `value`."""
    require_tensor("index_fill", "x", x)
    op = "index_fill"
    axis = normalize_axis(op, axis, x.ndim)
    return _C.put(x, like(x, value), [_index_vector(op, index, 1)], axis, False, op)


def index_put(
    x: Tensor,
    indices: Sequence[Tensor],
    value: Tensor,
    accumulate: bool = False,
    name: str | None = None,
) -> Tensor:
    """`x` after `x[indices] = value`, or after adding `value` there."""
    require_tensor("index_put", "x", x)
    coordinates: list[Tensor] = []
    for index in indices:
        require_tensor("index_put", "index", index)
        if index.dtype is dtypes.bool:
            axis = len(coordinates)
            check_shape("index_put", "a mask", index, x.shape[axis : axis + index.ndim])
            coordinates += _C.unbind(_C.nonzero(index), 1)
        else:
            coordinates.append(index)
    return _C.put(x, like(x, value), coordinates, 0, accumulate, "index_put")


def index_sample(x: Tensor, index: Tensor) -> Tensor:
    """From each row of the matrix `x`, the items that the same row of `index` lists."""
    require_tensor("index_sample", "x", x)
    require_tensor("index_sample", "index", index)
    check(
        "index_sample",
        x.ndim == index.ndim == 2 and x.shape[0] == index.shape[0],
        "needs matrices with equally many rows",
        lambda: f"{list(x.shape)} and {list(index.shape)}",
    )
    return _invalid_index(_C.index_sample, x, index)


def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """Items of the flattened `x`. An index past the ends raises, wraps around or is clipped."""
    require_tensor("take", "x", x)
    require_tensor("take", "index", index)
    require_choice("take", "mode", mode, "raise", "wrap", "clip")
    index_dtype("take", index.dtype)
    if mode != "raise" and possibly(size_of(x) > 0):
        index = index % size_of(x) if mode == "wrap" else _C.clip(index, 0, size_of(x) - 1)
    return _invalid_index(_C.take, flat(x), [index], 0, "take")


def _checked_axis(op: str, x: Tensor, index: Tensor, axis: int) -> int:
    require_tensor(op, "arr", x)
    require_tensor(op, "indices", index)
    if x.ndim != index.ndim:
        raise invalid_argument(
            op,
            f"arr and indices must have one rank, but are {list(x.shape)} and {list(index.shape)}",
        )
    return normalize_axis(op, axis, x.ndim)


def _resized(shape: Sequence[int], axis: int, size: int) -> list[int]:
    return [size if i == axis else n for i, n in enumerate(shape)]


def _needs_broadcast(x: Tensor, index: Tensor, axis: int) -> bool:
    if x.ndim == 0:
        return False
    shape, others = x.shape, index.shape
    shape[axis] = others[axis]
    return same_sizes(shape, others) is not True


@aliases(input="arr", dim="axis")
def take_along_axis(
    arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True, *, out: Tensor | None = None
) -> Tensor:
    """For each place in `indices`, the item of `arr` with the given position along `axis`."""
    axis = _checked_axis("take_along_axis", arr, indices, axis)
    if broadcast and _needs_broadcast(arr, indices, axis):
        shape = broadcast_shape(_resized(arr.shape, axis, 1), indices.shape)
        arr = _C.expand(arr, _resized(shape, axis, arr.shape[axis]))
        indices = _C.expand(indices, shape)
    return into(out, _C.take_along_axis(arr, indices, axis))


def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Tensor | float,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """`arr` with `values` written where `take_along_axis` would read.

    "add", "mul", "mean", "amax" and "amin" combine all values for a place, along with the one
    already there if `include_self` is set.
    """
    op = "put_along_axis"
    require_choice(op, "reduce", reduce, "assign", "add", "mean", *_FOLDS)
    axis = _checked_axis(op, arr, indices, axis)
    values = like(arr, values)
    if broadcast and _needs_broadcast(arr, indices, axis):
        indices = _C.expand(indices, broadcast_shape(_resized(arr.shape, axis, 1), indices.shape))
    if same_sizes(values.shape, shape := indices.shape) is not True:
        if not broadcast and values.ndim == indices.ndim:
            values = values[tuple(map(slice, shape))]
        values = _C.expand(values, shape)
    if reduce == "assign":
        return _C.put_along_axis(arr, indices, values, axis, False)
    if reduce in _FOLDS and _has_fold_kernel(arr, indices, values, axis):
        start = arr if include_self else _without_self(arr, indices, values, axis, _FOLDS[reduce])
        return _C.combine_along_axis(start, _C.cast(indices, int64), values, axis, _FOLDS[reduce])
    if reduce in _FOLDS:
        return _fold_along_axis(arr, indices, values, axis, _FOLDS[reduce], include_self)

    def total(start: Tensor, terms: Tensor) -> Tensor:
        if not include_self:
            start = _C.put_along_axis(
                start, indices, _C.full(terms.shape, 0, terms.dtype, terms), axis, False
            )
        return _C.put_along_axis(start, indices, terms, axis, True)

    if reduce == "add":
        return total(arr, values)
    counts = like(
        arr, total(_C.full(arr.shape, 1, int64, arr), _C.full(values.shape, 1, int64, arr))
    )
    return total(arr, values) / counts if arr.dtype in INEXACT else total(arr, values) // counts


_FOLDS = {"mul": "multiply", "multiply": "multiply", "amax": "maximum", "amin": "minimum"}


def _has_fold_kernel(x: Tensor, index: Tensor, values: Tensor, axis: int) -> bool:
    if not (is_plain_data(x) and is_plain_data(values) and x.place.is_cpu_place() and x.ndim):
        return False
    has_dtypes = (x.dtype in FLOATS or x.dtype in (int32, int64)) and index.dtype in INTEGERS
    return has_dtypes and not _needs_broadcast(x, index, axis)


def _without_self(x: Tensor, index: Tensor, values: Tensor, axis: int, fold: str) -> Tensor:
    """`x` with an item that does not change the fold, wherever a value will go."""
    neutral = like(x, 1) if fold == "multiply" else values
    return _C.put_along_axis(x, index, neutral, axis, False)


def _fold_along_axis(
    x: Tensor, index: Tensor, values: Tensor, axis: int, fold: str, include_self: bool
) -> Tensor:
    """Sorts the values by their destination, and combines each run in log2(length) passes."""
    combine = getattr(_C, fold)
    places = flat(_C.take_along_axis(_C.reshape(_C.iota(x.size, int64, x), x.shape), index, axis))
    order = _C.argsort(places, 0, False, -1)
    places = places[order]
    runs = Runs(places)
    starts, lengths = runs.starts, runs.lengths()

    def step(totals: Tensor, reach: int) -> Tensor:
        head, earlier, later = pairs_apart(totals, 0, reach)
        same = operator.eq(*pairs_apart(places, 0, reach)[1:])
        return _C.concat([head, _C.where(same, combine(earlier, later), later)], 0)

    longest = _C.as_size(_C.max(_C.pad(lengths, 0, 1, 0), (), False))
    totals = doubling(flat(values)[order], longest, step)[starts + lengths - 1]
    places = places[starts]
    if include_self:
        totals = combine(flat(x)[places], totals)
    return _C.reshape(_C.put(flat(x), totals, [places], 0, False, "put_along_axis"), x.shape)


def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """`put_along_axis` without broadcasting, which also takes "sum" and "prod" for `reduce`."""
    reduce = {"sum": "add", "prod": "mul"}.get(reduce, reduce)
    return put_along_axis(input, index, src, dim, reduce, include_self, broadcast=False)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """`input` with each item of `src` added at the position along `dim` that `index` gives."""
    return scatter_reduce(input, dim, index, src, "sum")


def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """Row i of the result is row i of `inputs[index[i]]`."""
    choices, index = _C.stack(inputs, 0), _index_vector("multiplex", index, 1)
    require_rank("multiplex", "each input", inputs[0], 2)
    rows = _C.iota(index.shape[0], int64, index)
    return _invalid_index(_C.take, choices, [index, rows], 0, "multiplex")


def shard_index(
    input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1
) -> Tensor:
    """Each index's place in one of `nshards` equal ranges, or `ignore_value` if it is outside."""
    op = "shard_index"
    require_tensor(op, "input", input)
    index_dtype(op, input.dtype)
    if not 0 <= shard_id < nshards:
        raise invalid_argument(op, f"shard_id must be in [0, {nshards}), but got {shard_id}")
    valid = (input >= 0) & (input < index_num)
    check_values(op, input, valid, f"indices must be in [0, {index_num})")
    size = -(-index_num // nshards)
    return _C.where(input // size == shard_id, input % size, ignore_value)


@aliases(input="x")
def masked_select(
    x: Tensor, mask: Tensor, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The items where `mask` holds, as a vector. The two broadcast."""
    require_tensor("masked_select", "x", x)
    require_tensor("masked_select", "mask", mask)
    if mask.dtype is not dtypes.bool:
        raise invalid_argument("masked_select", f"mask must be bool, but is {mask.dtype}")
    shape = broadcast_shape(x.shape, mask.shape)
    return into(out, flat(_C.expand(x, shape))[flat(_C.expand(mask, shape))])


def masked_fill(x: Tensor, mask: Tensor, value: float | Tensor, name: str | None = None) -> Tensor:
    """`value` where `mask` holds, and `x` elsewhere."""
    require_tensor("masked_fill", "x", x)
    return _C.where(_C.cast(mask, dtypes.bool), like(x, value), x)


def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """`x` with the items of `value`, in order, at the places where `mask` holds."""
    require_tensor("masked_scatter", "x", x)
    require_tensor("masked_scatter", "value", value)
    op = "masked_scatter"
    places = flat(_C.nonzero(flat(_C.expand(mask, x.shape))))
    count, supply = size_of(places), size_of(value)
    need = "value must have an item for each place in mask"
    check(op, supply >= count, need, lambda: f"{supply} for {count}")
    return _C.reshape(_C.put(flat(x), flat(value)[:count], [places], 0, False, op), x.shape)


index_add_ = inplace(index_add)
index_fill_ = inplace(index_fill)
index_put_ = inplace(index_put)
masked_fill_ = inplace(masked_fill)
masked_scatter_ = inplace(masked_scatter)
put_along_axis_ = inplace(put_along_axis)
scatter_ = inplace(scatter)
scatter_add_ = inplace(scatter_add)

take_along_dim = take_along_axis
