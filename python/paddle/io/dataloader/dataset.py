"""Datasets that are indexed or iterated, and ways to combine them."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from paddle._lists import as_list
from paddle.io._checks import NoLengthError, require
from paddle.io.dataloader.sampler import random_order

T = TypeVar("T")


def _indexed(owner: object, datasets: Iterable[Any]) -> list[Any]:
    datasets = list(datasets)
    require(datasets, owner, "needs at least one dataset")
    for dataset in datasets:
        message = f"needs datasets that can be indexed, but got {type(dataset).__name__}"
        require(not isinstance(dataset, IterableDataset), owner, message)
    return datasets


def _require_one_length(owner: object, members: Sequence[Any]) -> None:
    lengths = [len(member) for member in members]
    require(len(set(lengths)) == 1, owner, f"needs members of one length, but got {lengths}")


class Dataset(Generic[T]):
    """Samples by index: a subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: int) -> T:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")


class IterableDataset(Dataset[T]):
    """A stream of samples: a subclass defines `__iter__`.

    Every worker of a loader runs the whole stream, unless it uses `get_worker_info` to share.
    """

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __getitem__(self, idx: int) -> T:
        raise RuntimeError(f"{type(self).__name__} is an IterableDataset, and cannot be indexed")

    def __len__(self) -> int:
        raise NoLengthError(f"{type(self).__name__} is an IterableDataset, and has no length")


class TensorDataset(Dataset[tuple[Any, ...]]):
    """Sample `i` holds row `i` of each tensor or array."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        _require_one_length(self, tensors)
        self.tensors = tensors

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset[T]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Dataset[T], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> T:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[T]):
    """Indexed datasets, end to end."""

    def __init__(self, datasets: Iterable[Dataset[T]]) -> None:
        self.datasets: list[Dataset[T]] = _indexed(self, datasets)
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        return list(itertools.accumulate(map(len, sequence)))

    def __getitem__(self, idx: int) -> T:
        length = len(self)
        if not -length <= idx < length:
            error = ValueError if idx < 0 else IndexError
            raise error(f"ConcatDataset: index {idx} is out of range for {length} samples")
        position = idx % length
        member = bisect.bisect_right(self.cumulative_sizes, position)
        start = self.cumulative_sizes[member - 1] if member else 0
        return self.datasets[member][position - start]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[IterableDataset[Any]]) -> None:
        self.datasets = list(datasets)
        require(self.datasets, self, "needs at least one dataset")
        for dataset in self.datasets:
            message = f"needs IterableDatasets, but got {type(dataset).__name__}"
            require(isinstance(dataset, IterableDataset), self, message)

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self.datasets)


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Datasets side by side: a sample holds the fields of each one's sample."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _indexed(self, datasets)
        _require_one_length(self, self.datasets)

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        fields: list[Any] = []
        for dataset in self.datasets:
            fields += as_list(dataset[idx])
        return tuple(fields)

    def __len__(self) -> int:
        return len(self.datasets[0])


def random_split(
    dataset: Dataset[T], lengths: Sequence[float], generator: Any = None
) -> list[Subset[T]]:
    """Random disjoint subsets of the given sizes, or fractions that sum to 1.

    The order follows `paddle.seed`, or `generator` if that is a NumPy generator.
    """
    total = len(dataset)
    sizes = [int(length) for length in lengths]
    if any(length < 0 for length in lengths):
        raise ValueError(f"random_split: lengths must not be negative, but got {list(lengths)}")
    if math.isclose(sum(lengths), 1):
        sizes = [math.floor(total * fraction) for fraction in lengths]
        for i in range(total - sum(sizes)):
            sizes[i % len(sizes)] += 1
    if sum(sizes) != total:
        raise ValueError(f"random_split: lengths must sum to {total} or 1, but got {list(lengths)}")
    own_source = hasattr(generator, "permutation")
    order = generator.permutation(total).tolist() if own_source else random_order(total)
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [Subset(dataset, order[start:stop]) for start, stop in bounds]
