"""Warping images, and trading their channels for pixels."""

from __future__ import annotations

from collections.abc import Sequence

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._precision import without_autocast
from paddle.framework.dtype import int64
from paddle.nn.functional._arguments import (
    require_floats,
    require_shape,
    to_channels_first,
    to_channels_last,
)
from paddle.nn.functional._sizes import holds
from paddle.nn.functional._window import as_image, pad_image
from paddle.tensor._sizes import larger, surely
from paddle.tensor._support import int_list, require_choice, require_rank, widened


@without_autocast
def affine_grid(
    theta: Tensor,
    out_shape: Sequence[int | Tensor] | Tensor,
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    """The grid for `grid_sample` that maps each pixel through `theta`.

    `theta` is [batch, 2, 3] or [batch, 3, 4], and `out_shape` the whole shape of the warped images.
    """
    require_floats("affine_grid", "theta", theta)
    require_rank("affine_grid", "theta", theta, 3, 3)
    sizes = int_list(out_shape)[2:]
    rank = len(sizes)
    if rank not in (2, 3):
        raise invalid_argument("affine_grid", f"out_shape needs 4 or 5 sizes, but is {out_shape}")
    require_shape("affine_grid", "theta", theta, [theta.shape[0], rank, rank + 1])
    wide = widened(theta)
    columns = [_C.full(sizes, 1, wide.dtype, theta)]
    for axis, size in enumerate(sizes):
        span = larger(size - 1 if align_corners else size, 1)
        line = (_C.iota(size, wide.dtype, theta) * 2 - (size - 1)) / span
        columns.insert(0, _C.expand(line[(..., *[None] * (rank - axis - 1))], sizes))
    grid = _C.matmul(_C.flatten(_C.stack(columns, -1), 0, -2), wide, False, True)
    return _C.cast(_C.reshape(grid, (theta.shape[0], *sizes, rank)), theta.dtype)


def _pixel_coordinates(grid: Tensor, size: int, padding_mode: str, align_corners: bool) -> Tensor:
    """Where points lie along one axis, from -2 to `size` + 1, where no pixel is near."""
    if padding_mode == "reflection":
        grid = 1 - _C.abs((grid + 1) % 4 - 2)
    places = _C.scale(grid, (size - 1 if align_corners else size) / 2, (size - 1) / 2)
    margin = 2 if padding_mode == "zeros" else 0
    return _C.hardtanh(places, -margin, size - 1 + margin)


@aliases(input="x")
def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    """Reads images or volumes at the points of `grid`, [batch, *spatial, 2 or 3].

    A point is (x, y) or (x, y, z). Each runs from -1 to 1 between the centres of the outer pixels,
    or without `align_corners` between their outer edges. `mode` is "bilinear" or "nearest", and
    `padding_mode` is "zeros", "border" or "reflection".
    """
    op = "grid_sample"
    require_floats(op, "x", x)
    require_floats(op, "grid", grid)
    require_rank(op, "x", x, 4, 5)
    require_rank(op, "grid", grid, x.ndim, x.ndim)
    require_choice(op, "mode", mode, "bilinear", "nearest")
    require_choice(op, "padding_mode", padding_mode, "zeros", "border", "reflection")
    batch, channels, *sizes = x.shape
    rank = len(sizes)
    require_shape(op, "grid", grid, [batch, *grid.shape[1:-1], rank])
    if not all(holds(op, size > 0) for size in sizes):
        raise invalid_argument(op, f"x has no pixels, as its shape is {list(x.shape)}")

    # With rings of zeros around each image, every corner of a cell is at a fixed offset. The second
    # keeps a NaN at the edge from reaching points that lie far outside.
    padded = pad_image(widened(x), [2] * rank, [2] * rank)
    cells = _C.iota(batch, int64, x)[(..., *[None] * rank)]
    strides: list[int] = []
    fractions = []
    for size, along in zip(sizes, _C.split(widened(grid), [1] * rank, -1)[::-1], strict=True):
        places = _pixel_coordinates(along[..., 0], size, padding_mode, align_corners)
        low = _C.round(places) if mode == "nearest" else _C.minimum(_C.floor(places), size)
        # Clipping keeps the index of a NaN in range.
        cells = _C.scale(cells, size + 4, _C.clip(_C.cast(low, int64), -2, size) + 2)
        if mode != "nearest":
            strides = [*(stride * (size + 4) for stride in strides), 1]
            fractions.append(_C.cast(places - low.detach(), padded.dtype))

    # Many channels are quickest to copy together, and few to weigh one at a time.
    together = surely(channels >= 8)
    if together:
        table = _C.flatten(to_channels_last(padded), 0, -2)
        fractions = [_C.unsqueeze(fraction, -1) for fraction in fractions]
    else:
        table = _C.flatten(_C.transpose(padded, (1, 0, *range(2, x.ndim))), 1, -1)

    def blend(corner: Tensor, axis: int) -> Tensor:
        if axis == len(fractions):
            return _C.take(table, [corner], 0 if together else 1, op)
        far = blend(corner + strides[axis], axis + 1)
        return _C.lerp(blend(corner, axis + 1), far, fractions[axis])

    y = blend(cells, 0)
    y = to_channels_first(y) if together else _C.transpose(y, (1, 0, *range(2, x.ndim)))
    return _C.cast(_C.contiguous(y), x.dtype)


def _require_divisor(op: str, argument: str, value: int, *sizes: int, power: int = 1) -> None:
    if not isinstance(value, int):
        raise TypeError(f"{op}: {argument} must be an int, but got {type(value).__name__}")
    if value < 1 or not all(holds(op, size % value**power == 0) for size in sizes):
        raise invalid_argument(
            op,
            f"needs {argument} > 0 and {value**power} to divide {list(sizes)}, but got {value}",
        )


def _regroup(
    x: Tensor,
    split: Sequence[int],
    order: Sequence[int],
    merged: Sequence[int],
    channels_last: bool,
) -> Tensor:
    y = _C.reshape(_C.clone(_C.transpose(_C.reshape(x, split), order)), merged)
    return to_channels_last(y) if channels_last else y


def pixel_shuffle(
    x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Spreads each run of upscale_factor ** 2 channels over a square of pixels."""
    x, channels_last = as_image("pixel_shuffle", x, 2, data_format)
    (n, c, h, w), r = x.shape, upscale_factor
    _require_divisor("pixel_shuffle", "upscale_factor", r, c, power=2)
    c //= r * r
    return _regroup(x, (n, c, r, r, h, w), (0, 1, 4, 2, 5, 3), (n, c, h * r, w * r), channels_last)


def pixel_unshuffle(
    x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    x, channels_last = as_image("pixel_unshuffle", x, 2, data_format)
    (n, c, h, w), r = x.shape, downscale_factor
    _require_divisor("pixel_unshuffle", "downscale_factor", r, h, w)
    h, w = h // r, w // r
    return _regroup(x, (n, c, h, r, w, r), (0, 1, 3, 5, 2, 4), (n, c * r * r, h, w), channels_last)


def channel_shuffle(
    x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Splits the channels into `groups` runs, and interleaves those."""
    x, channels_last = as_image("channel_shuffle", x, 2, data_format)
    n, c, h, w = x.shape
    _require_divisor("channel_shuffle", "groups", groups, c)
    return _regroup(x, (n, groups, c // groups, h, w), (0, 2, 1, 3, 4), x.shape, channels_last)
