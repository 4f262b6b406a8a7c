"""Pooling: ONNX's operators where they fit, and otherwise gathered windows, an axis at a time."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from paddle.onnx._call import Call
from paddle.onnx._graph import Value
from paddle.onnx._reductions import first_extreme
from paddle.onnx._sizes import is_static, same


class _Windows(NamedTuple):
    """The windows along one axis. Each field has a row for each window."""

    pixels: Value  # positions in the image; a short window repeats its last one
    inside: Value  # which of those are not repeats
    length: Value
    padded_length: Value


def _windows(call: Call, x: Value, axis: int) -> _Windows:
    sizes, size, count = call.sizes, x.shape[axis], call.shape[axis]
    window, extent = sizes.count_to(count).unsqueeze(1), sizes.scalar(size)
    if call["adaptive"]:
        begin, end = window * extent / count, ((window + 1) * extent + (count - 1)) / count
        longest = (size + 2 * count - 2) // count
    else:
        longest = call["window"][axis - 2]
        begin = window * call["strides"][axis - 2] - call["pad_before"][axis - 2]
        end = (begin + longest).minimum(extent + call["pad_after"][axis - 2])
    first, stop = (bound.maximum(0).minimum(extent) for bound in (begin, end))
    pixels = first + sizes.count_to(longest)
    return _Windows(pixels.minimum(stop - 1), pixels < stop, stop - first, end - begin)


def _spread(table: Value, x: Value, axis: int) -> Value:
    """A table of windows, ready to broadcast against those gathered along an axis of `x`."""
    return table.unsqueeze(*range(2, x.rank - axis + 1))


def _per_window(column: Value, x: Value, axis: int) -> Value:
    return _spread(column, x, axis).squeeze(1)


def _attributes(call: Call, x: Value) -> dict[str, Any] | None:
    """Those of MaxPool and AveragePool, unless runtimes would refuse them."""
    image, counts = x.shape[2:], call.shape[2:]
    if call["adaptive"]:
        if not is_static(image) or any(a % b for a, b in zip(image, counts, strict=True)):
            return None
        kernel = [a // b for a, b in zip(image, counts, strict=True)]
        return {"kernel_shape": kernel, "strides": kernel, "pads": [0] * 2 * len(image)}
    kernel, strides, before = call["window"], call["strides"], call["pad_before"]
    # Opsets disagree about ceil_mode, so the last window gets its room as padding.
    after = list(call["pad_after"])
    for i, (size, count) in enumerate(zip(image, counts, strict=True)):
        if isinstance(size, int):
            after[i] = max(after[i], (count - 1) * strides[i] + kernel[i] - size - before[i])
        elif call["ceil_mode"]:
            after[i] += strides[i] - 1
    if any(pad >= size for pad, size in zip(before + after, kernel * 2, strict=True)):
        return None
    return {"kernel_shape": kernel, "strides": strides, "pads": before + after}


def _lowest(dtype: str) -> float:
    return float(np.finfo("float64" if dtype == "float64" else "float32").min)


def max_pool(call: Call, x: Value) -> Value | list[Value]:
    image, attributes = x.shape[2:], _attributes(call, x)
    if not call.wanted[1]:
        if attributes:
            return x.op("MaxPool", **attributes)
        if call["adaptive"] and same(math.prod(call.shape[2:]), 1) and x.dtype != "float64":
            return x.op("GlobalMaxPool")
    elif attributes:
        wide = x.widened()
        maxima, flat = call.graph.add("MaxPool", [wide], [wide.dtype, "int64"], **attributes)
        return [maxima.cast(x.dtype), (flat % call.sizes.scalar(math.prod(image))).cast("int32")]
    pixels = call.sizes.reshape(call.sizes.count_to(math.prod(image)), image)
    maxima, positions = x, call.sizes.expand(pixels, x.shape)
    covered = call.graph.constant(True, "bool")
    # From the last axis, so that the first of equal maxima wins.
    for axis in reversed(range(2, x.rank)):
        windows = _windows(call, x, axis)
        gathered = [each.op("Gather", windows.pixels, axis=axis) for each in (maxima, positions)]
        best = first_extreme(gathered[0], axis + 1)
        maxima, positions = (
            each.op("GatherElements", best, axis=axis + 1).squeeze(axis + 1) for each in gathered
        )
        covered = covered & _per_window(windows.length > 0, x, axis)
    return [covered.where(maxima, _lowest(x.dtype)), covered.where(positions, -1).cast("int32")]


def avg_pool(call: Call, x: Value) -> Value:
    attributes = _attributes(call, x)
    if attributes and x.dtype != "float64":
        if call["divisor"]:
            means = x.widened().op("AveragePool", count_include_pad=1, **attributes)
            return (means * (math.prod(call["window"]) / call["divisor"])).cast(x.dtype)
        if call["exclusive"]:
            return x.op("AveragePool", **attributes)
        if attributes["pads"] == call["pad_before"] + call["pad_after"]:
            return x.op("AveragePool", count_include_pad=1, **attributes)
    total, count = x.widened(), call.graph.constant(1)
    for axis in range(2, x.rank):
        windows = _windows(call, x, axis)
        gathered = total.op("Gather", windows.pixels, axis=axis)
        terms = _spread(windows.inside, x, axis).where(gathered, 0)
        total = terms.along("ReduceSum", [axis + 1], keepdims=0)
        length = windows.length if call["exclusive"] else windows.padded_length
        count = count * _per_window(length, x, axis)
    return (total / (call["divisor"] or count.maximum(1).cast(total.dtype))).cast(x.dtype)
