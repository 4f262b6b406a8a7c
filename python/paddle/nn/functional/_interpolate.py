"""Resizing images, one spatial axis at a time."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._precision import without_autocast
from paddle.framework.dtype import float32, float64, int64
from paddle.nn.functional._arguments import SPATIAL_FORMATS, to_channels_last
from paddle.nn.functional._sizes import holds, items_of, truncated
from paddle.nn.functional._window import as_image
from paddle.nn.functional.pooling import adaptive_means
from paddle.tensor._sizes import larger, surely
from paddle.tensor._support import require_choice, require_rank, widened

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


class _Axis(NamedTuple):
    """Output pixel i of `count` lies at i * step + start among the input's pixels."""

    number: int
    count: Any
    step: Any
    start: Any

    def coordinates(self, x: Tensor) -> Tensor:
        return _C.scale(_C.iota(self.count, float64, x), self.step, self.start)

    def pick(self, x: Tensor, pixels: Tensor) -> Tensor:
        """Pixels beyond an edge repeat it."""
        inside = _C.clip(_C.cast(pixels, int64), 0, x.shape[self.number] - 1)
        return _C.take(x, [inside], self.number, _OP)

    def spread(self, x: Tensor, weights: Tensor) -> Tensor:
        """Shapes weights to broadcast against what was picked from `x`."""
        return _C.cast(weights, x.dtype)[(..., *[None] * (x.ndim - self.number - 1))]


def _one(x: Tensor) -> Tensor:
    """Keeps a choice between numbers in float64."""
    return _C.full((), 1.0, float64, x)


def _nearest(x: Tensor, axis: _Axis) -> Tensor:
    # Models were trained on pixels chosen in float32, where a product may fall short of a whole.
    step = _C.cast(axis.step, float32) if isinstance(axis.step, Tensor) else axis.step
    return axis.pick(x, _C.iota(axis.count, float32, x) * step)


def _linear(x: Tensor, axis: _Axis) -> Tensor:
    places = axis.coordinates(x)
    left = _C.floor(places)
    return _C.lerp(axis.pick(x, left), axis.pick(x, left + 1), axis.spread(x, places - left))


def _cubic_kernel(distances: Tensor, a: float) -> Tensor:
    """Keys, Cubic convolution interpolation for digital image processing (1981)."""
    d = _C.minimum(_C.abs(distances), 2.0)
    return _C.where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a)


def _cubic(x: Tensor, axis: _Axis) -> Tensor:
    places = axis.coordinates(x)
    taps = _C.floor(places) + _C.unsqueeze(_C.iota(4, float64, x) - 1, 1)
    weights = axis.spread(x, _cubic_kernel(places - taps, -0.75))
    total = axis.pick(x, taps[0]) * weights[0]
    for i in 1, 2, 3:
        total = _C.scale(axis.pick(x, taps[i]), weights[i], total)
    return total


def _filtered(x: Tensor, axis: _Axis, cubic: bool) -> Tensor:
    """Stretches the kernel by the factor of shrinking, so that every input pixel counts."""
    step = axis.step
    stretch = _C.maximum(step, _one(x)) if isinstance(step, Tensor) else max(step, 1.0)
    reach = stretch * (2 if cubic else 1)
    places = axis.coordinates(x)
    offsets = _C.unsqueeze(_C.iota(truncated(2 * reach) + 1, float64, x), 1)
    taps = _C.floor(places - reach) + 1 + offsets
    distances = (taps - places) / stretch
    weights = _cubic_kernel(distances, -0.5) if cubic else _C.relu(1 - _C.abs(distances))
    weights = _C.where((taps >= 0) & (taps < x.shape[axis.number]), weights, 0)
    weights = weights / _C.sum(weights, 0, False)
    return _C.sum(axis.pick(x, taps) * axis.spread(x, weights), axis.number, False)


def _each_axis(argument: str, value: Any, rank: int) -> list[Any]:
    items = items_of(value)
    if not isinstance(items, list | tuple):
        items = [items] * rank
    if len(items) != rank:
        raise invalid_argument(
            _OP, f"{argument} needs an entry for each of {rank} spatial axes, but has {len(items)}"
        )
    if any(isinstance(item, str) or item is None for item in items):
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


def _steps_by_factor(x: Tensor, factors: list[Any], unchanged: Any) -> list[Any]:
    """Factors that are too near 1 to change any size leave the image as it is."""
    steps = [1 / factor for factor in factors]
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
    if size is None:
        factors = [_factor(item) for item in _each_axis("scale_factor", scale_factor, rank)]
        new = list(map(_scaled_size, old, factors))
    elif recompute_scale_factor:
        raise invalid_argument(_OP, "recompute_scale_factor needs a scale_factor, but got a size")
    else:
        new = [truncated(item) for item in _each_axis("size", size, rank)]
    if not all(holds(_OP, count > 0) for count in (*old, *new)):
        error = ValueError if size is None or 0 in old else AssertionError
        raise error(f"(InvalidArgument) {_OP}: sizes must be positive, but {old} would be {new}")

    unchanged = functools.reduce(operator.and_, map(operator.eq, old, new))
    if surely(unchanged):
        return _C.clone(x)
    if mode == "area":
        y = adaptive_means(image, new)
        return to_channels_last(y) if channels_last else y

    if align_corners:
        steps = [(n - 1) / larger(m - 1, 1) for n, m in zip(old, new, strict=True)]
    elif size is None and not recompute_scale_factor:
        steps = _steps_by_factor(x, factors, unchanged)
    else:
        steps = [n / m for n, m in zip(old, new, strict=True)]
    centred = antialias or not (align_corners or (align_mode == 1 and mode != "bicubic"))
    resample = {"nearest": _nearest, "bicubic": _cubic}.get(mode, _linear)
    if antialias:
        resample = functools.partial(_filtered, cubic=mode == "bicubic")

    y = image if mode == "nearest" else widened(image)
    # Picking along the last axis copies single elements, so it runs where the image is smaller.
    for i in range(rank)[:: 1 if surely(new[0] < old[0]) else -1]:
        if not (surely(new[i] == old[i]) and surely(steps[i] == 1)):
            start = (steps[i] - 1) / 2 if centred else 0.0
            y = resample(y, _Axis(i + 2, new[i], steps[i], start))
    y = _C.clone(y) if y is image else _C.cast(y, x.dtype)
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
