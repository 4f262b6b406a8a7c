"""Views of the memory behind a tensor. Strides count elements, and offsets count bytes."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import bool as boolean
from paddle.framework.dtype import int64, numpy_dtype, to_dtype, uint8
from paddle.tensor._support import become, int_list, require_tensor

__all__ = ["as_strided"]


def _may_overlap(shape: list[int], strides: list[int]) -> bool:
    reach = 0
    for stride, size in sorted(zip(map(abs, strides), shape, strict=True)):
        if size > 1 and 0 < stride <= reach:
            return 0 not in shape
        reach += stride * (size - 1)
    return False


def as_strided(
    x: Tensor,
    shape: Sequence[int],
    stride: Sequence[int],
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """A view that begins `offset` bytes into the storage of `x`.

    If it needs a gradient and its positions may share elements, it is a copy.
    """
    require_tensor("as_strided", "x", x)
    shape, strides = int_list(shape), int_list(stride)
    view = _C.as_strided(x, x.dtype, shape, strides, offset)
    if view.stop_gradient or not _may_overlap(shape, strides):
        return view
    index = _C.full((), 0, int64, x)
    for size, step in zip(shape, strides, strict=True):
        index = index[..., None] + _C.iota(size, int64, x) * step
    low, high = int(_C.min(index, (), False)), int(_C.max(index, (), False))
    span = _C.as_strided(x, x.dtype, [high - low + 1], [1], offset + low * x.itemsize)
    return _C.take(span, [index - low], 0, "as_strided")


def view_bytes(x: Tensor, dtype: Any) -> Tensor:
    """The bytes of `x` as another dtype. If their sizes differ, the last axis makes up for it."""
    require_tensor("view", "x", x)
    dtype = to_dtype(dtype)
    if dtype is x.dtype:
        return x[...]
    # A bool is a byte that is 0 or 1, and nothing else may be written to it.
    if dtype is boolean:
        return view_bytes(x, uint8) != 0
    x = _C.cast(x, uint8) if x.dtype is boolean else x
    old, new = x.itemsize, numpy_dtype(dtype).itemsize
    offset, shape, strides = _C.byte_offset(x), list(x.shape), x.strides
    if old != new:
        in_bytes = [size * old for size in (*shape[-1:], *strides[:-1])]
        if (
            not shape
            or (strides[-1] != 1 and shape[-1] > 1)
            or any(n % new for n in (offset, *in_bytes))
        ):
            raise invalid_argument(
                "view",
                f"{dtype} needs dense rows that are whole multiples of {new} bytes, but got "
                f"{x.dtype} of shape {shape} and strides {strides}, from byte {offset}",
            )
        shape[-1], *strides = (n // new for n in in_bytes)
        strides.append(1)
    return _C.as_strided(x, dtype, shape, strides, offset)


def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: Sequence[int] | None = None,
    stride: Sequence[int] | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Makes `x` a view of the storage of `source`, as `as_strided` gives it, or else empty.

    Without a shape it is `source` itself, and without strides the shape is laid out densely.
    """
    require_tensor("set_", "x", x)
    if source is None:
        return become(x, _C.full([0], 0, x.dtype, x))
    require_tensor("set_", "source", source)
    if source.dtype is not x.dtype:
        raise invalid_argument("set_", f"source must be {x.dtype}, but is {source.dtype}")
    if shape is None:
        if stride is not None:
            raise invalid_argument("set_", f"the strides {list(stride)} need a shape")
        shape, stride, offset = source.shape, source.strides, offset or _C.byte_offset(source)
    elif stride is None:
        stride = [*itertools.accumulate(int_list(shape)[::-1], operator.mul, initial=1)][-2::-1]
    return become(x, as_strided(source.detach(), shape, stride, offset))
