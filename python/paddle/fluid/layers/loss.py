"""Losses, none of which is reduced over the batch, and metrics."""

from __future__ import annotations

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.fluid._modes import at_least_1d, op
from paddle.nn import functional as F
from paddle.static import metric
from paddle.static.variable import written_shape

__all__ = [
    "accuracy",
    "auc",
    "cross_entropy",
    "mse_loss",
    "sigmoid_cross_entropy_with_logits",
    "softmax_with_cross_entropy",
    "square_error_cost",
]

auc = op(metric.auc)
softmax_with_cross_entropy = op(F.softmax_with_cross_entropy)
square_error_cost = op(F.square_error_cost)

# Keeps the loss and its gradient finite where a softmax has underflowed to 0.
_TINY = 1e-30


@op
def cross_entropy(
    input: Tensor, label: Tensor, soft_label: bool = False, ignore_index: int = -100
) -> Tensor:
    """Of the probabilities along the last axis. A loss for class indices has their shape."""
    if soft_label:
        return -_C.sum(label * _C.log(input + _TINY), -1, True)
    index = label if label.ndim == input.ndim else _C.unsqueeze(label, -1)
    if index.ndim != input.ndim or written_shape(index.shape)[-1] != 1:
        raise invalid_argument(
            "cross_entropy",
            f"probabilities of shape {written_shape(input.shape)} need one class index for each "
            f"row, or soft_label=True, but label is {written_shape(label.shape)}",
        )
    ignored = index == ignore_index
    _C.require(((index >= 0) | ignored).all(), "cross_entropy: a label is negative")
    chosen = _C.take_along_axis(input, _C.where(ignored, 0, index), -1)
    loss = _C.where(ignored, 0.0, -_C.log(chosen + _TINY))
    return loss if index is label else at_least_1d(_C.squeeze(loss, -1))


@op
def sigmoid_cross_entropy_with_logits(
    x: Tensor,
    label: Tensor,
    ignore_index: int = -100,
    name: str | None = None,
    normalize: bool = False,
) -> Tensor:
    """For each element. `normalize` divides by the count of those that are not ignored."""
    counted = label != ignore_index
    loss = _C.where(counted, F.binary_cross_entropy_with_logits(x, label, reduction="none"), 0.0)
    if not normalize:
        return loss
    return loss / _C.maximum(_C.sum(_C.cast(counted, loss.dtype), (), False), 1.0)


@op
def mse_loss(input: Tensor, label: Tensor) -> Tensor:
    """The mean of the squared differences, with shape [1]."""
    return at_least_1d(F.mse_loss(input, label))


@op
def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
) -> Tensor:
    """The share of rows whose label is among their `k` largest scores, with shape [1]."""
    return at_least_1d(metric.accuracy(input, label, k, correct, total))
