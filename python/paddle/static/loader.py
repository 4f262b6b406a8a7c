"""A `DataLoader` in static mode, whose batches are for feeding and must not join a program."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from paddle._C import Tensor
from paddle.framework import _mode
from paddle.static.scope import DenseTensor


def _readable(batch: Any) -> Any:
    if isinstance(batch, list):
        return [_readable(field) for field in batch]
    if isinstance(batch, dict):
        return {key: _readable(field) for key, field in batch.items()}
    return DenseTensor(batch) if isinstance(batch, Tensor) else batch


class StaticBatches(Iterator[Any]):
    """One pass. Without `return_list`, a batch is a list of one feed dict, for the one device."""

    def __init__(self, loader: Any) -> None:
        if not loader.return_list and not loader.feed_list:
            raise AssertionError("DataLoader: return_list=False needs feed_list in static mode")
        self._loader = loader
        with _mode.running():
            self._batches = iter(loader)

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        with _mode.running():
            batch = _readable(next(self._batches))
        if self._loader.return_list:
            return batch
        fields = list(batch.values()) if isinstance(batch, dict) else batch
        fields = fields if isinstance(fields, list) else [fields]
        names = [variable.name for variable in self._loader.feed_list]
        if len(fields) != len(names):
            raise ValueError(f"DataLoader: a batch has {len(fields)} fields for the inputs {names}")
        return [dict(zip(names, fields, strict=True))]
