"""Deciding, checking and looping on sizes and values that a captured program learns only later.

Comparing a `Dim` gives a tensor unless the answer is certain, and `bool` of that tensor would tie
the program to one answer. In eager mode all of these are plain Python.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from paddle import _C
from paddle._C import Dim, Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import COMPLEXES, FLOATS, complex128, float64, int64

Truth: TypeAlias = bool | Tensor

# `x.size` as a plain int or a `Dim`. The public one is callable, and takes ten times as long.
size_of: Callable[[Tensor], Any] = vars(Tensor)["size"].__get__


def is_unknown(value: object) -> bool:
    """Whether it is a `Dim`, or a tensor whose value cannot be read."""
    return _C.is_captured(value) if isinstance(value, Tensor) else type(value) is Dim


def surely(condition: Truth) -> bool:
    if type(condition) is bool:
        return condition
    return not is_unknown(condition) and bool(condition)


def possibly(condition: Truth) -> bool:
    if type(condition) is bool:
        return condition
    return is_unknown(condition) or bool(condition)


def smaller(a: Any, b: Any) -> Any:
    if type(a) is int and type(b) is int:
        return a if a < b else b
    return Dim.of("min", a, b)


def larger(a: Any, b: Any) -> Any:
    return a + b - smaller(a, b)


def wrapped(position: Any, size: Any) -> Any:
    """`position`, plus `size` if it is negative."""
    if isinstance(position, int):
        return position + size if position < 0 else position
    return position - size * larger(smaller(position, 0), -1)


def estimate(size: Any) -> int:
    """A size to plan with, for one that may be unknown."""
    return size if isinstance(size, int) else 256


def same_sizes(first: Sequence[Any], second: Sequence[Any]) -> Truth:
    if len(first) != len(second):
        return False
    if _C.current_capture() is None:
        return [*first] == [*second]  # Plain lists compare without a call into Python.
    doubts = [equal for equal in map(operator.eq, first, second) if equal is not True]
    if not all(map(possibly, doubts)):
        return False
    return functools.reduce(operator.and_, doubts) if doubts else True


def number(value: Any) -> Any:
    """A Python number, from a number or a one-element tensor.

    An unknown integer becomes a `Dim`, and another unknown a 0-D tensor of the widest dtype.
    """
    if type(value) is float or not isinstance(value, (Tensor, np.generic, np.ndarray)):
        return value
    if not isinstance(value, Tensor) or not _C.is_captured(value):
        return value.item()
    value = _C.reshape(value.detach(), ())
    if value.dtype in FLOATS or value.dtype in COMPLEXES:
        return _C.cast(value, float64 if value.dtype in FLOATS else complex128)
    return _C.as_size(_C.cast(value, int64))


def check(
    op: str,
    holds: Truth,
    need: str,
    got: Callable[[], object],
    error: Callable[[str, str], Exception] = invalid_argument,
) -> None:
    """Raises unless `holds` is true throughout: now if that is known, or when the program runs."""
    if holds is True:
        return
    if isinstance(holds, Tensor):
        if _C.is_captured(holds):
            if holds.ndim:
                holds = _C.sum(_C.cast(~holds, int64), (), False) == 0
            return _C.require(holds, f"{op}: {need}")
        if holds.ndim:
            holds = size_of(holds) == 0 or _C.min(holds, (), False)
    if not holds:
        raise error(op, f"{need}, but got {got()}")


def check_values(
    op: str,
    x: Tensor,
    valid: Tensor,
    need: str,
    error: Callable[[str, str], Exception] = invalid_argument,
) -> None:
    """`check`, naming the first value of `x` that is not `valid`."""
    check(op, valid, need, lambda: _C.flatten(x, 0, -1)[_C.flatten(~valid, 0, -1)].item(0), error)


def check_shape(op: str, argument: str, x: Tensor, shape: Sequence[Any]) -> None:
    holds = same_sizes(x.shape, shape)
    if holds is not True:
        check(op, holds, f"{argument} must have shape {list(shape)}", lambda: list(x.shape))


def repeat_while(
    condition: Callable[..., Truth], body: Callable[..., Sequence[Any]], *state: Any
) -> Sequence[Any]:
    """`state = body(*state)` while the condition holds, as a captured loop once that is unknown."""
    while not is_unknown(goes_on := condition(*state)):
        if not goes_on:
            return state
        state = tuple(body(*state))
    from paddle.jit._control import while_loop

    carried = [value if isinstance(value, Tensor) else _C.number(value) for value in state]
    return while_loop(condition, lambda *values: list(body(*values)), carried)


def doubling(x: Tensor, limit: Any, step: Callable[[Tensor, Any], Tensor]) -> Tensor:
    """`x = step(x, reach)` for each reach of 1, 2, 4, ... below `limit`."""
    return repeat_while(
        lambda _, reach: reach < limit,
        lambda value, reach: (step(value, _C.as_size(reach)), reach * 2),
        x,
        1,
    )[0]
