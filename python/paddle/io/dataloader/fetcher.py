"""Reading and collating one batch, in the main process or in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._lists import batched
from paddle.io.dataloader.collate import default_collate_fn
from paddle.io.dataloader.dataset import IterableDataset, Subset, TensorDataset


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    dataset: Any
    seed: int


worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """In a loader's worker: its `id`, `num_workers`, `dataset` and `seed`. Elsewhere None."""
    return worker_info


def _gather(dataset: Any, indices: Any) -> list[Any] | None:
    """A batch by one gather per field, if `dataset` is only a view of whole tensors."""
    getter = getattr(type(dataset), "__getitem__", None)
    if getter is Subset.__getitem__:
        return _gather(dataset.dataset, [dataset.indices[i] for i in indices])
    if getter is not TensorDataset.__getitem__:
        return None
    rows = np.array(indices)
    if rows.dtype != np.int64 or not all(
        isinstance(t, (Tensor, np.ndarray)) for t in dataset.tensors
    ):
        return None
    return [
        _C.take(field, [_C.from_numpy(rows, field)], 0, "DataLoader")
        if isinstance(field, Tensor)
        else field[rows]
        for field in dataset.tensors
    ]


@dataclass
class Fetcher:
    """`batch_size` and `drop_last` apply to streams; other datasets are told their indices."""

    dataset: Any
    collate_fn: Callable[[Any], Any]
    is_batched: bool
    batch_size: int
    drop_last: bool
    _stream: Iterator[Any] | None = None

    def restart(self) -> None:
        self._stream = None

    def fetch(self, indices: Any) -> Any:
        """The next batch. StopIteration means that a stream has ended, and nothing else."""
        is_stream = isinstance(self.dataset, IterableDataset)
        samples = next(self._stream or self._open_stream()) if is_stream else None
        try:
            return self.collate_fn(samples) if is_stream else self._read(indices)
        except StopIteration as error:
            raise RuntimeError("DataLoader: reading a batch raised StopIteration") from error

    def _open_stream(self) -> Iterator[Any]:
        samples = (sample for sample in self.dataset)
        self._stream = (
            batched(samples, self.batch_size, self.drop_last) if self.is_batched else samples
        )
        return self._stream

    def _read(self, indices: Any) -> Any:
        dataset = self.dataset
        if not self.is_batched:
            return self.collate_fn(dataset[indices])
        if self.collate_fn is default_collate_fn and (batch := _gather(dataset, indices)):
            return batch
        return self.collate_fn([dataset[i] for i in indices])
