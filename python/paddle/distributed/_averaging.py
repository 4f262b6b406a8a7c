"""Averaging a model's gradients over the ranks, in buckets that leave while backward goes on.

Whatever its own backward pass reached, every rank sends every bucket, in one order. So ranks may
use different parameters, and may differ in whether they run eagerly or as a program.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.autograd import backward_mode
from paddle.distributed._channel import channels
from paddle.distributed._engines import Call
from paddle.distributed._tasks import Task
from paddle.distributed._transfers import flattened, in_buckets, parts_like, start
from paddle.nn.layer.layers import Layer
from paddle.tensor._support import INEXACT

MEGABYTE = 1 << 20


@dataclass
class _Bucket:
    params: list[Tensor]
    missing: set[Tensor]
    flat: Tensor | None = None
    task: Task = field(default_factory=Task)
    # Whether a gradient grew after it was sent, as a weight's does in two recomputed blocks.
    is_stale: bool = False


class Round:
    """One averaging of some parameters' gradients."""

    def __init__(
        self, op: str, channel: int, params: Iterable[Tensor], most_bytes: float, last_bytes: float
    ) -> None:
        self._op, self._channel = op, channel
        self.leaves = [p for p in params if not p.stop_gradient and p.dtype in INEXACT and p.size]
        # Backward ends at the first parameters. Nothing hides their bucket, so it is a small one.
        sizes = itertools.accumulate(p.size * p.element_size() for p in self.leaves)
        first = sum(size <= last_bytes for size in sizes)
        self._buckets = [
            _Bucket(params, set(params))
            for part in (self.leaves[first:], self.leaves[:first])
            for params in in_buckets(reversed(part), most_bytes)
        ]
        self._bucket_of = {p: bucket for bucket in self._buckets for p in bucket.params}
        self._sent = 0
        self.is_reached = False
        self.sends_early = True

    def on_kept(self, param: Tensor) -> None:
        self.is_reached = True
        bucket = self._bucket_of[param]
        bucket.missing.discard(param)
        bucket.is_stale = bucket.flat is not None
        while self.sends_early and self._sent < len(self._buckets):
            if self._buckets[self._sent].missing:
                break
            self._send(self._sent).in_background()
            self._sent += 1

    def _send(self, position: int) -> Task:
        bucket = self._buckets[position]
        bucket.flat = flat = flattened(map(_gradient_or_zeros, bucket.params))
        # Dividing first keeps a sum of halves from overflowing.
        _C.multiply_(flat, 1 / len(channels[self._channel].ranks))
        call = Call(f"{self._op} (bucket {position})", "all_reduce", 0, "sum")
        bucket.task = start(self._channel, call, flat, flat)
        return bucket.task

    def finish(self) -> None:
        """A parameter that has a gradient on no rank is left without one."""
        for position in range(self._sent, len(self._buckets)):
            self._send(position)
        mine = [p.grad is not None for p in self.leaves] + [b.is_stale for b in self._buckets]
        anywhere = self._on_any_rank(mine)
        has_grad = dict(zip(self.leaves, anywhere, strict=False))
        for position, bucket in enumerate(self._buckets):
            if anywhere[len(self.leaves) + position]:
                self._send(position)
            bucket.task.wait()
            assert bucket.flat is not None
            means = parts_like(bucket.flat, bucket.params)
            for param, mean in zip(bucket.params, means, strict=True):
                if (grad := param.grad) is not None:
                    _C.assign_(grad, mean)
                elif has_grad[param]:
                    param.grad = mean

    def _on_any_rank(self, mine: list[bool]) -> list[bool]:
        own = _C.from_numpy(np.array(mine, bool), "cpu")
        flags = _C.clone(own)
        start(self._channel, Call(self._op, "all_reduce", 0, "max"), flags, flags).wait()
        if not _C.current_capture():
            return flags.tolist()
        _C.require(
            (flags == own).all(),
            "DataParallel: another rank has a gradient for a parameter that the captured step of "
            "this rank does not use. Call backward outside the function, or choose among the "
            "parameters by a condition on tensors",
        )
        return mine


def _gradient_or_zeros(param: Tensor) -> Tensor:
    grad = param.grad
    return _C.full(param.shape, 0, _C.gradient_dtype(param), param) if grad is None else grad


class Averager:
    """Has each backward pass that reaches a layer's parameters average their gradients."""

    def __init__(
        self, layer: Layer, channel: int, sizes_mb: tuple[float, float], finds_unused: bool
    ) -> None:
        line = channels[channel].twin("DataParallel")
        line.models += 1
        self.layer = layer
        self._op = f"the all_reduce of the gradients of DataParallel model {line.models}"
        self._channel, self._bytes = line.number, [size * MEGABYTE for size in sizes_mb]
        # NCCL may deadlock if ranks start the collectives of two channels in different orders.
        self._sends_early = not (finds_unused and line.nccl)
        self._enlist()

    def _enlist(self) -> None:
        self.number = next(_numbers)
        _averagers[self.number] = self

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._enlist()

    def new_round(self) -> Round:
        params = self.layer.parameters()
        round_ = Round(self._op, self._channel, params, *self._bytes)
        round_.sends_early = self._sends_early
        return round_

    def set_active(self, is_active: bool) -> None:
        """Of a layer's averagers, only the one that was last set counts."""
        others = {n for n, other in _averagers.items() if other.layer is not self.layer}
        active = backward_mode.watchers() & others
        backward_mode.set_watchers(active | {self.number} if is_active else active, _begin)


_averagers: weakref.WeakValueDictionary[int, Averager] = weakref.WeakValueDictionary()
_numbers = itertools.count()


class _Watch:
    """The rounds of one backward pass."""

    def __init__(self, rounds: Sequence[Round]) -> None:
        self._rounds = rounds
        self._owners: dict[Tensor, list[Round]] = {}
        for round_ in rounds:
            for param in round_.leaves:
                self._owners.setdefault(param, []).append(round_)
        self.leaves = list(self._owners)

    def on_kept(self, position: int) -> None:
        param = self.leaves[position]
        for round_ in self._owners[param]:
            round_.on_kept(param)

    def finish(self) -> None:
        for round_ in self._rounds:
            if round_.is_reached:
                round_.finish()


def _begin(active: frozenset[int]) -> _Watch:
    return _Watch([one.new_round() for number, one in _averagers.items() if number in active])
