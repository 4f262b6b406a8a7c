"""Products and norms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import COMPLEXES, HALVES
from paddle.tensor._support import (
    Axes,
    flat,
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
    widened,
    with_shape,
)
from paddle.tensor.manipulation import roll

__all__ = [
    "addmm", "addmm_", "bmm", "cross", "dist", "dot", "inner", "kron", "matmul", "mm", "mv", "norm",
    "outer", "tensordot", "vecdot",
]  # fmt: skip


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
    if not (x.ndim == y.ndim == 3 and x.shape[0] == y.shape[0]):
        raise invalid_argument(
            "bmm", f"needs [b, m, k] and [b, k, n], but got {list(x.shape)} and {list(y.shape)}"
        )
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
    product = _C.matmul(x, y, False, False)
    addend = _C.expand(input, product.shape)
    product = product if alpha == 1 else product * alpha
    return product if beta == 0 else product + (addend if beta == 1 else addend * beta)


@aliases(input="x", tensor="y")
def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The inner product of two vectors, or of each pair of rows of two matrices."""
    require_rank("dot", "x", x, 1, 2)
    require_same_shape("dot", x, y)
    return into(out, _C.sum(x * y, -1, False))


def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The sum of conj(x) * y along `axis`."""
    require_tensor("vecdot", "x", x)
    require_tensor("vecdot", "y", y)
    return _C.sum((_C.conj(x) if x.dtype in COMPLEXES else x) * y, axis, False)


@aliases(input="x", vec2="y")
def outer(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """The matrix of products of each item of `x` with each item of `y`."""
    return into(out, flat(x)[:, None] * flat(y))


def _contract(op: str, x: Tensor, y: Tensor, x_axes: list[int], y_axes: list[int]) -> Tensor:
    x_axes, y_axes = normalize_axes(op, x_axes, x.ndim), normalize_axes(op, y_axes, y.ndim)
    shared = [x.shape[axis] for axis in x_axes]
    if shared != [y.shape[axis] for axis in y_axes]:
        raise invalid_argument(
            op, f"axes {x_axes} of {list(x.shape)} do not match axes {y_axes} of {list(y.shape)}"
        )
    x, y = move_to_end(x, x_axes), move_to_end(y, y_axes)
    x_rest, y_rest = x.shape[: x.ndim - len(shared)], y.shape[: y.ndim - len(shared)]
    left = with_shape(x, [math.prod(x_rest), math.prod(shared)])
    right = with_shape(y, [math.prod(y_rest), math.prod(shared)])
    return with_shape(_C.matmul(left, right, False, True), x_rest + y_rest)


def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Sums of products over the last axis of each."""
    require_tensor("inner", "x", x)
    require_tensor("inner", "y", y)
    return _contract("inner", x, y, [-1], [-1]) if x.ndim and y.ndim else x * y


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
    outer_sizes, inner_sizes = ([1] * (rank - v.ndim) + v.shape for v in (x, y))
    left = with_shape(x, [n for size in outer_sizes for n in (size, 1)])
    right = with_shape(y, [n for size in inner_sizes for n in (1, size)])
    return with_shape(left * right, [a * b for a, b in zip(outer_sizes, inner_sizes, strict=True)])


def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """The cross product along `axis`. The default, 9, means the first axis of size 3."""
    require_same_shape("cross", x, y)
    if axis is None or axis == 9:
        axis = x.shape.index(3) if 3 in x.shape else 0
    if x.ndim == 0 or x.shape[normalize_axis("cross", axis, x.ndim)] != 3:
        raise invalid_argument("cross", f"axis {axis} must have size 3, but x is {list(x.shape)}")
    a, b = (widened(v) if v.dtype in HALVES else v for v in (x, y))
    return narrowed(roll(a * roll(b, -1, axis) - roll(a, -1, axis) * b, -1, axis), x)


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
    axes = reduced_axes("vector_norm", x, axis)
    x = x if dtype is None else _C.cast(x, dtype)
    wide = widened(x)
    sizes = wide if p == 2 and x.dtype not in COMPLEXES else _C.abs(wide)
    if p == 0:
        result = _C.sum(like(sizes, sizes != 0), axes, keepdim)
    elif p == 1 or (p == math.inf and x.size == 0):
        result = _C.sum(sizes, axes, keepdim)
    elif math.isinf(p):
        result = (_C.max if p > 0 else _C.min)(sizes, axes, keepdim)
    else:
        total = _C.sum(_C.square(sizes) if p == 2 else sizes**p, axes, keepdim)
        if not total.stop_gradient:
            total = _C.where(total == 0, 0, total)  # Stops the root's infinite slope at 0.
        result = _C.sqrt(total) if p == 2 else total ** (1 / p)
    return into(out, narrowed(result, x))


def matrix_norm(
    x: Tensor,
    p: float | str = "fro",
    axis: Sequence[int] = [-2, -1],
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The Frobenius norm, or the extreme sum of magnitudes in a column (±1) or a row (±inf)."""
    require_rank("matrix_norm", "x", x, 2)
    axes = normalize_axes("matrix_norm", axis, x.ndim)
    if len(axes) != 2:
        raise invalid_argument("matrix_norm", f"needs two axes, but got {list(axis)}")
    if p in (2, -2, "nuc"):
        raise NotImplementedError(f"matrix_norm: p={p!r} needs singular values; is 'fro' meant?")
    require_choice("matrix_norm", "p", p, "fro", 1, -1, math.inf, -math.inf)
    if isinstance(p, str):
        return vector_norm(x, 2, axes, keepdim)
    sums = vector_norm(x, 1, axes[math.isinf(p)], True)
    return (_C.max if p > 0 else _C.min)(sums, axes, keepdim)


@aliases(input="x", ord="p", dim="axis")
def norm(
    x: Tensor,
    p: float | str | None = None,
    axis: Axes = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """`matrix_norm` over two axes, and otherwise `vector_norm`. The default is Euclidean."""
    x = x if dtype is None else _C.cast(x, dtype)
    if p is None or p == "fro":
        return vector_norm(x, 2, axis, keepdim, out=out)
    axes = [] if axis is None else int_list(axis)
    if len(axes) == 2 or isinstance(p, str):
        return into(out, matrix_norm(x, p, axes or [-2, -1], keepdim))
    return vector_norm(x, p, axis, keepdim, out=out)


def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    """The p-norm of x - y."""
    return vector_norm(x - y, p)


addmm_ = inplace(addmm)
