"""Orthogonal and spectral decompositions, and the ranks and least squares that rest on them."""

from __future__ import annotations

import math
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import check_count, invalid_argument
from paddle._precision import without_autocast
from paddle.framework.dtype import complex128, float64, int32, int64
from paddle.tensor._matrices import adjoint, identity_for, require_square
from paddle.tensor._sizes import (
    check,
    check_shape,
    larger,
    number,
    size_of,
    smaller,
    surely,
)
from paddle.tensor._support import (
    floating,
    into,
    is_plain_data,
    is_recorded,
    like,
    require_choice,
    require_rank,
)
from paddle.tensor.linalg import matrix_norm
from paddle.tensor.matrices import tril

__all__ = [
    "cond", "eig", "eigh", "eigvals", "eigvalsh", "householder_product", "lstsq", "matrix_rank",
    "ormqr", "pca_lowrank", "pinv", "qr", "svd", "svd_lowrank", "svdvals",
]  # fmt: skip


def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Any:
    """Q with orthonormal columns and upper triangular R, whose product is `x`.

    Q is square in the mode "complete", and the mode "r" gives R alone.
    """
    require_choice("qr", "mode", mode, "reduced", "complete", "r")
    if mode == "r":
        return _C.qr(x, False, False)[0]
    r, q = _C.qr(x, True, mode == "complete")
    if mode == "complete":
        added = [0] * (x.ndim - 2) + [x.shape[-2] - r.shape[-2], 0]
        r = _C.pad(r, [0] * x.ndim, added, 0)
    return q, r


@without_autocast
def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """The leading columns of the product of the reflections I - tau[i] * v @ v^H.

    Each v has a 1 at position i, and after that the rest of column i of `x`.
    """
    op = "householder_product"
    require_rank(op, "x", x, 2)
    require_rank(op, "tau", tau, 1)
    *batch, rows, columns = x.shape
    count = tau.shape[-1]
    check_shape(op, "tau", tau, [*batch, count])
    holds = smaller(rows - columns, columns - count) >= 0
    need = "needs rows >= columns >= reflections"
    check(op, holds, need, lambda: f"{list(x.shape)} and {list(tau.shape)}")
    row, column = _C.unsqueeze(_C.iota(rows, int64, x), (1,)), _C.iota(columns, int64, x)
    identity = _C.cast(row == column, x.dtype)
    v = _C.where(row > column, x, identity)[..., :count]
    # The product is I - V T V^H, where the inverse of the triangle T is known.
    scaled = _C.unsqueeze(tau, (-1,)) * adjoint(v)
    return identity - v @ _C.triangular_solve(scaled @ v, scaled[..., :columns], True, True)


@without_autocast
def ormqr(
    x: Tensor,
    tau: Tensor,
    y: Tensor,
    left: bool = True,
    transpose: bool = False,
    name: str | None = None,
) -> Tensor:
    """Q @ y, or y @ Q if not `left`, where Q is `householder_product(x, tau)` or its adjoint."""
    require_rank("ormqr", "y", y, 2)
    q = householder_product(x, tau)
    q = adjoint(q) if transpose else q
    return q @ y if left else y @ q


def svd(
    x: Tensor,
    full_matrices: bool = False,
    name: str | None = None,
    *,
    out: tuple[Tensor, Tensor, Tensor] | None = None,
) -> tuple[Tensor, ...]:
    """U, the falling singular values S, and V^H, with U @ diag(S) @ V^H = x."""
    s, u, vh = _C.svd(x, True, full_matrices)
    if out is None:
        return u, s, vh
    return tuple(into(*pair) for pair in zip(out, (u, s, vh), strict=True))


def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    """The singular values, from the largest."""
    return _C.svd(x, False, False)[0]


def _lower_triangle(op: str, x: Tensor, triangle: str) -> Tensor:
    require_choice(op, "UPLO", triangle, "L", "U")
    require_square(op, "x", x)
    return x if triangle == "L" else adjoint(x)


def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, Tensor]:
    """The rising eigenvalues and the eigenvectors of Hermitian matrices, given by one triangle."""
    values, vectors = _C.eigh(_lower_triangle("eigh", x, UPLO), True)
    return values, vectors


def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    """The eigenvalues of `eigh`."""
    return _C.eigh(_lower_triangle("eigvalsh", x, UPLO), False)[0]


def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The complex eigenvalues, in no set order, and eigenvectors of length 1 as columns."""
    values, vectors = _C.eig(x, True)
    return values, vectors


def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    """The eigenvalues of `eig`."""
    require_square("eigvals", "x", x)
    return _C.eig(x, False)[0]


@without_autocast
def pinv(
    x: Tensor, rcond: float | Tensor = 1e-15, hermitian: bool = False, name: str | None = None
) -> Tensor:
    """The Moore-Penrose inverse. Singular values up to `rcond` times the largest count as 0.

    A `hermitian` matrix is given by its lower triangle.
    """
    if isinstance(rcond, Tensor):
        check("pinv", size_of(rcond) == 1, "rcond must be one number", lambda: list(rcond.shape))
    if hermitian:
        require_square("pinv", "x", x)
        # Eigenvectors are quicker than an SVD, but have no gradient where values repeat.
        if is_plain_data(x) and size_of(x) > 0 and _C.min(_C.isfinite(x), (), False):
            return _spectral_inverse(floating(x), number(rcond))
        lower = tril(x)
        x = (lower + adjoint(lower)) / (1 + identity_for("pinv", x))
    return _C.pinv(x, _C.number(number(rcond)))


def _spectral_inverse(x: Tensor, cutoff: float) -> Tensor:
    values, vectors = _C.eigh(x, True)
    sizes = _C.abs(values)
    inverses = _C.where(sizes > _C.max(sizes, -1, True) * cutoff, 1 / values, 0)
    return (vectors * inverses[..., None, :]) @ adjoint(vectors)


def _rounding_share(x: Tensor) -> Any:
    """Below this share of the largest, a singular value may be nothing but rounding error."""
    epsilon = 2.0**-52 if x.dtype in (float64, complex128) else 2.0**-23
    return epsilon * larger(*x.shape[-2:])


def _count_above(values: Tensor, absolute: Any, relative: Any) -> Tensor:
    """How many of the falling `values` exceed both bounds, which may differ among the matrices."""
    absolute, relative = (
        bound[..., None] if isinstance(bound, Tensor) and bound.ndim else bound
        for bound in (absolute, relative)
    )
    above = (values > absolute) & (values > values[..., :1] * relative)
    return _C.sum(_C.cast(above, int64), -1, False)


def matrix_rank(
    x: Tensor,
    tol: float | Tensor | None = None,
    hermitian: bool = False,
    atol: float | Tensor | None = None,
    rtol: float | Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """How many singular values exceed both `atol`, or `tol`, and `rtol` times the largest.

    Without a positive `atol`, `rtol` defaults to the dtype's epsilon times the longer side.
    """
    require_rank("matrix_rank", "x", x, 2)
    if tol is not None:
        if atol is not None or rtol is not None:
            raise invalid_argument("matrix_rank", "tol cannot be combined with atol or rtol")
        atol, rtol = tol, 0.0
    atol = 0.0 if atol is None else atol
    if hermitian:
        values = _C.abs(eigvalsh(x.detach()))
        values = _C.take_along_axis(values, _C.argsort(values, -1, True, -1), -1)
    else:
        values = svdvals(x.detach())
    return _count_above(values, atol, (atol <= 0) * _rounding_share(x) if rtol is None else rtol)


def cond(x: Tensor, p: float | str | None = None, name: str | None = None) -> Tensor:
    """The p-norm of each matrix times that of its inverse. The default is the spectral norm."""
    require_choice("cond", "p", p, None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)
    require_rank("cond", "x", x, 2)
    if surely(smaller(*x.shape[-2:]) == 0):
        return _C.sum(_C.abs(x), [-2, -1], False)
    if p is None or p in (2, -2):
        values = svdvals(x)
        return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    return matrix_norm(x, p) * matrix_norm(_C.solve(x, identity_for("cond", x)), p)


def _triangular_system(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """R and Q^H @ y, where x = Q @ R."""
    (*batch, columns), (*y_batch, targets) = x.shape, y.shape
    can_join = x.dtype is y.dtype and batch == y_batch and targets <= columns
    # Factoring both at once spares forming Q, but has no gradient where the fit is exact.
    if can_join and is_plain_data(x) and is_plain_data(y):
        joined = _C.qr(_C.concat([x, y], -1), False, False)[0]
        return joined[..., :columns, :columns], joined[..., :columns, columns:]
    r, q = _C.qr(x, True, False)
    return r, adjoint(q) @ y


def _solution_if_full_rank(x: Tensor, y: Tensor, cutoff: float) -> Tensor | None:
    """Least squares by QR, which is far quicker than an SVD, if that proves the rank full."""
    if is_recorded(x) or not 0 < x.shape[-1] <= x.shape[-2] or size_of(x) == 0:
        return None
    r, projected = _triangular_system(x, y)
    inverse = _C.triangular_solve(r, identity_for("lstsq", r), True, False)
    # The product of these norms is at least the ratio of the extreme singular values.
    ours, theirs = (_C.sum(_C.square(_C.abs(m.detach())), (-2, -1), False) for m in (r, inverse))
    return inverse @ projected if _C.min(_C.sqrt(ours * theirs) * cutoff < 0.5, (), False) else None


@without_autocast
def lstsq(
    x: Tensor,
    y: Tensor,
    rcond: float | None = None,
    driver: str | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The shortest z that minimises |x @ z - y|, the squared residuals, the rank and the singular
    values. `rcond` is that of `pinv`; "gels" takes the rank to be full, and does not use it.

    The driver decides which are empty. "gelsy", the default, gives the rank; "gels" gives residuals
    if `x` is tall; "gelsd" and "gelss" give both, and the singular values.
    """
    require_choice("lstsq", "driver", driver, None, "gels", "gelsy", "gelsd", "gelss")
    require_rank("lstsq", "x", x, 2)
    require_rank("lstsq", "y", y, 2)
    *batch, _, targets = y.shape
    check_shape("lstsq", "y", y, [*batch, x.shape[-2], targets])
    cutoff = _rounding_share(x) if rcond is None or rcond < 0 or driver == "gels" else rcond
    certain = _solution_if_full_rank(x, y, cutoff)
    solution = pinv(x, cutoff) @ y if certain is None else certain
    residuals, values = (_C.real(_C.full([0], 0, x.dtype, x)) for _ in range(2))
    rank = _C.full([0], 0, int64, x)
    if driver not in (None, "gelsy") and x.shape[-2] > x.shape[-1]:
        residuals = _C.sum(_C.square(_C.abs(x @ solution - y)), -2, False)
    if certain is not None and driver in (None, "gelsy"):
        rank = _C.full(x.shape[:-2], x.shape[-1], int32, x)
    elif driver != "gels":
        singular = svdvals(x)
        rank = _C.cast(_count_above(singular, 0.0, cutoff), int32)
        values = singular if driver in ("gelsd", "gelss") else values
    return solution, residuals, rank, values


def _low_rank(op: str, x: Tensor, q: int | None, passes: int) -> tuple[Tensor, Tensor, Tensor]:
    """Halko, Martinsson and Tropp's subspace iteration."""
    *_, rows, columns = x.shape
    most = smaller(rows, columns)
    q = smaller(6, most) if q is None else _C.as_size(q)
    holds = (smaller(q, most - q) >= 0) & (passes >= 0)
    need = "needs niter >= 0, and a q from 0 to the shorter side"
    check(op, holds, need, lambda: f"{passes} and {q} for {list(x.shape)}")
    check_count(op, "niter", passes)
    back = adjoint(x)
    basis = qr(x @ like(x, _C.normal([columns, q], 0.0, 1.0, float64, x)))[0]
    for _ in range(passes):
        basis = qr(x @ qr(back @ basis)[0])[0]
    u, s, vh = svd(adjoint(basis) @ x)
    return basis @ u, s, _C.contiguous(adjoint(vh))


@without_autocast
def svd_lowrank(
    x: Tensor,
    q: int | None = None,
    niter: int = 2,
    M: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Random estimates of U, S and V for the `q` largest singular values of x - M; 6 by default."""
    require_rank("svd_lowrank", "x", x, 2)
    return _low_rank("svd_lowrank", x if M is None else x - M, q, niter)


@without_autocast
def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """`svd_lowrank` of samples in rows, less their mean. The columns of V are the components."""
    require_rank("pca_lowrank", "x", x, 2)
    return _low_rank("pca_lowrank", x - _C.mean(x, -2, True) if center else x, q, niter)
