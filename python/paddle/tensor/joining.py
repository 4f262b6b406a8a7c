"""Joining tensors, and cutting them into parts."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import check_count, invalid_argument
from paddle.tensor._sizes import (
    check,
    surely,
)
from paddle.tensor._support import (
    Int,
    Ints,
    along,
    int_list,
    into,
    normalize_axis,
    require_rank,
)
from paddle.tensor.creation import to_tensor

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "cat", "chunk", "column_stack", "concat",
    "concatenate", "dsplit", "dstack", "hsplit", "hstack", "row_stack", "split", "stack",
    "tensor_split", "unbind", "unstack", "vsplit", "vstack",
]  # fmt: skip


@aliases(tensors="x", dim="axis")
def concat(
    x: Sequence[Tensor], axis: Int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Joins tensors along an existing axis."""
    return into(out, _C.concat(x, operator.index(axis)))


@aliases(tensors="x", dim="axis")
def stack(
    x: Sequence[Tensor], axis: int = 0, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Joins tensors of one shape along a new axis."""
    return into(out, _C.stack(x, axis))


def _at_least(rank: int, x: Any) -> Tensor:
    x = x if isinstance(x, Tensor) else to_tensor(x)
    if rank == 3 and x.ndim < 3:
        return _at_least(2, x)[..., None]
    return x[(None,) * (rank - x.ndim)] if x.ndim < rank else x


def _each_at_least(rank: int, inputs: Sequence[Any]) -> Tensor | list[Tensor]:
    results = [_at_least(rank, x) for x in inputs]
    return results[0] if len(results) == 1 else results


def atleast_1d(*inputs: Any, name: str | None = None) -> Tensor | list[Tensor]:
    """Each input, with a scalar as a vector."""
    return _each_at_least(1, inputs)


def atleast_2d(*inputs: Any, name: str | None = None) -> Tensor | list[Tensor]:
    """Each input, with a vector as a row."""
    return _each_at_least(2, inputs)


def atleast_3d(*inputs: Any, name: str | None = None) -> Tensor | list[Tensor]:
    """Each input, with a matrix as a plane."""
    return _each_at_least(3, inputs)


def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Joins along axis 1, or end to end for vectors."""
    parts = [_at_least(1, part) for part in x]
    return _C.concat(parts, 1 if parts and parts[0].ndim > 1 else 0)


def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Joins along axis 0, with vectors as rows."""
    return _C.concat([_at_least(2, part) for part in x], 0)


def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Joins along axis 2, with matrices as planes."""
    return _C.concat([_at_least(3, part) for part in x], 2)


def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Joins along axis 1, with vectors as columns."""
    parts = [_at_least(1, part) for part in x]
    return _C.concat([part[:, None] if part.ndim == 1 else part for part in parts], 1)


def split(x: Tensor, num_or_sections: Ints, axis: Int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of a number of equal parts, or of parts of given sizes, one of which may be -1."""
    require_rank("split", "x", x, 1)
    axis = normalize_axis("split", axis, x.ndim)
    sections = num_or_sections
    if not isinstance(sections, (list, tuple)):
        count, size = operator.index(sections), x.shape[axis]  # type: ignore[arg-type]
        if count < 1 or surely(size % count != 0):
            raise invalid_argument(
                "split", f"cannot cut axis {axis} of {list(x.shape)} into {count} equal parts"
            )
        check_count("split", "the number of parts", count)
        sections = [size // count] * count
    return [_C.clone(part) for part in _C.split(x, sections, axis)]


@aliases(input="x", dim="axis")
def chunk(x: Tensor, chunks: int, axis: Int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of `chunks` equal parts."""
    return split(x, chunks, axis)


@aliases(
    input="x",
    dim="axis",
    indices_or_sections="num_or_indices",
    indices="num_or_indices",
    sections="num_or_indices",
)
def tensor_split(
    x: Tensor, num_or_indices: int | Sequence[int], axis: Int = 0, name: str | None = None
) -> list[Tensor]:
    """Copies of a number of nearly equal parts, or of the parts between given positions."""
    require_rank("tensor_split", "x", x, 1)
    axis = normalize_axis("tensor_split", axis, x.ndim)
    if isinstance(num_or_indices, Sequence):
        bounds = itertools.pairwise([None, *int_list(num_or_indices), None])
        return [_C.clone(along(x, axis, slice(*pair))) for pair in bounds]
    if num_or_indices < 1:
        raise invalid_argument("tensor_split", f"cannot cut into {num_or_indices} parts")
    check_count("tensor_split", "the number of parts", num_or_indices)
    size, count = x.shape[axis], num_or_indices
    return split(x, [(size + later) // count for later in reversed(range(count))], axis)


def hsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    """`tensor_split` along axis 1, or along a vector."""
    require_rank("hsplit", "x", x, 1)
    return tensor_split(x, num_or_indices, min(x.ndim - 1, 1))


def vsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    """`tensor_split` along axis 0."""
    require_rank("vsplit", "x", x, 2)
    return tensor_split(x, num_or_indices, 0)


def dsplit(x: Tensor, num_or_indices: int | Sequence[int], name: str | None = None) -> list[Tensor]:
    """`tensor_split` along axis 2."""
    require_rank("dsplit", "x", x, 3)
    return tensor_split(x, num_or_indices, 2)


@aliases(dim="axis")
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """Views of the slices along `axis`."""
    return _C.unbind(input, axis)


def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """Copies of the slices along `axis`, of which there must be `num`."""
    if num is not None:
        require_rank("unstack", "x", x, 1)
        shape, axis = list(x.shape), normalize_axis("unstack", axis, x.ndim)
        check("unstack", shape[axis] == num, f"axis {axis} must have size {num=}", lambda: shape)
        x = _C.reshape(x, [*shape[:axis], num, *shape[axis + 1 :]])
    return [_C.clone(part) for part in _C.unbind(x, axis)]


cat = concatenate = concat
row_stack = vstack
