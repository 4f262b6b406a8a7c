"""Products, norms and distances."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, arithmetic, formula
from paddle._precision import without_autocast
from paddle.framework.dtype import COMPLEXES, complex128, float32, float64, int64
from paddle.tensor import reduction
from paddle.tensor._matrices import conjugate, identity_for
from paddle.tensor._sizes import (
    check,
    estimate,
    larger,
    possibly,
    repeat_while,
    same_sizes,
    size_of,
    surely,
)
from paddle.tensor._support import (
    Axes,
    flat,
    floating,
    inplace,
    int_list,
    into,
    like,
    move_to_end,
    narrowed,
    normalize_axes,
    normalize_axis,
    reduced_axes,
    require_choice,
    require_rank,
    require_same_shape,
    require_tensor,
    scaled,
    widened,
)

__all__ = [
    "addmm", "addmm_", "baddbmm", "baddbmm_", "bmm", "cdist", "cross", "dist", "dot", "ger",
    "inner", "kron", "matmul", "matrix_power", "mm", "multi_dot", "mv", "norm", "outer", "pdist",
    "renorm", "renorm_", "tensordot", "vecdot",
]  # fmt: skip

# From here on, storing the products of two vectors costs more than setting up a `matmul`.
_LONG_VECTOR = 4096


@aliases(input="x", other="y")
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """The matrix product. Leading axes broadcast, and a vector is a row or a column as needed."""
    return into(out, _C.matmul(x, y, transpose_x, transpose_y))


def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    """The same as `matmul`."""
    return _C.matmul(input, mat2, False, False)


@aliases(input="x", mat2="y")
def bmm(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The products of two equally long batches of matrices."""
    require_tensor("bmm", "x", x)
    require_tensor("bmm", "y", y)
    if (holds := x.ndim == y.ndim == 3 and x.shape[0] == y.shape[0]) is not True:
        need = "needs [b, m, k] and [b, k, n]"
        check("bmm", holds, need, lambda: f"{list(x.shape)} and {list(y.shape)}")
    return into(out, _C.matmul(x, y, False, False))


def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    """The product of a matrix and a vector."""
    require_rank("mv", "x", x, 2, 2)
    require_rank("mv", "vec", vec, 1, 1)
    return _C.matmul(x, vec, False, False)


def addmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """beta * input + alpha * (x @ y), for matrices. A beta of 0 leaves `input` out."""
    require_rank("addmm", "x", x, 2, 2)
    require_rank("addmm", "y", y, 2, 2)
    return _blend(input, _C.matmul(x, y, False, False), beta, alpha)


def baddbmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """`addmm`, for batches of matrices."""
    return _blend(input, bmm(x, y), beta, alpha)


def _blend(addend: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    addend, product = _C.expand(addend, product.shape), scaled(product, alpha)
    return product if surely(beta == 0) else product + scaled(addend, beta)


@functools.lru_cache(maxsize=256)
def _cheapest_cuts(sizes: tuple[int, ...]) -> dict[tuple[int, int], int]:
    """Where to cut each run of factors, of which the i-th is [sizes[i], sizes[i + 1]]."""
    count = len(sizes) - 1
    costs, cuts = {(i, i + 1): 0 for i in range(count)}, {}
    for length in range(2, count + 1):
        for i in range(count - length + 1):
            j = i + length
            costs[i, j], cuts[i, j] = min(
                (costs[i, k] + costs[k, j] + sizes[i] * sizes[k] * sizes[j], k)
                for k in range(i + 1, j)
            )
    return cuts


def _chain(x: Sequence[Tensor], cuts: dict[tuple[int, int], int], i: int, j: int) -> Tensor:
    return x[i] if j == i + 1 else _chain(x, cuts, i, cuts[i, j]) @ _chain(x, cuts, cuts[i, j], j)


def multi_dot(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """The product of matrices, in the cheapest order. The first and last may be vectors."""
    if len(x) < 2:
        raise invalid_argument("multi_dot", f"needs at least two tensors, but got {len(x)}")
    for i, factor in enumerate(x):
        require_rank("multi_dot", f"x[{i}]", factor, 1 if i in (0, len(x) - 1) else 2, 2)
    sizes = [x[0].shape[0] if x[0].ndim == 2 else 1, *(factor.shape[-1] for factor in x[:-1])]
    sizes.append(x[-1].shape[1] if x[-1].ndim == 2 else 1)
    return _chain(x, _cheapest_cuts(tuple(map(estimate, sizes))), 0, len(x))


@without_autocast
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    """Each square matrix multiplied by itself `n` times, or its inverse -n times."""
    identity = identity_for("matrix_power", x)
    if n < 0:
        x, n = _C.solve(x, identity), -n
    result = _C.clone(x if n else identity)
    for bit in f"{n:b}"[1:]:
        result = result @ result @ x if bit == "1" else result @ result
    return result


@without_autocast
def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    """The exponential of each square matrix, or of a 0-D tensor."""
    require_tensor("matrix_exp", "x", x)
    if x.ndim == 0:
        return _C.exp(x)
    identity = _C.cast(identity_for("matrix_exp", x), wide := _widest(x))
    # Halves each matrix until its norm is at most 1, where 19 terms of the series are exact in
    # float64, and then squares the result as often.
    matrices = _C.cast(x, wide)
    norms = _C.sqrt(_C.sum(_C.square(_C.abs(matrices.detach())), [-2, -1], True))
    halvings = _C.where(_C.isfinite(norms), _C.relu(_C.ceil(_C.log2(norms))), 0)
    small = matrices * 0.5**halvings
    powers = [identity, small, square := small @ small, square @ small]
    fourth = square @ square
    parts = [
        functools.reduce(
            _C.add, (p / float(math.factorial(k)) for k, p in enumerate(powers, first))
        )
        for first in (16, 12, 8, 4, 0)
    ]
    series = functools.reduce(lambda higher, part: higher @ fourth + part, parts)
    result, _ = repeat_while(
        lambda _, left: reduction.any(left > 0),
        lambda value, left: (_C.where(left > 0, value @ value, value), left - 1),
        series,
        halvings,
    )
    return like(floating(x), result)


def _widest(x: Tensor) -> Any:
    return complex128 if x.dtype in COMPLEXES else float64


@aliases(input="x", tensor="y")
def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows of two matrices."""
    require_rank("dot", "x", x, 1, 2)
    require_same_shape("dot", x, y)
    is_long = x.ndim == 1 and surely(size_of(x) > _LONG_VECTOR)
    if is_long and x.dtype is y.dtype and x.dtype in (float32, float64):
        return into(out, _streamed_dot(x, y))
    return into(out, _C.sum(x * y, -1, False))


@without_autocast
def _streamed_dot(x: Tensor, y: Tensor) -> Tensor:
    """Stores no products."""
    return _C.matmul(x, y, False, False)


def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The sum of conj(x) * y along `axis`."""
    require_tensor("vecdot", "x", x)
    require_tensor("vecdot", "y", y)
    return _C.sum(conjugate(x) * y, axis, False)


@aliases(input="x", vec2="y")
def outer(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrix of products of each item of `x` with each item of `y`."""
    return into(out, flat(x)[:, None] * flat(y))


def _as_rows(op: str, x: Tensor, axes: Any) -> tuple[Tensor, list[int], list[int]]:
    """A matrix whose rows run over `axes`; then the other sizes of `x`, and those of `axes`."""
    axes, shape = normalize_axes(op, axes, x.ndim), [*x.shape]
    kept = [size for axis, size in enumerate(shape) if axis not in axes]
    paired = [shape[axis] for axis in axes]
    return _C.reshape(move_to_end(x, axes), [math.prod(kept), math.prod(paired)]), kept, paired


def _contract(op: str, x: Tensor, y: Tensor, x_axes: Any, y_axes: Any) -> Tensor:
    left, x_kept, x_paired = _as_rows(op, x, x_axes)
    right, y_kept, y_paired = _as_rows(op, y, y_axes)
    check(
        op,
        same_sizes(x_paired, y_paired),
        "paired axes must have one size",
        lambda: f"axes {x_axes} of {list(x.shape)} and axes {y_axes} of {list(y.shape)}",
    )
    return _C.reshape(_C.matmul(left, right, False, True), x_kept + y_kept)


def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Sums of products over the last axis of each."""
    require_tensor("inner", "x", x)
    require_tensor("inner", "y", y)
    return _contract("inner", x, y, -1, -1) if x.ndim and y.ndim else x * y


def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    """Sums of products over pairs of axes.

    `axes` is how many of the last axes of `x` meet the first of `y`; or one list of axes for both;
    or a list for each, where the shorter one continues as the longer does.
    """
    require_tensor("tensordot", "x", x)
    require_tensor("tensordot", "y", y)
    axes = axes.tolist() if isinstance(axes, Tensor) else axes
    if not isinstance(axes, Sequence):
        if not 0 <= axes <= min(x.ndim, y.ndim):
            raise invalid_argument(
                "tensordot", f"cannot pair {axes} axes of {list(x.shape)} and {list(y.shape)}"
            )
        return _contract("tensordot", x, y, list(range(-axes, 0)), list(range(axes)))
    lists = axes if axes and isinstance(axes[0], Sequence) else [axes]
    first, second = int_list(lists[0]), int_list(lists[:2][-1])
    return _contract("tensordot", x, y, first + second[len(first) :], second + first[len(second) :])


def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The Kronecker product: a copy of `y` scaled by each item of `x`."""
    require_tensor("kron", "x", x)
    require_tensor("kron", "y", y)
    rank = max(x.ndim, y.ndim)
    left, right = [1] * 2 * rank, [1] * 2 * rank
    left[2 * (rank - x.ndim) :: 2], right[2 * (rank - y.ndim) + 1 :: 2] = x.shape, y.shape
    shape = list(map(operator.mul, left[::2], right[1::2]))
    return _C.reshape(_C.reshape(x, left) * _C.reshape(y, right), shape)


@aliases(dim="axis")
def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """The cross product along `axis`. The default, 9, means the first axis of size 3."""
    require_same_shape("cross", x, y)
    shape = [*x.shape]
    if axis is None or axis == 9:
        # Unknown sizes are taken to differ from 3, unless the axis must be among them.
        sizes = [n if type(n) is int else None for n in shape]
        sizes = sizes if 3 in sizes else [*map(operator.index, shape)]
        axis = sizes.index(3) if 3 in sizes else 0
    holds = x.ndim > 0 and shape[normalize_axis("cross", axis, x.ndim)] == 3
    if holds is not True:
        check("cross", holds, f"axis {axis} must have size 3", lambda: shape)
    turn = (-1,), (axis,)
    return _C.roll(_cross(x, y, _C.roll(x, *turn), _C.roll(y, *turn)), *turn)


@arithmetic
def _cross(x: Term, y: Term, next_x: Term, next_y: Term) -> Term:
    return x * next_y - next_x * y


@aliases(ord="p", dim="axis")
def vector_norm(
    x: Tensor,
    p: float = 2.0,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: Any = None,
    out: Tensor | None = None,
) -> Tensor:
    """The p-norm of the values along `axis`, or of all. Its gradient at the origin is 0."""
    require_tensor("vector_norm", "x", x)
    axes = () if axis is None else reduced_axes("vector_norm", x, axis)
    x = x if dtype is None else _C.cast(x, dtype)
    return into(out, narrowed(_norm(widened(x), p, axes, keepdim), x))


def _norm(x: Tensor, p: float, axes: Sequence[int], keepdim: bool) -> Tensor:
    sizes = x if p == 2 and x.dtype not in COMPLEXES else _C.abs(x)
    if p == 0:
        result = _C.sum(like(sizes, sizes != 0), axes, keepdim)
    elif p == 1 or (p == math.inf and surely(size_of(x) == 0)):
        result = _C.sum(sizes, axes, keepdim)
    elif math.isinf(p):
        result = (_C.max if p > 0 else _C.min)(sizes, axes, keepdim)
    else:
        total = _C.sum(_C.square(sizes) if p == 2 else sizes**p, axes, keepdim)
        if not total.stop_gradient:
            total = _C.where(total == 0, 0, total)  # Stops the root's infinite slope at 0.
        result = _C.sqrt(total) if p == 2 else total ** (1 / p)
    return result


def matrix_norm(
    x: Tensor,
    p: float | str = "fro",
    axis: Sequence[int] = [-2, -1],
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The Frobenius norm, the sum of singular values ("nuc"), the extreme one (±2), or the
    extreme sum of magnitudes in a column (±1) or a row (±inf)."""
    require_rank("matrix_norm", "x", x, 2)
    axes = normalize_axes("matrix_norm", axis, x.ndim)
    if len(axes) != 2:
        raise invalid_argument("matrix_norm", f"needs two axes, but got {list(axis)}")
    require_choice("matrix_norm", "p", p, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)
    if p in (2, -2, "nuc"):
        values = _C.svd(move_to_end(floating(x), axes), False, False)[0]
        chosen = values if p == "nuc" else values[..., :1] if p == 2 else values[..., -1:]
        total = _C.sum(chosen, -1, False)
        return _C.unsqueeze(total, sorted(axes)) if keepdim else total
    if isinstance(p, str):
        return vector_norm(x, 2, axes, keepdim)
    sums = vector_norm(x, 1, axes[math.isinf(p)], True)
    return (_C.max if p > 0 else _C.min)(sums, axes, keepdim)


@aliases(input="x", ord="p", dim="axis", A="x")
def norm(
    x: Tensor,
    p: float | str | None = None,
    axis: Axes = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """`matrix_norm` over two axes, and otherwise `vector_norm`. `p` defaults to 2, which over two
    axes is the spectral norm."""
    x = x if dtype is None else _C.cast(x, dtype)
    if p == "fro":
        return vector_norm(x, 2, axis, keepdim, out=out)
    p = 2 if p is None else p
    axes = [] if axis is None else int_list(axis)
    if len(axes) == 2 or isinstance(p, str):
        return into(out, matrix_norm(x, p, axes or [-2, -1], keepdim))
    return vector_norm(x, p, axis, keepdim, out=out)


def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    """The p-norm of x - y."""
    return vector_norm(x - y, p)


@without_autocast
def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """The p-norm distance from each row of `x` to each row of `y`. Leading axes broadcast.

    Euclidean distances between more than 25 rows come from a float64 matrix product, unless
    `compute_mode` is "donot_use_mm_for_euclid_dist". "use_mm_for_euclid_dist" always uses it.
    """
    modes = "use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist"
    require_choice("cdist", "compute_mode", compute_mode, *modes, "donot_use_mm_for_euclid_dist")
    require_rank("cdist", "x", x, 2)
    require_rank("cdist", "y", y, 2)
    holds = p >= 0 and x.shape[-1] == y.shape[-1]
    need = "needs p >= 0 and rows of one length"
    check("cdist", holds, need, lambda: f"{p}, {list(x.shape)} and {list(y.shape)}")
    many = compute_mode == modes[1] or possibly(larger(x.shape[-2], y.shape[-2]) > 25)
    if p != 2 or compute_mode not in modes or not many:
        return narrowed(
            vector_norm(widened(x)[..., None, :] - widened(y)[..., None, :, :], p, -1), x
        )
    a, b = _C.cast(x, float64), _C.cast(y, float64)
    squares = _C.sum(_C.square(a), -1, True) + _C.sum(_C.square(b), -1, False)[..., None, :]
    # `relu` also stops the root's infinite slope at 0.
    return like(floating(x), _C.sqrt(_C.relu(squares + _C.matmul(a * -2, b, False, True))))


def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """The p-norm distance between each pair of rows: 0 and 1, 0 and 2, ..., 1 and 2, ..."""
    require_rank("pdist", "x", x, 2, 2)
    rows = _C.iota(x.shape[0], int64, x)
    pairs = _C.nonzero(_C.unsqueeze(rows, (1,)) < rows)
    ends = _C.take(widened(x), [_C.transpose(pairs, (1, 0))], 0, "pdist")
    return narrowed(_norm(ends[0] - ends[1], p, (1,), False), x)


def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """`x` with each slice along `axis` scaled down to a p-norm of at most `max_norm`."""
    require_rank("renorm", "x", x, 1)
    axis, wide = normalize_axis("renorm", axis, x.ndim), widened(x)
    if x.ndim == 1:
        return renorm(x[:, None], p, 0, max_norm)[:, 0]
    norms = _norm(wide, p, [*range(axis), *range(axis + 1, x.ndim)], True)
    return narrowed(wide * _shrinkage(norms, max_norm), x)


@formula
def _shrinkage(norm: Term, limit: Term) -> Term:
    return T.where(norm > limit, limit / T.where(norm > limit, norm, 1), 1)


addmm_ = inplace(addmm)
baddbmm_ = inplace(baddbmm)
renorm_ = inplace(renorm)

ger = outer
