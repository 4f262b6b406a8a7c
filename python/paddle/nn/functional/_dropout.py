"""Dropout of single elements, of whole slices, and the kind that keeps SELU's moments."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.framework import _mode
from paddle.nn.functional._arguments import (
    SPATIAL_FORMATS,
    has_channels_last,
    require_all,
    require_floats,
    require_probability,
)
from paddle.tensor._support import (
    require_choice,
    require_rank,
    require_tensor,
)

_SELU_AT_MINUS_INFINITY = -1.7580993408473766


def _probability(op: str, p: float | Tensor) -> float:
    if type(p) is not float:
        if not isinstance(p, (Real, Tensor)):
            raise wrong_type(op, "p", "a number or a tensor", p)
        p = float(p)
    require_probability(op, "p", p)
    return p


def _mask_shape(op: str, x: Tensor, axis: int | Sequence[int]) -> list[int]:
    """The shape of a mask that varies along `axis` only."""
    axes = [axis] if isinstance(axis, int) else axis
    if not isinstance(axes, (list, tuple)):
        raise wrong_type(op, "axis", "an int, or a list or tuple of them", axis)
    if not axes or min(axes) < 0 or max(axes) >= x.ndim:
        raise invalid_argument(op, f"axis must name axes in [0, {x.ndim}), but got {axis}")
    return [size if i in axes else 1 for i, size in enumerate(x.shape)]


def _dropout_at_unknown_rate(
    op: str, x: Tensor, p: Tensor, shape: Sequence[int], training: bool, upscale: bool
) -> Tensor:
    p = _C.cast(_C.reshape(p.detach(), ()), "float32")
    require_all(op, (p >= 0) & (p <= 1), "p must be in [0, 1]")

    def compute(training: bool) -> Tensor:
        if not training:
            return _C.clone(x) if upscale else x * _C.cast(1 - p, x.dtype)
        kept = _C.uniform(shape, 0.0, 1.0, "float32", x) >= p
        factors = _C.where(kept, 1 / (1 - p), 0) if upscale else kept
        return x * _C.cast(factors, x.dtype)

    return _mode.for_both_modes(compute, training)


def _dropout(
    op: str,
    x: Tensor,
    p: float | Tensor,
    axis: int | Sequence[int] | None,
    training: bool,
    mode: str,
) -> Tensor:
    require_tensor(op, "x", x)
    require_choice(op, "mode", mode, "upscale_in_train", "downscale_in_infer")
    if isinstance(p, Tensor) and _C.is_captured(p):
        shape = x.shape if axis is None else _mask_shape(op, x, axis)
        return _dropout_at_unknown_rate(op, x, p, shape, training, mode == "upscale_in_train")
    p = _probability(op, p)
    if p == 0:
        return x
    upscale = mode == "upscale_in_train"

    def compute(training: bool) -> Tensor:
        if not training:
            return _C.clone(x) if upscale else x * (1 - p)
        scale = 1 / (1 - p) if upscale and p < 1 else 1.0
        if axis is None:
            return _C.dropout(x, p, scale)
        return x * _C.dropout(_C.full(_mask_shape(op, x, axis), 1, x.dtype, x), p, scale)

    return _mode.for_both_modes(compute, training)


@aliases(input="x")
def dropout(
    x: Tensor,
    p: float | Tensor = 0.5,
    axis: int | Sequence[int] | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Zeroes elements with probability `p`, drawing only along `axis` if that is given.

    "upscale_in_train" divides the survivors by 1 - p, while "downscale_in_infer" multiplies
    by 1 - p outside training.
    """
    is_plain = training and axis is None and mode == "upscale_in_train"
    if is_plain and type(p) is float and 0 < p < 1 and not _mode.state.is_static:
        result = _C.dropout(x, p, 1 / (1 - p))
    else:
        result = _dropout("dropout", x, p, axis, training, mode)
    return _C.assign_(x, result) if inplace and result is not x else result


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zeroes whole channels of a [batch, channels, length] or [channels, length] tensor."""
    require_tensor("dropout1d", "input", input)
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: input must be 2-D or 3-D, but is {list(input.shape)}")
    return dropout(input, p, tuple(range(input.ndim - 1)), training, inplace)


def _drop_channels(
    op: str, rank: int, x: Tensor, p: float, training: bool, data_format: str
) -> Tensor:
    require_rank(op, "x", x, rank + 2, rank + 2)
    channel_axis = rank + 1 if has_channels_last(op, data_format, SPATIAL_FORMATS[rank]) else 1
    return _dropout(op, x, p, (0, channel_axis), training, "upscale_in_train")


def dropout2d(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Zeroes whole channels of each image with probability `p`."""
    return _drop_channels("dropout2d", 2, x, p, training, data_format)


def dropout3d(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """Zeroes whole channels of each volume with probability `p`."""
    return _drop_channels("dropout3d", 3, x, p, training, data_format)


def _alpha_dropout(
    op: str, x: Tensor, p: float, training: bool, axis: Sequence[int] | None
) -> Tensor:
    """Klambauer et al., Self-Normalizing Neural Networks (2017), section 2."""
    require_floats(op, "x", x)
    p = _probability(op, p)
    shape = x.shape if axis is None else _mask_shape(op, x, axis)

    def compute(training: bool) -> Tensor:
        if not training:
            return x
        if p == 1:
            return _C.dropout(x, 1.0, 1.0)
        kept = _C.uniform(shape, 0.0, 1.0, "float32", x) >= p
        floor = _SELU_AT_MINUS_INFINITY
        factor = ((1 - p) * (1 + p * floor**2)) ** -0.5
        return _C.scale(_C.where(kept, x, floor), factor, -factor * floor * p)

    return _mode.for_both_modes(compute, training)


def alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """Dropout for SELU networks: input of mean 0 and variance 1 keeps both."""
    return _alpha_dropout("alpha_dropout", x, p, training, None)


def feature_alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """`alpha_dropout` of whole channels."""
    return _alpha_dropout("feature_alpha_dropout", x, p, training, (0, 1))
