"""The Penn Treebank's text, as Tomas Mikolov prepared it, in runs of word numbers."""

from __future__ import annotations

import collections
import functools
import tarfile
from collections.abc import Iterator, Mapping
from typing import Any

from paddle.dataset._files import cached
from paddle.reader import Reader

URL = "https://dataset.bj.bcebos.com/imikolov%2Fsimple-examples.tgz"
MD5 = "30177ea32e27c525793142b6bf2c8e2d"

_START, _END, _UNKNOWN = "<s>", "<e>", "<unk>"


def _sentences(part: str) -> list[list[str]]:
    with tarfile.open(cached("imikolov", URL, MD5)) as archive:
        file = archive.extractfile(f"./simple-examples/data/ptb.{part}.txt")
        return [[_START, *line.decode().split(), _END] for line in file or ()]


def build_dict(min_word_freq: int = 50) -> dict[str, int]:
    """Numbers the words that occur more often than that, commonest first, and then "<unk>"."""
    sentences = _sentences("train") + _sentences("valid")
    counts = collections.Counter(word for sentence in sentences for word in sentence)
    common = [word for word, count in counts.items() if count > min_word_freq and word != _UNKNOWN]
    common.sort(key=lambda word: (-counts[word], word))
    return {word: number for number, word in enumerate([*common, _UNKNOWN])}


def _reader(part: str, numbers: Mapping[str, int], n: int) -> Reader:
    load = functools.cache(lambda: _sentences(part))

    def read() -> Iterator[tuple[Any, ...]]:
        for sentence in load():
            ids = [numbers.get(word, numbers[_UNKNOWN]) for word in sentence]
            yield from zip(*(ids[offset:] for offset in range(n)), strict=False)

    return read


def train(word_idx: Mapping[str, int], n: int) -> Reader:
    """Every run of `n` words within a sentence of the training text."""
    return _reader("train", word_idx, n)


def test(word_idx: Mapping[str, int], n: int) -> Reader:
    """Every run of `n` words within a sentence of the validation text."""
    return _reader("valid", word_idx, n)
