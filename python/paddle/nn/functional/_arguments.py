"""Argument handling that several families of functions share."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._job import rank_and_size
from paddle.framework.dtype import FLOATS, INTEGERS
from paddle.nn.functional._sizes import shapes_match
from paddle.tensor._sizes import check, size_of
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
    if not isinstance(x, Tensor) or not shapes_match(op, x.shape, shape):
        require_tensor(op, argument, x)
        raise invalid_argument(
            op, f"{argument} must have shape {list(shape)}, but has {list(x.shape)}"
        )


def require_floats(op: str, argument: str, x: Tensor) -> None:
    if not isinstance(x, Tensor) or x.dtype not in FLOATS:
        require_tensor(op, argument, x)
        raise invalid_argument(op, f"{argument} must be floating-point, but is {x.dtype}")


def require_probability(op: str, argument: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise invalid_argument(op, f"{argument} must be in [0, 1], but got {value}")


def require_all(op: str, condition: Tensor, need: str) -> None:
    """Every element is true. A captured program checks that as it runs."""
    check(op, condition, need, lambda: "a value for which that is false")


def require_integers(op: str, argument: str, x: Tensor) -> None:
    if not isinstance(x, Tensor) or x.dtype not in INTEGERS:
        require_tensor(op, argument, x)
        raise invalid_argument(op, f"{argument} must hold integers, but is {x.dtype}")


def require_indices(
    op: str,
    what: str,
    x: Tensor,
    count: int,
    error: Callable[[str, str], Exception] = invalid_argument,
    first: int = 0,
) -> None:
    """`x` holds integers in [first, count)."""
    require_integers(op, what, x)
    if _C.is_captured(x) or type(count) is _C.Dim:
        require_all(op, (x >= first) & (x < count), f"{what} must be in [{first}, {count})")
    elif size_of(x):
        for extreme in int(_C.min(x, (), False)), int(_C.max(x, (), False)):
            if not first <= extreme < count:
                raise error(op, f"{what} must be in [{first}, {count}), but one is {extreme}")


def require_one_process(op: str, group: object) -> None:
    """No group means the whole job, and False means this process alone."""
    if (rank_and_size()[1] if group is None else getattr(group, "nranks", 1)) != 1:
        raise NotImplementedError(
            f"{op}: classes cannot be spread over a group of processes; pass group=False"
        )
