"""Special cases that keep a program as lean as one captured from Python.

Arithmetic on shapes is done now, on Dims. A bias or a scale that follows a product goes into it.
"""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Callable
from typing import Any

from paddle import _C
from paddle._C import Dim, Tensor
from paddle.framework.dtype import DataType, int32, int64
from paddle.framework.dtype import bool as bool_
from paddle.jit.upstream import ops_movement
from paddle.jit.upstream.table import rule
from paddle.jit.upstream.values import (
    MAX_KNOWN,
    Known,
    Number,
    Product,
    Size,
    Sizes,
    Steady,
    Value,
    as_sizes,
    as_tensor,
    element,
)
from paddle.tensor._sizes import larger, smaller

# The operators that may go into the product that they read.
FOLDED = ("add", "multiply")
_LIMITS = {int32: 2**31, int64: 2**63}


def _all_ints(*items: Any) -> bool:
    return all(type(item) is int for item in items)


def _integers(items: list[Any], dtype: DataType, ndim: int) -> Known | None:
    """None if a tensor would overflow."""
    limit = _LIMITS[dtype]
    fits = all(isinstance(item, Dim) or -limit <= item < limit for item in items)
    return Known(items, dtype, ndim) if fits else None


@rule("cast", first=True)
def cast(x: Known, dtype: DataType) -> Known | None:
    if dtype not in _LIMITS:
        return x if dtype is x.dtype else None
    if x.dtype in _LIMITS or x.dtype is bool_:
        return _integers([item + 0 for item in x.items], dtype, x.ndim)
    is_exact = all(abs(item) < 2**24 and item % 1 == 0 for item in x.items)
    return Known([element(item, dtype) for item in x.items], dtype, x.ndim) if is_exact else None


@rule("slice", first=True)
def part(x: Known, starts: Sizes, ends: Sizes, decrease_axis: Sizes = ()) -> Known | None:
    if not (x.ndim == len(starts) == len(ends) == 1 and _all_ints(*starts, *ends)):
        return None
    if decrease_axis:
        return Known([x.items[starts[0]]], x.dtype, 0)
    return Known(x.items[starts[0] : ends[0]], x.dtype)


@rule("strided_slice", first=True)
def strided_part(
    x: Known, starts: Sizes, ends: Sizes, strides: Sizes, decrease_axis: Sizes = ()
) -> Known | None:
    if decrease_axis or not (x.ndim == len(starts) == 1 and _all_ints(*starts, *ends, *strides)):
        return None
    return Known(x.items[ops_movement.span(starts[0], ends[0], strides[0])], x.dtype)


@rule("gather index_select", first=True)
def pick(x: Known, index: Known) -> Known | None:
    if not (x.ndim and _all_ints(*index.items)):
        return None
    return Known([x.items[i] for i in index.items], x.dtype, index.ndim)


@rule("unstack unbind", first=True)
def unstack(x: Known) -> list[Known] | None:
    return [Known([item], x.dtype, 0) for item in x.items] if x.ndim else None


def _sizes_in(values: list[Value], ndim: int) -> Known | None:
    """Some may be tensors. The others must not lose their values, as a -1 in a shape would."""
    known = [value for value in values if isinstance(value, Known)]
    if not known or any(value.dtype not in _LIMITS for value in known):
        return None
    items: list[Any] = []
    for value in values:
        value = value if isinstance(value, Known) else as_tensor(value)
        is_short = all(type(size) is int and size <= MAX_KNOWN for size in value.shape)
        if value.ndim > ndim or value.dtype not in _LIMITS or not is_short:
            return None
        items += as_sizes(value)
    return Known(items, known[0].dtype) if len(items) <= MAX_KNOWN else None


@rule("concat", first=True)
def concat(x: Value, axis: Size = 0) -> Known | None:
    return _sizes_in(x, 1) if isinstance(x, list) else None


@rule("stack", first=True)
def stack(x: Value, axis: int = 0) -> Known | None:
    return _sizes_in(x, 0) if isinstance(x, list) else None


@rule("reshape", first=True)
def reshape(x: Known, shape: Sizes) -> Known | None:
    if _all_ints(*shape) and shape in ([-1], [len(x.items)]):
        return Known(x.items, x.dtype)
    return Known(x.items, x.dtype, 0) if not shape and len(x.items) == 1 else None


@rule("unsqueeze", first=True)
def unsqueeze(x: Known, axis: Sizes) -> Known | None:
    return Known(x.items, x.dtype) if x.ndim == 0 and len(axis) == 1 else None


@rule("squeeze", first=True)
def squeeze(x: Known) -> Known | None:
    return Known(x.items, x.dtype, 0) if len(x.items) == 1 else x


@rule("at_least_1d flatten", first=True)
def as_vector(x: Known) -> Known:
    return Known(x.items, x.dtype)


@rule("scale", first=True)
def scale(
    x: Known, scale: Number = 1, bias: Number = 0, bias_after_scale: bool = True
) -> Known | None:
    if x.dtype not in _LIMITS or not all(isinstance(n, int | float) for n in (scale, bias)):
        return None
    if scale % 1 or bias % 1:
        return None
    factor, term = int(scale), int(bias if bias_after_scale else bias * scale)
    return _integers([item * factor + term for item in x.items], x.dtype, x.ndim)


@rule("prod", first=True)
def prod(x: Known, axis: Sizes = (), keepdim: bool = False) -> Known | None:
    if x.dtype not in _LIMITS:
        return None
    return _integers([math.prod(x.items)], x.dtype, x.ndim * keepdim)


def _on_sizes(name: str, function: Callable[[Any, Any], Any], divides: bool = False) -> None:
    @rule(name, first=True)
    def compute(x: Known, y: Known) -> Known | None:
        a, b = x.items, y.items
        a, b = [*a] * len(b) if len(a) == 1 else a, [*b] * len(a) if len(b) == 1 else b
        if x.dtype not in _LIMITS or y.dtype not in _LIMITS or len(a) != len(b):
            return None
        if divides and not all(
            item.signed is False if type(item) is Dim else item > 0 for item in b
        ):
            return None
        items, ndim = [*map(function, a, b)], max(x.ndim, y.ndim)
        if any(isinstance(item, Tensor) for item in items):  # A comparison that is not certain.
            return None
        if any(isinstance(item, bool) for item in items):
            return Known(items, bool_, ndim)
        return _integers(items, x.dtype, ndim)


def _truncated(a: Any, b: Any) -> Any:
    return larger(a, 0) // b - larger(-a, 0) // b


_on_sizes("add", operator.add)
_on_sizes("subtract", operator.sub)
_on_sizes("multiply", operator.mul)
_on_sizes("floor_divide", operator.floordiv, divides=True)
_on_sizes("remainder", operator.mod, divides=True)
_on_sizes("divide", _truncated, divides=True)
_on_sizes("truncated_remainder", lambda a, b: a - _truncated(a, b) * b, divides=True)
_on_sizes("minimum", smaller)
_on_sizes("maximum", larger)
_on_sizes("equal", operator.eq)
_on_sizes("not_equal", operator.ne)
_on_sizes("less_than", operator.lt)
_on_sizes("less_equal", operator.le)
_on_sizes("greater_than", operator.gt)
_on_sizes("greater_equal", operator.ge)


# Products


@rule("reshape", first=True)
def reshape_weight(x: Steady, shape: Sizes) -> Steady | None:
    return Steady(_C.reshape(x.tensor, shape), x.weight) if _all_ints(*shape) else None


@rule("unsqueeze", first=True)
def unsqueeze_weight(x: Steady, axis: Sizes) -> Steady:
    return Steady(_C.unsqueeze(x.tensor, axis), x.weight)


def _per_channel(x: Product, y: Steady, axis: int) -> Tensor | None:
    """`y` as a vector, if it has one element, or one for each channel of `x`."""
    spare = x.ndim - y.tensor.ndim
    lead = axis if axis >= 0 and spare else spare
    if not 0 <= lead <= spare or y.weight.dtype is not x.weight.dtype:
        return None
    shape = [1] * lead + list(y.tensor.shape) + [1] * (spare - lead)
    size = shape[x.axis]
    if type(x.channels) is not int or math.prod(shape) != size or size not in (1, x.channels):
        return None
    vector = y.weight if y.weight.ndim == 1 else _C.reshape(y.weight, [-1])
    return vector if size == x.channels else _C.expand(vector, [x.channels])


@rule("add", first=True)
def add_bias(x: Product, y: Steady, axis: int = -1) -> Product | None:
    if (term := _per_channel(x, y, axis)) is None:
        return None
    return dataclasses.replace(x, bias=term if x.bias is None else x.bias + term)


@rule("multiply", first=True)
def scale_filters(x: Product, y: Steady, axis: int = -1) -> Product | None:
    if not x.is_scalable or (factor := _per_channel(x, y, axis)) is None:
        return None
    weight = x.weight * _C.reshape(factor, [-1] + [1] * (x.weight.ndim - 1))
    return dataclasses.replace(x, weight=weight, bias=None if x.bias is None else x.bias * factor)


@rule("add", first=True)
def add_to_bias(x: Steady, y: Product, axis: int = -1) -> Product | None:
    return add_bias(y, x, axis)


@rule("multiply", first=True)
def scale_by_filters(x: Steady, y: Product, axis: int = -1) -> Product | None:
    return scale_filters(y, x, axis)
