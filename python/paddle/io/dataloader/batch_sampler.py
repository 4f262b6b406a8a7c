"""Samplers that give a list of indices for each batch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle._job import rank_and_size
from paddle._lists import batched
from paddle.io._checks import is_count, require
from paddle.io.dataloader.dataset import IterableDataset
from paddle.io.dataloader.sampler import RandomSampler, Sampler, SequenceSampler


def batch_count(samples: int, size: int, drop_last: bool) -> int:
    return samples // size if drop_last else -(-samples // size)


class BatchSampler(Sampler[list[int]]):
    """Cuts the indices of `sampler`, or of all of `dataset`, into batches."""

    def __init__(
        self,
        dataset: Any = None,
        sampler: Any = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        self._set_batching(batch_size, shuffle, drop_last)
        require(
            (dataset is None) != (sampler is None), self, "needs a dataset or a sampler, not both"
        )
        if sampler is None:
            require(not isinstance(dataset, IterableDataset), self, "cannot index a stream")
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        else:
            require(not shuffle, self, "the sampler sets the order, so shuffle must be False")
        self.sampler = sampler

    def _set_batching(self, batch_size: int, shuffle: bool, drop_last: bool) -> None:
        message = f"batch_size must be a positive integer, but got {batch_size!r}"
        require(is_count(batch_size), self, message)
        for name, flag in (("shuffle", shuffle), ("drop_last", drop_last)):
            require(isinstance(flag, bool), self, f"{name} must be a bool, but got {flag!r}")
        self.batch_size, self.shuffle, self.drop_last = batch_size, shuffle, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return batched(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return batch_count(len(self.sampler), self.batch_size, self.drop_last)


class DistributedBatchSampler(BatchSampler):
    """The batches of one process among `num_replicas`. Some samples repeat, to even the shares.

    The defaults are the job's size and this rank. Shuffling is seeded by the epoch, which advances
    with each pass.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        self._set_batching(batch_size, shuffle, drop_last)
        if num_replicas is None:
            num_replicas = rank_and_size()[1]
        if rank is None:
            rank = rank_and_size()[0]
        message = f"needs 0 <= rank < num_replicas, but got {rank} and {num_replicas}"
        require(is_count(num_replicas) and 0 <= rank < num_replicas, self, message)
        self.dataset, self.nranks, self.local_rank, self.epoch = dataset, num_replicas, rank, 0
        self.num_samples = batch_count(len(dataset), num_replicas, drop_last=False)
        self.total_size = self.num_samples * num_replicas

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[list[int]]:
        indices = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(indices)
            self.epoch += 1
        # The processes split each round of batches evenly, the short last round too.
        for round_ in batched(indices.tolist(), self.batch_size * self.nranks, self.drop_last):
            share = len(round_) // self.nranks
            yield round_[self.local_rank * share : (self.local_rank + 1) * share]

    def __len__(self) -> int:
        return batch_count(self.num_samples, self.batch_size, self.drop_last)
