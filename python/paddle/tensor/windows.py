"""Tapers for spectral analysis. A `periodic` one is the symmetric one of one more point, cut."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import float64
from paddle.tensor._sizes import check, larger
from paddle.tensor._support import created, or_default, require_choice
from paddle.tensor.special import i0e

__all__ = ["bartlett_window", "blackman_window", "hamming_window", "hann_window", "kaiser_window"]


def _window(
    op: str,
    shape: Callable[[Tensor], Tensor],
    length: int,
    periodic: bool,
    dtype: Any,
    layout: str | None,
    device: Any,
    requires_grad: bool,
) -> Tensor:
    """Samples `shape`, a function on [-1, 1]."""
    length = _C.as_size(length)
    check(op, length >= 0, "window_length must not be negative", lambda: length)
    require_choice(op, "layout", layout, None, "strided")
    span = larger(length if periodic else length - 1, 1)
    values = shape(_C.iota(length, float64) * 2 / span - 1)
    values = _C.where(_C.number(length) == 1, 1, values)
    return created(_C.cast(values, or_default(dtype)), None, device, requires_grad)


def bartlett_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: Any = "float32",
    layout: str | None = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """A triangle."""

    def shape(t: Tensor) -> Tensor:
        return 1 - _C.abs(t)

    return _window(
        "bartlett_window", shape, window_length, periodic, dtype, layout, device, requires_grad
    )


def blackman_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: Any = "float32",
    layout: str | None = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """Blackman's sum of two cosines."""

    def shape(t: Tensor) -> Tensor:
        return 0.42 + 0.5 * _C.cos(t * math.pi) + 0.08 * _C.cos(t * math.tau)

    return _window(
        "blackman_window", shape, window_length, periodic, dtype, layout, device, requires_grad
    )


def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: Any = "float32",
    layout: str | None = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """One period of a cosine of amplitude `beta`, raised by `alpha`."""

    def shape(t: Tensor) -> Tensor:
        return alpha + beta * _C.cos(t * math.pi)

    return _window(
        "hamming_window", shape, window_length, periodic, dtype, layout, device, requires_grad
    )


def hann_window(
    window_length: int,
    periodic: bool = True,
    *,
    dtype: Any = "float32",
    layout: str | None = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """One period of a cosine, raised so that its ends are 0."""

    def shape(t: Tensor) -> Tensor:
        return 0.5 + 0.5 * _C.cos(t * math.pi)

    return _window(
        "hann_window", shape, window_length, periodic, dtype, layout, device, requires_grad
    )


def kaiser_window(
    window_length: int,
    periodic: bool = True,
    beta: float = 12.0,
    *,
    dtype: Any = "float32",
    layout: str | None = None,
    device: Any = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
) -> Tensor:
    """Kaiser's Bessel window, which narrows as `beta` grows."""

    def shape(t: Tensor) -> Tensor:
        peak = _C.full((), abs(beta), float64, t)
        height = peak * _C.sqrt(1 - t * t)
        return i0e(height) / i0e(peak) * _C.exp(height - peak)

    return _window(
        "kaiser_window", shape, window_length, periodic, dtype, layout, device, requires_grad
    )
