"""Batch normalisation by the statistics of all ranks' batches."""

from __future__ import annotations

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.amp.auto_cast import auto_cast
from paddle.distributed._engines import Call
from paddle.distributed._transfers import exchanged
from paddle.distributed.collective import join_world
from paddle.framework.dtype import HALVES, float32, float64

_OP = "SyncBatchNorm"


def _total(x: Tensor) -> Tensor:
    channel = join_world(_OP)._channel
    assert channel is not None
    return exchanged(channel, Call(_OP, "all_reduce", 0, "sum"), x, x.shape)


def sync_batch_norm(
    x: Tensor,
    running: tuple[Tensor, Tensor],
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    epsilon: float,
    axis: int,
) -> Tensor:
    """Batches may differ in size, and may be empty. Channels lie along `axis`."""
    if x.shape[axis] != (channels := running[0].shape[0]):
        raise invalid_argument(_OP, f"needs {channels} channels, but x is {list(x.shape)}")
    axes = [i for i in range(x.ndim) if i != axis]
    spread = [channels if i == axis else 1 for i in range(x.ndim)]
    dtype = float32 if x.dtype in HALVES else x.dtype

    def per_channel(values: Tensor) -> Tensor:
        return _C.reshape(_C.cast(values, dtype), spread)

    with auto_cast(False):
        wide = _C.cast(x, dtype)
        own = _C.transfer(_C.sizes([x.size // channels]), x), _C.sum(wide, axes, False)
        count, total = _C.split(
            _total(_C.concat([_C.cast(v, float64) for v in own], 0)), [1, -1], 0
        )
        mean = total / count
        centered = wide - per_channel(mean)
        variance = _total(_C.cast(_C.sum(centered * centered, axes, False), float64)) / count
        scale = _C.rsqrt(variance + epsilon)
        y = centered * per_channel(scale if weight is None else scale * _C.cast(weight, float64))
        y = y if bias is None else y + per_channel(bias)
        for kept, batch in zip(running, (mean, variance), strict=True):
            kept = kept.detach()
            _C.assign_(kept, _C.cast(kept, float64) * momentum + batch.detach() * (1 - momentum))
    return _C.cast(y, x.dtype)
