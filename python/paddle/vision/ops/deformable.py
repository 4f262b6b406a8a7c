"""Deformable convolution (Dai et al., 2017), and its modulated form (Zhu et al., 2019)."""

from __future__ import annotations

import math
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import int64
from paddle.framework.param_attr import ParamAttrLike
from paddle.nn.functional._window import Sizes, per_axis
from paddle.nn.layer.conv import _ConvNd
from paddle.tensor._support import narrowed, require_rank, widened
from paddle.vision.ops._support import require_shape

_OP = "deform_conv2d"


def _neighbours(at: Tensor, size: int) -> list[tuple[Tensor, Tensor]]:
    """The two pixels around each position, with their weights. Pixel `size` is all outside."""
    low = _C.floor(at.detach())
    return [
        (_C.where((pixel >= 0) & (pixel < size), _C.cast(pixel, int64), size), weight)
        for pixel, weight in ((low, low + 1 - at), (low + 1, at - low))
    ]


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """A convolution whose taps move by `offset`, and are scaled by `mask`.

    At each output position, `offset` has (dy, dx) and `mask` one factor for each deformable
    group and tap of the kernel.
    """
    require_rank(_OP, "x", x, 4, 4)
    batch, channels, *image = x.shape
    if min(groups, deformable_groups) < 1 or channels % groups or channels % deformable_groups:
        raise invalid_argument(
            _OP,
            f"groups and deformable_groups must divide {channels}, "
            f"but got {groups} and {deformable_groups}",
        )
    require_shape(_OP, "weight", weight, None, channels // groups, None, None)
    outputs, _, *window = weight.shape
    strides, pads, dilations = (
        per_axis(_OP, *argument, 2)
        for argument in (("stride", stride), ("padding", padding), ("dilation", dilation))
    )
    if outputs % groups or min(*strides, *dilations) < 1:
        raise invalid_argument(
            _OP,
            f"groups must divide {outputs}, and steps be positive, "
            f"but got {groups}, {stride} and {dilation}",
        )
    sizes = [
        (image[i] + 2 * pads[i] - dilations[i] * (window[i] - 1) - 1) // strides[i] + 1
        for i in (0, 1)
    ]
    taps = deformable_groups * math.prod(window)
    require_shape(_OP, "offset", offset, batch, 2 * taps, *sizes)

    def by_position(values: Tensor, *last: int) -> Tensor:
        """[batch, output row, output column, deformable group, kernel row, kernel column, ...]."""
        values = _C.contiguous(_C.transpose(widened(values), (0, 2, 3, 1)))
        return _C.reshape(values, [batch, *sizes, deformable_groups, *window, *last])

    def resting(axis: int, like: Tensor) -> Tensor:
        origins = _C.iota(sizes[axis], like.dtype, x) * strides[axis] - pads[axis]
        reaches = _C.iota(window[axis], like.dtype, x) * dilations[axis]
        return origins[(..., *[None] * (4 - axis))] + reaches[(..., *[None] * (1 - axis))]

    shifts = _C.unbind(by_position(offset, 2), -1)
    rows, columns = (_neighbours(shifts[i] + resting(i, shifts[i]), image[i]) for i in (0, 1))
    if mask is not None:
        require_shape(_OP, "mask", mask, batch, taps, *sizes)
        factors = by_position(mask)
        rows = [(row, share * factors) for row, share in rows]

    planes = _C.reshape(
        widened(x), [batch, deformable_groups, channels // deformable_groups, *image]
    )
    pixels = _C.pad(_C.transpose(planes, (0, 1, 3, 4, 2)), [0] * 5, [0, 0, 1, 1, 0], 0)
    owners = [
        _C.iota(batch, int64, x)[:, None, None, None, None, None],
        _C.iota(deformable_groups, int64, x)[:, None, None],
    ]
    samples: Any = None
    for row, row_share in rows:
        for column, column_share in columns:
            part = (
                _C.take(pixels, [*owners, row, column], 0, _OP)
                * (row_share * column_share)[..., None]
            )
            samples = part if samples is None else _C.add_(samples, part)

    # With the channels of a group beside its taps, each group is one matrix product.
    count, depth = batch * sizes[0] * sizes[1], math.prod(weight.shape[1:])
    samples = _C.reshape(
        _C.transpose(samples, (0, 1, 2, 4, 5, 3, 6)),
        [count, math.prod(window), groups, channels // groups],
    )
    patches = _C.reshape(_C.transpose(samples, (2, 0, 1, 3)), [groups, count, depth])
    filters = _C.reshape(
        _C.transpose(widened(weight), (0, 2, 3, 1)), [groups, outputs // groups, depth]
    )
    result = _C.reshape(_C.matmul(filters, patches, False, True), [outputs, batch, *sizes])
    result = _C.contiguous(_C.transpose(result, (1, 0, 2, 3)))
    if bias is not None:
        require_shape(_OP, "bias", bias, outputs)
        result = result + bias[:, None, None]
    return narrowed(result, x)


class DeformConv2D(_ConvNd):
    """`deform_conv2d` with its own weight and bias."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            False,
            2,
            stride,
            padding,
            dilation=dilation,
            groups=groups,
            weight_attr=weight_attr,
            bias_attr=bias_attr,
        )
        self._deformable_groups = deformable_groups

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        window = (self._stride, self._padding, self._dilation)
        return deform_conv2d(
            x, offset, self.weight, self.bias, *window, self._deformable_groups, self._groups, mask
        )
