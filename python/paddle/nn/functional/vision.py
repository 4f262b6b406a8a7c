"""Warping images, and trading their channels for pixels."""

from __future__ import annotations

from collections.abc import Sequence

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, formula
from paddle._precision import without_autocast
from paddle.nn.functional._arguments import (
    require_floats,
    require_shape,
    to_channels_last,
)
from paddle.nn.functional._sizes import holds
from paddle.nn.functional._window import as_image
from paddle.tensor._sizes import larger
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


@formula
def _to_border(grid: Term, span: Term, middle: Term) -> Term:
    return T.hardtanh(T.scale(grid, span, middle), 0, 2 * middle)


@formula
def _reflected(grid: Term) -> Term:
    return 1 - T.abs((grid + 1) % 4 - 2)


@aliases(input="x")
@without_autocast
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
    batch, _, *sizes = x.shape
    require_shape(op, "grid", grid, [batch, *grid.shape[1:-1], len(sizes)])
    points = _reflected(widened(grid)) if padding_mode == "reflection" else widened(grid)
    to_pixels = _C.scale if padding_mode == "zeros" else _to_border
    coordinates = []
    for axis, size in enumerate(sizes):
        if not holds(op, size > 0):
            raise invalid_argument(op, f"x has no pixels, as its shape is {list(x.shape)}")
        middle = (size - 1) / 2
        along = points[..., len(sizes) - 1 - axis]
        coordinates.append(to_pixels(along, middle if align_corners else size / 2, middle))
    return _C.cast(_C.sample(widened(x), coordinates, mode == "nearest"), x.dtype)


def _require_divisor(op: str, argument: str, value: int, *sizes: int, power: int = 1) -> None:
    if not isinstance(value, int):
        raise TypeError(f"{op}: {argument} must be an int, but got {type(value).__name__}")
    for size in sizes:
        if value < 1 or not holds(op, size % value**power == 0):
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
