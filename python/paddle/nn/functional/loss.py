"""Losses. `reduction` is "mean", "sum" or "none".

A label that stands for a distribution is a constant: no gradient reaches it.
"""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument, out_of_range
from paddle.framework.dtype import FLOATS, int64
from paddle.nn.functional._arguments import (
    per_channel,
    require_classes,
    require_floats,
    require_probability,
    require_shape,
)
from paddle.tensor._support import (
    move_to_end,
    normalize_axis,
    require_choice,
    require_rank,
    require_tensor,
    widened,
)

_REDUCTIONS = ("mean", "sum", "none")


def _reduce(op: str, losses: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    """With `weights`, "mean" is the weighted mean, or 0 if they sum to 0."""
    if weights is not None:
        losses = losses * weights
    if reduction == "none":
        return losses
    if reduction == "sum":
        return _C.sum(losses, (), False)
    require_choice(op, "reduction", reduction, *_REDUCTIONS)
    if weights is None:
        return _C.mean(losses, (), False)
    total = _C.sum(weights, (), False)
    return _C.sum(losses, (), False) / _C.where(total == 0, 1, total)


def _as_target(op: str, label: Tensor, input: Tensor) -> Tensor:
    require_tensor(op, "input", input)
    require_shape(op, "label", label, input.shape)
    return label.detach()


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    """(input - label) ** 2."""
    return _C.squared_error(input, label)


def mse_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """(input - label) ** 2, reduced."""
    return _reduce("mse_loss", _C.squared_error(input, label), reduction)


def l1_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """|input - label|, reduced."""
    return _reduce("l1_loss", _C.abs(_C.subtract(input, label)), reduction)


def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    """Huber's loss: quadratic for errors up to `delta`, and linear beyond.

    Without `is_huber` it is divided by `delta`, so that the linear part has slope 1.
    """
    require_tensor("smooth_l1_loss", "input", input)
    require_shape("smooth_l1_loss", "label", label, input.shape)
    if delta < 0:
        raise invalid_argument("smooth_l1_loss", f"delta must not be negative, but got {delta}")
    if is_huber:
        losses = _C.huber(input, label, delta)
    else:
        losses = _C.huber(input, label, delta) / delta if delta else abs(input - label)
    return _reduce("smooth_l1_loss", losses, reduction)


def margin_ranking_loss(
    input: Tensor,
    other: Tensor,
    label: Tensor,
    margin: float = 0.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """max(0, margin - label * (input - other)), for labels of 1 and -1."""
    return _reduce(
        "margin_ranking_loss",
        _C.relu(_C.multiply(_C.subtract(other, input), label) + margin),
        reduction,
    )


def log_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-4, name: str | None = None
) -> Tensor:
    """Binary cross entropy of a column of probabilities, with `epsilon` added inside each log."""
    require_rank("log_loss", "input", input, 2, 2)
    require_shape("log_loss", "input", input, [input.shape[0], 1])
    label = _as_target("log_loss", label, input)
    return (label - 1) * _C.log(1 - input + epsilon) - label * _C.log(input + epsilon)


def binary_cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """-label * log(input) - (1 - label) * log(1 - input), with each log at least -100."""
    op = "binary_cross_entropy"
    losses = _C.bce(input, _as_target(op, label, input))
    if input.size:
        for extreme in _C.min, _C.max:
            require_probability(op, "input", float(extreme(input.detach(), (), False)))
    return _reduce(op, losses if weight is None else _C.multiply(losses, weight), reduction)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """`binary_cross_entropy` of sigmoid(logit), without overflow. A label of -100 costs nothing.

    `pos_weight` multiplies the term of the positive class.
    """
    op = "binary_cross_entropy_with_logits"
    label = _as_target(op, label, logit)
    if pos_weight is None:
        losses = _C.bce_with_logits(logit, label)
    else:
        require_tensor(op, "pos_weight", pos_weight)
        positive = label * pos_weight.detach() * _C.log_sigmoid(logit)
        losses = _C.where(label == -100, 0, (label - 1) * _C.log_sigmoid(-logit) - positive)
    return _reduce(op, losses if weight is None else _C.multiply(losses, weight), reduction)


def kl_div(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    log_target: bool = False,
    name: str | None = None,
) -> Tensor:
    """label * (log(label) - input), for log-probabilities `input`.

    The reduction "batchmean" divides the sum by the batch size, and so is the mean divergence.
    """
    label = _as_target("kl_div", label, input)
    if log_target:
        target = _C.exp(label)
        losses = _C.where(target == 0, 0, target * (label - input))
    else:
        losses = _C.kl_div(input, label)
    if reduction == "batchmean":
        return _C.sum(losses, (), False) / (input.shape[0] if input.ndim else 1)
    require_choice("kl_div", "reduction", reduction, *_REDUCTIONS, "batchmean")
    return _reduce("kl_div", losses, reduction)


def _class_indices(op: str, label: Tensor, input: Tensor, axis: int) -> Tensor:
    """`label` without the class axis, which it may have with a size of 1."""
    indices = label
    if label.ndim == input.ndim and label.shape[axis] == 1:
        indices = _C.squeeze(label, axis)
    shape = list(input.shape)
    del shape[axis]
    if indices.shape != shape:
        raise invalid_argument(
            op,
            f"label must have shape {shape} for input of shape {list(input.shape)} with classes "
            f"on axis {axis}, but has {list(label.shape)}",
        )
    return _C.cast(indices, int64)


def _pick(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    return _C.squeeze(_C.take_along_axis(x, _C.unsqueeze(indices, axis), axis), axis)


def _sample_weights(
    counted: Tensor, indices: Tensor, weight: Tensor | None, losses: Tensor
) -> Tensor:
    """The weight of each sample's class, or 0 if its label is ignored."""
    if weight is None:
        return _C.cast(counted, losses.dtype)
    return _C.where(counted, _C.cast(weight, losses.dtype)[indices], 0)


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """Minus the log-probability of each label, with classes on axis 1."""
    op = "nll_loss"
    require_rank(op, "input", input, 2)
    require_floats(op, "input", input)
    if weight is not None:
        require_shape(op, "weight", weight, [input.shape[1]])
        weight = weight.detach()
    require_tensor(op, "label", label)
    indices = _class_indices(op, label, input, 1)
    counted = indices != ignore_index
    indices = _C.where(counted, indices, 0)
    require_classes(op, indices, input.shape[1])
    losses = _C.where(counted, -widened(_pick(input, indices, 1)), 0)
    weights = _sample_weights(counted, indices, weight, losses)
    return _C.cast(_reduce(op, losses, reduction, weights), input.dtype)


def _soft_losses(
    scores: Tensor, label: Tensor, weight: Tensor | None, axis: int, use_softmax: bool
) -> tuple[Tensor, Tensor | None]:
    """The loss and the weight of each sample. Both keep the class axis."""
    # A class of probability 0 adds nothing, even if its log is infinite.
    absent = label == 0
    if use_softmax:
        logs = _C.where(absent, 0, _C.log_softmax(scores, axis))
    else:
        logs = _C.log(_C.where(absent, 1, scores))
    losses = -_C.sum(label * logs, axis, True)
    if weight is None:
        return losses, None
    by_class = per_channel("cross_entropy", "weight", _C.cast(weight, label.dtype), label, axis)
    return losses, _C.sum(label * by_class, axis, True)


def _hard_losses(
    scores: Tensor,
    indices: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    axis: int,
    use_softmax: bool,
    smoothing: float,
) -> tuple[Tensor, Tensor]:
    """The loss and the weight of each sample. Both lack the class axis."""
    classes = scores.shape[axis]
    counted = indices != ignore_index
    safe = _C.where(counted, indices, 0)
    require_classes("cross_entropy", safe, classes, out_of_range)
    if weight is not None:
        require_shape("cross_entropy", "weight", weight, [classes])
    if smoothing:
        if use_softmax:
            logs = _C.log_softmax(scores, axis)
        else:
            logs = _C.log(_C.where(_C.unsqueeze(counted, axis), scores, 1))
        mixed = _pick(logs, safe, axis) * (smoothing - 1) - _C.mean(logs, axis, False) * smoothing
        losses = _C.where(counted, mixed, 0)
        if weight is not None:
            weight = _C.lerp(weight, _C.mean(weight, (), False), smoothing)
    elif use_softmax:
        losses = _C.cross_entropy(move_to_end(scores, [axis]), indices, ignore_index, "none")
    else:
        losses = -_C.log(_C.where(counted, _pick(scores, safe, axis), 1))
    return losses, _sample_weights(counted, safe, weight, losses)


def _plain_cross_entropy(
    logits: Tensor, indices: Tensor, ignore_index: int, reduction: str
) -> Tensor:
    if reduction == "mean" and ignore_index < 0:
        return _C.mean(_C.cross_entropy(logits, indices, ignore_index, "none"), (), False)
    return _C.cross_entropy(logits, indices, ignore_index, reduction)


@aliases(target="label")
def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """The cross entropy of softmax(input) along `axis`, or of `input` without `use_softmax`.

    `label` holds class indices, or with `soft_label` distributions of the shape of `input`.
    A sample's weight is the average of `weight` under its label, and "mean" divides by the sum
    of these. An index equal to `ignore_index` costs nothing and is left out of that sum, except
    that with no `weight` and a negative `ignore_index` the mean is over all samples.

    Unreduced losses have the shape of the indices; with soft or smoothed labels they have the
    class axis, with a size of 1.
    """
    op = "cross_entropy"
    require_choice(op, "reduction", reduction, *_REDUCTIONS)
    require_floats(op, "input", input)
    require_tensor(op, "label", label)
    is_plain = weight is None and use_softmax and not soft_label and not label_smoothing
    if is_plain and axis == -1 and label.dtype is int64:
        if label.ndim < input.ndim:
            return _plain_cross_entropy(input, label, ignore_index, reduction)
        if label.shape[-1:] == [1]:
            loss = _plain_cross_entropy(input, _C.squeeze(label, -1), ignore_index, reduction)
            return _C.unsqueeze(loss, -1) if reduction == "none" else loss

    require_probability(op, "label_smoothing", label_smoothing)
    require_rank(op, "input", input, 1)
    axis = normalize_axis(op, axis, input.ndim)
    scores = widened(input)
    weights: Tensor | None
    if label_smoothing:
        soft_label = label.shape == input.shape and (label.dtype in FLOATS or input.shape[axis] > 1)
    if soft_label:
        target = _C.cast(_as_target(op, label, input), scores.dtype)
        if label_smoothing:
            target = _C.lerp(target, 1 / max(input.shape[axis], 1), label_smoothing)
        losses, weights = _soft_losses(scores, target, weight, axis, use_softmax)
    else:
        indices = _class_indices(op, label, input, axis)
        losses, weights = _hard_losses(
            scores, indices, weight, ignore_index, axis, use_softmax, label_smoothing
        )
        if label_smoothing or label.ndim == input.ndim:
            losses, weights = _C.unsqueeze(losses, axis), _C.unsqueeze(weights, axis)
        if weight is None and ignore_index < 0:
            weights = None
    return _C.cast(_reduce(op, losses, reduction, weights), input.dtype)


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """Unreduced `cross_entropy` that keeps the class axis, with the softmax on request.

    It is numerically stable in either mode.
    """
    losses = cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)
    if losses.ndim < logits.ndim:
        losses = _C.unsqueeze(losses, axis)
    return (losses, _C.softmax(logits, axis)) if return_softmax else losses
