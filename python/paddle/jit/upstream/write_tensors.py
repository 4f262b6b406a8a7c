"""Ops that make, cut, join, index and reduce tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle.jit.upstream.write_graph import (
    ANYWHERE,
    FLOATS,
    Call,
    Inexpressible,
    Shape,
    Sizes,
    Value,
    data_type,
    long,
    longs,
)
from paddle.onnx._sizes import Size, broadcast_shape, is_empty, same, same_shape, with_size

# The start, count and step for some axes.
Ranges = dict[int, tuple[Size, Size, int]]

_MOST_SLICED_AXES = 6


def count_to(sizes: Sizes, count: Size) -> Value:
    bounds = [sizes.reshape(sizes.scalar(size), [1]) for size in (0, count, 1)]
    return sizes.graph.op(
        "arange", bounds, "int64", [count], dtype=data_type("int64"), place=ANYWHERE
    )


def full(call: Call, fill: Value) -> Value:
    return call.sizes.expand(fill.cast(call.dtype), call.shape)


def uniform(call: Call, key: Value) -> Value:
    bounds = [call.graph.number(call[name], "float64", [1]) for name in ("location", "extent")]
    shape, dtype = call.sizes.vector(call.shape), data_type(call.dtype)
    return call.op("uniform", shape, *bounds, dtype=dtype, seed=0, place=ANYWHERE)


def normal(call: Call, key: Value) -> Value:
    settings = {"mean": 0.0, "std": 1.0, "seed": 0, "dtype": data_type(call.dtype)}
    draws = call.op("gaussian", call.sizes.vector(call.shape), **settings, place=ANYWHERE)
    return draws * call["extent"] + call["location"]


def randint(call: Call, key: Value) -> Value:
    low, high = call["low"], call["high"]
    if not -(2**31) <= low <= high < 2**31:
        raise Inexpressible("its bounds must fit in 32 bits")
    settings = {"low": low, "high": high, "dtype": data_type("int64"), "place": ANYWHERE}
    shape = call.sizes.vector(call.shape)
    return call.graph.op("randint", [shape], "int64", call.shape, **settings).cast(call.dtype)


def dropout(call: Call, x: Value, key: Value) -> Value:
    bounds = [call.graph.number(bound, "float64", [1]) for bound in (0, 1)]
    inputs = [call.sizes.vector(call.shape), *bounds]
    settings = {"dtype": data_type("float32"), "seed": 0, "place": ANYWHERE}
    draws = call.graph.op("uniform", inputs, "float32", call.shape, **settings)
    dropped = draws.binary("less_than", call["probability"], "bool")
    return call.op("where", dropped, call.sizes.full(call.shape, 0, x.dtype), x * call["scale"])


# Cutting and joining


def _ranges(call: Call, shape: Shape) -> Ranges:
    """Leaves out the axes that are taken whole."""
    ranges = enumerate(zip(call["starts"], call["counts"], call["steps"], strict=True))
    return {
        axis: (start, count, 1 if same(count, 1) else step)
        for axis, (start, count, step) in ranges
        if not (same(start, 0) and same(count, shape[axis]))
    }


def _forwards(sizes: Sizes, ranges: Ranges) -> tuple[list[Value], list[int]]:
    """The starts, ends and steps that walk the ranges forwards, and the axes that this turns."""
    starts, ends, steps = [], [], []
    for start, count, step in ranges.values():
        starts.append(start if step > 0 else start + (count - 1) * step)
        ends.append(starts[-1] + count * abs(step))
        steps.append(abs(step))
    turned = [axis for axis, (_, _, step) in ranges.items() if step < 0]
    return [sizes.vector(each) for each in (starts, ends, steps)], turned


def _flipped(x: Value, axes: list[int]) -> Value:
    return x.op("flip", axis=axes) if axes else x


def cut(sizes: Sizes, x: Value, ranges: Ranges) -> Value:
    if not ranges:
        return x
    if x.rank > _MOST_SLICED_AXES:
        for axis, (start, count, step) in ranges.items():
            positions = count_to(sizes, count) * step + sizes.scalar(start)
            x = x.to(with_size(x.shape, axis, count), "index_select", positions, axis=axis)
        return x
    axes, ((starts, ends, steps), turned) = list(ranges), _forwards(sizes, ranges)
    shape = [ranges[axis][1] if axis in ranges else size for axis, size in enumerate(x.shape)]
    if any(abs(step) > 1 for _, _, step in ranges.values()):
        return _flipped(x.to(shape, "strided_slice", starts, ends, steps, axes=axes), turned)
    flags = {"infer_flags": longs([1] * len(axes)), "decrease_axis": []}
    return _flipped(x.to(shape, "slice", starts, ends, axes=longs(axes), **flags), turned)


def slice_(call: Call, x: Value) -> Value:
    ranges = _ranges(call, x.shape)
    # Of an LSTM's cell states, only the last is at hand.
    if (last := x.made_by("history")) and same_shape(ranges.get(0, ()), (x.shape[0] - 1, 1, 1)):
        (x,) = last
        del ranges[0]
    return cut(call.sizes, x, ranges)


def split(call: Call, x: Value) -> list[Value]:
    pieces, start = [], 0
    for count in call["sizes"]:
        pieces.append(cut(call.sizes, x, {call["axis"]: (start, count, 1)}))
        start += count
    return pieces


def concat(call: Call, *pieces: Value) -> Value:
    kept = [x for x in pieces if not is_empty(x.shape)]
    return call.op("concat", call.graph.combine(kept), call.graph.axis(call["axis"]))


def _updated(sizes: Sizes, x: Value, values: Value, ranges: Ranges) -> Value:
    if is_empty(values.shape):
        return x
    if not ranges:
        return values
    if x.rank > _MOST_SLICED_AXES:
        raise Inexpressible(f"PaddlePaddle writes into tensors of up to {_MOST_SLICED_AXES} axes")
    bounds, turned = _forwards(sizes, ranges)
    axes = {"axes": longs(list(ranges)), "decrease_axes": [], "none_axes": []}
    return x.op("set_value_with_tensor", _flipped(values, turned), *bounds, **axes)


def slice_update(call: Call, x: Value, values: Value) -> Value:
    values = call.sizes.expand(values.cast(x.dtype), call["counts"])
    return _updated(call.sizes, x, values, _ranges(call, x.shape))


def unslice(call: Call, x: Value, fill: Value) -> Value:
    """Not by `pad`, which corrupts memory when the reader has oneDNN on."""
    return slice_update(call, call.sizes.expand(fill.cast(x.dtype), call.shape), x)


def zero_padded(sizes: Sizes, x: Value, before: list[int], after: list[int]) -> Value:
    shape = [a + size + b for a, size, b in zip(before, x.shape, after, strict=True)]
    ranges = {axis: (before[axis], size, 1) for axis, size in enumerate(x.shape)}
    return _updated(sizes, sizes.full(shape, 0, x.dtype), x, ranges)


# Indexing


def _to_front(rank: int, first: int, count: int) -> list[int]:
    """The order that brings a run of axes to the front."""
    return [*range(first, first + count), *range(first), *range(first + count, rank)]


def _from_front(x: Value, first: int, count: int) -> Value:
    return x.transpose(_to_front(x.rank, count, first))


def _flat_indices(sizes: Sizes, indices: Sequence[Value]) -> list[Value]:
    shape = broadcast_shape(indices)
    spread = (sizes.expand(index.cast("int64"), shape) for index in indices)
    return [sizes.reshape(index, [math.prod(shape)]) for index in spread]


def take(call: Call, x: Value, *indices: Value) -> Value:
    axis, sizes, count = call["axis"], call.sizes, len(indices)
    is_table = x.rank == 2 and x.dtype in FLOATS and (axis, count) == (0, 1)
    if is_table and not call["allows_negative"]:
        ids = indices[0].cast("int64")
        return call.op("embedding", ids, x, padding_idx=long(-1), sparse=False)
    flat = _flat_indices(sizes, indices)
    if count == 1:
        picked = x.to(with_size(x.shape, axis, flat[0].shape[0]), "index_select", *flat, axis=axis)
    else:
        x = x.transpose(_to_front(x.rank, axis, count))
        picked = x.to([*flat[0].shape, *x.shape[count:]], "gather_nd", call.graph.stack(flat))
        picked = _from_front(picked, axis, 1)
    return sizes.reshape(picked, call.shape)


def put(call: Call, x: Value, values: Value, *indices: Value) -> Value:
    """Not by `index_put`, whose result keeps what the predictor's last run left in it."""
    axis, sizes, count = call["axis"], call.sizes, len(indices)
    if is_empty(shape := broadcast_shape(indices)):
        return x
    leading, trailing = x.shape[:axis], x.shape[axis + count :]
    indexed, written = x.shape[axis : axis + count], math.prod(shape)
    # A table of the rows' numbers checks each index, and counts negative ones from the end.
    table = sizes.reshape(count_to(sizes, math.prod(indexed)), indexed)
    rows = table.to([written], "gather_nd", call.graph.stack(_flat_indices(sizes, indices)))
    values = sizes.expand(values, [*leading, *shape, *trailing])
    values = sizes.reshape(values, [*leading, written, *trailing])
    merged = sizes.reshape(x, [*leading, math.prod(indexed), *trailing])
    order = _to_front(merged.rank, axis, 1)
    merged, values = (widened(each).transpose(order) for each in (merged, values))
    values = values.op("assign")  # They may be `x` itself, which the reader updates in place.
    if call["accumulate"]:
        merged = merged.op("scatter_nd_add", rows.unsqueeze(1), values)
    else:
        merged = merged.op("scatter", rows, values, overwrite=True)
    return sizes.reshape(_from_front(merged, axis, 1), x.shape).cast(x.dtype)


# Reductions


def widened(x: Value) -> Value:
    """In a dtype that every reduction and scatter has a kernel for."""
    if x.dtype in FLOATS:
        return x if x.dtype == "float64" else x.cast("float32")
    return x.cast("int64")


def reduced(name: str, x: Value, axes: Sequence[int], keepdim: bool) -> Value:
    if not axes:
        return x
    kept = [axis for axis in range(x.rank) if keepdim or axis not in axes]
    shape = [1 if axis in axes else x.shape[axis] for axis in kept]
    further: dict[str, Any] = {"sum": {"dtype": data_type(x.dtype)}, "prod": {"reduce_all": False}}
    return x.to(shape, name, x.graph.ints(axes), keepdim=keepdim, **further.get(name, {}))


def reduce(name: str, call: Call, x: Value) -> Value:
    x = x.cast("float64") if name == "mean" and x.dtype not in FLOATS else widened(x)
    return reduced(name, x, call["axes"], call["keepdim"]).cast(call.dtype)


def sum_to(call: Call, x: Value) -> Value:
    total = reduced("sum", widened(x), range(x.rank - len(call.shape)), False)
    units = [axis for axis, size in enumerate(call.shape) if same(size, 1)]
    return reduced("sum", total, units, True).cast(call.dtype)


def cumsum(call: Call, x: Value) -> Value:
    settings = dict.fromkeys(("flatten", "exclusive", "reverse"), False)
    return widened(x).op("cumsum", call.graph.axis(x.rank - 1), **settings).cast(call.dtype)


def argsort(call: Call, x: Value) -> Value:
    graph, keys, last = call.graph, widened(x), x.rank - 1
    if same(call["count"], 1):
        name = "argmax" if call["descending"] else "argmin"
        settings = {"keepdims": True, "flatten": False, "dtype": data_type("int64")}
        return call.op(name, keys, graph.axis(last), **settings)
    results = [graph.value(dtype, x.shape) for dtype in (keys.dtype, "int64")]
    settings = {"axis": last, "descending": call["descending"], "stable": True}
    _, order = graph.add("argsort", [keys], results, **settings)
    is_whole = same(call.shape[last], x.shape[last])
    return cut(call.sizes, order, {} if is_whole else {last: (0, call.shape[last], 1)})
