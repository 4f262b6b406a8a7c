"""Collectives as the rest of the package makes them: alone, in eager mode or under a capture."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.amp.auto_cast import auto_cast
from paddle.distributed._channel import channels
from paddle.distributed._engines import Call
from paddle.distributed._tasks import Task
from paddle.distributed.collective import Group

_BROADCAST_BYTES = 32 << 20


def exchanged(channel: int, call: Call, x: Tensor, shape: Sequence[Any]) -> Tensor:
    """What this rank receives, as a new tensor. The sum of an "all_reduce" has a gradient."""
    op, kind, peer, reduction, counts = call
    return _C.collective(x, op, kind, channel, peer, reduction, shape, counts)


def start(
    channel: int | None,
    call: Call,
    source: Tensor,
    target: Tensor,
    then: Callable[[], None] | None = None,
) -> Task:
    """Begins a collective that ends in `target`. Alone, or in a program, it is over at once."""
    if channel is not None and not (_C.is_captured(source) or _C.current_capture()):
        return channels[channel].start(call, source, target, then)
    if channel is not None:
        _C.assign_(target.detach(), exchanged(channel, call, source.detach(), target.shape))
    elif source is not target:
        _C.assign_(target.detach(), _C.reshape(source.detach(), target.shape))
    if then:
        then()
    return Task()


def settle(task: Task, sync_op: bool) -> Task:
    if sync_op:
        task.wait()
    return task.in_background()


def flattened(tensors: Iterable[Tensor]) -> Tensor:
    """A copy of their elements, one after the other."""
    parts = [_C.reshape(x.detach(), (-1,)) if x.ndim != 1 else x.detach() for x in tensors]
    with auto_cast(False):
        return _C.concat(parts, 0) if len(parts) > 1 else _C.clone(parts[0])


def parts_like(flat: Tensor, tensors: Sequence[Tensor]) -> list[Tensor]:
    """The inverse of `flattened`, as views."""
    parts = _C.split(flat, [x.size for x in tensors], 0)
    return [_C.reshape(part, x.shape) for part, x in zip(parts, tensors, strict=True)]


def in_buckets(tensors: Iterable[Tensor], most_bytes: float) -> list[list[Tensor]]:
    """Runs of one dtype and device, each closed once it has so many bytes."""
    buckets: list[list[Tensor]] = []
    filling: dict[Any, tuple[list[Tensor], int]] = {}
    for x in tensors:
        key = x.dtype, _C.gradient_dtype(x), x._device()
        bucket, size = filling.pop(key, ([], 0))
        if not bucket:
            buckets.append(bucket)
        bucket.append(x)
        if (size := size + x.size * x.element_size()) < most_bytes:
            filling[key] = bucket, size
    return buckets


def broadcast_all(op: str, group: Group, tensors: Iterable[Tensor], root: int = 0) -> None:
    """Gives every rank the values that these have on the group's `root`."""
    if group._channel is None:
        return
    for bucket in in_buckets((x for x in tensors if x.size), _BROADCAST_BYTES):
        flat = flattened(bucket)
        start(group._channel, Call(op, "broadcast", root), flat, flat).wait()
        if group.rank != root:
            for x, value in zip(bucket, parts_like(flat, bucket), strict=True):
                _C.assign_(x.detach(), value)
