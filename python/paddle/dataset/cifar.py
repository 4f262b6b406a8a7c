"""Small photographs: 3072 float32 values from 0 to 1, a colour at a time, and a label."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from paddle.reader import Reader
from paddle.vision import datasets


def _reader(kind: type[datasets.Cifar10], mode: str, cycle: bool = False) -> Reader:
    load = functools.cache(lambda: kind(mode=mode).data)

    def read() -> Iterator[tuple[np.ndarray, int]]:
        for planes, label in itertools.cycle(load()) if cycle else load():
            yield (planes / 255).astype(np.float32), int(label)

    return read


def train10(cycle: bool = False) -> Reader:
    """CIFAR-10's pictures for training; with `cycle`, over and over."""
    return _reader(datasets.Cifar10, "train", cycle)


def test10(cycle: bool = False) -> Reader:
    """CIFAR-10's pictures for testing; with `cycle`, over and over."""
    return _reader(datasets.Cifar10, "test", cycle)


def train100() -> Reader:
    """CIFAR-100's pictures for training."""
    return _reader(datasets.Cifar100, "train")


def test100() -> Reader:
    """CIFAR-100's pictures for testing."""
    return _reader(datasets.Cifar100, "test")
