"""Sizes as arguments, where some may be `Dim`s that a captured program learns as it runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import int64
from paddle.tensor._sizes import same_sizes


def truncated(value: Any) -> Any:
    """A real number or a one-element tensor, rounded towards zero to a size."""
    if isinstance(value, Tensor):
        return _C.as_size(_C.cast(value, int64))
    return value if isinstance(value, _C.Dim) else int(value)


def items_of(values: Any) -> Any:
    """A tensor or an array as a list or a number. What cannot be read stays in 0-D tensors."""
    if type(values) is list or type(values) is tuple:
        return values
    if isinstance(values, Tensor) and _C.is_captured(values):
        return _C.unbind(values, 0) if values.ndim else values
    return values.tolist() if hasattr(type(values), "tolist") else values


def all_known(*sizes: Any) -> bool:
    return _C.Dim not in map(type, sizes)


def holds(op: str, need: Any) -> bool:
    """Whether a need on sizes is met. If that is not known yet, the program checks as it runs."""
    if not isinstance(need, Tensor):
        return need
    _C.require(need, f"{op}: the sizes of the operands do not fit")
    return True


def shapes_match(op: str, left: Sequence[int], right: Sequence[int]) -> bool:
    """`holds`, for the equality of two shapes."""
    same = same_sizes(left, right)
    return same is True or holds(op, same)
