"""Readers: functions without arguments, each call of which starts a pass over some samples."""

from __future__ import annotations

import collections
import concurrent.futures
import itertools
import queue
import random
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from paddle._errors import invalid_argument, wrong_type
from paddle._lists import batched

__all__ = [
    "ComposeNotAligned",
    "buffered",
    "cache",
    "chain",
    "compose",
    "firstn",
    "map_readers",
    "shuffle",
    "xmap_readers",
]

Reader = Callable[[], Iterable[Any]]
_END = object()


class ComposeNotAligned(ValueError):
    """The readers given to `compose` differ in length."""


def _check_readers(op: str, *readers: Any) -> None:
    for reader in readers:
        if not callable(reader):
            raise wrong_type(op, "a reader", "a function that returns samples", reader)


def batch(reader: Reader, batch_size: int, drop_last: bool = False) -> Reader:
    """A reader of lists of `batch_size` samples. The last may be shorter, unless `drop_last`."""
    _check_readers("batch", reader)
    size = int(batch_size)
    if size <= 0:
        raise invalid_argument("batch", f"batch_size must be positive, but got {batch_size}")
    return lambda: batched(reader(), size, drop_last)


def shuffle(reader: Reader, buf_size: int) -> Reader:
    """Shuffles each run of `buf_size` samples, with Python's `random`."""
    _check_readers("shuffle", reader)

    def shuffled() -> Iterator[Any]:
        for block in batched(reader(), max(int(buf_size), 1)):
            random.shuffle(block)
            yield from block

    return shuffled


def cache(reader: Reader) -> Reader:
    """Reads all samples now, and serves every pass from memory."""
    _check_readers("cache", reader)
    samples = tuple(reader())
    return lambda: iter(samples)


def map_readers(func: Callable[..., Any], *readers: Reader) -> Reader:
    """Calls `func` with one sample of each reader at a time."""
    _check_readers("map_readers", *readers)
    return lambda: map(func, *(reader() for reader in readers))


def chain(*readers: Reader) -> Reader:
    """All samples of the first reader, then of the second, and so on."""
    _check_readers("chain", *readers)
    return lambda: (sample for reader in readers for sample in reader())


def firstn(reader: Reader, n: int) -> Reader:
    """The first `n` samples."""
    _check_readers("firstn", reader)
    return lambda: itertools.islice(reader(), n)


def compose(*readers: Reader, check_alignment: bool = True) -> Reader:
    """Joins one sample of each reader into a flat tuple. Unchecked, the shortest sets the end."""
    _check_readers("compose", *readers)

    def composed() -> Iterator[tuple[Any, ...]]:
        for parts in itertools.zip_longest(*(reader() for reader in readers), fillvalue=_END):
            if ended := [i for i, part in enumerate(parts) if part is _END]:
                if check_alignment:
                    raise ComposeNotAligned(f"compose: reader {ended[0]} ended before the others")
                return
            yield sum((part if isinstance(part, tuple) else (part,) for part in parts), ())

    return composed


def buffered(reader: Reader, size: int) -> Reader:
    """Reads up to `size` samples ahead on a thread. The reader's exception reaches the caller."""
    _check_readers("buffered", reader)

    def read_ahead() -> Iterator[Any]:
        ready: queue.Queue[tuple[Any, BaseException | None]] = queue.Queue(size)
        abandoned = threading.Event()

        def fill() -> None:
            try:
                for sample in itertools.chain(reader(), [_END]):
                    ready.put((sample, None))
                    if abandoned.is_set():
                        return
            except BaseException as error:
                if not abandoned.is_set():
                    ready.put((_END, error))

        threading.Thread(target=fill, daemon=True).start()
        try:
            while (item := ready.get())[0] is not _END:
                yield item[0]
            if item[1] is not None:
                raise item[1]
        finally:
            abandoned.set()
            if not ready.empty():
                ready.get()  # Makes room for the one `put` that may be waiting.

    return read_ahead


def xmap_readers(
    mapper: Callable[[Any], Any],
    reader: Reader,
    process_num: int,
    buffer_size: int,
    order: bool = False,
) -> Reader:
    """Applies `mapper` on `process_num` threads. Samples keep their order, asked to or not."""
    _check_readers("xmap_readers", reader)

    def mapped() -> Iterator[Any]:
        pending: collections.deque[concurrent.futures.Future[Any]] = collections.deque()
        pool = concurrent.futures.ThreadPoolExecutor(process_num)
        try:
            for sample in reader():
                pending.append(pool.submit(mapper, sample))
                if len(pending) > max(buffer_size, process_num):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    return mapped
