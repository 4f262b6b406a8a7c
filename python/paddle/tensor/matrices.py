"""Triangles and diagonals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle.framework.dtype import int64
from paddle.tensor._sizes import (
    check,
    larger,
    same_sizes,
)
from paddle.tensor._support import (
    flat,
    index_dtype,
    inplace,
    into,
    is_recorded,
    like,
    require_rank,
)
from paddle.tensor.manipulation import flip
from paddle.tensor.reduction import cumprod

__all__ = [
    "block_diag", "diag", "diag_embed", "diagflat", "diagonal", "diagonal_scatter",
    "fill_diagonal_", "fill_diagonal_tensor", "fill_diagonal_tensor_", "trace", "tril", "tril_",
    "tril_indices", "triu", "triu_", "triu_indices", "vander",
]  # fmt: skip


def _offsets(rows: int, columns: int, beside: Tensor | None = None) -> Tensor:
    """For each place in a matrix, the number of the diagonal that it is on."""
    return _C.iota(columns, int64, beside) - _C.iota(rows, int64, beside)[:, None]


@aliases(input="x")
def tril(
    x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Each matrix with zeros above the given diagonal."""
    return into(out, _C.tril(x, diagonal))


@aliases(input="x")
def triu(
    x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Each matrix with zeros below the given diagonal."""
    return into(out, _C.triu(x, diagonal))


def _coordinates(op: str, mask: Tensor, dtype: Any) -> Tensor:
    return _C.cast(_C.contiguous(_C.transpose(_C.nonzero(mask), (1, 0))), index_dtype(op, dtype))


def tril_indices(row: int, col: int | None, offset: int = 0, dtype: Any = "int64") -> Tensor:
    """The rows, then the columns, of the places that `tril` keeps."""
    return _coordinates("tril_indices", _offsets(row, row if col is None else col) <= offset, dtype)


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: Any = "int64") -> Tensor:
    """The rows, then the columns, of the places that `triu` keeps."""
    return _coordinates("triu_indices", _offsets(row, row if col is None else col) >= offset, dtype)


@aliases(input="x", dim1="axis1", dim2="axis2")
def diagonal(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A diagonal of the plane of two axes, as the last axis.

    It is a view if the two axes are neighbours in memory, and otherwise a copy.
    """
    return _C.diagonal(x, offset, axis1, axis2)


@aliases(input="x")
def trace(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """The sum of a diagonal."""
    return _C.trace(x, offset, axis1, axis2)


def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A copy of `x` with `y` in place of what `diagonal` would give."""
    return _C.diagonal_scatter(x, y, offset, axis1, axis2)


def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """The same as `diagonal_scatter`."""
    return _C.diagonal_scatter(x, y, offset, dim1, dim2)


def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    """A matrix with the vector `x` on a diagonal, or a copy of a diagonal of the matrix `x`."""
    require_rank("diag", "x", x, 0, 2)
    if x.ndim == 2:
        return _C.clone(_C.diagonal(x, offset, 0, 1))
    return _C.diag_embed(flat(x), offset, padding_value)


def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    """A matrix with the flattened `x` on a diagonal."""
    return _C.diag_embed(flat(x), offset, 0)


def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Puts the last axis on a diagonal of the plane of two new axes."""
    require_rank("diag_embed", "input", input, 1)
    return _C.moveaxis(_C.diag_embed(input, offset, 0), (-2, -1), (dim1, dim2))


def fill_diagonal_(
    x: Tensor, value: float, offset: int = 0, wrap: bool = False, name: str | None = None
) -> Tensor:
    """Sets a diagonal of a matrix or a cube. With `wrap` it restarts down a tall matrix."""
    require_rank("fill_diagonal_", "x", x, 2)
    if x.ndim == 2 and not wrap and not is_recorded(x) and x.is_contiguous():
        _C.assign_(_C.diagonal(x, offset, 0, 1), like(x, value))
        return x
    if x.ndim == 2:
        columns = x.shape[1]
        # Without `wrap`, the diagonal ends before these rows do.
        part = x if wrap else x[: larger(columns - offset, 0)]
        row = _C.iota(part.shape[0], int64, x)[:, None]
        start = row % (columns + 1) if wrap else row
        _C.assign_(
            part, _C.where(_C.iota(columns, int64, x) == start + offset, like(x, value), part)
        )
        return x
    is_cube = same_sizes(x.shape, x.shape[:1] * x.ndim)
    need = "past two axes the sizes must be equal and offset 0"
    check("fill_diagonal_", offset == 0 and is_cube, need, lambda: f"{list(x.shape)} and {offset}")
    x[(_C.iota(x.shape[0], int64, x),) * x.ndim] = value
    return x


def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A matrix with the inputs along its diagonal, vectors as rows, and zeros elsewhere."""
    for block in inputs:
        require_rank("block_diag", "each tensor", block, 0, 2)
    blocks = [x if x.ndim == 2 else _C.unsqueeze(x, (0,) * (2 - x.ndim)) for x in inputs]
    widths = [block.shape[1] for block in blocks]
    left, right, bands = 0, sum(widths), []
    for block, width in zip(blocks, widths, strict=True):
        right -= width
        bands.append(_C.pad(block, (0, left), (0, right), 0))
        left += width
    return _C.concat(bands, 0)


def vander(
    x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None
) -> Tensor:
    """A row of the powers 0 to n - 1 of each item of `x`, by default the highest first."""
    require_rank("vander", "x", x, 1, 1)
    count = x.shape[0] if n is None else _C.as_size(n)
    check("vander", count >= 0, "n must not be negative", lambda: count)
    factors = _C.where(_C.iota(count, int64, x) == 0, like(x, 1), x[:, None])
    powers = cumprod(factors, 1)
    return powers if increasing else flip(powers, 1)


fill_diagonal_tensor_ = inplace(fill_diagonal_tensor)
tril_ = inplace(tril)
triu_ = inplace(triu)
