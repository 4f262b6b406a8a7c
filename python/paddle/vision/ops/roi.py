"""Pooling a grid of bins from each region of interest, by gathering the pixels of every bin."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from paddle import _C, nn
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, formula
from paddle._precision import without_autocast
from paddle.framework.dtype import int64
from paddle.nn.functional._window import Sizes, per_axis
from paddle.tensor._sizes import larger, size_of, surely
from paddle.tensor._support import narrowed, require_rank, widened
from paddle.vision.ops._support import image_of_each, require_shape

# Every bin of one call is padded to the largest, so boxes of similar size go together.
_BOXES_PER_CALL = 64
# Small images allow more boxes, as no box reads much more than its image.
_ELEMENTS_PER_CALL = 2**20

# Takes boxes in units of pixels and their images' positions, and gives [boxes, rows, columns, C].
Pool = Callable[[Tensor, Tensor], Tensor]


def _checked_grid(op: str, x: Tensor, boxes: Tensor, counts: Tensor, size: Sizes) -> Sequence[int]:
    require_rank(op, "x", x, 4, 4)
    require_shape(op, "boxes", boxes, None, 4)
    require_shape(op, "boxes_num", counts, x.shape[0])
    grid = per_axis(op, "output_size", size, 2)
    if min(grid) < 1:
        raise invalid_argument(op, f"output_size must be positive, but got {size}")
    _C.require(_C.isfinite(boxes).all(), f"{op}: boxes must be finite")
    return grid


def _boxes_per_call(x: Tensor) -> int:
    _, *image = x.shape
    return max(_BOXES_PER_CALL, _ELEMENTS_PER_CALL // max(math.prod(image), 1))


def _pooled(op: str, pool: Pool, x: Tensor, boxes: Tensor, counts: Tensor) -> Tensor:
    boxes, images = widened(boxes.detach()), image_of_each(op, boxes, counts)
    if _C.is_captured(boxes) or len(boxes) <= (most := _boxes_per_call(x)):
        pooled = pool(boxes, images)
    else:
        order = _C.argsort(_C.max(boxes[:, 2:] - boxes[:, :2], 1, False), 0, False, -1)
        groups = (order[i : i + most] for i in range(0, len(order), most))
        parts = [pool(boxes[group], images[group]) for group in groups]
        pooled = _C.concat(parts, 0)[_C.argsort(order, 0, False, -1)]
    return narrowed(_C.contiguous(_C.transpose(pooled, (0, 3, 1, 2))), x)


def _pixels(x: Tensor, order: Sequence[int] = (0, 2, 3, 1)) -> Tensor:
    return _C.contiguous(_C.transpose(widened(x), order))


def _steps(counts: Tensor, like: Tensor, more: int = 0) -> Tensor:
    """0, 1, 2, ... up to the largest of `counts`, or 1 if that is more, and then `more` again."""
    counts = _C.flatten(_C.cast(counts, int64), 0, -1)
    counts = counts if surely(size_of(counts) > 0) else _C.pad(counts, [1], [0], 1)
    return _C.iota(larger(_C.as_size(_C.max(counts, (), False)), 1) + more, like.dtype, like)


def _gather(
    op: str, pixels: Tensor, leading: Sequence[Tensor], rows: Tensor, columns: Tensor
) -> Tensor:
    """[boxes, bin rows, bin columns, taps, C], from positions that are [boxes, bins, taps]."""
    *_, height, width, _ = pixels.shape
    rows = _C.unsqueeze(_C.cast(_C.clip(rows, 0, height - 1), int64), (2, 4))
    columns = _C.unsqueeze(_C.cast(_C.clip(columns, 0, width - 1), int64), (1, 3))
    images = _C.unsqueeze(leading[0], (1, 2, 3, 4))
    return _C.flatten(_C.take(pixels, [images, *leading[1:], rows, columns], 0, op), 3, 4)


def _weighted_sum(patches: Tensor, row_weights: Tensor, column_weights: Tensor) -> Tensor:
    weights = _C.unsqueeze(row_weights, (2, 4)) * _C.unsqueeze(column_weights, (1, 3))
    weights = _C.cast(_C.flatten(weights, 3, 4), patches.dtype)[..., None, :]
    return _C.matmul(weights, patches, False, False)[..., 0, :]


def _spacing(step: Term, count: Term) -> Term:
    return step / T.maximum(count, 1)


@formula
def _first_sample(start: Term, bin: Term, step: Term, count: Term) -> Term:
    return start + bin * step + _spacing(step, count) / 2


@formula
def _from_the_edge(sample: Term, first: Term, step: Term, count: Term) -> Term:
    """Passes over the samples that lie before the image."""
    return sample + T.where(count > 1, T.relu(T.floor((-1 - first) / _spacing(step, count))), 0)


@formula
def _sample_position(sample: Term, first: Term, step: Term, count: Term) -> Term:
    return first + sample * _spacing(step, count)


@formula
def _sample_share(sample: Term, at: Term, count: Term, size: Term) -> Term:
    return ((sample < count) & (at >= -1) & (at <= size)) / T.maximum(count, 1)


@formula
def _tap_weight(tap: Term, at: Term, share: Term) -> Term:
    return T.relu(1 - T.abs(tap - at)) * share


def _bilinear_taps(
    start: Tensor, extent: Tensor, bins: int, ratio: int, size: int
) -> tuple[Tensor, Tensor]:
    """Along one axis, the pixels that each bin's samples touch, and the weight of each."""
    start, step = _C.unsqueeze(start, (1, 2)), _C.unsqueeze(extent, (1, 2)) / bins
    count = _C.full((), ratio, step.dtype, step) if ratio > 0 else _C.ceil(step)
    first = _first_sample(start, _C.unsqueeze(_C.iota(bins, step.dtype, step), (1,)), step, count)
    if ratio > 0:
        samples = _C.iota(ratio, step.dtype, step)
    else:
        # Adaptive samples are over half a pixel apart, so this many of them cross the whole image.
        samples = _from_the_edge(_steps(_C.minimum(count, 2 * size + 4), step), first, step, count)
    at = _sample_position(samples, first, step, count)
    share, at = _sample_share(samples, at, count, size), _C.clip(at, 0, size - 1)
    low = _C.floor(at)
    if ratio > 0:
        sides = low, low + 1
        return _C.concat(sides, 2), _C.concat([_tap_weight(tap, at, share) for tap in sides], 2)
    # Samples that are at most a pixel apart share their pixels.
    taps = low[..., :1] + _steps(_C.minimum(count, size), step, 1)
    at, share = _C.unsqueeze(at, (2,)), _C.unsqueeze(share, (2,))
    return taps, _C.sum(_tap_weight(_C.unsqueeze(taps, (3,)), at, share), (3,), False)


@without_autocast
def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Sizes,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """The mean of bilinear samples in each bin of each box: [boxes, channels, *output_size].

    A bin has `sampling_ratio` samples along each axis or, by default, about one for each pixel.
    With `aligned`, a pixel's centre is half a unit from its corner.
    """
    bins = _checked_grid("roi_align", x, boxes, boxes_num, output_size)
    pixels = _pixels(x)

    def pool(boxes: Tensor, images: Tensor) -> Tensor:
        start, end = _C.split(boxes * spatial_scale - (0.5 if aligned else 0), [2, 2], 1)
        extent = end - start if aligned else _C.maximum(end - start, 1)
        (rows, row_weights), (columns, column_weights) = (
            _bilinear_taps(
                start[:, 1 - i], extent[:, 1 - i], bins[i], sampling_ratio, x.shape[2 + i]
            )
            for i in (0, 1)
        )
        patches = _gather("roi_align", pixels, [images], rows, columns)
        return _weighted_sum(patches, row_weights, column_weights)

    return _pooled("roi_align", pool, x, boxes, boxes_num)


@formula
def _rounded(x: Term) -> Term:
    """Halves round away from zero."""
    return T.sign(x) * T.floor(T.abs(x) + 0.5)


def _whole_pixels(edges: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The pixels that touch each bin between `edges`, padded with the last, and which are real."""
    edges = _C.clip(_C.unsqueeze(edges, (2,)), 0, size)
    low, high = _C.floor(edges[:, :-1]), _C.ceil(edges[:, 1:])
    taps = low + _steps(high - low, edges)
    return _C.minimum(taps, high - 1), taps < high


def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Sizes,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """The maximum over the whole pixels in each bin of each box, or 0 for an empty bin."""
    bins = _checked_grid("roi_pool", x, boxes, boxes_num, output_size)
    pixels = _pixels(x)

    def pool(boxes: Tensor, images: Tensor) -> Tensor:
        start, end = _C.split(_rounded(boxes * spatial_scale), [2, 2], 1)
        extent = _C.maximum(end - start + 1, 1)
        (rows, real_rows), (columns, real_columns) = (
            _whole_pixels(
                start[:, 1 - i, None]
                + _C.iota(bins[i] + 1, boxes.dtype, x) * extent[:, 1 - i, None] / bins[i],
                x.shape[2 + i],
            )
            for i in (0, 1)
        )
        peaks = _C.max(_gather("roi_pool", pixels, [images], rows, columns), 3, False)
        return _C.where(real_rows[:, :, None, :1] & real_columns[:, None, :, :1], peaks, 0.0)

    return _pooled("roi_pool", pool, x, boxes, boxes_num)


@without_autocast
def psroi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Sizes,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Position-sensitive pooling: each bin is the mean of its own share of the channels."""
    bins = _checked_grid("psroi_pool", x, boxes, boxes_num, output_size)
    if x.shape[1] % math.prod(bins):
        raise invalid_argument(
            "psroi_pool", f"x needs a multiple of {math.prod(bins)} channels, but has {x.shape[1]}"
        )
    pixels = _pixels(
        _C.reshape(x, [x.shape[0], x.shape[1] // math.prod(bins), *bins, *x.shape[2:]]),
        (0, 2, 3, 4, 5, 1),
    )
    own = [
        _C.unsqueeze(_C.iota(bins[0], int64, x), (1, 2, 3)),
        _C.unsqueeze(_C.iota(bins[1], int64, x), (1, 2)),
    ]

    def taps(start: Tensor, extent: Tensor, axis: int) -> tuple[Tensor, Tensor]:
        edges = start[:, None] + _C.iota(bins[axis] + 1, start.dtype, x) * (
            extent[:, None] / bins[axis]
        )
        positions, is_real = _whole_pixels(edges, x.shape[2 + axis])
        weights = _C.cast(is_real, start.dtype)
        return positions, weights / _C.maximum(_C.sum(weights, 2, True), 1)

    def pool(boxes: Tensor, images: Tensor) -> Tensor:
        start, end = _C.split(_rounded(boxes), [2, 2], 1)
        start = start * spatial_scale
        extent = _C.maximum((end + 1) * spatial_scale - start, 0.1)
        rows, row_weights = taps(start[:, 1], extent[:, 1], 0)
        columns, column_weights = taps(start[:, 0], extent[:, 0], 1)
        patches = _gather("psroi_pool", pixels, [images, *own], rows, columns)
        return _weighted_sum(patches, row_weights, column_weights)

    return _pooled("psroi_pool", pool, x, boxes, boxes_num)


class _RegionPool(nn.Layer):
    def __init__(self, output_size: Sizes, spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size, self._spatial_scale = output_size, spatial_scale

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}, spatial_scale={self._spatial_scale}"


class RoIAlign(_RegionPool):
    """`roi_align` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return roi_align(x, boxes, boxes_num, self._output_size, self._spatial_scale, -1, aligned)


class RoIPool(_RegionPool):
    """`roi_pool` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return roi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)


class PSRoIPool(_RegionPool):
    """`psroi_pool` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return psroi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)
