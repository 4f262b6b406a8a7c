"""Pooling. `padding` takes the forms that convolution does; `stride` defaults to the window.

A mask holds the int32 position of each maximum in the flattened spatial axes of its channel.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import float64, int32, int64
from paddle.nn.functional._arguments import (
    require_floats,
    to_channels_last,
)
from paddle.nn.functional._sizes import all_known, holds
from paddle.nn.functional._unpool import max_unpool1d as max_unpool1d
from paddle.nn.functional._unpool import max_unpool2d as max_unpool2d
from paddle.nn.functional._unpool import max_unpool3d as max_unpool3d
from paddle.nn.functional._window import (
    Padding,
    Sizes,
    as_image,
    explicit_padding,
    named_padding,
    pad_image,
    per_axis,
)
from paddle.tensor._sizes import larger
from paddle.tensor._support import (
    flat,
    narrowed,
    require_rank,
    widened,
)

Ints: TypeAlias = Sequence[int]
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
) -> tuple[Ints, Ints, Ints, Ints, bool]:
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


def _is_global(x: Tensor, window: Ints, before: Ints, after: Ints) -> bool:
    """Whether a window of unknown size is the whole image, as in `avg_pool2d(x, x.shape[2:])`."""
    return not all_known(*window) and not any((*before, *after)) and x.shape[2:] == list(window)


def _pixel_numbers(x: Tensor) -> Tensor:
    """The position of each pixel in the flattened spatial axes, as [1, 1, *spatial]."""
    return _C.reshape(_C.iota(math.prod(x.shape[2:]), int32, x), (1, 1, *x.shape[2:]))


def _captured_max_pool(
    x: Tensor, window: Ints, strides: Ints, before: Ints, after: Ints, ceil_mode: bool
) -> list[Tensor]:
    """`_C.max_pool`, for a window or padding that may depend on the size of the image."""
    none = [0] * len(window)
    if _is_global(x, window, before, after):
        return _C.adaptive_max_pool(x, [1] * len(window))
    if all_known(*before, *after):
        return _C.max_pool(x, window, strides, before, after, ceil_mode)
    y, mask = _C.max_pool(
        pad_image(x, before, after, -math.inf), window, strides, none, none, ceil_mode
    )
    return [y, _C.take(flat(pad_image(_pixel_numbers(x), before, after)), [mask], 0, "max_pool")]


def _captured_avg_pool(
    x: Tensor,
    window: Ints,
    strides: Ints,
    before: Ints,
    after: Ints,
    ceil_mode: bool,
    exclusive: bool,
    divisor: int,
) -> Tensor:
    """`_C.avg_pool`, for a window or padding that may depend on the size of the image."""
    none = [0] * len(window)
    if _is_global(x, window, before, after):
        means = _C.adaptive_avg_pool(x, [1] * len(window))
        return means * (math.prod(window) / divisor) if divisor else means
    if all_known(*before, *after):
        return _C.avg_pool(x, window, strides, before, after, ceil_mode, exclusive, divisor)

    def pool(image: Tensor) -> Tensor:
        padded = pad_image(image, before, after)
        return _C.avg_pool(padded, window, strides, none, none, ceil_mode, False, divisor)

    if divisor or not exclusive:
        return pool(x)
    return pool(x) / pool(_C.full((1, 1, *x.shape[2:]), 1, x.dtype, x))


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
    geometry = _geometry(op, x, kernel_size, stride, padding, ceil_mode, channels_last)
    pool = _C.max_pool if _C.current_capture() is None else _captured_max_pool
    y, mask = pool(x, *geometry)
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
    pool = _C.avg_pool if _C.current_capture() is None else _captured_avg_pool
    if divisor is None:
        y = pool(x, *geometry, exclusive, 0)
    elif divisor == 0:
        raise invalid_argument(op, "divisor_override must not be 0")
    elif isinstance(divisor, int) and divisor > 0:
        y = pool(x, *geometry, exclusive, divisor)
    else:
        y = pool(x, *geometry, exclusive, 1) / divisor
    return to_channels_last(y) if channels_last else y


def _output_size(op: str, x: Tensor, output_size: OutputSize) -> list[int]:
    wanted = per_axis(op, "output_size", output_size, x.ndim - 2)
    pairs = zip(x.shape[2:], wanted, strict=True)
    return [old if new is None else _C.as_size(new) for old, new in pairs]


def _adaptive_windows(x: Tensor, axis: int, count: int) -> tuple[Tensor, Tensor]:
    """Each window's pixels as a column that repeats its last if it is short, and which are real."""
    size = x.shape[axis]
    edges = _C.iota(count + 1, int64, x) * size
    starts, stops = edges[:-1] // count, (edges[1:] + (count - 1)) // count
    pixels = starts + _C.iota((size + count - 1) // count + 1, int64, x)[:, None]
    return _C.minimum(pixels, stops - 1), pixels < stops


def adaptive_means(x: Tensor, counts: Ints) -> Tensor:
    """`_C.adaptive_avg_pool`, for numbers of windows that may be unknown."""
    if all_known(*counts):
        return _C.adaptive_avg_pool(x, counts)
    y = widened(x)
    for axis, count in enumerate(counts, 2):
        pixels, real = _adaptive_windows(x, axis, count)
        real = real[(..., *[None] * (x.ndim - axis - 1))]
        sums = _C.sum(_C.where(real, _C.take(y, [pixels], axis, "pool"), 0), axis, False)
        y = sums / _C.sum(_C.cast(real, y.dtype), 0, False)
    return narrowed(y, x)


def _adaptive_maxima(x: Tensor, counts: Ints) -> list[Tensor]:
    """`_C.adaptive_max_pool`, for numbers of windows that may be unknown."""
    if all_known(*counts):
        return _C.adaptive_max_pool(x, counts)
    results = [x, _C.expand(_pixel_numbers(x), x.shape)]
    for axis in reversed(range(2, x.ndim)):  # Last first, so that a tie goes to the first pixel.
        pixels, _ = _adaptive_windows(x, axis, counts[axis - 2])
        windows = [_C.take(y, [pixels], axis, "pool") for y in results]
        winners = _C.argmax(windows[0], axis, True)
        results = [_C.squeeze(_C.take_along_axis(y, winners, axis), axis) for y in windows]
    return results


def _adaptive_avg_pool(
    op: str, rank: int, x: Tensor, output_size: OutputSize, data_format: str
) -> Tensor:
    x, channels_last = as_image(op, x, rank, data_format)
    y = adaptive_means(x, _output_size(op, x, output_size))
    return to_channels_last(y) if channels_last else y


def _adaptive_max_pool(
    op: str, rank: int, x: Tensor, output_size: OutputSize, return_mask: bool
) -> Any:
    require_rank(op, "x", x, rank + 2, rank + 2)
    y, mask = _adaptive_maxima(x, _output_size(op, x, output_size))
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


def _lp_pool(op: str, rank: int, x: Tensor, p: float, *window: Any, data_format: str) -> Tensor:
    """`window` is the kernel size, stride, padding and ceil_mode."""
    require_floats(op, "x", x)
    kernel_size, stride, padding, ceil_mode = window
    if p == 0:
        raise invalid_argument(op, "norm_type must not be 0")
    if p == math.inf:
        return _max_pool(op, rank, x, kernel_size, stride, padding, False, ceil_mode, data_format)
    powers = widened(x) ** p
    sums = _avg_pool(
        op, rank, powers, kernel_size, stride, padding, ceil_mode, False, 1, data_format
    )
    if p > 1:
        sums = _C.where(sums == 0, 0, sums)  # Stops the root's infinite slope at 0.
    return narrowed(sums ** (1 / p), x)


@aliases(input="x")
def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """sum(x ** p) ** (1 / p) over each window of a sequence, where p is `norm_type`."""
    window = kernel_size, stride, padding, ceil_mode
    return _lp_pool("lp_pool1d", 1, x, norm_type, *window, data_format=data_format)


@aliases(input="x")
def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """sum(x ** p) ** (1 / p) over each window of an image, where p is `norm_type`."""
    window = kernel_size, stride, padding, ceil_mode
    return _lp_pool("lp_pool2d", 2, x, norm_type, *window, data_format=data_format)


def _fractional_windows(x: Tensor, size: int, count: int, extent: int | None, u: Tensor) -> Tensor:
    """The pixels of each window in turn. A window shorter than the others repeats its last."""
    if extent is None:
        ratio, base = size / count, size // count
        u = _C.minimum(u * ((base + 2) / ratio - 1), u * ((size + 1 - base) / ratio - (count - 1)))
    else:
        ratio = (size - extent) / larger(count - 1, 1)
    edges = _C.floor((_C.iota(count + 1, float64, x) + u) * ratio) - _C.floor(u * ratio)
    edges = _C.unsqueeze(_C.cast(edges, int64), 1)
    pixels = edges[:-1] + _C.iota(
        (size + count - 1) // count if extent is None else extent, int64, x
    )
    return flat(
        _C.minimum(_C.minimum(pixels, edges[1:] - 1) if extent is None else pixels, size - 1)
    )


def _fractional_max_pool(
    rank: int,
    x: Tensor,
    output_size: OutputSize,
    kernel_size: Sizes | None,
    random_u: float | None,
    return_mask: bool,
) -> Any:
    """Graham, Fractional Max-Pooling (2015)."""
    op = f"fractional_max_pool{rank}d"
    require_rank(op, "x", x, rank + 2, rank + 2)
    if random_u is None:
        u = _C.uniform((), 0.0, 1.0, float64, x)
    elif 0 < random_u < 1:
        u = _C.full((), random_u, float64, x)
    else:
        raise invalid_argument(op, f"random_u must be in (0, 1), but got {random_u}")
    counts = _output_size(op, x, output_size)
    window = None if kernel_size is None else per_axis(op, "kernel_size", kernel_size, rank)
    origins = _pixel_numbers(x)
    for i, (size, count) in enumerate(zip(x.shape[2:], counts, strict=True)):
        extent = None if window is None else window[i]
        least = 1 if extent is None else extent
        if least < 1 or not holds(op, (count > 0) & (count + least - 1 <= size)):
            raise invalid_argument(op, f"{count} windows of {least} do not fit in {size} pixels")
        pixels = _fractional_windows(x, size, count, extent, u)
        x = _C.take(x, [pixels], i + 2, op)
        origins = _C.take(origins, [pixels], i + 2, op)
    y, mask = _adaptive_maxima(x, counts)
    return (y, _C.take(flat(origins), [mask], 0, op)) if return_mask else y


def fractional_max_pool2d(
    x: Tensor,
    output_size: OutputSize,
    kernel_size: Sizes | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """The maxima of unevenly spaced windows of an image, which tile it without a `kernel_size`.

    `random_u` sets the spacing, and is drawn afresh if it is None.
    """
    return _fractional_max_pool(2, x, output_size, kernel_size, random_u, return_mask)


def fractional_max_pool3d(
    x: Tensor,
    output_size: OutputSize,
    kernel_size: Sizes | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """The maxima of unevenly spaced windows of a volume, which tile it without a `kernel_size`.

    `random_u` sets the spacing, and is drawn afresh if it is None.
    """
    return _fractional_max_pool(3, x, output_size, kernel_size, random_u, return_mask)
