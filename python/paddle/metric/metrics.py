"""Accuracy, and measures of a classifier with two classes."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import INTEGERS, float32, int64


def _hits(op: str, scores: Tensor, label: Tensor, k: int) -> Tensor:
    """1 where one of the `k` best classes, best first, is the label; else 0."""
    if scores.ndim == 0 or not 1 <= k <= scores.shape[-1]:
        raise invalid_argument(op, f"cannot take the top {k} of shape {list(scores.shape)}")
    samples = list(scores.shape)[:-1]
    if label.shape == samples:
        label = _C.unsqueeze(label, -1)
    if label.shape != [*samples, 1]:
        raise invalid_argument(
            op, f"label must have shape {samples} or {[*samples, 1]}, but got {list(label.shape)}"
        )
    best = _C.argsort(scores.detach(), -1, True, k)
    return _C.cast(best == _C.cast(label, int64), float32)


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """The share of samples whose label is among their `k` best scores, as a float32 scalar.

    `correct` and `total`, if given, receive the two counts.
    """
    if label.dtype not in INTEGERS:
        raise invalid_argument("accuracy", f"label must hold integers, but got {label.dtype}")
    count = _C.sum(_hits("accuracy", input, label, int(k)), (), False)
    if correct is not None:
        correct._share(_C.cast(count, "int32"))
    if total is not None:
        total._share(_C.full((), label.size, "int32", total))
    return count / max(label.size, 1)


class Metric(abc.ABC):
    """A measure over many batches: `update(*compute(outputs, labels))`, then `accumulate`."""

    @abc.abstractmethod
    def reset(self) -> None:
        """Forgets all updates."""

    @abc.abstractmethod
    def update(self, *args: Any) -> Any:
        """Counts one batch."""

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """The value over all updates since the last reset."""

    @abc.abstractmethod
    def name(self) -> Any:
        """The name under which the value is logged."""

    def compute(self, *args: Any) -> Any:
        """Turns a batch's outputs and labels into the arguments of `update`."""
        return args


class Accuracy(Metric):
    """Top-k accuracy for each k of `topk`. Results are one number, or a list for several k."""

    def __init__(
        self, topk: Sequence[int] = (1,), name: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.topk, self.maxk = topk, max(topk)
        stem = name or "acc"
        self._name = [stem] if self.maxk == 1 else [f"{stem}_top{k}" for k in topk]
        self.reset()

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """Marks which of the best classes is right. Labels are indices or one-hot rows."""
        if label.ndim and label.shape == pred.shape and label.shape[-1] != 1:
            label = _C.argmax(label, -1, True)
        classes = pred.shape[-1] if pred.ndim else 0
        return _hits("Accuracy", pred, label, min(self.maxk, classes))

    def update(self, correct: Tensor | np.ndarray, *args: Any) -> Any:
        """Adds the result of `compute`, and returns the accuracy of this batch."""
        hits = correct.numpy() if isinstance(correct, Tensor) else np.asarray(correct)
        samples = math.prod(hits.shape[:-1])
        right = [float(hits[..., :k].sum(dtype=np.float64)) for k in self.topk]
        for i, count in enumerate(right):
            self.total[i] += count
            self.count[i] += samples
        return self._ratios(right, [samples] * len(right))

    def reset(self) -> None:
        self.total = [0.0] * len(self.topk)
        self.count = [0] * len(self.topk)

    def accumulate(self) -> Any:
        return self._ratios(self.total, self.count)

    def name(self) -> list[str]:
        return self._name

    @staticmethod
    def _ratios(right: list[float], seen: list[int]) -> Any:
        ratios = [np.float64(a / max(b, 1)) for a, b in zip(right, seen, strict=True)]
        return ratios if len(ratios) > 1 else ratios[0]


def _binary(op: str, scores: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Flat scores, and whether each label is the positive class, 1."""
    scores, labels = (np.asarray(x, np.float64).ravel() for x in (scores, labels))
    if scores.size != labels.size:
        raise invalid_argument(op, f"got {scores.size} predictions, but {labels.size} labels")
    return scores, labels == 1


class _Named(Metric):
    def __init__(self, name: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._name = name
        self.reset()

    def name(self) -> str:
        return self._name


class Precision(_Named):
    """Of the samples with a probability of 0.5 or more, the share whose label is 1."""

    def __init__(self, name: str = "precision", *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)

    def update(self, preds: Any, labels: Any) -> None:
        scores, positive = _binary("Precision", preds, labels)
        self.tp += int(np.sum((scores >= 0.5) & positive))
        self.fp += int(np.sum((scores >= 0.5) & ~positive))

    def reset(self) -> None:
        self.tp: int = 0
        self.fp: int = 0

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fp, 1)


class Recall(_Named):
    """Of the samples whose label is 1, the share with a probability above 0.5."""

    def __init__(self, name: str = "recall", *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)

    def update(self, preds: Any, labels: Any) -> None:
        scores, positive = _binary("Recall", preds, labels)
        self.tp += int(np.sum((scores > 0.5) & positive))
        self.fn += int(np.sum(~(scores > 0.5) & positive))

    def reset(self) -> None:
        self.tp: int = 0
        self.fn: int = 0

    def accumulate(self) -> float:
        return self.tp / max(self.tp + self.fn, 1)


class Auc(_Named):
    """The area under the "ROC" or the "PR" (precision and recall) curve, from binned scores."""

    def __init__(
        self,
        curve: str = "ROC",
        num_thresholds: int = 4095,
        name: str = "auc",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if curve not in ("ROC", "PR"):
            raise invalid_argument("Auc", f"curve must be 'ROC' or 'PR', but got {curve!r}")
        self._curve, self._num_thresholds = curve, num_thresholds
        super().__init__(name, *args, **kwargs)

    def update(self, preds: Any, labels: Any) -> None:
        """`preds` is [samples, 2]: the probabilities of class 0 and class 1."""
        preds = np.asarray(preds, np.float64)
        if preds.ndim != 2 or preds.shape[1] < 2:
            raise invalid_argument(
                "Auc", f"preds must be [samples, 2], but got {list(preds.shape)}"
            )
        scores, positive = _binary("Auc", preds[:, 1], labels)
        if not np.all((scores >= 0) & (scores <= 1)):
            raise AssertionError(f"Auc: needs probabilities, not {scores.min()} to {scores.max()}")
        bins = (scores * self._num_thresholds).astype(np.int64)
        self._stat_pos += np.bincount(bins[positive], minlength=len(self._stat_pos))
        self._stat_neg += np.bincount(bins[~positive], minlength=len(self._stat_neg))

    @staticmethod
    def trapezoid_area(x1: Any, x2: Any, y1: Any, y2: Any) -> Any:
        return abs(x1 - x2) * (y1 + y2) / 2

    def reset(self) -> None:
        self._stat_pos: np.ndarray = np.zeros(self._num_thresholds + 1)
        self._stat_neg: np.ndarray = np.zeros(self._num_thresholds + 1)

    def accumulate(self) -> float:
        # The positive and negative samples at or above each threshold, from the highest.
        hits, misses = (np.append(0, np.cumsum(x[::-1])) for x in (self._stat_pos, self._stat_neg))
        if self._curve == "PR":
            precision = hits[1:] / np.maximum(hits + misses, 1)[1:]
            return np.sum(np.diff(hits) * precision) / max(hits[-1], 1)
        area = self.trapezoid_area(misses[1:], misses[:-1], hits[1:], hits[:-1]).sum()
        return area / max(hits[-1] * misses[-1], 1)
