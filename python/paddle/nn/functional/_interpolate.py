"""Resizing images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._formula import T, Term, formula
from paddle._precision import without_autocast
from paddle.framework.dtype import float64, int64
from paddle.nn.functional._arguments import SPATIAL_FORMATS, to_channels_last
from paddle.nn.functional._sizes import holds, items_of, truncated
from paddle.nn.functional._window import as_image
from paddle.nn.functional.pooling import adaptive_means
from paddle.tensor._sizes import larger, same_sizes, surely
from paddle.tensor._support import floating, require_choice, require_rank, widened

Size: TypeAlias = int | Tensor | Sequence[int | Tensor] | None
ScaleFactor: TypeAlias = float | Tensor | Sequence[float] | None

_OP = "interpolate"
# The numbers of spatial axes that each mode takes.
_MODES = {
    "nearest": (1, 2, 3),
    "area": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}


def _cubic_kernel(distances: Term) -> Term:
    """Keys, Cubic convolution interpolation for digital image processing (1981), with a = -0.5."""
    d = T.minimum(T.abs(distances), 2.0)
    return T.where(d < 1, (1.5 * d - 2.5) * d * d + 1, (((d - 5) * d + 8) * d - 4) * -0.5)


@formula
def _antialias_weights(taps: Term, places: Term, stretch: Term, size: Term, cubic: Term) -> Term:
    distances = (taps - places) / stretch
    weights = T.where(cubic, _cubic_kernel(distances), T.relu(1 - T.abs(distances)))
    return T.where((taps >= 0) & (taps < size), weights, 0)


@formula
def _taps(places: Term, reach: Term, offsets: Term) -> Term:
    return T.floor(places + (1 - reach)) + offsets


def _one(x: Tensor) -> Tensor:
    """Keeps a choice between numbers in float64."""
    return _C.full((), 1.0, float64, x)


def _filtered(x: Tensor, count: Any, step: Any, cubic: bool) -> Tensor:
    """Resizes the first axis. The kernel is stretched by the factor of shrinking, so that every
    input pixel counts."""
    size, *others = x.shape
    stretch = _C.maximum(step, _one(x)) if isinstance(step, Tensor) else max(step, 1.0)
    reach = stretch * (2 if cubic else 1)
    places = _C.unsqueeze(_C.scale(_C.iota(count, float64, x), step, (step - 1) / 2), (1,))
    taps = _taps(places, reach, _C.iota(truncated(2 * reach) + 1, float64, x))
    weights = _antialias_weights(taps, places, stretch, size, cubic)
    weights = _C.cast(weights / _C.sum(weights, (1,), True), x.dtype)
    picked = _C.take(_C.flatten(x, 1, -1), [_C.clip(_C.cast(taps, int64), 0, size - 1)], 0, _OP)
    return _C.reshape(_C.unsqueeze(weights, (1,)) @ picked, [count, *others])


def _antialiased(x: Tensor, new: list[Any], steps: list[Any], cubic: bool) -> Tensor:
    y, (_, _, *old) = widened(x), x.shape
    # Each pass moves its axis to the front, where picking copies long rows.
    for i, axis in enumerate((2, 3)):
        y = _C.moveaxis(y, (axis,), (0,))
        if not (surely(new[i] == old[i]) and surely(steps[i] == 1)):
            y = _filtered(y, new[i], steps[i], cubic)
    return _C.cast(_C.clone(_C.transpose(y, (2, 3, 1, 0))), x.dtype)


def _each_axis(argument: str, value: Any, rank: int) -> list[Any]:
    items = items_of(value)
    if not isinstance(items, (list, tuple)):
        items = [items] * rank
    if len(items) != rank:
        raise invalid_argument(
            _OP, f"{argument} needs an entry for each of {rank} spatial axes, but has {len(items)}"
        )
    for item in items:
        if isinstance(item, str) or item is None:
            raise TypeError(f"{_OP}: {argument} must hold numbers, but got {value!r}")
    return list(items)


def _factor(value: Any) -> Any:
    if isinstance(value, Tensor) and _C.is_captured(value):
        return _C.cast(_C.reshape(value.detach(), ()), float64)
    if not 0 < float(value) < math.inf:
        raise invalid_argument(_OP, f"scale_factor must be positive, but got {float(value)}")
    return float(value)


def _scaled_size(size: Any, factor: Any) -> Any:
    if isinstance(factor, float) and (factor * 1024).is_integer():
        # Exact, so a program can still tell that two ways to a size agree.
        numerator, denominator = factor.as_integer_ratio()
        return size * numerator // denominator
    return truncated(size * factor)


def _steps(x: Tensor, new: list[Any], factors: list[Any], align_corners: bool) -> list[Any]:
    """How many of the input's pixels lie between two of the output's, as in `_C.resize`."""
    old = x.shape[2:]
    if align_corners:
        return [(n - 1) / larger(m - 1, 1) for n, m in zip(old, new, strict=True)]
    if not factors:
        return [n / m for n, m in zip(old, new, strict=True)]
    # Factors that are too near 1 to change any size leave the image as it is.
    unchanged, steps = same_sizes(old, new), [1 / factor for factor in factors]
    if isinstance(unchanged, Tensor) and not any(surely((f < 1) | (f >= 2)) for f in factors):
        return [_C.where(unchanged, _one(x), step) for step in steps]
    return steps


@aliases(input="x")
@without_autocast
def interpolate(
    x: Tensor,
    size: Size = None,
    scale_factor: ScaleFactor = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes the spatial axes to `size`, or by `scale_factor`.

    `mode` is "nearest", "linear", "bilinear", "trilinear", "bicubic" or "area". The input and the
    output cover the same area, unless `align_corners` lines up the centres of their first and last
    pixels, or in the linear modes `align_mode=1` lines up those of the first alone.
    Pixels are placed by `scale_factor` itself, or with `recompute_scale_factor` by the ratio of the
    rounded sizes. `antialias` widens a bilinear or bicubic kernel to shrink an image.
    """
    require_rank(_OP, "x", x, 3, 5)
    rank, mode = x.ndim - 2, mode.lower()
    _check_options(rank, mode, align_corners, align_mode, antialias)
    layout = next(iter(SPATIAL_FORMATS[rank])) if data_format is None else data_format.upper()
    image, channels_last = as_image(_OP, x, rank, {"NCW": "NCL", "NWC": "NLC"}.get(layout, layout))
    old = image.shape[2:]

    if (size is None) == (scale_factor is None):
        raise invalid_argument(_OP, "needs exactly one of size and scale_factor")
    factors = []
    if size is None:
        factors = [_factor(item) for item in _each_axis("scale_factor", scale_factor, rank)]
        new = list(map(_scaled_size, old, factors))
    elif recompute_scale_factor:
        raise invalid_argument(_OP, "recompute_scale_factor needs a scale_factor, but got a size")
    else:
        new = list(map(truncated, _each_axis("size", size, rank)))
    is_composed = antialias or mode == "area"  # The core checks unknown sizes by itself.
    for count in (*old, *new):
        if (is_composed or type(count) is int) and not holds(_OP, count > 0):
            error = ValueError if size is None or 0 in old else AssertionError
            raise error(
                f"(InvalidArgument) {_OP}: sizes must be positive, but {old} would be {new}"
            )
    if recompute_scale_factor or align_corners:
        factors = []

    if surely(same_sizes(old, new)):
        return _C.clone(x)
    if mode == "area":
        y = adaptive_means(image, new)
    elif antialias:
        y = _antialiased(image, new, _steps(image, new, factors, align_corners), mode == "bicubic")
    elif mode == "nearest":
        y = _C.resize(image, new, mode, "asymmetric", factors)
    else:
        kernel = "cubic" if mode == "bicubic" else "linear"
        placement = "asymmetric" if align_mode == 1 and kernel == "linear" else "half_pixel"
        placement = "align_corners" if align_corners else placement
        y = _C.cast(_C.resize(floating(image), new, kernel, placement, factors), x.dtype)
    return to_channels_last(y) if channels_last else y


def _check_options(
    rank: int, mode: str, align_corners: bool, align_mode: int, antialias: bool
) -> None:
    require_choice(_OP, "mode", mode, *_MODES)
    require_choice(_OP, "align_mode", align_mode, 0, 1)
    if not isinstance(align_corners, bool):
        raise wrong_type(_OP, "align_corners", "a bool", align_corners)
    if rank not in _MODES[mode]:
        raise invalid_argument(
            _OP, f"{mode!r} needs x to have {_MODES[mode][0] + 2} axes, but it has {rank + 2}"
        )
    if align_corners and mode in ("nearest", "area"):
        raise invalid_argument(_OP, f"align_corners has no meaning in the mode {mode!r}")
    if antialias and mode not in ("bilinear", "bicubic"):
        raise invalid_argument(_OP, f"antialias needs 'bilinear' or 'bicubic', but got {mode!r}")


def upsample(
    x: Tensor,
    size: Size = None,
    scale_factor: ScaleFactor = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """An older name for `interpolate`."""
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)
