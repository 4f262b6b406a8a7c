"""Lists made from an argument that is one item or several, and from a stream of items."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def listed(value: Any) -> list[Any]:
    """`as_list` of an optional argument."""
    return [] if value is None else as_list(value)


def batched(items: Iterable[T], size: int, drop_last: bool = False) -> Iterator[list[T]]:
    source = iter(items)
    while len(batch := list(itertools.islice(source, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch
