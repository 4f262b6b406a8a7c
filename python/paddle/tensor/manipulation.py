"""Changing shapes, and joining, cutting and rearranging tensors.

A result shares memory with its input just where PaddlePaddle's does, since programs write to both.
"""

from __future__ import annotations

import builtins
import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases, shortcut, variadic
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import DataType, bfloat16, float32, int64
from paddle.tensor._support import (
    Axes,
    Int,
    Ints,
    along,
    become,
    flat,
    inplace,
    int_list,
    into,
    normalize_axes,
    normalize_axis,
    one_axis,
    require_rank,
    require_tensor,
    with_shape,
)
from paddle.tensor.creation import to_tensor

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_shape", "broadcast_tensors",
    "broadcast_to", "cast", "cast_", "cat", "chunk", "clone", "concat", "concatenate", "crop",
    "dstack", "expand", "expand_as", "fill_", "flatten", "flatten_", "flip", "hstack",
    "matrix_transpose", "moveaxis", "narrow", "permute", "ravel", "repeat_interleave", "reshape",
    "reshape_", "reverse", "roll", "rot90", "slice", "split", "squeeze", "squeeze_", "stack",
    "strided_slice", "swapaxes", "t", "t_", "tensor_split", "tile", "tolist", "transpose",
    "transpose_", "unbind", "unflatten", "unsqueeze", "unsqueeze_", "unstack", "view", "view_as",
    "vstack", "zero_",
]  # fmt: skip


def cast(x: Tensor, dtype: Any) -> Tensor:
    """A copy of `x` in another dtype."""
    result = _C.cast(x, dtype)
    return _C.clone(x) if result is x else result


def cast_(x: Tensor, dtype: Any) -> Tensor:
    """`cast`, in place."""
    result = _C.cast(x, dtype)
    return x if result is x else become(x, result)


def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A differentiable copy."""
    return _C.clone(x)


def tolist(x: Tensor) -> Any:
    """The values as nested lists of Python numbers."""
    require_tensor("tolist", "x", x)
    return (_C.cast(x, float32) if x.dtype is bfloat16 else x).numpy().tolist()


def fill_(x: Tensor, value: Any) -> Tensor:
    """Sets every element to `value`."""
    return _C.assign_(x, value)


def zero_(x: Tensor) -> Tensor:
    """Sets every element to 0."""
    return _C.assign_(x, 0)


@shortcut(2)
@variadic(1, input="x")
def reshape(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """The same elements in a new shape, in which -1 is inferred and 0 keeps a size."""
    return _C.reshape(x, shape)


@variadic(1, size="shape_or_dtype")
def view(x: Tensor, shape_or_dtype: Ints, name: str | None = None) -> Tensor:
    """`reshape`. The bytes of a tensor cannot be viewed as another dtype."""
    if isinstance(shape_or_dtype, (str, DataType)):
        raise NotImplementedError(f"view: takes a shape, but got the dtype {shape_or_dtype}")
    return _C.reshape(x, shape_or_dtype)


def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """`x` in the shape of `other`."""
    require_tensor("view_as", "x", x)
    require_tensor("view_as", "other", other)
    if x.size != other.size:
        raise invalid_argument("view_as", f"cannot view {list(x.shape)} as {list(other.shape)}")
    return with_shape(x, other.shape)


@aliases(input="x", start_dim="start_axis", end_dim="stop_axis")
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """Merges the axes from `start_axis` to `stop_axis` inclusive."""
    return _C.flatten(x, start_axis, stop_axis)


def ravel(input: Tensor) -> Tensor:
    """Merges all axes."""
    return flat(input)


def unflatten(x: Tensor, axis: int, shape: Ints, name: str | None = None) -> Tensor:
    """Splits one axis into the given sizes, one of which may be -1."""
    require_tensor("unflatten", "x", x)
    axis = normalize_axis("unflatten", axis, x.ndim)
    sizes = _C.reshape(_C.expand(_C.full((), 0, int64, "cpu"), x.shape[axis]), shape).shape
    return with_shape(x, [*x.shape[:axis], *sizes, *x.shape[axis + 1 :]])


@aliases(input="x", dim="axis")
def squeeze(x: Tensor, axis: Axes = None, name: str | None = None) -> Tensor:
    """Drops those of the given axes, or of all axes, that have size 1."""
    return _C.squeeze(x, () if axis is None else axis)


@shortcut(2)
@aliases(input="x", dim="axis")
def unsqueeze(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """Inserts an axis of size 1 at each position in turn."""
    return _C.unsqueeze(x, axis)


def _or_swap(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Accepts `(x, dim0, dim1)` in place of a permutation."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Tensor:
        swaps = "dim1" in kwargs or (len(args) == 3 and isinstance(args[2], int))
        return (_swap if swaps else function)(*args, **kwargs)

    return wrapper


def _swap(x: Tensor, dim0: int, dim1: int) -> Tensor:
    require_tensor("transpose", "x", x)
    perm = list(range(x.ndim))
    first, second = (normalize_axis("transpose", axis, x.ndim) for axis in (dim0, dim1))
    if perm:
        perm[first], perm[second] = second, first
    return _C.transpose(x, perm)


@shortcut(2)
@aliases(input="x")
@_or_swap
def transpose(x: Tensor, perm: Ints, name: str | None = None) -> Tensor:
    """Axis i of the result is axis `perm[i]` of `x`. `transpose(x, a, b)` swaps two axes."""
    return _C.transpose(x, perm)


@variadic(1)
def permute(input: Tensor, dims: Ints) -> Tensor:
    """`transpose`, with the axes as a list or one by one."""
    return _C.transpose(input, dims)


def t(input: Tensor, name: str | None = None) -> Tensor:
    """The transpose of a matrix. A vector or a scalar stays as it is."""
    require_rank("t", "input", input, 0, 2)
    return _swap(input, 0, -1)


def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """Swaps the last two axes."""
    require_rank("matrix_transpose", "x", x, 2)
    return _swap(x, -2, -1)


def moveaxis(x: Tensor, source: Ints, destination: Ints, name: str | None = None) -> Tensor:
    """Moves axes to new positions, and keeps the others in order."""
    require_tensor("moveaxis", "x", x)
    sources = normalize_axes("moveaxis", source, x.ndim)
    destinations = normalize_axes("moveaxis", destination, x.ndim)
    _require_one_each("moveaxis", source=sources, destination=destinations)
    perm = [axis for axis in range(x.ndim) if axis not in sources]
    for position, axis in sorted(zip(destinations, sources, strict=True)):
        perm.insert(position, axis)
    return _C.transpose(x, perm[: x.ndim])


def _require_one_each(op: str, **lists: list[int]) -> None:
    if len({len(values) for values in lists.values()}) > 1:
        found = ", ".join(f"{name}={values}" for name, values in lists.items())
        raise invalid_argument(op, f"the lists must have one length, but got {found}")


@variadic(1, input="x", size="shape")
def expand(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """A copy of `x` broadcast to `shape`, in which -1 keeps a size."""
    return _C.clone(_C.expand(x, shape))


@aliases(input="x", other="y")
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """A copy of `x` broadcast to the shape of `y`."""
    require_tensor("expand_as", "y", y)
    return _C.clone(_C.expand(x, y.shape))


def broadcast_shape(x_shape: Sequence[int], y_shape: Sequence[int]) -> list[int]:
    """The shape that two shapes broadcast to."""
    pairs = list(itertools.zip_longest(x_shape[::-1], y_shape[::-1], fillvalue=1))
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        raise invalid_argument(
            "broadcast", f"cannot broadcast {list(x_shape)} with {list(y_shape)}"
        )
    return [b if a == 1 else a for a, b in reversed(pairs)]


def broadcast_tensors(input: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """Copies of the tensors, broadcast to one shape."""
    shape: list[int] = []
    for x in input:
        require_tensor("broadcast_tensors", "input", x)
        shape = broadcast_shape(shape, x.shape)
    return [expand(x, shape) for x in input]


@aliases(input="x", dims="repeat_times")
def tile(x: Tensor, repeat_times: Ints, name: str | None = None) -> Tensor:
    """Repeats `x` along each axis. The shorter of the shape and the counts gains leading ones."""
    require_tensor("tile", "x", x)
    counts = int_list(repeat_times)
    if any(count < 0 for count in counts):
        raise invalid_argument("tile", f"counts must not be negative, but got {counts}")
    pairs = list(itertools.zip_longest(counts[::-1], x.shape[::-1], fillvalue=1))[::-1]
    spread = with_shape(x, [n for _, size in pairs for n in (1, size)])
    copies = _C.clone(_C.expand(spread, [n for pair in pairs for n in pair]))
    return with_shape(copies, [count * size for count, size in pairs])


@aliases(input="x", dim="axis")
def repeat_interleave(
    x: Tensor,
    repeats: Int,
    axis: int | None = None,
    name: str | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeats each item along `axis`: all equally often, or each by its own count."""
    op = "repeat_interleave"
    x, axis = one_axis(op, x, axis)
    size = x.shape[axis]
    counts = flat(_C.cast(repeats, int64)) if isinstance(repeats, Tensor) else None
    if counts is None or counts.size == 1:
        counts = _C.full([size], operator.index(repeats), int64, x)
    if counts.size != size:
        raise invalid_argument(op, f"needs a count for each of {size} items, but got {counts.size}")
    if size and (smallest := int(_C.min(counts, (), False))) < 0:
        raise invalid_argument(op, f"counts must not be negative, but got {smallest}")
    ends = _C.cumsum(counts, 0)
    total = int(ends[-1]) if size else 0
    if output_size not in (None, -1, total):
        raise invalid_argument(op, f"the counts add up to {total}, but {output_size=}")
    # Each position reads the item whose number is that of the runs which have ended by then.
    endings = _C.put(
        _C.full([total + 1], 0, int64, x), _C.full([size], 1, int64, x), [ends], 0, True, op
    )
    return _C.take(x, [_C.cumsum(endings[:-1], 0)], axis, op)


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


def split(x: Tensor, num_or_sections: Ints, axis: Int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of a number of equal parts, or of parts of given sizes, one of which may be -1."""
    require_rank("split", "x", x, 1)
    axis = normalize_axis("split", axis, x.ndim)
    sections = num_or_sections
    if not isinstance(sections, (list, tuple)):
        count, size = operator.index(sections), x.shape[axis]  # type: ignore[arg-type]
        if count < 1 or size % count:
            raise invalid_argument(
                "split", f"cannot cut axis {axis} of {list(x.shape)} into {count} equal parts"
            )
        sections = [size // count] * count
    return [_C.clone(part) for part in _C.split(x, sections, axis)]


@aliases(input="x", dim="axis")
def chunk(x: Tensor, chunks: int, axis: Int = 0, name: str | None = None) -> list[Tensor]:
    """Copies of `chunks` equal parts."""
    return split(x, chunks, axis)


def tensor_split(
    x: Tensor, num_or_indices: int | Sequence[int], axis: Int = 0, name: str | None = None
) -> list[Tensor]:
    """Copies of a number of nearly equal parts, or of the parts between given positions."""
    require_rank("tensor_split", "x", x, 1)
    axis = normalize_axis("tensor_split", axis, x.ndim)
    if isinstance(num_or_indices, Sequence):
        bounds = itertools.pairwise([None, *int_list(num_or_indices), None])
        return [_C.clone(along(x, axis, builtins.slice(*pair))) for pair in bounds]
    if num_or_indices < 1:
        raise invalid_argument("tensor_split", f"cannot cut into {num_or_indices} parts")
    size, longer = divmod(x.shape[axis], num_or_indices)
    return split(x, [size + 1] * longer + [size] * (num_or_indices - longer), axis)


@aliases(dim="axis")
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    """Views of the slices along `axis`."""
    return _C.unbind(input, axis)


def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    """Copies of the slices along `axis`, of which there must be `num`."""
    parts = _C.unbind(x, axis)
    if num not in (None, len(parts)):
        raise invalid_argument("unstack", f"axis {axis} has size {len(parts)}, but {num=}")
    return [_C.clone(part) for part in parts]


def _sliced(op: str, x: Tensor, axes: Ints, starts: Ints, ends: Ints, steps: Ints | None) -> Tensor:
    require_tensor(op, "x", x)
    axes, starts, ends = normalize_axes(op, axes, x.ndim), int_list(starts), int_list(ends)
    steps = [1] * len(axes) if steps is None else int_list(steps)
    _require_one_each(op, axes=axes, starts=starts, ends=ends, strides=steps)
    spans = dict(zip(axes, map(builtins.slice, starts, ends, steps), strict=True))
    return x[tuple(spans.get(axis, builtins.slice(None)) for axis in range(x.ndim))]


def slice(input: Tensor, axes: Ints, starts: Ints, ends: Ints) -> Tensor:
    """A view of `start:end` along each of `axes`."""
    return _sliced("slice", input, axes, starts, ends, None)


def strided_slice(
    x: Tensor, axes: Ints, starts: Ints, ends: Ints, strides: Ints, name: str | None = None
) -> Tensor:
    """A view of `start:end:stride` along each of `axes`."""
    return _sliced("strided_slice", x, axes, starts, ends, strides)


def _window(op: str, x: Tensor, axis: int, start: int, length: int) -> Tensor:
    if not 0 <= start <= start + length <= x.shape[axis]:
        raise invalid_argument(
            op, f"{length} items from {start} do not fit in axis {axis} of {list(x.shape)}"
        )
    return along(x, axis, builtins.slice(start, start + length))


def narrow(input: Tensor, dim: int, start: Int, length: int) -> Tensor:
    """A view of `length` items from `start` along one axis."""
    require_rank("narrow", "input", input, 1)
    axis, start = normalize_axis("narrow", dim, input.ndim), operator.index(start)
    return _window("narrow", input, axis, start + input.shape[axis] * (start < 0), length)


def crop(
    x: Tensor, shape: Ints | None = None, offsets: Ints | None = None, name: str | None = None
) -> Tensor:
    """A copy of the block of `shape` at `offsets`. A size of -1 reaches the end."""
    require_tensor("crop", "x", x)
    sizes = [-1] * x.ndim if shape is None else int_list(shape)
    starts = [0] * x.ndim if offsets is None else int_list(offsets)
    _require_one_each("crop", x=list(x.shape), shape=sizes, offsets=starts)
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        x = _window("crop", x, axis, start, x.shape[axis] - start if size == -1 else size)
    return _C.clone(x)


def flip(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A copy with the given axes reversed."""
    require_tensor("flip", "x", x)
    axes = normalize_axes("flip", axis, x.ndim)
    steps = [-1 if i in axes else 1 for i in range(x.ndim)]
    return _C.clone(x[tuple(builtins.slice(None, None, step) for step in steps)])


@aliases(input="x", dims="axis")
def roll(x: Tensor, shifts: Ints, axis: Axes = None, name: str | None = None) -> Tensor:
    """Shifts items along axes, or along the flattened tensor, and wraps them around."""
    require_tensor("roll", "x", x)
    amounts, axes = int_list(shifts), [] if axis is None else int_list(axis)
    if not axes or x.ndim == 0:
        return with_shape(roll(flat(x), amounts, axes or 0), x.shape)
    _require_one_each("roll", shifts=amounts, axis=axes)
    for amount, given in zip(amounts, axes, strict=True):
        position = normalize_axis("roll", given, x.ndim)
        size = x.shape[position]
        x = _C.concat(_C.split(x, [-1, amount % max(size, 1)], position)[::-1], position)
    return x


def rot90(
    x: Tensor,
    k: int = 1,
    axes: Sequence[int] = [0, 1],
    name: str | None = None,
) -> Tensor:
    """Turns `x` by k quarter turns, from the first of `axes` toward the second."""
    require_rank("rot90", "x", x, 2)
    plane = normalize_axes("rot90", axes, x.ndim)
    if len(plane) != 2:
        raise invalid_argument("rot90", f"needs two axes, but got {list(axes)}")
    if k % 2 == 0:
        return flip(x, plane if k % 4 else [])
    return _swap(flip(x, plane[k % 4 == 1]), *plane)


flatten_ = inplace(flatten, view=True)
reshape_ = inplace(reshape, view=True)
squeeze_ = inplace(squeeze, view=True)
t_ = inplace(t, view=True)
transpose_ = inplace(transpose, view=True)
unsqueeze_ = inplace(unsqueeze, view=True)

broadcast_to = expand
cat = concatenate = concat
reverse = flip
swapaxes = transpose
