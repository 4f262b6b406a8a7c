"""Convolution (strictly, cross-correlation) and its transpose.

`padding` is "SAME", "VALID", one count, a count for each spatial axis, a (before, after) pair for
each spatial axis in one flat list, or a nested pair for every axis of x.
"""

from __future__ import annotations

from collections.abc import Sequence

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.nn.functional._arguments import to_channels_last
from paddle.nn.functional._sizes import all_known, holds, truncated
from paddle.nn.functional._window import (
    Padding,
    Sizes,
    as_image,
    explicit_padding,
    named_padding,
    pad_image,
    per_axis,
)
from paddle.tensor._support import (
    require_rank,
)


def _output_padding(
    op: str, output_size: Sizes | Tensor, x: Tensor, weight: Tensor, *geometry: Sequence[int]
) -> list[int]:
    """What a transposed convolution must add to its smallest output to reach `output_size`."""
    require_rank(op, "weight", weight, x.ndim, x.ndim)
    wanted = [truncated(size) for size in per_axis(op, "output_size", output_size, x.ndim - 2)]
    extra = []
    for target, size, extent, stride, before, after, dilation in zip(
        wanted, x.shape[2:], weight.shape[2:], *geometry, strict=True
    ):
        least = (size - 1) * stride + (extent - 1) * dilation + 1 - before - after
        if not holds(op, (least <= target) & (target < least + stride)):
            raise invalid_argument(
                op, f"output_size {wanted} has {target} outside [{least}, {least + stride})"
            )
        extra.append(target - least)
    return extra


def _convolve(
    op: str,
    rank: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Padding,
    dilation: Sizes,
    groups: int,
    data_format: str,
    transpose: tuple[Sizes, Sizes | Tensor | None] | None = None,
) -> Tensor:
    """`transpose` holds the output_padding and output_size of a transposed convolution."""
    x, channels_last = as_image(op, x, rank, data_format)
    strides = per_axis(op, "stride", stride, rank)
    dilations = per_axis(op, "dilation", dilation, rank)
    known = True
    if isinstance(padding, str):
        require_rank(op, "weight", weight, rank + 2, rank + 2)
        before, after = named_padding(op, padding, x.shape[2:], weight.shape[2:], strides)
        if padding.upper() == "SAME":
            # PaddlePaddle defines SAME without dilation, and trained weights depend on that.
            dilations = (1,) * rank
            known = all_known(*before, *after)
    else:
        before, after = explicit_padding(op, padding, rank, channels_last)
    if isinstance(bias, Tensor) and bias.ndim != 1:
        bias = _C.reshape(bias, -1)

    if transpose is None:
        if not known:
            x, before, after = pad_image(x, before, after), (0,) * rank, (0,) * rank
        y = _C.conv(x, weight, bias, strides, before, after, dilations, groups)
    else:
        output_padding, output_size = transpose
        extra = per_axis(op, "output_padding", output_padding, rank)
        if output_size is not None:
            if any(extra):
                raise invalid_argument(
                    op, f"got both output_size {output_size} and output_padding {output_padding}"
                )
            extra = _output_padding(op, output_size, x, weight, strides, before, after, dilations)
        if known and all_known(*extra):
            y = _C.conv_transpose(x, weight, bias, strides, before, after, dilations, groups, extra)
        else:  # Makes the largest output that there could be, and crops it.
            none, most = (0,) * rank, [stride - 1 for stride in strides]
            y = _C.conv_transpose(x, weight, bias, strides, none, none, dilations, groups, most)
            for axis, head, tail in zip(range(2, x.ndim), before, after, strict=True):
                tail += most[axis - 2] - extra[axis - 2]
                y = _C.split(y, (head, y.shape[axis] - head - tail, tail), axis)[1]
            y = _C.clone(y)
    return to_channels_last(y) if channels_last else y


def _conv_nd(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    padding_algorithm: str | None = None,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    channel_dim: int = 1,
    op_type: str = "conv2d",
    use_cudnn: bool = True,
    name: str | None = None,
) -> Tensor:
    """What subclasses of `Conv2D` and `Conv3D` call with the layer's private attributes."""
    require_rank(op_type, "x", x, 3, 5)
    padding = padding if padding_algorithm in (None, "EXPLICIT") else padding_algorithm
    return _convolve(
        op_type, x.ndim - 2, x, weight, bias, stride, padding, dilation, groups, data_format
    )


@aliases(input="x")
def conv1d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """Convolves sequences with a `weight` of [out, in / groups, length]."""
    return _convolve("conv1d", 1, x, weight, bias, stride, padding, dilation, groups, data_format)


@aliases(input="x")
def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Convolves images with a `weight` of [out, in / groups, height, width]."""
    return _convolve("conv2d", 2, x, weight, bias, stride, padding, dilation, groups, data_format)


@aliases(input="x")
def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """Convolves volumes with a `weight` of [out, in / groups, depth, height, width]."""
    return _convolve("conv3d", 3, x, weight, bias, stride, padding, dilation, groups, data_format)


def conv1d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    output_size: Sizes | Tensor | None = None,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """The adjoint of `conv1d`, with a `weight` of [in, out / groups, length]."""
    op, transpose = "conv1d_transpose", (output_padding, output_size)
    return _convolve(
        op, 1, x, weight, bias, stride, padding, dilation, groups, data_format, transpose
    )


def conv2d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    output_size: Sizes | Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The adjoint of `conv2d`, with a `weight` of [in, out / groups, height, width]."""
    op, transpose = "conv2d_transpose", (output_padding, output_size)
    return _convolve(
        op, 2, x, weight, bias, stride, padding, dilation, groups, data_format, transpose
    )


def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
    output_size: Sizes | Tensor | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """The adjoint of `conv3d`, with a `weight` of [in, out / groups, depth, height, width]."""
    op, transpose = "conv3d_transpose", (output_padding, output_size)
    return _convolve(
        op, 3, x, weight, bias, stride, padding, dilation, groups, data_format, transpose
    )
