"""Tensor arrays, and the lists that PIR passes as one value."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import int32, int64
from paddle.jit._control_rows import Rows, size_key, varying_axis
from paddle.jit.upstream.table import rule
from paddle.jit.upstream.values import Known, Size, Sizes, TensorArray, Value
from paddle.tensor._support import normalize_axis


@rule("builtin.combine builtin.split assign assign_array share_data memcpy print")
@rule("memcpy_d2h memcpy_h2d")
def identity(x: Value) -> Value:
    return x


@rule("assign_out")
def overwrite(x: Value, output: Value = None) -> Value:
    return x


@rule("builtin.slice")
def pick(items: Value, index: int) -> Value:
    return items[index]


@rule("create_array")
def create_array() -> TensorArray:
    return TensorArray()


def _length(array: TensorArray) -> Size:
    return len(array.items) if array.packed is None else array.packed.count()


@rule("array_length")
def array_length(array: TensorArray) -> Known:
    return Known([_length(array)], int64)


@rule("array_read slice_array_dense")
def array_read(array: TensorArray, i: Size) -> Tensor:
    return array.items[i] if array.items and isinstance(i, int) else array.rows()[i]


@rule("array_write")
def array_write(array: TensorArray, x: Tensor, i: Size) -> TensorArray:
    count = _length(array)
    if array.packed is None and isinstance(i, int) and 0 <= i <= count:
        return TensorArray((*array.items[:i], x, *array.items[i + 1 :]))
    rows = Rows(x[None][:0]) if array.is_empty else array.rows()
    axis = varying_axis([rows.item_shape(), x.shape])
    if size_key(i) != size_key(count):
        if axis is None:
            _C.require(_C.number(i <= count), "array_write: the index is past the array's end")
            return TensorArray(
                packed=Rows(_C.concat([rows.data[:i], x[None], rows.data[i + 1 :]], 0))
            )
        _C.require(_C.number(i == count), "array_write: items of several shapes must be appended")
    return TensorArray(packed=rows.followed_by(Rows.of(x), axis))


@rule("slice_array")
@rule("slice", first=True)
def slice_array(array: TensorArray, starts: Sizes, ends: Sizes, decrease_axis: Sizes = ()) -> Any:
    if decrease_axis:
        return array_read(array, starts[0])
    span = slice(starts[0], ends[0])
    if array.packed is None and isinstance(span.start, int) and isinstance(span.stop, int):
        return TensorArray(array.items[span])
    return TensorArray(packed=Rows(array.rows().stacked()[span]))


@rule("array_pop")
def array_pop(array: TensorArray, index: int = -1) -> tuple[TensorArray, Tensor]:
    if array.packed is None:
        items = list(array.items)
        item = items.pop(index)
        return TensorArray(tuple(items)), item
    data = array.packed.stacked()
    kept = [data[:index]] if index == -1 else [data[:index], data[index + 1 :]]
    return TensorArray(packed=Rows(_C.concat(kept, 0))), data[index]


@rule("array_to_tensor")
@rule("concat", first=True)
def array_to_tensor(array: TensorArray, axis: Size = 0, use_stack: bool = False) -> Any:
    """Also gives the size of each item along the axis."""
    rows = array.rows()
    axis = normalize_axis("array_to_tensor", axis, len(rows.item_shape()) + use_stack)
    if use_stack:
        size = [*rows.item_shape(), 1][axis]
        return rows.stacked(axis), _C.full([rows.count()], size or 0, int32)
    rows = rows.joined_along(axis)
    assert rows.bounds is not None
    return rows.data, _C.cast(rows.bounds[1:] - rows.bounds[:-1], int32)
