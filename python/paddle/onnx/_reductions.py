"""Reductions, running sums and sorting."""

from __future__ import annotations

import math

import numpy as np

from paddle.onnx._call import Call
from paddle.onnx._graph import FLOATS, WIDER, Value
from paddle.onnx._sizes import is_empty, same


def _reduce(kind: str, call: Call, x: Value) -> Value:
    return x.along(kind, call["axes"], keepdims=int(call["keepdim"]))


def _is_count(x: Value) -> bool:
    """Whether it holds sizes, or bools and bytes, whose sums are small."""
    narrow = x.origin().before("copy")
    is_narrow = narrow.dtype in WIDER and narrow.dtype not in FLOATS
    return is_narrow or bool(narrow.source and narrow.source.op == "size")


def _total(call: Call, x: Value) -> Value:
    """Runtimes add integers in float64, which rounds, so wide ones are added a third at a time."""
    if x.dtype in FLOATS or _is_count(x):
        return _reduce("ReduceSum", call, x)
    rest, base, digits = x.cast("int64"), 2**22, []
    for _ in range(2):
        higher = rest / base
        digits.append(rest - higher * base)
        rest = higher
    total = _reduce("ReduceSum", call, rest)
    for digit in reversed(digits):
        total = total * base + _reduce("ReduceSum", call, digit)
    return total.cast(x.dtype)


def sum_(call: Call, x: Value) -> Value:
    return call.full(0) if is_empty(x.shape) else _total(call, x)


def prod(call: Call, x: Value) -> Value:
    if is_empty(x.shape):
        return call.full(1)
    origin = x.origin().source
    if x.dtype in FLOATS or x.dtype == "bool" or (origin and origin.op == "size"):
        return _reduce("ReduceProd", call, x)
    # Runtimes multiply integers in float64 too, so a loop takes one factor at a time.
    sizes, axes = call.sizes, call["axes"]
    order = [*axes, *(axis for axis in range(x.rank) if axis not in axes)]
    count = math.prod(x.shape[axis] for axis in axes)
    moved = x.transpose(*order).shaped([x.shape[axis] for axis in order]) if x.rank > 1 else x
    factors = sizes.reshape(moved, [count, *call.shape])

    def multiply(product: Value, left: Value) -> list[Value]:
        last = (left - 1).shaped([])
        return [(last > 0).shaped([]), product * factors.op("Gather", last), last]

    left = sizes.scalar(count).shaped([])
    return call.graph.loop(left > 0, [call.full(1), left], multiply)[0]


def mean(call: Call, x: Value) -> Value:
    if is_empty(x.shape):
        return call.full(math.nan if x.dtype in FLOATS else 0)
    count = math.prod(x.shape[axis] for axis in call["axes"])
    # Over the last of three axes it is more likely part of a norm, which runtimes look for.
    is_pooling = x.rank > 3 and call["axes"] == list(range(2, x.rank))
    if is_pooling and x.dtype in ("float16", "float32"):
        return x.op("GlobalAveragePool").squeeze(*([] if call["keepdim"] else call["axes"]))
    if isinstance(count, int) and x.dtype in FLOATS:
        return _reduce("ReduceMean", call, x)
    # ReduceMean leaves open what the mean of nothing is, and how integers round.
    total = _total(call, x.widened() if x.dtype in FLOATS else x.cast("int64"))
    return (total / call.sizes.scalar(count).cast(total.dtype)).cast(x.dtype)


def extreme(kind: str, call: Call, x: Value) -> Value:
    result = _reduce(kind, call, x)
    if x.dtype not in FLOATS:
        return result
    # Runtimes may skip a NaN.
    return _reduce("ReduceMax", call, x.is_nan()).where(math.nan, result)


def sum_to(call: Call, x: Value) -> Value:
    if is_empty(x.shape):
        return call.full(0)
    added = x.rank - len(call.shape)
    units = [axis for axis, size in enumerate(call.shape) if same(size, 1)]
    return x.along("ReduceSum", range(added), keepdims=0).along("ReduceSum", units, keepdims=1)


def cumsum(call: Call, x: Value) -> Value:
    return x.widened().op("CumSum", call.graph.constant(x.rank - 1)).cast(x.dtype)


def first_extreme(x: Value, axis: int, largest: bool = True) -> Value:
    """Its position, in an axis of size 1. NaN is largest."""
    if x.dtype not in FLOATS:
        return x.op("ArgMax" if largest else "ArgMin", dtype="int64", axis=axis)
    if not largest:
        return _sort_keys(x).op("ArgMin", dtype="int64", axis=axis)
    first_nan = x.is_nan().op("ArgMax", dtype="int64", axis=axis)
    has_nan = x.is_nan().op("GatherElements", first_nan, axis=axis)
    return has_nan.where(first_nan, x.op("ArgMax", dtype="int64", axis=axis))


def _sort_keys(x: Value) -> Value:
    """Runtimes put NaN anywhere, so it takes the place of infinity, which moves one down."""
    x = x.widened()
    return x.is_nan().where(math.inf, x.minimum(np.finfo(x.dtype).max))


def argsort(call: Call, x: Value) -> Value:
    count, largest = call["count"], call["descending"]
    if same(count, 1):
        return first_extreme(x, x.rank - 1, largest)
    keys = _sort_keys(x) if x.dtype in FLOATS else x.cast(WIDER.get(x.dtype, x.dtype))
    inputs, dtypes = [keys, call.sizes.item(count)], [keys.dtype, "int64"]
    return call.graph.add("TopK", inputs, dtypes, axis=-1, largest=int(largest))[1]
