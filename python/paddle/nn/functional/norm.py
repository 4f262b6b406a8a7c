"""Normalisation. Every variance here is the biased one."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, cast

from paddle import _C
from paddle._aliases import F, aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework import _mode
from paddle.nn.functional._arguments import (
    has_channels_last,
    per_channel,
    require_floats,
    require_shape,
    to_channels_first,
    to_channels_last,
)
from paddle.nn.functional._sizes import holds, shapes_match
from paddle.tensor._sizes import possibly, size_of
from paddle.tensor._support import (
    into,
    narrowed,
    require_rank,
    require_tensor,
    widened,
)
from paddle.tensor.linalg import vector_norm


@aliases(input="x", dim="axis", eps="epsilon")
def normalize(
    x: Tensor,
    p: float = 2,
    axis: int = 1,
    epsilon: float = 1e-12,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """x divided by its p-norm along `axis`, or by `epsilon` if that is larger."""
    require_floats("normalize", "x", x)
    wide = widened(x)
    return into(out, narrowed(wide / _C.maximum(vector_norm(wide, p, axis, True), epsilon), x))


def _channels_first(op: str, x: Tensor, data_format: str, least_rank: int) -> tuple[Tensor, bool]:
    """A channels-first view of `x`, and whether its channels were last."""
    channels_last = has_channels_last(op, data_format)
    require_rank(op, "x", x, least_rank)
    return (to_channels_first(x) if channels_last else x), channels_last


def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Standardises each channel, then scales and shifts it.

    Training uses the statistics of the batch, and moves the running ones towards them by
    1 - momentum. `use_global_stats`, unless it is None, takes the place of `not training`.
    """
    require_tensor("batch_norm", "x", x)
    if x.ndim < 2:
        raise AssertionError(f"batch_norm: x needs at least 2 axes, but is {list(x.shape)}")
    x, channels_last = _channels_first("batch_norm", x, data_format, 2)
    operands = x, running_mean, running_var, weight, bias
    if use_global_stats is None and _mode.state.is_static:
        y = _mode.for_both_modes(
            lambda on: _C.batch_norm(*operands, on, momentum, epsilon), training, operands[1:3]
        )
    else:
        learn = training if use_global_stats is None else not use_global_stats
        y = _C.batch_norm(*operands, learn, momentum, epsilon)
    return to_channels_last(y) if channels_last else y


def _first_normalized_axis(op: str, x: Tensor, normalized_shape: int | Sequence[int]) -> int:
    require_tensor(op, "x", x)
    sizes: Any = (
        normalized_shape if isinstance(normalized_shape, (list, tuple)) else [normalized_shape]
    )
    if not sizes or not shapes_match(op, x.shape[-len(sizes) :], list(sizes)):
        raise invalid_argument(
            op, f"normalized_shape {list(sizes)} must be the last sizes of x, {list(x.shape)}"
        )
    return x.ndim - len(sizes)


@aliases(input="x", eps="epsilon")
def layer_norm(
    x: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    name: str | None = None,
) -> Tensor:
    """Standardises over the trailing axes, then scales and shifts each element."""
    axis = _first_normalized_axis("layer_norm", x, normalized_shape)
    return _C.layer_norm(x, weight, bias, axis, epsilon)


def rms_norm(
    input: Tensor,
    normalized_shape: int | Sequence[int],
    weight: Tensor | None = None,
    eps: float = 1e-5,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Divides by the root mean square over the trailing axes, then scales each element.

    Returns the result, and the reciprocal of each root mean square.
    """
    require_floats("rms_norm", "input", input)
    first = _first_normalized_axis("rms_norm", input, normalized_shape)
    axes = list(range(first, input.ndim))
    wide = widened(input)
    inverse = _C.rsqrt(_C.mean(_C.square(wide), axes, True) + eps)
    result = wide * inverse
    if weight is not None:
        require_shape("rms_norm", "weight", weight, input.shape[first:])
        result = result * widened(weight)
    return _C.cast(result, input.dtype), _C.squeeze(inverse, axes)


def _normalize_groups(
    op: str,
    x: Tensor,
    groups: int | None,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
) -> Tensor:
    """Layer normalisation of each run of channels, with a scale and a shift for each channel.

    With no `groups`, each channel is its own run.
    """
    require_floats(op, "x", x)
    y = widened(x)
    if possibly(size_of(x) != 0):
        batch, channels, *image = shape = x.shape
        count, run = (channels, 1) if groups is None else (groups, channels // groups)
        rows = _C.reshape(y, (batch * count, run * math.prod(image)))
        y = _C.reshape(_C.layer_norm(rows, None, None, 1, epsilon), shape)
    if weight is not None or bias is not None:
        factor = 1 if weight is None else widened(per_channel(op, "weight", weight, x))
        shift = 0 if bias is None else widened(per_channel(op, "bias", bias, x))
        y = _C.scale(y, factor, shift)
    return _C.cast(y, x.dtype)


def _track_instances(x: Tensor, running_mean: Tensor, running_var: Tensor, momentum: float) -> None:
    values = _C.flatten(_C.unsqueeze(widened(x.detach()), -1), 2, -1)
    means = _C.mean(values, 2, True)
    for running, samples in (running_mean, means), (running_var, _C.square(values - means)):
        require_shape("instance_norm", "a running statistic", running, [x.shape[1]])
        current = _C.cast(_C.mean(samples, (0, 2), False), running.dtype)
        _C.lerp_(running.detach(), current, 1 - momentum)


def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardises each channel of each sample, then scales and shifts it.

    Running statistics, if given, follow the average of the samples' statistics, and take their
    place when `use_input_stats` is false.
    """
    x, channels_last = _channels_first("instance_norm", x, data_format, 2)
    if use_input_stats:
        y = _normalize_groups("instance_norm", x, None, weight, bias, eps)
        if running_mean is not None and running_var is not None and possibly(size_of(x) != 0):
            _track_instances(x, running_mean, running_var, momentum)
    elif running_mean is not None and running_var is not None:
        y = _C.batch_norm(x, running_mean, running_var, weight, bias, False, momentum, eps)
    else:
        raise invalid_argument(
            "instance_norm", "use_input_stats=False needs running_mean and running_var"
        )
    return to_channels_last(y) if channels_last else y


def _epsilon_may_come_last(function: F) -> F:
    @functools.wraps(function)
    def reordered(*args: Any, **kwargs: Any) -> Tensor:
        if 3 <= len(args) <= 5 and (args[2] is None or isinstance(args[2], Tensor)):
            named = dict(zip(("weight", "bias", "epsilon"), args[2:], strict=False))
            return reordered(*args[:2], **named, **kwargs)
        return function(*args, **kwargs)

    return cast(F, reordered)


@aliases(input="x", eps="epsilon")
@_epsilon_may_come_last
def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardises each group of channels of each sample, then scales and shifts each channel.

    The order (x, num_groups, weight, bias, epsilon) is accepted too.
    """
    x, channels_last = _channels_first("group_norm", x, data_format, 2)
    if num_groups < 1 or not holds("group_norm", x.shape[1] % num_groups == 0):
        raise invalid_argument(
            "group_norm", f"num_groups must divide the {x.shape[1]} channels, but got {num_groups}"
        )
    y = _normalize_groups("group_norm", x, num_groups, weight, bias, epsilon)
    return to_channels_last(y) if channels_last else y


def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """x / (k + alpha * m) ** beta, where m is the mean square over `size` nearby channels."""
    op = "local_response_norm"
    x, channels_last = _channels_first(op, x, data_format, 3)
    require_floats(op, "x", x)
    if size < 1:
        raise invalid_argument(op, f"size must be positive, but got {size}")
    wide = widened(x)
    squares = _C.unsqueeze(_C.flatten(_C.square(wide), 2, -1), 1)
    before, after = (size // 2, 0), ((size - 1) // 2, 0)
    means = _C.avg_pool(squares, (size, 1), (1, 1), before, after, False, False, size)
    y = _C.cast(wide * _C.scale(_C.reshape(means, x.shape), alpha, k) ** -beta, x.dtype)
    return to_channels_last(y) if channels_last else y
