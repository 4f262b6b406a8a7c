"""Orders in which to visit a dataset.

As in PaddlePaddle, `RandomSampler` and `WeightedRandomSampler` follow `numpy.random.seed`, and
`SubsetRandomSampler` follows `paddle.seed`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.io._checks import is_count

T = TypeVar("T")


def random_order(count: int) -> list[int]:
    """A permutation drawn from the generator of `paddle.seed`."""
    keys = _C.uniform([count], 0.0, 1.0, "float64", "cpu")
    return _C.argsort(keys, 0, False, -1).numpy().tolist()


def _check_count(op: str, num_samples: Any) -> None:
    if not is_count(num_samples):
        raise ValueError(f"{op}: num_samples must be a positive integer, but got {num_samples!r}")


class Sampler(Generic[T]):
    """A source of indices: a subclass defines `__iter__`, and `__len__` if it can."""

    def __init__(self, data_source: Any = None) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")


class SequenceSampler(Sampler[int]):
    """Every index, in order."""

    def __init__(self, data_source: Sized) -> None:
        super().__init__(data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """`num_samples` random indices, by default one per sample, or as many from `generator`."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterable[int] | None = None,
    ) -> None:
        super().__init__(data_source)
        if not isinstance(replacement, bool):
            raise wrong_type("RandomSampler", "replacement", "a bool", replacement)
        self.replacement, self._num_samples, self.generator = replacement, num_samples, generator
        _check_count("RandomSampler", self.num_samples)
        if not replacement and self.num_samples > len(data_source):
            raise ValueError(
                f"RandomSampler: cannot draw {num_samples} of {len(data_source)} samples "
                "without replacement"
            )

    @property
    def num_samples(self) -> int:
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return itertools.islice(self.generator, self.num_samples)
        drawn = np.random.choice(len(self.data_source), self.num_samples, self.replacement)
        return iter(drawn.tolist())

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """`num_samples` indices with chances in proportion to `weights`, or to each row of them."""

    def __init__(
        self,
        weights: Tensor | np.ndarray | Sequence[float],
        num_samples: int,
        replacement: bool = True,
    ) -> None:
        _check_count("WeightedRandomSampler", num_samples)
        if not isinstance(replacement, bool):
            raise ValueError(f"WeightedRandomSampler: replacement must be a bool: {replacement!r}")
        self.weights, self.num_samples, self.replacement = weights, num_samples, replacement

    def _rows(self) -> np.ndarray:
        weights = self.weights
        if isinstance(weights, Tensor):
            weights = _C.cast(weights.detach(), "float64").numpy()
        return np.atleast_2d(np.asarray(weights, np.float64))

    def __iter__(self) -> Iterator[int]:
        rows = self._rows()
        needed = 1 if self.replacement else self.num_samples
        if rows.ndim != 2:
            raise AssertionError(f"WeightedRandomSampler: needs 1 or 2 axes, but got {rows.shape}")
        if not (np.isfinite(rows) & (rows >= 0)).all():
            raise AssertionError("WeightedRandomSampler: weights must be finite and not negative")
        if (fewest := np.count_nonzero(rows, axis=1).min()) < needed:
            raise AssertionError(
                f"WeightedRandomSampler: needs {needed} positive weights, but got {fewest}"
            )
        draws = [
            np.random.choice(len(row), self.num_samples, self.replacement, row / row.sum())
            for row in rows
        ]
        return iter(np.concatenate(draws).tolist())

    def __len__(self) -> int:
        return self.num_samples * len(self._rows())


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in random order."""

    def __init__(self, indices: Sequence[int]) -> None:
        if len(indices) == 0:
            raise ValueError("SubsetRandomSampler: needs at least one index")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[i] for i in random_order(len(self.indices)))

    def __len__(self) -> int:
        return len(self.indices)
