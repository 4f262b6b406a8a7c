"""Losses. `reduction` is "mean", "sum" or "none".

A label that stands for a distribution is a constant: no gradient reaches it.
"""

from __future__ import annotations

import math
from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument, out_of_range
from paddle._formula import T, Term, formula
from paddle.framework.dtype import FLOATS, int64
from paddle.nn.functional._alignment_losses import ctc_loss as ctc_loss
from paddle.nn.functional._alignment_losses import rnnt_loss as rnnt_loss
from paddle.nn.functional._arguments import (
    per_channel,
    require_all,
    require_floats,
    require_indices,
    require_probability,
    require_shape,
)
from paddle.nn.functional._losses import (
    REDUCTIONS,
    pick,
    reduce_like,
    reduce_losses,
    reduce_weighted,
)
from paddle.nn.functional._margin_losses import cosine_embedding_loss as cosine_embedding_loss
from paddle.nn.functional._margin_losses import hinge_embedding_loss as hinge_embedding_loss
from paddle.nn.functional._margin_losses import margin_cross_entropy as margin_cross_entropy
from paddle.nn.functional._margin_losses import margin_ranking_loss as margin_ranking_loss
from paddle.nn.functional._margin_losses import multi_label_margin_loss as multi_label_margin_loss
from paddle.nn.functional._margin_losses import (
    multi_label_soft_margin_loss as multi_label_soft_margin_loss,
)
from paddle.nn.functional._margin_losses import multi_margin_loss as multi_margin_loss
from paddle.nn.functional._margin_losses import npair_loss as npair_loss
from paddle.nn.functional._margin_losses import soft_margin_loss as soft_margin_loss
from paddle.nn.functional._margin_losses import triplet_margin_loss as triplet_margin_loss
from paddle.nn.functional._margin_losses import (
    triplet_margin_with_distance_loss as triplet_margin_with_distance_loss,
)
from paddle.nn.functional._sizes import holds, shapes_match
from paddle.nn.functional._tree_losses import (
    adaptive_log_softmax_with_loss as adaptive_log_softmax_with_loss,
)
from paddle.nn.functional._tree_losses import hsigmoid_loss as hsigmoid_loss
from paddle.tensor._sizes import larger, size_of, surely
from paddle.tensor._support import (
    along,
    move_to_end,
    normalize_axis,
    require_choice,
    require_rank,
    require_tensor,
    widened,
)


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
    return reduce_losses("mse_loss", _C.squared_error(input, label), reduction)


def l1_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """|input - label|, reduced."""
    return reduce_losses("l1_loss", _C.abs(_C.subtract(input, label)), reduction)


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
    return reduce_losses("smooth_l1_loss", losses, reduction)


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
    if _C.is_captured(input):
        require_all(op, (input >= 0) & (input <= 1), "input must be in [0, 1]")
    elif size_of(input):
        for extreme in _C.min, _C.max:
            require_probability(op, "input", float(extreme(input.detach(), (), False)))
    return reduce_losses(op, losses if weight is None else _C.multiply(losses, weight), reduction)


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
    return reduce_losses(op, losses if weight is None else _C.multiply(losses, weight), reduction)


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
    require_choice("kl_div", "reduction", reduction, *REDUCTIONS, "batchmean")
    return reduce_losses("kl_div", losses, reduction)


def _class_indices(op: str, label: Tensor, input: Tensor, axis: int) -> Tensor:
    """`label` without the class axis, which it may have with a size of 1."""
    indices = label
    if label.ndim == input.ndim and holds(op, label.shape[axis] == 1):
        indices = along(label, axis, 0)
    shape = list(input.shape)
    del shape[axis]
    if not shapes_match(op, indices.shape, shape):
        raise invalid_argument(
            op,
            f"label must have shape {shape} for input of shape {list(input.shape)} with classes "
            f"on axis {axis}, but has {list(label.shape)}",
        )
    return _C.cast(indices, int64)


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
    require_indices(op, "class indices", indices, input.shape[1])
    logs = widened(pick(input, indices, 1))
    weights = _sample_weights(counted, indices, weight, logs)
    losses = _weighted_surprise(logs, weights, _C.cast(counted, logs.dtype))
    return _C.cast(reduce_weighted(op, losses, reduction, weights), input.dtype)


@formula
def _weighted_surprise(log: Term, weight: Term, counted: Term) -> Term:
    return T.where(counted, -log, 0) * weight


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
    require_indices("cross_entropy", "class indices", safe, classes, out_of_range)
    if weight is not None:
        require_shape("cross_entropy", "weight", weight, [classes])
    if smoothing:
        if use_softmax:
            logs = _C.log_softmax(scores, axis)
        else:
            logs = _C.log(_C.where(_C.unsqueeze(counted, axis), scores, 1))
        mixed = pick(logs, safe, axis) * (smoothing - 1) - _C.mean(logs, axis, False) * smoothing
        losses = _C.where(counted, mixed, 0)
        if weight is not None:
            weight = _C.lerp(weight, _C.mean(weight, (), False), smoothing)
    elif use_softmax:
        losses = _C.cross_entropy(move_to_end(scores, [axis]), indices, ignore_index, "none")
    else:
        losses = -_C.log(_C.where(counted, pick(scores, safe, axis), 1))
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
    require_choice(op, "reduction", reduction, *REDUCTIONS)
    require_floats(op, "input", input)
    require_tensor(op, "label", label)
    is_plain = weight is None and use_softmax and not soft_label and not label_smoothing
    if is_plain and axis == -1 and label.dtype is int64:
        if label.ndim < input.ndim:
            return _plain_cross_entropy(input, label, ignore_index, reduction)
        if label.ndim and surely(label.shape[-1] == 1):
            loss = _plain_cross_entropy(input, _C.squeeze(label, -1), ignore_index, reduction)
            return _C.unsqueeze(loss, -1) if reduction == "none" else loss

    require_probability(op, "label_smoothing", label_smoothing)
    require_rank(op, "input", input, 1)
    axis = normalize_axis(op, axis, input.ndim)
    scores = widened(input)
    weights: Tensor | None
    if label_smoothing:
        soft_label = label.ndim == input.ndim and (
            not surely(label.shape[axis] == 1)
            or (label.dtype in FLOATS and surely(input.shape[axis] == 1))
        )
    if soft_label:
        target = _C.cast(_as_target(op, label, input), scores.dtype)
        if label_smoothing:
            target = _C.lerp(target, 1 / larger(input.shape[axis], 1), label_smoothing)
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
    return _C.cast(reduce_losses(op, losses, reduction, weights), input.dtype)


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


def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    """Binary cross entropy times (the probability of a mistake) ** gamma (Lin et al., 2017).

    Positives are weighted by `alpha`, and negatives by 1 - alpha.
    """
    op = "sigmoid_focal_loss"
    require_floats(op, "logit", logit)
    scores = widened(logit)
    target = _C.cast(_as_target(op, label, logit), scores.dtype)
    mistakes = _C.lerp(_C.sigmoid(scores), _C.sigmoid(-scores), target)
    if gamma < 1:
        mistakes = _C.where(mistakes == 0, 0, mistakes)  # Stops the power's infinite slope at 0.
    balance = _C.scale(target, 2 * alpha - 1, 1 - alpha)
    losses = _C.bce_with_logits(scores, target) * balance * mistakes**gamma
    if normalizer is not None:
        require_rank(op, "normalizer", normalizer, 0, 1)
        losses = losses / normalizer
    return reduce_like(op, losses, reduction, logit)


def dice_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-5, name: str | None = None
) -> Tensor:
    """One minus each sample's Dice coefficient, averaged. Classes are the last axis of `input`."""
    op = "dice_loss"
    require_floats(op, "input", input)
    require_rank(op, "input", input, 2)
    require_shape(op, "label", label, [*input.shape[:-1], 1])
    require_indices(op, "label", label, input.shape[-1])
    chances, axes = widened(input), list(range(1, input.ndim))
    overlaps = _C.sum(_C.take_along_axis(chances, label, -1), axes, False)
    totals = _C.sum(chances, axes, False) + math.prod(input.shape[1:-1])
    return reduce_like(op, 1 - 2 * overlaps / (totals + epsilon), "mean", input)


def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """rate - label * log(rate), where `input` is the log of the rate, or else the rate itself.

    `full` adds Stirling's approximation of log(label!) for labels above 1.
    """
    op = "poisson_nll_loss"
    require_floats(op, "input", input)
    require_shape(op, "label", label, input.shape)
    if not epsilon > 0:
        raise invalid_argument(op, f"epsilon must be positive, but got {epsilon}")
    x = widened(input)
    counts = _C.cast(label, x.dtype)
    losses = _C.exp(x) - counts * x if log_input else x - counts * _C.log(x + epsilon)
    if full:
        n = _C.maximum(counts, 1)
        stirling = n * _C.log(n) - n + 0.5 * _C.log(2 * math.pi * n)
        losses = losses + _C.where(counts > 1, stirling, 0)
    return reduce_like(op, losses, reduction, input)


def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """(log(variance) + (input - label) ** 2 / variance) / 2, plus log(2 pi) / 2 if `full`.

    `variance` may be shared along the last axis. It counts as at least `epsilon`, which does not
    stop its gradient.
    """
    op = "gaussian_nll_loss"
    require_floats(op, "input", input)
    require_floats(op, "variance", variance)
    require_tensor(op, "label", label)
    spread = widened(variance)
    if spread.ndim == input.ndim - 1:
        spread = spread[..., None]
    shared = spread.ndim and surely(spread.shape[-1] == 1)
    require_shape(op, "variance", spread, [*input.shape[:-1], 1] if shared else input.shape)
    require_all(op, ~(spread < 0), "variance must not be negative")
    spread = _C.where(spread < epsilon, spread - spread.detach() + epsilon, spread)
    doubled = _C.log(spread) + _C.squared_error(widened(input), widened(label)) / spread
    return reduce_like(
        op, _C.scale(doubled, 0.5, full * math.log(2 * math.pi) / 2), reduction, input
    )
