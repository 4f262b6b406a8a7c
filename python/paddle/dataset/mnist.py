"""Handwritten digits: 784 float32 pixels from -1 to 1, and a label."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import numpy as np

from paddle.reader import Reader
from paddle.vision import datasets


def _reader(mode: str) -> Reader:
    load = functools.cache(lambda: datasets.MNIST(mode=mode))

    def read() -> Iterator[tuple[np.ndarray, int]]:
        digits = load()
        for pixels, (label,) in zip(digits.images, digits.labels.tolist(), strict=True):
            yield pixels / 255 * 2 - 1, label

    return read


def train() -> Reader:
    """The 60,000 digits for training."""
    return _reader("train")


def test() -> Reader:
    """The 10,000 digits for testing."""
    return _reader("test")
