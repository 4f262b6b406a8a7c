"""Creating tensors, and changing their shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle.fluid._activations import activate
from paddle.fluid._modes import at_least_1d, op
from paddle.fluid.layers.ops import as_matrix
from paddle.framework import _mode, parameter
from paddle.framework.random import private_stream
from paddle.static import program
from paddle.tensor._support import Ints

__all__ = [
    "assign",
    "cast",
    "concat",
    "create_global_var",
    "create_parameter",
    "expand",
    "fill_constant",
    "fill_constant_batch_size_like",
    "flatten",
    "gather",
    "gaussian_random",
    "increment",
    "ones",
    "ones_like",
    "range",
    "reshape",
    "shape",
    "slice",
    "split",
    "squeeze",
    "stack",
    "transpose",
    "uniform_random",
    "unsqueeze",
    "unstack",
    "where",
    "zeros",
    "zeros_like",
]

cast = op(paddle.cast)
create_global_var = op(program.create_global_var)
create_parameter = op(parameter.create_parameter)
shape = op(paddle.shape)
slice = op(paddle.slice)
stack = op(paddle.stack)
transpose = op(paddle.transpose)
unstack = op(paddle.unstack)


@op
def assign(input: Any, output: Tensor | None = None) -> Tensor:
    """A copy of a tensor or an array, written into `output` if given."""
    return paddle.assign(input, output)


@op
def increment(x: Tensor, value: float = 1.0, in_place: bool = True) -> Tensor:
    """Adds `value` to a tensor of one element, or to a copy."""
    return paddle.increment(x if in_place else _C.clone(x), value)


@op
def fill_constant(
    shape: Ints,
    dtype: Any,
    value: float | Tensor,
    force_cpu: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """A tensor in which every element is `value`, written into `out` if given."""
    filled = paddle.full(shape, value, dtype)
    return filled if out is None else paddle.assign(filled, out)


@op
def fill_constant_batch_size_like(
    input: Tensor,
    shape: Sequence[int],
    dtype: Any,
    value: float,
    input_dim_idx: int = 0,
    output_dim_idx: int = 0,
    force_cpu: bool = False,
) -> Tensor:
    """`fill_constant`, with one size taken from `input`."""
    sizes = list(shape)
    sizes[output_dim_idx] = input.shape[input_dim_idx]
    return paddle.full(sizes, value, dtype)


@op
def zeros_like(x: Tensor, out: Tensor | None = None) -> Tensor:
    """Zeros of the shape and dtype of `x`, written into `out` if given."""
    return fill_constant(x.shape, x.dtype, 0, out=out)


@op
def ones_like(x: Tensor, out: Tensor | None = None) -> Tensor:
    """Ones of the shape and dtype of `x`, written into `out` if given."""
    return fill_constant(x.shape, x.dtype, 1, out=out)


def zeros(shape: Ints, dtype: Any, force_cpu: bool = False) -> Tensor:
    return fill_constant(shape, dtype, 0)


def ones(shape: Ints, dtype: Any, force_cpu: bool = False) -> Tensor:
    return fill_constant(shape, dtype, 1)


@op
def range(start: Any, end: Any, step: Any, dtype: Any) -> Tensor:
    """From `start` to before `end`."""
    return paddle.arange(start, end, step, dtype)


def _drawn(draw: Any, seed: int) -> Tensor:
    """A seed other than 0 gives the same values at every use, so a program holds them."""
    if not seed:
        return draw()
    with _mode.running(), private_stream(seed):
        values = draw()
    return _C.clone(values)


@op
def uniform_random(
    shape: Ints, dtype: Any = "float32", min: float = -1.0, max: float = 1.0, seed: int = 0
) -> Tensor:
    """Uniform in [min, max). A `seed` other than 0 gives the same values at every use."""
    return _drawn(lambda: _C.uniform(shape, min, max, dtype), seed)


@op
def gaussian_random(
    shape: Ints, mean: float = 0.0, std: float = 1.0, seed: int = 0, dtype: Any = "float32"
) -> Tensor:
    """Normally distributed. A `seed` other than 0 gives the same values at every use."""
    return _drawn(lambda: _C.normal(shape, mean, std, dtype), seed)


@op
def reshape(
    x: Tensor,
    shape: Ints,
    actual_shape: Tensor | None = None,
    act: str | None = None,
    inplace: bool = False,
    name: str | None = None,
) -> Tensor:
    """-1 is inferred, and 0 copies the size at its position. `actual_shape` wins over `shape`."""
    return activate(paddle.reshape(x, shape if actual_shape is None else actual_shape), act)


@op
def flatten(x: Tensor, axis: int = 1, name: str | None = None) -> Tensor:
    """A matrix whose rows are the axes before `axis`."""
    return as_matrix(x, axis)


@op
def expand(x: Tensor, expand_times: Ints, name: str | None = None) -> Tensor:
    """Repeats `x` so many times along each axis."""
    return paddle.tile(x, expand_times)


@op
def where(condition: Tensor) -> Tensor:
    """The coordinates of the true elements, one to a row."""
    return paddle.nonzero(condition)


@op
def gather(input: Tensor, index: Tensor, overwrite: bool = True) -> Tensor:
    """The rows that `index` names. The gradients of a repeated row add up."""
    return paddle.gather(input, index)


@op
def concat(input: Sequence[Tensor], axis: int | Tensor = 0, name: str | None = None) -> Tensor:
    """Joins tensors along `axis`."""
    return paddle.concat(input, axis)


@op
def split(
    input: Tensor, num_or_sections: Ints, dim: int | Tensor = -1, name: str | None = None
) -> list[Tensor]:
    """So many equal parts, or parts of the given sizes, along `dim`."""
    return paddle.split(input, num_or_sections, dim)


@op
def squeeze(input: Tensor, axes: Sequence[int], name: str | None = None) -> Tensor:
    """Drops these axes of size 1, or with an empty list all of them."""
    return at_least_1d(paddle.squeeze(input, list(axes) or None))


@op
def unsqueeze(input: Tensor, axes: Ints, name: str | None = None) -> Tensor:
    """Inserts axes of size 1."""
    return paddle.unsqueeze(input, axes)
