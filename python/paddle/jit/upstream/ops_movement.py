"""Operators that create tensors, or move their elements."""

from __future__ import annotations

import math
from typing import Any

import paddle
from paddle import _C
from paddle._C import Dim, Tensor
from paddle.framework.dtype import INTEGERS, DataType, float32, int32, int64
from paddle.jit.upstream.table import public, rule
from paddle.jit.upstream.values import (
    MAX_KNOWN,
    Known,
    Number,
    Size,
    Sizes,
    Tensors,
    Value,
    as_list,
    as_number,
    as_size,
    as_tensor,
    check_pieces,
    constant,
    element,
)
from paddle.tensor._support import normalize_axis

# The end of a slice that has none, in a file.
_ENDLESS = 2**31 - 1

public(
    "",
    """
    flip axis; transpose perm; flatten start_axis stop_axis; broadcast_tensors; meshgrid
    gather_nd; index_select axis; index_sample; masked_select; masked_fill; index_put accumulate
    scatter overwrite; scatter_nd_add; tril diagonal; triu diagonal; diag offset padding_value
    diagonal offset axis1 axis2; diag_embed offset dim1 dim2; multiplex
    """,
)

# Creation


@rule("full full_with_tensor")
def full(value: Number, shape: Sizes, dtype: DataType = float32) -> Value:
    if isinstance(value, int | float):
        value = element(value, dtype)
    elif isinstance(value, Tensor) or dtype not in (int32, int64):
        return _C.full(shape, value, dtype)
    if len(shape) > 1 or not all(type(size) is int and 0 <= size <= MAX_KNOWN for size in shape):
        return _C.full(shape, value, dtype)
    return Known([value] * math.prod(shape), dtype, len(shape))


@rule("full_int_array")
def full_int_array(value: Sizes, dtype: DataType = int64) -> Known:
    return Known(value, dtype)


@rule("full_like")
def full_like(x: Tensor, value: Number = 0, dtype: DataType | None = None) -> Value:
    return full(value, x.shape, dtype or x.dtype)


@rule("full_batch_size_like")
def full_batch_size_like(
    x: Tensor,
    shape: Sizes,
    value: Number = 0,
    dtype: DataType = float32,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
) -> Value:
    sizes = list(shape)
    sizes[output_dim_idx] = x.shape[input_dim_idx]
    return full(value, sizes, dtype)


@rule("empty")
def empty(shape: Sizes, dtype: DataType = float32) -> Value:
    return full(0, shape, dtype)


@rule("assign_value")
def assign_value(
    output: Value = None, shape: Sizes = (), dtype: DataType = float32, values: Any = ()
) -> Value:
    items = [element(value, dtype) for value in as_list(values)]
    if len(shape) <= 1 and math.prod(shape) == len(items) <= MAX_KNOWN:
        return Known(items, dtype, len(shape))
    return constant(items, shape, dtype)


@rule("arange")
def arange(start: Value, end: Number, step: Number, dtype: DataType | None = None) -> Tensor:
    dtype = dtype or (start if isinstance(start, Known) else as_tensor(start)).dtype
    return paddle.arange(as_number(start), end, step, dtype)


@rule("linspace")
def linspace(start: Number, stop: Number, num: Size, dtype: DataType = float32) -> Tensor:
    return paddle.linspace(start, stop, num, dtype)


@rule("eye")
def eye(num_rows: Size, num_columns: Size = -1, dtype: DataType = float32) -> Tensor:
    is_square = isinstance(num_columns, int) and num_columns < 0
    return paddle.eye(num_rows, None if is_square else num_columns, dtype)


@rule("randperm")
def randperm(n: int, dtype: DataType = int64) -> Tensor:
    return paddle.randperm(n, dtype)


@rule("uniform")
def uniform(shape: Sizes, min: Number = -1, max: Number = 1, dtype: DataType = float32) -> Tensor:
    return _C.uniform(shape, min, max, dtype)


@rule("gaussian")
def gaussian(shape: Sizes, mean: float = 0, std: float = 1, dtype: DataType = float32) -> Tensor:
    return _C.normal(shape, mean, std, dtype)


@rule("randint")
def randint(shape: Sizes, low: int, high: int, dtype: DataType = int64) -> Tensor:
    return _C.randint(shape, low, high, dtype)


@rule("multinomial")
def multinomial(x: Tensor, num_samples: Size = 1, replacement: bool = False) -> Tensor:
    return paddle.multinomial(x, num_samples, replacement)


# Shapes


@rule("shape")
def shape32(x: Tensor) -> Known:
    return Known(list(x.shape), int32)


@rule("shape64")
def shape64(x: Tensor) -> Known:
    return Known(list(x.shape), int64)


@rule("numel")
def numel(x: Tensor) -> Known:
    return Known([math.prod(x.shape)], int64, 0)


@rule("reshape")
def reshape(x: Tensor, shape: Sizes) -> Tensor:
    return _C.reshape(x, shape)


@rule("at_least_1d")
def at_least_1d(x: Tensor) -> Tensor:
    return x if x.ndim else _C.reshape(x, [1])


@rule("flatten_to_matrix")
def flatten_to_matrix(x: Tensor, axis: int = 1) -> Tensor:
    return _C.reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


@rule("squeeze")
def squeeze(x: Tensor, axis: Sizes = ()) -> Tensor:
    """An axis that is named, and whose size is unknown, must be 1: the saved rank assumes so."""
    if not x.ndim:
        return x
    named = {normalize_axis("squeeze", one, x.ndim) for one in axis}
    kept = [
        size
        for i, size in enumerate(x.shape)
        if not (i in named if isinstance(size, Dim) else size == 1 and (i in named or not named))
    ]
    is_empty = any(type(size) is int and size == 0 for size in kept)  # `reshape` reads 0 otherwise.
    return _C.squeeze(x, axis) if is_empty else _C.reshape(x, kept)


@rule("unsqueeze")
def unsqueeze(x: Tensor, axis: Sizes) -> Tensor:
    return _C.unsqueeze(x, axis)


@rule("expand")
def expand(x: Tensor, shape: Sizes) -> Tensor:
    return _C.expand(x, shape)


@rule("expand_as")
def expand_as(x: Tensor, y: Tensor | None = None, target_shape: Sizes = ()) -> Tensor:
    return _C.expand(x, target_shape if y is None else y.shape)


@rule("tile")
def tile(x: Tensor, repeat_times: Sizes) -> Tensor:
    return paddle.tile(x, repeat_times)


@rule("tile_as")
def tile_as(x: Tensor, target: Tensor) -> Tensor:
    return paddle.tile(x, [a // b for a, b in zip(target.shape, x.shape, strict=True)])


@rule("roll")
def roll(x: Tensor, shifts: Sizes, axis: Sizes = ()) -> Tensor:
    return paddle.roll(x, shifts, axis or None)


@rule("repeat_interleave repeat_interleave_with_tensor_index")
def repeat_interleave(x: Tensor, repeats: Value, axis: int = 0) -> Tensor:
    return paddle.repeat_interleave(
        x, repeats if type(repeats) is int else as_tensor(repeats), axis
    )


@rule("tril_triu")
def triangle(x: Tensor, lower: bool, diagonal: int = 0) -> Tensor:
    return (paddle.tril if lower else paddle.triu)(x, diagonal)


# Joining and splitting


def _alike(tensors: Tensors) -> Tensors:
    """Releases differ in the width of sums and shapes, so one file's integers may."""
    dtype = tensors[0].dtype
    return [_C.cast(x, dtype) if {x.dtype, dtype} <= INTEGERS else x for x in tensors]


@rule("concat")
def concat(x: Tensors, axis: Size = 0) -> Tensor:
    return _C.concat([at_least_1d(item) for item in _alike(x)], axis)


@rule("stack")
def stack(x: Tensors, axis: int = 0) -> Tensor:
    return _C.stack(_alike(x), axis)


@rule("split")
def split(x: Tensor, sections: Sizes = (), axis: Size = 0, num: int = 0) -> list[Tensor]:
    return list(_C.split(x, sections, axis)) if sections else split_with_num(x, axis, num)


@rule("split_with_num")
def split_with_num(x: Tensor, axis: Size, num: int) -> list[Tensor]:
    check_pieces(num)
    return list(_C.split(x, [x.shape[axis] // num] * num, axis))


@rule("unstack unbind")
def unstack(x: Tensor, axis: int = 0, num: int = 0) -> list[Tensor]:
    check_pieces(num or x.shape[axis])
    if num:
        shape = list(x.shape)
        shape[axis] = num
        x = _C.reshape(x, shape)
    return list(_C.unbind(x, axis))


# Indexing


def span(start: Size, end: Size, step: Size = 1) -> slice:
    """Paddle 2 ends a backward slice at -1 to take the first element."""
    is_backward = isinstance(step, int) and step < 0
    if isinstance(start, int) and (start >= _ENDLESS if is_backward else start == 0):
        start = None
    if isinstance(end, int) and (abs(end) >= _ENDLESS and (end < 0) == is_backward):
        end = None
    if isinstance(end, int) and is_backward and end == -1:
        end = None
    return slice(start, end, step)


def _key(rank: int, axes: Sizes, bounds: list[Sizes], dropped: Sizes) -> list[Any]:
    key: list[Any] = [slice(None)] * rank
    for axis, start, *rest in zip(axes, *bounds, strict=True):
        key[axis] = start if axis in dropped else span(start, *rest)
    return key


@rule("slice")
def part(x: Tensor, starts: Sizes, ends: Sizes, axes: Sizes, decrease_axis: Sizes = ()) -> Tensor:
    return x[tuple(_key(x.ndim, axes, [starts, ends], decrease_axis))]


@rule("strided_slice")
def strided_part(
    x: Tensor, starts: Sizes, ends: Sizes, strides: Sizes, axes: Sizes, decrease_axis: Sizes = ()
) -> Tensor:
    return x[tuple(_key(x.ndim, axes, [starts, ends, strides], decrease_axis))]


@rule("crop")
def crop(x: Tensor, shape: Sizes, offsets: Sizes = ()) -> Tensor:
    return paddle.crop(x, shape, offsets or None)


@rule("set_value_with_tensor")
def set_value_with_tensor(
    x: Tensor,
    value: Tensor | None = None,
    starts: Sizes = (),
    ends: Sizes = (),
    steps: Sizes = (),
    axes: Sizes = (),
    decrease_axes: Sizes = (),
    none_axes: Sizes = (),
    shape: Sizes = (),
    values: Any = (),
) -> Tensor:
    if value is None:
        value = as_tensor(assign_value(None, shape, x.dtype, values))
    result = _C.clone(x)
    target = result[tuple(_key(x.ndim, axes, [starts, ends, steps], decrease_axes))]
    if none_axes:  # They count the axes of the index, of which integers were some.
        for count, axis in enumerate(sorted(none_axes)):
            position = axis - sum(one < axis - count for one in decrease_axes)
            target = _C.unsqueeze(target, [position])
    if value.ndim > target.ndim:
        value = _C.reshape(value, value.shape[value.ndim - target.ndim :])
    _C.assign_(target, value)
    return result


@rule("set_value")
def set_value(
    x: Tensor,
    starts: Sizes,
    ends: Sizes,
    steps: Sizes,
    axes: Sizes,
    decrease_axes: Sizes,
    none_axes: Sizes,
    shape: Sizes,
    values: Any,
) -> Tensor:
    rest = axes, decrease_axes, none_axes, shape, values
    return set_value_with_tensor(x, None, starts, ends, steps, *rest)


@rule("gather")
def gather(x: Tensor, index: Value, axis: Size = 0) -> Tensor:
    if isinstance(index, Known) and not index.ndim:
        return x[(slice(None),) * normalize_axis("gather", axis, x.ndim) + (as_size(index),)]
    return paddle.gather(x, as_tensor(index), axis)


@rule("take_along_axis")
def take_along_axis(x: Tensor, index: Tensor, axis: int) -> Tensor:
    return paddle.take_along_axis(x, index, axis, broadcast=False)


@rule("put_along_axis")
def put_along_axis(
    x: Tensor, index: Tensor, values: Tensor, axis: int, reduce: str, include_self: bool = True
) -> Tensor:
    return paddle.put_along_axis(x, index, values, axis, reduce, include_self, broadcast=False)


@rule("index_add")
def index_add(x: Tensor, index: Tensor, value: Tensor, axis: int = 0) -> Tensor:
    return paddle.index_add(x, index, axis, value)


@rule("pad")
def pad(x: Tensor, pad_value: Number = 0, paddings: Sizes = ()) -> Tensor:
    return _C.pad(x, paddings[::2], paddings[1::2], pad_value)
