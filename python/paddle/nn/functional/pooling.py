"""Pooling. `padding` takes the forms that convolution does; `stride` defaults to the window.

A mask holds the int32 position of each maximum in the flattened spatial axes of its channel.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.nn.functional._arguments import to_channels_last
from paddle.nn.functional._window import (
    Padding,
    Sizes,
    as_image,
    explicit_padding,
    named_padding,
    per_axis,
)
from paddle.tensor._support import (
    require_rank,
)

# None keeps the size of an axis.
OutputSize: TypeAlias = int | Tensor | Sequence[int | Tensor | None]


def _geometry(
    op: str,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Padding,
    ceil_mode: bool,
    channels_last: bool,
) -> tuple[Sequence[int], Sequence[int], Sequence[int], Sequence[int], bool]:
    """The window, strides, padding before and after, and rounding that the core takes."""
    rank = x.ndim - 2
    window = per_axis(op, "kernel_size", kernel_size, rank)
    strides = window if stride is None else per_axis(op, "stride", stride, rank)
    if not isinstance(padding, str):
        before, after = explicit_padding(op, padding, rank, channels_last)
        return window, strides, before, after, ceil_mode
    if ceil_mode and padding.upper() == "VALID":
        raise invalid_argument(op, "ceil_mode=True would pad, which padding='VALID' forbids")
    # SAME has rounded the number of windows up already.
    before, after = named_padding(op, padding, x.shape[2:], window, strides)
    return window, strides, before, after, False


def _max_pool(
    op: str,
    rank: int,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Padding,
    return_mask: bool,
    ceil_mode: bool,
    data_format: str,
) -> Any:
    x, channels_last = as_image(op, x, rank, data_format)
    y, mask = _C.max_pool(
        x, *_geometry(op, x, kernel_size, stride, padding, ceil_mode, channels_last)
    )
    if return_mask:
        return (to_channels_last(y), to_channels_last(mask)) if channels_last else (y, mask)
    return to_channels_last(y) if channels_last else y


def _avg_pool(
    op: str,
    rank: int,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Padding,
    ceil_mode: bool,
    exclusive: bool,
    divisor: float | None,
    data_format: str,
) -> Tensor:
    x, channels_last = as_image(op, x, rank, data_format)
    geometry = _geometry(op, x, kernel_size, stride, padding, ceil_mode, channels_last)
    if divisor is None:
        y = _C.avg_pool(x, *geometry, exclusive, 0)
    elif divisor == 0:
        raise invalid_argument(op, "divisor_override must not be 0")
    elif isinstance(divisor, int) and divisor > 0:
        y = _C.avg_pool(x, *geometry, exclusive, divisor)
    else:
        y = _C.avg_pool(x, *geometry, exclusive, 1) / divisor
    return to_channels_last(y) if channels_last else y


def _output_size(op: str, x: Tensor, output_size: OutputSize) -> list[int]:
    wanted = per_axis(op, "output_size", output_size, x.ndim - 2)
    return [old if new is None else new for old, new in zip(x.shape[2:], wanted, strict=True)]


def _adaptive_avg_pool(
    op: str, rank: int, x: Tensor, output_size: OutputSize, data_format: str
) -> Tensor:
    x, channels_last = as_image(op, x, rank, data_format)
    y = _C.adaptive_avg_pool(x, _output_size(op, x, output_size))
    return to_channels_last(y) if channels_last else y


def _adaptive_max_pool(
    op: str, rank: int, x: Tensor, output_size: OutputSize, return_mask: bool
) -> Any:
    require_rank(op, "x", x, rank + 2, rank + 2)
    y, mask = _C.adaptive_max_pool(x, _output_size(op, x, output_size))
    return (y, mask) if return_mask else y


def max_pool1d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    """The maximum of each window of a sequence, with the mask on request."""
    return _max_pool(
        "max_pool1d", 1, x, kernel_size, stride, padding, return_mask, ceil_mode, "NCL"
    )


def max_pool2d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    """The maximum of each window of an image, with the mask on request."""
    return _max_pool(
        "max_pool2d", 2, x, kernel_size, stride, padding, return_mask, ceil_mode, data_format
    )


def max_pool3d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    """The maximum of each window of a volume, with the mask on request."""
    return _max_pool(
        "max_pool3d", 3, x, kernel_size, stride, padding, return_mask, ceil_mode, data_format
    )


def avg_pool1d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    """The mean of each window of a sequence. `exclusive` leaves padding out of the count."""
    return _avg_pool(
        "avg_pool1d", 1, x, kernel_size, stride, padding, ceil_mode, exclusive, None, "NCL"
    )


def avg_pool2d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The mean of each window of an image. `exclusive` leaves padding out of the count."""
    op = "avg_pool2d"
    return _avg_pool(
        op, 2, x, kernel_size, stride, padding, ceil_mode, exclusive, divisor_override, data_format
    )


def avg_pool3d(
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """The mean of each window of a volume. `exclusive` leaves padding out of the count."""
    op = "avg_pool3d"
    return _avg_pool(
        op, 3, x, kernel_size, stride, padding, ceil_mode, exclusive, divisor_override, data_format
    )


@aliases(input="x")
def adaptive_avg_pool1d(x: Tensor, output_size: OutputSize, name: str | None = None) -> Tensor:
    """The means of the windows that divide a sequence into `output_size` parts."""
    return _adaptive_avg_pool("adaptive_avg_pool1d", 1, x, output_size, "NCL")


@aliases(input="x")
def adaptive_avg_pool2d(
    x: Tensor, output_size: OutputSize, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """The means of the windows that divide an image into `output_size` parts."""
    return _adaptive_avg_pool("adaptive_avg_pool2d", 2, x, output_size, data_format)


@aliases(input="x")
def adaptive_avg_pool3d(
    x: Tensor, output_size: OutputSize, data_format: str = "NCDHW", name: str | None = None
) -> Tensor:
    """The means of the windows that divide a volume into `output_size` parts."""
    return _adaptive_avg_pool("adaptive_avg_pool3d", 3, x, output_size, data_format)


@aliases(input="x", return_indices="return_mask")
def adaptive_max_pool1d(
    x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None
) -> Any:
    """The maxima of the windows that divide a sequence into `output_size` parts."""
    return _adaptive_max_pool("adaptive_max_pool1d", 1, x, output_size, return_mask)


@aliases(input="x", return_indices="return_mask")
def adaptive_max_pool2d(
    x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None
) -> Any:
    """The maxima of the windows that divide an image into `output_size` parts."""
    return _adaptive_max_pool("adaptive_max_pool2d", 2, x, output_size, return_mask)


@aliases(input="x", return_indices="return_mask")
def adaptive_max_pool3d(
    x: Tensor, output_size: OutputSize, return_mask: bool = False, name: str | None = None
) -> Any:
    """The maxima of the windows that divide a volume into `output_size` parts."""
    return _adaptive_max_pool("adaptive_max_pool3d", 3, x, output_size, return_mask)
