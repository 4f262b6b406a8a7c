"""Triangular factors, and the systems, inverses and determinants that rest on them."""

from __future__ import annotations

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import COMPLEXES, int32, int64
from paddle.tensor._matrices import adjoint, identity_for, require_square, transposed
from paddle.tensor._sizes import check_shape, same_sizes, smaller
from paddle.tensor._support import (
    into,
    like,
    narrowed,
    require_choice,
    require_rank,
    require_tensor,
    widened,
)
from paddle.tensor.manipulation import broadcast_tensors
from paddle.tensor.matrices import diagonal, tril, triu

__all__ = [
    "cholesky", "cholesky_inverse", "cholesky_solve", "det", "inv", "inverse", "lu", "lu_solve",
    "lu_unpack", "slogdet", "solve", "triangular_solve",
]  # fmt: skip


def _both_complex_or_not(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    dtypes = [x.dtype for x in (a, b) if isinstance(x, Tensor) and x.dtype in COMPLEXES]
    return (_C.cast(a, dtypes[0]), _C.cast(b, dtypes[0])) if len(dtypes) == 1 else (a, b)


def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The lower triangular L with L @ L^H = x, or its adjoint. Reads that triangle of `x` alone."""
    require_rank("cholesky", "x", x, 2)
    return _C.contiguous(transposed(_C.cholesky(transposed(x)))) if upper else _C.cholesky(x)


def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The solution for the right-hand sides `x`, of the system whose Cholesky factor is `y`."""
    require_rank("cholesky_solve", "x", x, 2)
    require_square("cholesky_solve", "y", y)
    lower, higher = (adjoint(y), y) if upper else (y, adjoint(y))
    return _C.triangular_solve(higher, _C.triangular_solve(lower, x, False, False), True, False)


def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `x`."""
    return cholesky_solve(identity_for("cholesky_inverse", x), x, upper)


def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    """The z with x @ z = y, for one triangle of `x`. Leading axes broadcast."""
    if transpose:
        require_rank("triangular_solve", "x", x, 2)
        x, upper = transposed(x), not upper
    return _C.triangular_solve(*_both_complex_or_not(x, y), upper, unitriangular)


@aliases(A="x", B="y")
def solve(
    x: Tensor, y: Tensor, left: bool = True, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The z with x @ z = y, or with z @ x = y if not `left`. A singular matrix is a ValueError.

    `y` holds vectors if it has one axis, or if `left` the shape of `x` without the last axis.
    """
    require_rank("solve", "x", x, 2)
    require_rank("solve", "y", y, 1)
    x = x if left else transposed(x)
    if y.ndim == 1 or (left and y.ndim == x.ndim - 1 and same_sizes(y.shape, x.shape[:-1])):
        return into(out, _C.solve(x, y[..., None])[..., 0])
    if left:
        return into(out, _C.solve(x, y))
    return into(out, _C.contiguous(transposed(_C.solve(x, transposed(y)))))


def inverse(x: Tensor, name: str | None = None) -> Tensor:
    """The inverse of each matrix. A singular one is a ValueError."""
    return _C.solve(x, identity_for("inverse", x))


def det(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant of each matrix."""
    return _C.det(x)


def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """The signs of the determinants, stacked on the logarithms of their magnitudes."""
    require_square("slogdet", "x", x)
    factors, pivots = _C.lu(widened(x))
    entries = diagonal(factors, 0, -2, -1)
    sizes = _C.abs(entries)
    signs = entries / _C.where(sizes == 0, 1, sizes) if x.dtype in COMPLEXES else _C.sign(entries)
    stays = pivots == _C.iota(x.shape[-1], int32, x) + 1
    sign = _C.prod(_C.where(stays, signs, -signs), -1, False)
    return narrowed(_C.stack([sign, like(sign, _C.sum(_C.log(sizes), -1, False))], 0), x)


def lu(
    x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None
) -> tuple[Tensor, ...]:
    """L and U in one matrix, and for each step the row, from 1, that was swapped in.

    `get_infos` adds the position, from 1, of the first zero on the diagonal of U, or else 0.
    """
    if not pivot:
        raise invalid_argument("lu", "elimination needs pivot=True")
    factors, pivots = _C.lu(x)
    if not get_infos:
        return factors, pivots
    zeros = _C.cast(diagonal(factors, 0, -2, -1) == 0, int32)
    before = _C.sum(_C.cast(_C.cumsum(zeros, -1) == 0, int32), -1, False)
    return factors, pivots, _C.where(before == pivots.shape[-1], 0, before + 1)


def _row_order(op: str, factors: Tensor, pivots: Tensor) -> Tensor:
    require_tensor(op, "the pivots", pivots)
    check_shape(op, "the pivots", pivots, [*factors.shape[:-2], smaller(*factors.shape[-2:])])
    return _C.row_order(pivots, factors.shape[-2])


def lu_unpack(
    x: Tensor,
    y: Tensor,
    unpack_ludata: bool = True,
    unpack_pivots: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """P, L and U, whose product `lu` turned into `x` and `y`. Those not asked for are empty."""
    require_rank("lu_unpack", "x", x, 2)
    p, lower, upper = (_C.full([0], 0, x.dtype, x) for _ in range(3))
    rows, count = _C.iota(x.shape[-2], int64, x)[:, None], smaller(*x.shape[-2:])
    if unpack_pivots:
        p = like(x, rows == _row_order("lu_unpack", x, y)[..., None, :])
    if unpack_ludata:
        lower = _C.where(rows == _C.iota(count, int64, x), 1, tril(x[..., :count]))
        upper = triu(x[..., :count, :])
    return p, lower, upper


def lu_solve(
    b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None
) -> Tensor:
    """The solution for `b` of the factored system, its transpose ("T") or its adjoint ("C")."""
    require_choice("lu_solve", "trans", trans, "N", "T", "C")
    require_rank("lu_solve", "b", b, 2)
    require_square("lu_solve", "lu", lu)
    check_shape("lu_solve", "b", b, [*b.shape[:-2], lu.shape[-1], b.shape[-1]])
    order = _row_order("lu_solve", lu, pivots)[..., None]
    lu, b = _both_complex_or_not(lu, b)

    def rows_in(order: Tensor, values: Tensor) -> Tensor:
        values, order = broadcast_tensors([values, order])
        return _C.take_along_axis(values, order, -2)

    if trans == "N":
        half = _C.triangular_solve(lu, rows_in(order, b), False, True)
        return _C.triangular_solve(lu, half, True, False)
    turned = transposed(lu) if trans == "T" else adjoint(lu)
    shuffled = _C.triangular_solve(turned, _C.triangular_solve(turned, b, False, False), True, True)
    return rows_in(_C.argsort(order, -2, False, -1), shuffled)


inv = inverse
