"""Metrics as ops of a program."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.static.program import create_global_var, require_static


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
) -> Tensor:
    """The share of rows whose label is among their `k` largest scores."""
    return paddle.metric.accuracy(input, label, k, correct, total)


def _area(positives: Tensor, negatives: Tensor) -> Tensor:
    """Under the ROC curve, from counts by ascending score: the chance that a positive ranks above
    a negative, with ties as half."""
    positives, negatives = (_C.cast(_C.reshape(x, [-1]), "float64") for x in (positives, negatives))
    below = _C.cumsum(negatives, 0) - negatives / 2
    pairs = positives.sum() * negatives.sum()
    return (positives * below).sum() / _C.maximum(pairs, 1.0)


def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Any = None,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The area under the ROC curve of the probabilities in the last column of `input`.

    Gives it over all runs so far, and over the last `slide_steps` (all of them for 0), and then the
    persistable counts behind those, which can be zeroed to start again.
    """
    require_static("auc")
    if curve != "ROC" or topk != 1:
        raise invalid_argument("auc", f"needs curve='ROC' and topk=1, but got {curve!r} and {topk}")
    scores = input[:, -1]
    _C.require(((scores >= 0) & (scores <= 1)).all(), "auc: probabilities must be in [0, 1]")
    bins = _C.cast(scores * num_thresholds, "int64")
    is_positive = _C.cast(_C.reshape(label, [-1]) > 0, "int64")
    empty = _C.full([num_thresholds + 1], 0, "int64", input)
    counts = [_C.put(empty, x, [bins], 0, True, "auc") for x in (is_positive, 1 - is_positive)]
    if ins_tag_weight is not None:  # Zero marks a batch that was filled with fake samples.
        counts = [x * _C.cast(_C.reshape(ins_tag_weight, [-1])[0] != 0, "int64") for x in counts]

    rows = [max(slide_steps, 1)] * 2 + [1, 1]
    states = [create_global_var([n, num_thresholds + 1], 0, "int64", True) for n in rows]
    for window, total, count in zip(states[:2], states[2:], counts, strict=True):
        _C.add_(total, count)
        _C.assign_(window, _C.concat([window[1:], count[None]], 0) if slide_steps else total)
    return _area(*states[2:]), _area(*(window.sum(0) for window in states[:2])), states
