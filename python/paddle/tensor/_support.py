"""What the functions of this package share: argument checks, axes, and writing results."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeAlias

import numpy as np

from paddle import _C
from paddle._C import Dim, Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.autograd.grad_mode import enable_grad
from paddle.framework.dtype import (
    COMPLEXES,
    FLOATS,
    HALVES,
    INTEGERS,
    DataType,
    dtype_name,
    float32,
    int32,
    int64,
    to_dtype,
)
from paddle.framework.place import device_kind
from paddle.tensor._sizes import (
    check,
    check_shape,
    doubling,
    same_sizes,
)

Scalar: TypeAlias = bool | int | float | complex
Int: TypeAlias = int | Tensor
Ints: TypeAlias = int | Tensor | Sequence[int | Tensor]
Axes: TypeAlias = Ints | None
P = ParamSpec("P")

INEXACT = FLOATS | COMPLEXES
_WIDE = INEXACT - HALVES


def require_tensor(op: str, argument: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise wrong_type(op, argument, "a Tensor", value)


def require_rank(op: str, argument: str, x: Tensor, low: int, high: int | None = None) -> None:
    """`x` has from `low` to `high` axes; with no `high`, at least `low`."""
    if not isinstance(x, Tensor) or (rank := x.ndim) < low or (high is not None and rank > high):
        require_tensor(op, argument, x)
        need = f"at least {low}" if high is None else low if low == high else f"{low} to {high}"
        raise invalid_argument(
            op, f"the rank of {argument} must be {need}, but its shape is {list(x.shape)}"
        )


def require_choice(op: str, argument: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise invalid_argument(op, f"{argument} must be one of {list(choices)}, but got {value!r}")


def require_same_shape(op: str, x: Tensor, y: Tensor) -> None:
    if not (isinstance(x, Tensor) and isinstance(y, Tensor)):
        require_tensor(op, "x", x)
        require_tensor(op, "y", y)
    if (holds := same_sizes(x.shape, y.shape)) is not True:
        check(op, holds, "shapes must match", lambda: f"{list(x.shape)} and {list(y.shape)}")


def index_dtype(op: str, spec: Any) -> DataType:
    dtype = to_dtype(spec)
    if dtype not in (int32, int64):
        raise invalid_argument(op, f"indices are int32 or int64, not {dtype_name(dtype)}")
    return dtype


def or_default(dtype: Any) -> Any:
    return _C.get_default_dtype() if dtype is None else dtype


def int_list(values: Any) -> list[int]:
    """One integer, or a sequence, array or tensor of them, as a list. Unknown ones are `Dim`s."""
    if type(values) is int:
        return [values]
    if isinstance(values, Tensor) and _C.is_captured(values):
        values = _C.unbind(values, 0) if values.ndim else values
    elif isinstance(values, (Tensor, np.ndarray)):
        values = values.tolist()
    if isinstance(values, (list, tuple, range)):
        return list(map(_C.as_size, values))
    return [_C.as_size(values)]


def normalize_axis(
    op: str, axis: Int, rank: int, error: Callable[[str, str], Exception] = invalid_argument
) -> int:
    """`axis`, counted from the front. A 0-D tensor has the axes 0 and -1."""
    axis, rank = operator.index(axis), rank or 1
    if not -rank <= axis < rank:
        raise error(op, f"axis must be in [{-rank}, {rank}), but got {axis}")
    return axis % rank


def normalize_axes(op: str, axes: Ints, rank: int) -> list[int]:
    if type(axes) is int:
        return [normalize_axis(op, axes, rank)]
    normalized = [normalize_axis(op, axis, rank) for axis in int_list(axes)]
    if len(set(normalized)) < len(normalized):
        raise invalid_argument(op, f"axes must differ, but got {int_list(axes)}")
    return normalized


def reduced_axes(op: str, x: Tensor, axis: Axes) -> list[int]:
    """The axes of `x` that a reduction covers: all of them for None or an empty list."""
    require_tensor(op, "x", x)
    axes = [] if axis is None else normalize_axes(op, axis, x.ndim)
    return axes if axes and x.ndim else list(range(x.ndim))


def one_axis(op: str, x: Tensor, axis: Int | None) -> tuple[Tensor, int]:
    """`x` with at least one axis, and `axis` within it. None flattens `x`."""
    require_tensor(op, "x", x)
    position = 0 if axis is None else normalize_axis(op, axis, x.ndim)
    return (flat(x) if axis is None or x.ndim == 0 else x), position


def is_plain_data(x: Tensor) -> bool:
    """Whether no program and no gradient records what is done with `x`."""
    return (x.stop_gradient or not _C.is_grad_enabled()) and not is_recorded(x)


def is_recorded(x: Tensor) -> bool:
    """Whether ops on `x` go into a program."""
    return _C.current_capture() is not None or _C.is_captured(x)


def flat(x: Tensor) -> Tensor:
    return _C.flatten(x, 0, -1)


def along(x: Tensor, axis: int, index: Any) -> Tensor:
    """x[:, ..., index], with `index` at the non-negative position `axis`."""
    return x[(slice(None),) * axis + (index,)]


def move_to_end(x: Tensor, axes: Sequence[int]) -> Tensor:
    rank = x.ndim
    last = [*range(rank - len(axes), rank)]
    return x if axes == last else _C.moveaxis(x, axes, last)


def positions(x: Tensor, axis: int) -> Tensor:
    """0, 1, 2, ... along `axis`, in a shape that broadcasts against `x`."""
    steps, later = _C.iota(x.shape[axis], int64, x), x.ndim - axis - 1
    return _C.unsqueeze(steps, (-1,) * later) if later else steps


def fitting(op: str, value: Any, dtype: Any) -> Any:
    """`value`, to fill a tensor with. The core would take a wider integer for a float."""
    if type(value) is int and not -(2**63) <= value < 2**63 and to_dtype(dtype) in INTEGERS:
        raise invalid_argument(op, f"an integer must fit in 64 bits, but got {value}")
    return value


def like(x: Tensor, value: Any) -> Tensor:
    """A number, a `Dim` or a tensor, as a tensor with the dtype of `x`."""
    if isinstance(value, Tensor):
        return _C.cast(value, x.dtype)
    return _C.full((), fitting("full", value, x.dtype), x.dtype, x)


def scaled(x: Tensor, factor: Any) -> Tensor:
    """x * factor, with no pass for a factor of 1."""
    is_number = type(factor) is float or not isinstance(factor, (Tensor, Dim))
    return x if is_number and factor == 1 else x * factor


def floating(x: Tensor) -> Tensor:
    """`x`, as float32 if it holds integers."""
    return x if x.dtype in INEXACT else _C.cast(x, float32)


def widened(x: Tensor) -> Tensor:
    """`x` in at least float32, for formulas that round several times."""
    return x if x.dtype in _WIDE else _C.cast(x, float32)


def narrowed(result: Tensor, x: Tensor) -> Tensor:
    """Undoes `widened(x)` on a result."""
    return _C.cast(result, x.dtype) if x.dtype in HALVES else result


def pairs_apart(x: Tensor, axis: int, reach: int) -> tuple[Tensor, Tensor, Tensor]:
    """The first `reach` items along `axis`; then both sides of all pairs that far apart."""
    rest = x.shape[axis] - reach
    head, later = _C.split(x, [reach, rest], axis)
    return head, _C.split(x, [rest, reach], axis)[0], later


def scan(x: Tensor, axis: int, combine: str) -> Tensor:
    """`_C.scan`, which for a size that is not known becomes a loop of log2(size) passes."""
    if type(x.shape[axis]) is not Dim:
        return _C.scan(x, axis, combine)

    def step(totals: Tensor, reach: int) -> Tensor:
        head, earlier, later = pairs_apart(totals, axis, reach)
        return _C.concat([head, getattr(_C, combine)(earlier, later)], axis)

    return doubling(_C.clone(x), x.shape[axis], step)


def become(x: Tensor, result: Tensor) -> Tensor:
    """Makes `x` stand for `result`, whatever its shape and dtype."""
    if not _C.is_grad_enabled():
        x._share(result)
    elif x.is_leaf and not x.stop_gradient:
        raise invalid_argument(
            "in-place op", f"{x.name} is a leaf that needs a gradient; change it under no_grad()"
        )
    else:
        x._become(result)
    return x


def reform(x: Tensor, change: Callable[[], Tensor]) -> Tensor:
    """Gives `x` another shape or dtype. Its history has to follow, even under `no_grad`."""
    if _C.is_grad_enabled() or x.is_leaf:
        result = change()
        return x if result is x else become(x, result)
    with enable_grad():
        result = change()
    x._become(result)
    return x


def into(out: Tensor | None, result: Tensor) -> Tensor:
    """`result`, written to `out` if there is one."""
    if out is None:
        return result
    if out.dtype is result.dtype and out.shape == result.shape:
        return _C.assign_(out, result)
    return become(out, result)


def created(result: Tensor, out: Tensor | None, device: Any, requires_grad: bool) -> Tensor:
    """Applies the keywords that all creation functions take."""
    if device is not None:
        result = _C.transfer(result, device_kind(device))
    if out is not None:
        result = into(out, result)
    if requires_grad:
        result.stop_gradient = False
    return result


def named(function: Callable[..., Any], name: str, doc: str | None) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def first_parameter(function: Callable[..., Any]) -> str:
    code = inspect.unwrap(function).__code__
    return code.co_varnames[0 if code.co_argcount else code.co_kwonlyargcount]


def inplace(function: Callable[P, Tensor], *, view: bool = False) -> Callable[P, Tensor]:
    """The in-place form of a function. A `view` changes the shape and moves no data."""
    name, first = function.__name__ + "_", first_parameter(function)
    call: Callable[..., Tensor] = function

    @functools.wraps(function)
    def wrapper(x: Any = None, /, *args: Any, **kwargs: Any) -> Tensor:
        if x is None:
            x = kwargs.pop(first if first in kwargs else "input", None)
        require_tensor(name, "x", x)
        if view:
            return reform(x, lambda: call(x, *args, **kwargs))
        # The gradient may need the values that are about to be overwritten.
        result = call(_C.clone(x) if _C.is_grad_enabled() else x, *args, **kwargs)
        check_shape(name, "the result", result, x.shape)
        return into(x, result)

    return named(wrapper, name, f"`{function.__name__}`, in place.")
