"""The devices that a program can use, and the guards that only annotate one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence

from paddle._errors import invalid_argument, wrong_type
from paddle.framework.place import CPUPlace, CUDAPlace


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    """That many CPU places: by default the environment's CPU_NUM, or one."""
    count = int(os.environ.get("CPU_NUM", "1")) if device_count is None else device_count
    return [CPUPlace()] * count


def cuda_places(device_ids: int | Sequence[int] | None = None) -> list[CUDAPlace]:
    """The places of these GPUs, by default of the one that the process uses."""
    ids = device_ids if isinstance(device_ids, Sequence) else [device_ids or 0]
    return [CUDAPlace(index) for index in ids]


@contextlib.contextmanager
def device_guard(device: str | None = None) -> Iterator[None]:
    """A hint on where ops should run. They run where their operands are, with the same results."""
    if device and device.partition(":")[0] not in ("cpu", "gpu"):
        raise invalid_argument("device_guard", f"needs 'cpu', 'gpu' or None, but got {device!r}")
    yield


@contextlib.contextmanager
def name_scope(prefix: str | None = None) -> Iterator[None]:
    """Groups ops for a reader of the source. It changes the name of no variable."""
    if not isinstance(prefix, str | None):
        raise wrong_type("name_scope", "prefix", "a string", prefix)
    yield
