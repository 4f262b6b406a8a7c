"""Argument handling that several families of functions share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import FLOATS, HALVES, INTEGERS, float32

P = ParamSpec("P")
R = TypeVar("R")

# For each number of spatial axes, whether a data format has its channels last.
SPATIAL_FORMATS = {
    1: {"NCL": False, "NLC": True},
    2: {"NCHW": False, "NHWC": True},
    3: {"NCDHW": False, "NDHWC": True},
}
ANY_FORMAT = {"NC": False, **SPATIAL_FORMATS[1], **SPATIAL_FORMATS[2], **SPATIAL_FORMATS[3]}


def aliases(**names: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Accepts second spellings of keywords, given as `alias="parameter"`."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def with_aliases(*args: P.args, **kwargs: P.kwargs) -> R:
            if kwargs:
                for alias in names.keys() & kwargs:
                    if names[alias] in kwargs:
                        raise invalid_argument(
                            function.__name__, f"got both {names[alias]} and its alias {alias}"
                        )
                    kwargs[names[alias]] = kwargs.pop(alias)
            return function(*args, **kwargs)

        return with_aliases

    return decorate


def bad_choice(op: str, argument: str, value: object, choices: Any) -> ValueError:
    return invalid_argument(op, f"{argument} must be one of {list(choices)}, but got {value!r}")


def has_channels_last(op: str, data_format: str, formats: dict[str, bool] = ANY_FORMAT) -> bool:
    if data_format not in formats:
        raise bad_choice(op, "data_format", data_format, formats)
    return formats[data_format]


def to_channels_first(x: Tensor) -> Tensor:
    last = x.ndim - 1
    return _C.transpose(x, (0, last, *range(1, last)))


def to_channels_last(x: Tensor) -> Tensor:
    return _C.contiguous(_C.transpose(x, (0, *range(2, x.ndim), 1)))


def per_channel(op: str, argument: str, values: Tensor, x: Tensor, axis: int = 1) -> Tensor:
    """One value for each index of `x` along `axis`, shaped to broadcast against it."""
    channels = x.shape[axis]
    require_shape(op, argument, values, [channels])
    return _C.reshape(values, (channels, *(1,) * (x.ndim - axis - 1)))


def positive_axis(op: str, axis: int, x: Tensor) -> int:
    if not -x.ndim <= axis < x.ndim:
        raise invalid_argument(op, f"axis {axis} is out of range for shape {list(x.shape)}")
    return axis % x.ndim


def require_rank(op: str, argument: str, x: Tensor, rank: int) -> None:
    if x.ndim != rank:
        raise invalid_argument(op, f"{argument} must be {rank}-D, but has shape {list(x.shape)}")


def require_shape(op: str, argument: str, x: Tensor, shape: Sequence[int]) -> None:
    if x.shape != shape:
        raise invalid_argument(
            op, f"{argument} must have shape {list(shape)}, but has {list(x.shape)}"
        )


def require_floats(op: str, argument: str, x: Tensor) -> None:
    if x.dtype not in FLOATS:
        raise invalid_argument(op, f"{argument} must be floating-point, but is {x.dtype}")


def require_probability(op: str, argument: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise invalid_argument(op, f"{argument} must be in [0, 1], but got {value}")


def require_classes(
    op: str, label: Tensor, count: int, error: Callable[[str, str], Exception] = invalid_argument
) -> None:
    if label.dtype not in INTEGERS:
        raise invalid_argument(op, f"class indices must be integers, but are {label.dtype}")
    if label.size:
        for extreme in int(_C.min(label, (), False)), int(_C.max(label, (), False)):
            if not 0 <= extreme < count:
                raise error(op, f"class indices must be in [0, {count}), but one is {extreme}")


def widened(x: Tensor) -> Tensor:
    """Half types as float32, for compositions whose intermediates would overflow or drift."""
    return _C.cast(x, float32) if x.dtype in HALVES else x


def deliver(result: Tensor, out: Tensor | None) -> Tensor:
    if out is None:
        return result
    out._become(result)
    return out
