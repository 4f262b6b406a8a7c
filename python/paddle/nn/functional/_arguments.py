"""Argument handling that several families of functions share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import FLOATS, INTEGERS
from paddle.tensor._support import require_choice, require_tensor

# For each number of spatial axes, whether a data format has its channels last.
SPATIAL_FORMATS = {
    1: {"NCL": False, "NLC": True},
    2: {"NCHW": False, "NHWC": True},
    3: {"NCDHW": False, "NDHWC": True},
}
ANY_FORMAT = {"NC": False, **SPATIAL_FORMATS[1], **SPATIAL_FORMATS[2], **SPATIAL_FORMATS[3]}


def has_channels_last(op: str, data_format: str, formats: dict[str, bool] = ANY_FORMAT) -> bool:
    if data_format not in formats:
        require_choice(op, "data_format", data_format, *formats)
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


def require_shape(op: str, argument: str, x: Tensor, shape: Sequence[int]) -> None:
    require_tensor(op, argument, x)
    if x.shape != shape:
        raise invalid_argument(
            op, f"{argument} must have shape {list(shape)}, but has {list(x.shape)}"
        )


def require_floats(op: str, argument: str, x: Tensor) -> None:
    require_tensor(op, argument, x)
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
