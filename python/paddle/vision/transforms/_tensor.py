"""The operations of `functional` on tensors: [channels, height, width], or a batch of those."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import FLOATS, float64, int32, int64, uint8
from paddle.nn import functional as F
from paddle.tensor._sizes import larger
from paddle.tensor._support import widened

FILTERS = {name: name for name in ("nearest", "bilinear", "bicubic", "area")}
WARP_FILTERS = {name: name for name in ("nearest", "bilinear")}
_LUMA = (0.299, 0.587, 0.114)


def size(img: Tensor) -> tuple[int, int]:
    return img.shape[-2], img.shape[-1]


def span(start: Any, count: Any) -> slice:
    """A slice that never counts from the end."""
    if isinstance(start, numbers.Integral) and start < 0:
        return slice(0, larger(start + count, 0))
    return slice(start, start + count)


def per_channel(values: Any, img: Tensor) -> Tensor:
    """A number, or one for each channel, in a form that broadcasts against `img`."""
    values = values if isinstance(values, Tensor) else _C.from_numpy(np.array(values, "f8"), img)
    return _C.reshape(_C.cast(values, img.dtype), [-1, 1, 1])


def _on_float_batch(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Lets an operation on a batch of floats take any image, and keep its dtype."""

    @functools.wraps(operation)
    def run(img: Tensor, *args: Any) -> Tensor:
        # float32 would round the labels of a mask from 2**24 up.
        wide = _C.cast(img, float64) if img.dtype in (int32, int64) else widened(img)
        result = operation(wide if img.ndim == 4 else wide[None], *args)
        if img.dtype not in FLOATS:
            result = _C.floor((result.clip(0, 255) if img.dtype == uint8 else result) + 0.5)
        return _C.cast(result if img.ndim == 4 else result[0], img.dtype)

    return run


def flip(img: Tensor, axis: int) -> Tensor:
    return img.flip(axis - 2)


def crop(img: Tensor, top: int, left: int, height: int, width: int) -> Tensor:
    return img[..., span(top, height), span(left, width)]


@_on_float_batch
def resize(img: Tensor, height: int, width: int, method: Any) -> Tensor:
    return F.interpolate(img, [height, width], mode=method)


def _padded_positions(count: int, before: int, after: int, mode: str, img: Tensor) -> Tensor:
    positions = _C.iota(before + count + after, int64, img) - before
    if mode == "edge":
        return _C.minimum(_C.maximum(positions, 0), count - 1)
    is_symmetric = mode == "symmetric"
    period = _C.maximum(_C.full((), 2 * is_symmetric - 2, int64, img) + 2 * count, 1)
    phase = positions % period
    return _C.minimum(phase, period - phase - int(is_symmetric))


def pad(img: Tensor, sides: tuple[int, int, int, int], fill: Any, mode: str) -> Tensor:
    left, top, right, bottom = sides
    if mode != "constant":
        rows = _padded_positions(img.shape[-2], top, bottom, mode, img)
        columns = _padded_positions(img.shape[-1], left, right, mode, img)
        return _C.take(img, [rows[:, None], columns], img.ndim - 2, "pad")
    inside = _C.pad(_C.full(size(img), True, "bool", img), [top, left], [bottom, right], False)
    outer = [0] * (img.ndim - 2)
    padded = _C.pad(img, [*outer, top, left], [*outer, bottom, right], 0)
    return _C.where(inside, padded, per_channel(fill, img))


@_on_float_batch
def warp(
    img: Tensor, source: np.ndarray, height: int, width: int, method: Any, fill: Any
) -> Tensor:
    columns = _C.iota(width, img.dtype, img) + 0.5
    rows = _C.iota(height, img.dtype, img)[:, None] + 0.5
    x, y, depth = (a * columns + (b * rows + c) for a, b, c in source.tolist())
    grid = _C.stack([x / depth * 2 / img.shape[3] - 1, y / depth * 2 / img.shape[2] - 1], -1)
    grid = _C.expand(grid, [img.shape[0], -1, -1, -1])
    background = per_channel(fill, img)
    planes = _C.concat([img, paddle.ones_like(img[:, :1])], 1)
    sampled = F.grid_sample(planes, grid, method, align_corners=False)
    return sampled[:, :-1] + (1 - sampled[:, -1:]) * background


def erase(img: Tensor, rows: slice, columns: slice, value: Any, inplace: bool) -> Tensor:
    result = img if inplace else _C.clone(img)
    is_patch = isinstance(value, (Tensor, np.ndarray)) and value.ndim > 1
    result[..., rows, columns] = value if is_patch else per_channel(value, img)
    return result


def _gray(img: Tensor) -> Tensor:
    if img.shape[1] not in (1, 3):
        raise invalid_argument("transforms", f"needs 1 or 3 channels, but got {img.shape[1]}")
    return img if img.shape[1] == 1 else _C.sum(img * per_channel(_LUMA, img), 1, True)


@_on_float_batch
def to_grayscale(img: Tensor, channels: int) -> Tensor:
    return _C.concat([_gray(img)] * channels, 1)


def _blend(img: Tensor, factor: float, base: Callable[[Tensor], Any]) -> Tensor:
    white = 1 if img.dtype in FLOATS else 255
    return _on_float_batch(lambda x: (x * factor + base(x) * (1 - factor)).clip(0, white))(img)


def adjust_brightness(img: Tensor, factor: float) -> Tensor:
    return _blend(img, factor, lambda x: 0)


def adjust_contrast(img: Tensor, factor: float) -> Tensor:
    return _blend(img, factor, lambda x: _C.mean(_gray(x), (1, 2, 3), True))


def adjust_saturation(img: Tensor, factor: float) -> Tensor:
    return _blend(img, factor, _gray)


@_on_float_batch
def adjust_hue(img: Tensor, turn: float) -> Tensor:
    if img.shape[1] != 3:
        return _gray(img)
    red, green, blue = _C.split(img, [1, 1, 1], 1)
    high = _C.maximum(_C.maximum(red, green), blue)
    chroma = high - _C.minimum(_C.minimum(red, green), blue)
    # The hue in sixths of a turn, times the chroma.
    angle = _C.where(high == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    angle = _C.where(high == red, green - blue, angle)
    phase = (
        angle / _C.where(chroma == 0, 1.0, chroma) + 6 * turn + per_channel((5, 3, 1), img)
    ) % 6
    return high - chroma * _C.minimum(phase, 4 - phase).clip(0, 1)
