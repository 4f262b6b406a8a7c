"""Undoing max pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.nn.functional._arguments import (
    require_indices,
    require_shape,
    to_channels_last,
)
from paddle.nn.functional._sizes import holds, items_of
from paddle.nn.functional._window import (
    Padding,
    Sizes,
    as_image,
    explicit_padding,
    per_axis,
)
from paddle.tensor._support import (
    require_tensor,
)


def _max_unpool(
    rank: int,
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Padding,
    data_format: str,
    output_size: Sequence[int] | Tensor | None,
) -> Tensor:
    op = f"max_unpool{rank}d"
    require_tensor(op, "x", x)
    require_shape(op, "indices", indices, x.shape)
    x, channels_last = as_image(op, x, rank, data_format)
    indices, _ = as_image(op, indices, rank, data_format)
    window = per_axis(op, "kernel_size", kernel_size, rank)
    strides = window if stride is None else per_axis(op, "stride", stride, rank)
    before, after = explicit_padding(op, padding, rank, channels_last)
    sizes = [
        (x.shape[i + 2] - 1) * strides[i] + window[i] - before[i] - after[i] for i in range(rank)
    ]
    if output_size is not None:
        given = items_of(output_size)
        if len(given) == rank + 2:
            given = given[1:-1] if channels_last else given[2:]
        wanted = [_C.as_size(size) for size in per_axis(op, "output_size", given, rank)]
        for target, size, step in zip(wanted, sizes, strides, strict=True):
            if not holds(op, (size - step < target) & (target < size + step)):
                raise invalid_argument(
                    op, f"output_size must be within a stride of {sizes}, but got {wanted}"
                )
        sizes = wanted
    require_indices(op, "indices", indices, math.prod(sizes))
    blank = _C.full((*x.shape[:2], math.prod(sizes)), 0, x.dtype, x)
    y = _C.put_along_axis(blank, _C.flatten(indices, 2, -1), _C.flatten(x, 2, -1), 2, False)
    y = _C.reshape(y, (*x.shape[:2], *sizes))
    return to_channels_last(y) if channels_last else y


@aliases(input="x")
def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCL",
    output_size: Sequence[int] | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Puts the maxima of `max_pool1d` back where its mask says, among zeros."""
    return _max_unpool(1, x, indices, kernel_size, stride, padding, data_format, output_size)


@aliases(input="x")
def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCHW",
    output_size: Sequence[int] | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Puts the maxima of `max_pool2d` back where its mask says, among zeros."""
    return _max_unpool(2, x, indices, kernel_size, stride, padding, data_format, output_size)


@aliases(input="x")
def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    data_format: str = "NCDHW",
    output_size: Sequence[int] | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Puts the maxima of `max_pool3d` back where its mask says, among zeros."""
    return _max_unpool(3, x, indices, kernel_size, stride, padding, data_format, output_size)
