"""What a variable can hold while a graph is translated, beside a captured tensor or a list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from paddle import _C
from paddle._C import Dim, Tensor
from paddle.framework.dtype import INTEGERS, DataType, int64, to_dtype
from paddle.framework.dtype import bool as bool_
from paddle.jit._control_rows import Rows, varying_axis
from paddle.jit.upstream.formats import DESC_TYPES
from paddle.tensor._sizes import number

# Longer constants are tensors.
MAX_KNOWN = 32
# The most tensors or sizes that one operator makes of one tensor, and that all make in lots of more
# than MAX_KNOWN.
MAX_PIECES, MAX_TOTAL_PIECES = 2**16, 2**18
# `translate` starts the count.
pieces_made: ContextVar[int] = ContextVar("pieces_made", default=0)


@dataclass(eq=False, repr=False)
class Known:
    """A scalar or a short vector of Python numbers and Dims. Shape arithmetic stays in these, and
    so leaves nothing to run."""

    items: Sequence[Any]
    dtype: DataType
    ndim: int = 1

    @property
    def shape(self) -> list[int]:
        return [len(self.items)] * self.ndim

    @property
    def tensor(self) -> Tensor:
        if len(self.items) == 1:
            return _C.full(self.shape, self.items[0], self.dtype)
        if any(isinstance(item, Dim) for item in self.items):
            return _C.cast(_C.transfer(_C.sizes(self.items), None), self.dtype)
        return constant(self.items, self.shape, self.dtype)


@dataclass(eq=False, repr=False)
class Steady:
    """A weight, or the same elements in another shape."""

    tensor: Tensor
    weight: Tensor


@dataclass(eq=False, repr=False)
class Product:
    """A convolution or a matrix product that is not computed yet, since its only reader may change
    the weight or the bias instead of the result."""

    compute: Callable[[Tensor, Tensor | None], Tensor]
    weight: Tensor
    bias: Tensor | None
    ndim: int
    # The axis of the result that the bias runs along, and its size.
    axis: int
    channels: Any
    # Whether the weight's first axis is that one too, and the passes take a scaled weight.
    is_scalable: bool = False

    @property
    def tensor(self) -> Tensor:
        return self.compute(self.weight, self.bias)


@dataclass(eq=False, repr=False)
class TensorArray:
    """A list of tensors, which is packed once its length is known only when the program runs."""

    items: tuple[Tensor, ...] = ()
    packed: Rows | None = None

    @property
    def is_empty(self) -> bool:
        return self.packed is None and not self.items

    def rows(self) -> Rows:
        if self.packed is not None:
            return self.packed
        if not self.items:
            raise ValueError("a tensor array is read before anything is written to it")
        axis = varying_axis([item.shape for item in self.items])
        rows = Rows.of(self.items[0])
        for item in self.items[1:]:
            rows = rows.followed_by(Rows.of(item), axis)
        return rows


# The annotations of rules. `table` converts each argument as its annotation says.
Value: TypeAlias = Any  # As it is.
Tensors: TypeAlias = list[Tensor]
Number: TypeAlias = Any  # A Python number, a Dim or a 0-D tensor.
Numbers: TypeAlias = Sequence[Any]
Size: TypeAlias = Any  # An int or a Dim.
Sizes: TypeAlias = Sequence[Any]


def constant(items: Sequence[Any], shape: Sequence[int], dtype: DataType) -> Tensor:
    wide = np.int64 if dtype in INTEGERS else np.float64
    return _C.cast(_C.from_numpy(np.array(items, wide).reshape(shape)), dtype)


def element(value: Any, dtype: DataType) -> Any:
    """A number as `dtype` holds it. Files give integers as doubles, which round the largest up."""
    if dtype in INTEGERS:
        return min(int(value), 2**63 - 1)
    return bool(value) if dtype is bool_ else float(value)


def as_tensor(value: Value) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Known | Steady | Product):
        return value.tensor
    kind = "a variable that has no value" if value is None else type(value).__name__
    raise TypeError(f"it needs a tensor, but got {kind}")


def as_list(value: Value) -> Sequence[Value]:
    """A tensor could be iterated over too, however long the file says that it is."""
    if not isinstance(value, list | tuple):
        raise TypeError(f"it needs a list, but got {type(value).__name__}")
    return value


def as_tensors(value: Value) -> Tensors:
    return [as_tensor(item) for item in as_list(value)]


def as_number(value: Value) -> Number:
    if isinstance(value, Known):
        (value,) = value.items
    return value if isinstance(value, int | float | Dim) else number(as_tensor(value))


def as_size(value: Value) -> Size:
    value = as_number(value)
    if isinstance(value, Tensor):
        return _C.as_size(_C.cast(value, int64))
    return int(value) if isinstance(value, float) else value


def check_pieces(count: Any) -> None:
    if not isinstance(count, int):
        raise ValueError("the number of its results is known only when the program runs")
    if count > MAX_PIECES:
        raise ValueError(f"it would make {count} values, and the limit is {MAX_PIECES}")
    if count > MAX_KNOWN:
        pieces_made.set(pieces_made.get() + count)
    if pieces_made.get() > MAX_TOTAL_PIECES:
        raise ValueError(f"the program splits tensors into more than {MAX_TOTAL_PIECES} values")


def as_numbers(value: Value) -> Numbers:
    if isinstance(value, Known):
        return value.items
    if isinstance(value, list):
        return [as_number(item) for item in value]
    if isinstance(value, int | float):
        return [value]
    vector = _C.reshape(as_tensor(value), [-1])
    check_pieces(vector.shape[0])
    return [number(item) for item in _C.unbind(vector, 0)]


def as_sizes(value: Value) -> Sizes:
    return [item if type(item) is int else as_size(item) for item in as_numbers(value)]


def as_attribute(value: Value) -> Any:
    if isinstance(value, Tensor):
        raise TypeError("it needs a constant, but got a tensor")
    return value


def as_dtype(value: int | str) -> DataType | None:
    """None if the file leaves it open."""
    if isinstance(value, int):
        return None if value < 0 else to_dtype(DESC_TYPES[value])
    return None if value.startswith("Undefined") else to_dtype(value)
