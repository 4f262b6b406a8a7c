"""Ops that make, cut, join and index tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from paddle.onnx._call import Call
from paddle.onnx._graph import WIDER, Shape, Value
from paddle.onnx._sizes import (
    Size,
    Sizes,
    broadcast_shape,
    is_empty,
    is_static,
    same,
    same_shape,
    with_size,
)

Ranges = dict[int, tuple[Size, Size, int]]


def _ranges(call: Call, shape: Shape) -> Ranges:
    """The start, count and step for each axis that is not taken whole."""
    ranges = enumerate(zip(call["starts"], call["counts"], call["steps"], strict=True))
    return {
        axis: (start, count, step if not same(count, 1) else 1)
        for axis, (start, count, step) in ranges
        if not (same(start, 0) and same(count, shape[axis]))
    }


def slice_(call: Call, x: Value) -> Value:
    ranges = _ranges(call, x.shape)
    # Of an LSTM's cell states, the last is at hand without all the others.
    if (last := x.made_by("history")) and same_shape(ranges.get(0, ()), (x.shape[0] - 1, 1, 1)):
        x = last[0].shaped(with_size(x.shape, 0, 1))
        del ranges[0]
    return call.sizes.slice(x, ranges)


def split(call: Call, x: Value) -> list[Value]:
    axis, sections = call["axis"], call["sizes"]
    if is_static(sections) and not is_empty(sections):
        return x.split(sections, axis)
    pieces, start = [], 0
    for count in sections:
        pieces.append(call.sizes.narrow(x, axis, start, count))
        start += count
    return pieces


def concat(call: Call, *pieces: Value) -> Value:
    return call.graph.concat([x for x in pieces if not is_empty(x.shape)], call["axis"])


def _updated(sizes: Sizes, x: Value, values: Value, ranges: Ranges) -> Value:
    """`x` with `values` in those ranges, which are handled an axis at a time."""
    if not ranges:
        return sizes.expand(values, x.shape)
    (axis, (start, count, step)), *rest = ranges.items()
    inner = _updated(sizes, sizes.slice(x, {axis: ranges[axis]}), values, dict(rest))
    if step != 1:
        positions = sizes.count_to(count) * step + sizes.scalar(start)
        return _scatter(sizes, x, positions.shaped([count]), inner, axis)
    end = start + count
    pieces = [sizes.narrow(x, axis, 0, start), inner]
    pieces.append(sizes.narrow(x, axis, end, x.shape[axis] - end))
    kept = [piece for piece in pieces if not is_empty(piece.shape)]
    return x.graph.concat(kept, axis).shaped(x.shape)


def slice_update(call: Call, x: Value, values: Value) -> Value:
    if is_empty(call["counts"]):
        return x
    return _updated(call.sizes, x, values.cast(x.dtype), _ranges(call, x.shape))


def unslice(call: Call, x: Value, fill: Value) -> Value:
    fill, ranges = fill.cast(x.dtype), _ranges(call, call.shape)
    if is_empty(x.shape) or any(step != 1 for _, _, step in ranges.values()):
        return slice_update(call, call.sizes.expand(fill, call.shape), x)
    if not ranges:
        return x
    before = call["starts"]
    after = [size - a - b for size, a, b in zip(call.shape, before, x.shape, strict=True)]
    return x.op("Pad", call.sizes.vector(before + after), fill)


def _joint_index(sizes: Sizes, indices: Sequence[Value], shape: Shape) -> Value:
    """The indices side by side along a new last axis, as GatherND takes them."""
    columns = [sizes.expand(index.cast("int64"), shape).unsqueeze(-1) for index in indices]
    return sizes.graph.concat(columns, -1)


def _flat_index(sizes: Sizes, indices: Sequence[Value], indexed: Shape, shape: Shape) -> Value:
    """One index into the indexed axes taken as one. A table keeps the check of each index."""
    if len(indices) == 1:
        return indices[0].cast("int64")
    table = sizes.reshape(sizes.count_to(math.prod(indexed)), indexed)
    return table.op("GatherND", _joint_index(sizes, indices, shape)).shaped(shape)


def _is_own_position(index: Value, axis: int, shape: Shape) -> bool:
    """Whether `index` holds each element's position along an axis of `shape`."""
    if not same_shape(index.shape, with_size([1] * len(shape), axis, shape[axis])):
        return False
    if index.array is not None:
        return np.array_equal(index.array.ravel(), np.arange(index.array.size))
    counted = index.before("reshape")
    return counted.source is not None and counted.source.op == "iota"


def _without_negatives(sizes: Sizes, index: Value, size: Size) -> Value:
    """ONNX counts a negative index from the end, so it moves out of range, which is an error."""
    origin = index.origin()
    if origin.array is not None and (origin.array >= 0).all():
        return index
    if origin.source and origin.source.op in ("iota", "argsort"):
        return index
    index = index.cast("int64")
    return (index < 0).where(sizes.scalar(size), index).shaped(index.shape)


def take(call: Call, x: Value, *indices: Value) -> Value:
    axis, sizes = call["axis"], call.sizes
    if not call["allows_negative"]:
        pairs = zip(indices, x.shape[axis:], strict=False)
        indices = tuple(_without_negatives(sizes, *pair) for pair in pairs)
    if len(indices) == 1:
        return x.op("Gather", indices[0].cast("int64"), axis=axis)
    if len(indices) == x.rank == len(call.shape):
        free = [i for i, index in enumerate(indices) if not _is_own_position(index, i, call.shape)]
        if len(free) == 1:
            index = sizes.expand(indices[free[0]].cast("int64"), call.shape)
            return x.op("GatherElements", index, axis=free[0])
    indexed, trailing = x.shape[axis : axis + len(indices)], x.shape[axis + len(indices) :]
    shape = call.shape[axis : len(call.shape) - len(trailing)]
    if axis == 0:
        return x.op("GatherND", _joint_index(sizes, indices, shape))
    merged = sizes.reshape(x, [*x.shape[:axis], math.prod(indexed), *trailing])
    return merged.op("Gather", _flat_index(sizes, indices, indexed, shape), axis=axis)


def _along(vector: Value, axis: int, rank: int) -> Value:
    """A vector, ready to broadcast along one axis."""
    return vector.unsqueeze(*(other for other in range(rank) if other != axis))


def _scatter(
    sizes: Sizes, x: Value, index: Value, values: Value, axis: int, **attributes: str
) -> Value:
    """Unlike ScatterND, this is ordered in onnxruntime, so the last of equal indices wins."""
    spread = _along(index, axis, x.rank).op("Expand", sizes.vector(values.shape))
    return x.op("ScatterElements", spread, values, axis=axis, **attributes).shaped(x.shape)


def _scatter_add(sizes: Sizes, x: Value, index: Value, values: Value, axis: int) -> Value:
    wide = "float32" if x.dtype == "float16" else WIDER.get(x.dtype, x.dtype)
    graph, total, values = x.graph, x.cast(wide), values.cast(wide)
    if graph.opset >= 16:
        return _scatter(sizes, total, index, values, axis, reduction="add").cast(x.dtype)
    nobody = sizes.full([x.shape[axis]], -1, "int64")

    def any_of(vector: Value) -> Value:
        return vector.op("Size", dtype="int64") > 0

    def add_one_each(total: Value, waiting: Value) -> list[Value]:
        """Of the values that wait for a place, one gets there in each round."""
        places = index.op("Gather", waiting)
        chosen = nobody.op("ScatterElements", places, waiting)
        terms = _along(chosen > -1, axis, x.rank).where(values.op("Gather", chosen, axis=axis), 0)
        waiting = waiting.op("Compress", ~chosen.op("Gather", places).equals(waiting), axis=0)
        return [any_of(waiting), total + terms, waiting]

    everyone = sizes.count_to(index.shape[0]).shaped([None])
    return graph.loop(any_of(everyone), [total, everyone], add_one_each)[0].cast(x.dtype)


def put(call: Call, x: Value, values: Value, *indices: Value) -> Value:
    axis, sizes, shape = call["axis"], call.sizes, broadcast_shape(indices)
    if is_empty(shape):
        return x
    leading, indexed = x.shape[:axis], x.shape[axis : axis + len(indices)]
    trailing, count = x.shape[axis + len(indices) :], math.prod(shape)
    index = sizes.reshape(_flat_index(sizes, indices, indexed, shape), [count])
    values = sizes.expand(values, [*leading, *shape, *trailing])
    values = sizes.reshape(values, [*leading, count, *trailing])
    merged = sizes.reshape(x, [*leading, math.prod(indexed), *trailing])
    write = _scatter_add if call["accumulate"] else _scatter
    return sizes.reshape(write(sizes, merged, index, values, axis).shaped(merged.shape), x.shape)


def nonzero(call: Call, mask: Value) -> Value:
    if mask.rank == 0:
        return mask.unsqueeze(0).op("NonZero", dtype="int64").op("Slice", [0], [0]).transpose(1, 0)
    return mask.op("NonZero", dtype="int64").transpose(1, 0)
