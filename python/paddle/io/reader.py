"""`DataLoader`, and its iterators with and without worker processes."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from paddle._lists import as_list
from paddle.framework import _mode
from paddle.framework.place import device_kind
from paddle.io._checks import NoLengthError, is_count, require
from paddle.io.dataloader.batch_sampler import BatchSampler
from paddle.io.dataloader.collate import default_collate_fn, default_convert_fn, to_tensors
from paddle.io.dataloader.dataset import IterableDataset
from paddle.io.dataloader.fetcher import Fetcher
from paddle.io.dataloader.sampler import RandomSampler

if TYPE_CHECKING:
    from paddle.io.dataloader.worker import WorkerPool


class DataLoader:
    """Iterates over a dataset in batches, whose arrays become tensors.

    `batch_size=None` gives single samples. With `num_workers`, that many processes each read up
    to `prefetch_factor` batches ahead, batches still come in order, and `timeout` is the most
    seconds to wait for one. `feed_list` and `return_list` concern static programs. Batches are
    on `places` or the current device, and no `use_*` or buffer option changes them.
    `use_shared_memory` is faster for large arrays, and needs no room in /dev/shm.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Any = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Any = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        require(num_workers >= 0, self, f"num_workers must be >= 0, but got {num_workers}")
        require(timeout >= 0, self, f"timeout must be >= 0, but got {timeout}")
        require(
            prefetch_factor > 0, self, f"prefetch_factor must be > 0, but got {prefetch_factor}"
        )
        kinds = [device_kind(p) for p in as_list(places)]
        self._device = kinds[0] if kinds else None
        is_stream = isinstance(dataset, IterableDataset)
        if is_stream and (shuffle or batch_sampler is not None):
            raise ValueError("DataLoader: an IterableDataset takes no shuffle or batch_sampler")
        if batch_sampler is not None:
            message = "a batch_sampler leaves no room for batch_size, shuffle or drop_last"
            require(batch_size == 1 and not shuffle and not drop_last, self, message)
            batch_size = None
        elif batch_size is not None:
            message = f"batch_size must be a positive integer or None, but got {batch_size!r}"
            require(is_count(batch_size), self, message)
            if not is_stream:
                batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)

        self.dataset, self.batch_sampler, self.collate_fn = dataset, batch_sampler, collate_fn
        self.batch_size, self.drop_last, self._shuffle = batch_size, drop_last, shuffle
        self.auto_collate_batch = batch_sampler is not None or batch_size is not None
        self.feed_list, self.places, self.return_list = feed_list, places, return_list
        self.num_workers, self.prefetch_factor = num_workers, prefetch_factor
        self.timeout, self.worker_init_fn = timeout, worker_init_fn
        self.use_buffer_reader, self.reader_buffer_size = use_buffer_reader, reader_buffer_size
        self.use_shared_memory = use_shared_memory
        self._persistent_workers = persistent_workers
        self._idle_pool: WorkerPool | None = None

    def __len__(self) -> int:
        if isinstance(self.dataset, IterableDataset):
            raise NoLengthError("DataLoader: a loader of an IterableDataset has no length")
        return len(self.batch_sampler if self.auto_collate_batch else self.dataset)

    def __iter__(self) -> Iterator[Any]:
        if _mode.state.is_static:
            from paddle.static.loader import StaticBatches

            return StaticBatches(self)
        return _WorkerBatches(self) if self.num_workers else _Batches(self)

    def __call__(self) -> Iterator[Any]:
        return iter(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle_pool": None}

    def _requests(self) -> Iterable[Any]:
        """What to ask of the fetcher, batch by batch."""
        if isinstance(self.dataset, IterableDataset):
            return itertools.repeat(None)
        if self.auto_collate_batch:
            return self.batch_sampler
        return RandomSampler(self.dataset) if self._shuffle else range(len(self.dataset))

    def _fetcher(self) -> Fetcher:
        is_batched = self.auto_collate_batch
        collate_fn = self.collate_fn or (default_collate_fn if is_batched else default_convert_fn)
        return Fetcher(self.dataset, collate_fn, is_batched, self.batch_size or 1, self.drop_last)


class _Batches:
    """One pass over a loader. A batch that raises does not end it."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader
        self._requests = iter(loader._requests())
        self._fetcher = loader._fetcher()

    def __iter__(self) -> Iterator[Any]:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        return to_tensors(self._fetcher.fetch(next(self._requests)), self._loader._device)


class _WorkerBatches(_Batches):
    """Owns its pool during the pass, so that two passes over one loader never share workers."""

    _pool: WorkerPool | None = None

    def __init__(self, loader: DataLoader) -> None:
        from paddle.io.dataloader.worker import WorkerPool

        super().__init__(loader)
        # Asking first makes a shuffle draw before the workers' seeds do, as it does without them.
        first = list(itertools.islice(self._requests, loader.num_workers * loader.prefetch_factor))
        pool, loader._idle_pool = loader._idle_pool, None
        if pool is None or not pool.is_open:
            pool = WorkerPool(
                self._fetcher, loader.num_workers, loader.worker_init_fn, loader.use_shared_memory
            )
        pool.start_epoch()
        self._pool = pool
        self._ended: set[int] = set()  # Workers whose stream has run out.
        # The worker that holds each outstanding request, oldest first.
        self._turns = deque(i % loader.num_workers for i in range(len(first)))
        for worker, indices in zip(self._turns, first, strict=True):
            pool.request(worker, indices)

    def __next__(self) -> Any:
        while self._turns and (pool := self._pool):
            if not pool.is_open:
                raise RuntimeError("DataLoader: the workers have stopped; start a new pass")
            worker = self._turns[0]
            for indices in itertools.islice(self._requests, int(worker not in self._ended)):
                pool.request(worker, indices)
                self._turns.append(worker)
            try:
                return to_tensors(
                    pool.receive(self._turns.popleft(), self._loader.timeout), self._loader._device
                )
            except StopIteration:
                self._ended.add(worker)
        self._release()
        raise StopIteration

    def _release(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None and self._loader._persistent_workers:
            self._loader._idle_pool = pool
        elif pool is not None:
            pool.close()

    __del__ = _release
