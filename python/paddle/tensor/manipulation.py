"""Changing shapes, and slicing and rearranging tensors.

A result shares memory with its input just where PaddlePaddle's does, since programs write to both.
"""

from __future__ import annotations

import builtins
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._aliases import aliases, shortcut, variadic
from paddle._C import Dim, Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import DataType, bfloat16, float32, int64
from paddle.tensor._sizes import (
    check,
    check_shape,
    check_values,
    possibly,
    smaller,
    surely,
    wrapped,
)
from paddle.tensor._support import (
    Axes,
    Int,
    Ints,
    along,
    fitting,
    flat,
    inplace,
    int_list,
    is_plain_data,
    normalize_axes,
    normalize_axis,
    one_axis,
    reform,
    require_rank,
    require_tensor,
)
from paddle.tensor.storage import view_bytes

__all__ = [
    "broadcast_shape", "broadcast_shapes", "broadcast_tensors", "broadcast_to", "cast", "cast_",
    "clone", "crop", "expand", "expand_as", "fill_", "flatten", "flatten_", "flip",
    "matrix_transpose", "moveaxis", "narrow", "permute", "ravel", "repeat_interleave", "reshape",
    "reshape_", "resize_", "reverse", "roll", "rot90", "select_scatter", "slice", "slice_scatter",
    "squeeze", "squeeze_", "strided_slice", "swapaxes", "swapdims", "t", "t_", "tile", "tolist",
    "transpose", "transpose_", "unflatten", "unfold", "unsqueeze", "unsqueeze_", "view", "view_as",
    "zero_",
]  # fmt: skip


def cast(x: Tensor, dtype: Any) -> Tensor:
    """A copy of `x` in another dtype."""
    result = _C.cast(x, dtype)
    return _C.clone(x) if result is x else result


def cast_(x: Tensor, dtype: Any) -> Tensor:
    """`cast`, in place."""
    require_tensor("cast_", "x", x)
    return reform(x, lambda: _C.cast(x, dtype))


def clone(x: Tensor, name: str | None = None) -> Tensor:
    """A differentiable copy."""
    return _C.clone(x)


def tolist(x: Tensor) -> Any:
    """The values as nested lists of Python numbers."""
    require_tensor("tolist", "x", x)
    return (_C.cast(x, float32) if x.dtype is bfloat16 else x).numpy().tolist()


def fill_(x: Tensor, value: Any) -> Tensor:
    """Sets every element to `value`."""
    require_tensor("fill_", "x", x)
    return _C.assign_(x, fitting("fill_", value, x.dtype))


def zero_(x: Tensor) -> Tensor:
    """Sets every element to 0."""
    return _C.assign_(x, 0)


@shortcut(2)
@variadic(1, input="x")
def reshape(x: Tensor, shape: Ints, name: str | None = None) -> Tensor:
    """The same elements in a new shape, in which -1 is inferred and 0 keeps a size."""
    return _C.reshape(x, shape)


@variadic(1, size="shape_or_dtype")
def view(x: Tensor, shape_or_dtype: Ints | str | DataType, name: str | None = None) -> Tensor:
    """`reshape`, or the bytes of `x` as another dtype, with the last axis resized to fit."""
    if isinstance(shape_or_dtype, (str, DataType)):
        return view_bytes(x, shape_or_dtype)
    return _C.reshape(x, shape_or_dtype)


def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """`x` in the shape of `other`."""
    require_tensor("view_as", "x", x)
    require_tensor("view_as", "other", other)
    if (holds := x.size == other.size) is not True:
        need = "x and other must have equally many elements"
        check("view_as", holds, need, lambda: f"{list(x.shape)}, {list(other.shape)}")
    return _C.reshape(x, other.shape)


@aliases(input="x", start_dim="start_axis", end_dim="stop_axis")
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    """Merges the axes from `start_axis` to `stop_axis` inclusive."""
    return _C.flatten(x, start_axis, stop_axis)


def ravel(input: Tensor) -> Tensor:
    """Merges all axes."""
    return flat(input)


@aliases(input="x", dim="axis", sizes="shape")
def unflatten(x: Tensor, axis: int, shape: Ints, name: str | None = None) -> Tensor:
    """Splits one axis into the given sizes, one of which may be -1."""
    return _C.unflatten(x, axis, shape)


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
    return _C.swapaxes(x, dim0, dim1)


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
    return _C.swapaxes(input, 0, -1)


def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """Swaps the last two axes."""
    require_rank("matrix_transpose", "x", x, 2)
    return _C.swapaxes(x, -2, -1)


def moveaxis(x: Tensor, source: Ints, destination: Ints, name: str | None = None) -> Tensor:
    """Moves axes to new positions, and keeps the others in order."""
    return _C.moveaxis(x, source, destination)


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
    shape = []
    for a, b in itertools.zip_longest(x_shape[::-1], y_shape[::-1], fillvalue=1):
        if type(a) is type(b) is int and (a == b or a == 1 or b == 1):
            shape.append(b if a == 1 else a)
            continue
        # As in the core, a known size other than 1 settles an unknown one.
        takes_b = (not isinstance(b, Dim) and b != 1) if isinstance(a, Dim) else a == 1
        if not (takes_b or surely(b == 1) or possibly(a == b)):
            raise invalid_argument(
                "broadcast", f"cannot broadcast {list(x_shape)} with {list(y_shape)}"
            )
        shape.append(b if takes_b else a)
    return shape[::-1]


def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    """The shape that any number of shapes broadcast to."""
    return functools.reduce(broadcast_shape, shapes, [])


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
    if any(surely(count < 0) for count in counts):
        raise invalid_argument("tile", f"counts must not be negative, but got {counts}")
    pairs = list(itertools.zip_longest(counts[::-1], x.shape[::-1], fillvalue=1))[::-1]
    spread = _C.reshape(x, [n for _, size in pairs for n in (1, size)])
    copies = _C.clone(_C.expand(spread, [n for pair in pairs for n in pair]))
    return _C.reshape(copies, [count * size for count, size in pairs])


def _check_total(total: int, output_size: int | None) -> None:
    if output_size is not None and not surely(output_size == -1):
        need = f"the counts must add up to output_size={output_size}"
        check("repeat_interleave", total == output_size, need, lambda: total)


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
    if not isinstance(repeats, Tensor) or surely(repeats.size == 1):
        count = _C.as_size(repeats)
        check(op, count >= 0, "counts must not be negative", lambda: count)
        _check_total(size * count, output_size)
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        copies = _C.expand(_C.unsqueeze(x, axis + 1), [*before, size, count, *after])
        return _C.reshape(_C.clone(copies), [*before, size * count, *after])
    counts = flat(_C.cast(repeats, int64))
    check_shape(op, "repeats", counts, [size])
    check_values(op, counts, counts >= 0, "counts must not be negative")
    ends, total = _C.cumsum(counts, 0), _C.as_size(_C.sum(counts, (), False))
    _check_total(total, output_size)
    # Each position reads the item whose number is that of the runs which have ended by then.
    endings = _C.put(
        _C.full([total + 1], 0, int64, x), _C.full([size], 1, int64, x), [ends], 0, True, op
    )
    return _C.take(x, [_C.cumsum(_C.split(endings, [total, 1], 0)[0], 0)], axis, op)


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


def slice_scatter(
    x: Tensor,
    value: Tensor,
    axes: Ints,
    starts: Ints,
    ends: Ints,
    strides: Ints,
    name: str | None = None,
) -> Tensor:
    """A copy of `x` with `value` broadcast into what `strided_slice` would give."""
    require_tensor("slice_scatter", "value", value)
    result = _C.clone(x)
    _C.assign_(_sliced("slice_scatter", result, axes, starts, ends, strides), value)
    return result


def select_scatter(
    x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None
) -> Tensor:
    """A copy of `x` with `values` as the slice at `index` along `axis`."""
    require_rank("select_scatter", "x", x, 1)
    require_tensor("select_scatter", "values", values)
    result = _C.clone(x)
    target = along(result, normalize_axis("select_scatter", axis, x.ndim), _C.as_size(index))
    check_shape("select_scatter", "values", values, target.shape)
    _C.assign_(target, values)
    return result


def _window(op: str, x: Tensor, axis: int, start: int, length: int) -> Tensor:
    after = x.shape[axis] - start - length
    check(
        op,
        (start >= 0) & (length >= 0) & (after >= 0),
        "the items must fit",
        lambda: f"{length} from {start} in axis {axis} of {list(x.shape)}",
    )
    return _C.split(x, [start, length, after], axis)[1]


def narrow(input: Tensor, dim: int, start: Int, length: int) -> Tensor:
    """A view of `length` items from `start` along one axis."""
    require_rank("narrow", "input", input, 1)
    axis = normalize_axis("narrow", dim, input.ndim)
    first = wrapped(_C.as_size(start), input.shape[axis])
    return _window("narrow", input, axis, first, _C.as_size(length))


def _windows(x: Tensor, axis: int, count: int, size: int, step: int) -> Tensor:
    if is_plain_data(x) and x.size > 0 and count > 1:
        # No gradient passes through overlapping strides, but copying them needs no index.
        shape, strides = [*x.shape, size], [*x.strides, x.strides[axis]]
        shape[axis], strides[axis] = count, strides[axis] * step
        return _C.clone(_C.as_strided(x, x.dtype, shape, strides, _C.byte_offset(x)))
    index = _C.iota(count, int64, x)[:, None] * step + _C.iota(size, int64, x)
    return _C.moveaxis(_C.take(x, [index], axis, "unfold"), axis + 1, -1)


@aliases(dimension="axis")
def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """Copies of the windows of `size` items, `step` apart along `axis`, as a new last axis."""
    source, axis = one_axis("unfold", x, axis)
    length, size = source.shape[axis], _C.as_size(size)
    check(
        "unfold",
        (smaller(size, length - size) >= 0) & (step > 0),
        "needs a size that fits in the axis and a positive step",
        lambda: f"{size} and {step} for {list(x.shape)}",
    )
    windows = _windows(source, axis, (length - size) // step + 1, size, step)
    return windows if x.ndim else windows[0]


def crop(
    x: Tensor, shape: Ints | None = None, offsets: Ints | None = None, name: str | None = None
) -> Tensor:
    """A copy of the block of `shape` at `offsets`. A size of -1 reaches the end."""
    require_tensor("crop", "x", x)
    sizes = [-1] * x.ndim if shape is None else int_list(shape)
    starts = [0] * x.ndim if offsets is None else int_list(offsets)
    _require_one_each("crop", x=list(x.shape), shape=sizes, offsets=starts)
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        check("crop", size >= -1, "sizes must be at least -1", lambda: sizes)
        x = _window("crop", x, axis, start, wrapped(size, x.shape[axis] - start + 1))
    return _C.clone(x)


def flip(x: Tensor, axis: Ints, name: str | None = None) -> Tensor:
    """A copy with the given axes reversed."""
    return _C.clone(_C.flip(x, axis))


@aliases(input="x", dims="axis")
def roll(x: Tensor, shifts: Ints, axis: Axes = None, name: str | None = None) -> Tensor:
    """Shifts items along axes, or along the flattened tensor, and wraps them around."""
    return _C.roll(x, shifts, () if axis is None else axis)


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
    return _C.swapaxes(flip(x, plane[k % 4 == 1]), *plane)


def resize_(x: Tensor, shape: Ints, fill_zero: bool = False, name: str | None = None) -> Tensor:
    """Gives `x` any shape. It keeps as many elements as fit, and new ones are 0."""
    require_tensor("resize_", "x", x)
    sizes = int_list(shape)
    if any(surely(size < 0) for size in sizes):
        raise invalid_argument("resize_", f"sizes must not be negative, but got {sizes}")
    count = math.prod(sizes)
    if surely(count <= x.size):
        return reform(x, lambda: _C.reshape(flat(x)[:count], sizes))
    return reform(x, lambda: _C.reshape(_C.pad(flat(x), 0, count - x.size, 0), sizes))


flatten_ = inplace(flatten, view=True)
reshape_ = inplace(reshape, view=True)
squeeze_ = inplace(squeeze, view=True)
t_ = inplace(t, view=True)
transpose_ = inplace(transpose, view=True)
unsqueeze_ = inplace(unsqueeze, view=True)

broadcast_to = expand
reverse = flip
swapaxes = swapdims = transpose
