"""Losses that push scores or distances apart by a margin."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, arithmetic, formula
from paddle.framework.dtype import int64
from paddle.nn.functional._arguments import (
    require_all,
    require_floats,
    require_indices,
    require_integers,
    require_one_process,
    require_shape,
)
from paddle.nn.functional._losses import reduce_like, reduce_losses
from paddle.nn.functional.distance import pairwise_distance
from paddle.tensor._support import flat, require_rank, require_tensor, widened


def margin_ranking_loss(
    input: Tensor,
    other: Tensor,
    label: Tensor,
    margin: float = 0.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """max(0, margin - label * (input - other)), for labels of 1 and -1."""
    losses = _C.relu(_C.multiply(_C.subtract(other, input), label) + margin)
    return reduce_losses("margin_ranking_loss", losses, reduction)


def _by_sign(label: Tensor, alike: Tensor, unlike: Tensor) -> Tensor:
    return _C.where(label == 1, alike, _C.where(label == -1, unlike, 0))


def hinge_embedding_loss(
    input: Tensor,
    label: Tensor,
    margin: float = 1.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The distance `input` for a label of 1, and max(0, margin - input) for a label of -1."""
    op = "hinge_embedding_loss"
    require_floats(op, "input", input)
    require_tensor(op, "label", label)
    return reduce_losses(op, _by_sign(label, input, _C.relu(margin - input)), reduction)


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    label: Tensor,
    margin: float = 0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """1 - cos for a label of 1, and max(0, cos - margin) for -1, where cos compares two rows."""
    op = "cosine_embedding_loss"
    require_floats(op, "input1", input1)
    require_rank(op, "input1", input1, 1, 2)
    require_shape(op, "input2", input2, input1.shape)
    require_rank(op, "label", label, 1, 1)
    a, b = widened(input1), widened(input2)
    first, second = (_C.sqrt(_C.sum(x * x, -1, False) + 1e-11) for x in (a, b))
    cosines = _C.sum(a * b, -1, False) / (first * second)
    return reduce_like(
        op, _by_sign(label, 1 - cosines, _C.relu(cosines - margin)), reduction, input1
    )


def soft_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """log(1 + exp(-label * input)), for labels of 1 and -1."""
    op = "soft_margin_loss"
    require_floats(op, "input", input)
    require_shape(op, "label", label, input.shape)
    return reduce_losses(op, -_C.log_sigmoid(input * _C.cast(label, input.dtype)), reduction)


def multi_label_soft_margin_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The binary cross entropy of sigmoid(input), averaged over the classes of the last axis."""
    op = "multi_label_soft_margin_loss"
    require_floats(op, "input", input)
    require_shape(op, "label", label, input.shape)
    scores = widened(input)
    target = _C.cast(label, scores.dtype)
    losses = (target - 1) * _C.log_sigmoid(-scores) - target * _C.log_sigmoid(scores)
    if weight is not None:
        losses = _C.multiply(losses, weight)
    return reduce_like(op, _C.mean(losses, -1, False), reduction, input)


def _shortfall(score: Term, right: Term, margin: Term) -> Term:
    return T.relu(score - (right - margin))


_hinge = formula(_shortfall)


def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """max(0, margin - right score + wrong score) ** p, summed and divided by the classes."""
    op = "multi_margin_loss"
    require_floats(op, "input", input)
    require_rank(op, "input", input, 2, 2)
    require_tensor(op, "label", label)
    label, (batch, classes) = flat(label), input.shape
    require_shape(op, "label", label, [batch])
    require_indices(op, "label", label, classes)
    scores, column = widened(input), _C.unsqueeze(_C.cast(label, int64), (1,))
    right = _C.take_along_axis(scores, column, 1)
    shortfalls = _hinge(scores, right, margin) if p == 1 else _hinge(scores, right, margin) ** p
    zeros = _C.full((batch, 1), 0, scores.dtype, scores)
    losses = _C.mean(_C.put_along_axis(shortfalls, column, zeros, 1, False), (1,), False)
    if weight is not None:
        require_tensor(op, "weight", weight)
        require_shape(op, "weight", flat(weight), [classes])
        losses = losses * flat(weight)[label]
    return reduce_like(op, losses, reduction, input)


@arithmetic
def _ends_list(label: Term) -> Term:
    return label < 0


@formula
def _pair_hinge(score: Term, right: Term, is_listed: Term, mentions: Term) -> Term:
    return T.where(is_listed & (mentions == 0), _shortfall(score, right, 1), 0)


def multi_label_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """max(0, 1 - right score + wrong score), summed over such pairs and divided by the classes.

    Each row of `label` lists the right classes, up to its first -1.
    """
    op = "multi_label_margin_loss"
    require_floats(op, "input", input)
    require_rank(op, "input", input, 2, 2)
    require_shape(op, "label", label, input.shape)
    require_integers(op, "label", label)
    classes = input.shape[1]
    require_indices(op, "label", label, classes, first=-1)
    scores, label = widened(input), _C.cast(label, int64)
    listed = _C.cast(_C.cumsum(_ends_list(label), 1) == 0, scores.dtype)
    safe, blank = _C.relu(label), _C.full(label.shape, 0, scores.dtype, label)
    mentions = _C.put_along_axis(blank, safe, listed, 1, True)
    right, listed = (_C.unsqueeze(x, (2,)) for x in (_C.take_along_axis(scores, safe, 1), listed))
    pairs = _pair_hinge(_C.unsqueeze(scores, (1,)), right, listed, _C.unsqueeze(mentions, (1,)))
    return reduce_like(op, _C.sum(pairs, (1, 2), False) / classes, reduction, input)


def _triplet_loss(
    op: str,
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance: Callable[[Tensor, Tensor], Tensor],
    margin: float,
    swap: bool,
    reduction: str,
) -> Tensor:
    require_floats(op, "input", anchor)
    require_shape(op, "positive", positive, anchor.shape)
    require_shape(op, "negative", negative, anchor.shape)
    if margin < 0:
        raise invalid_argument(op, f"margin must not be negative, but got {margin}")
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = _C.minimum(far, distance(positive, negative))
    require_all(op, ~((near < 0) | (far < 0)), "a distance must not be negative")
    return reduce_losses(op, _C.relu(near - far + margin), reduction)


def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """max(0, d(input, positive) - d(input, negative) + margin), where d is `pairwise_distance`.

    With `swap`, the negative is measured from the positive if that is nearer.
    """
    distance = functools.partial(pairwise_distance, p=p, epsilon=epsilon)
    return _triplet_loss(
        "triplet_margin_loss", input, positive, negative, distance, margin, swap, reduction
    )


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`triplet_margin_loss` under any distance, by default the Euclidean one."""
    op = "triplet_margin_with_distance_loss"
    distance = pairwise_distance if distance_function is None else distance_function
    return _triplet_loss(op, input, positive, negative, distance, margin, swap, reduction)


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """Sohn's (2016) cross entropy of anchor @ positive.T against the pairs of equal labels.

    It adds l2_reg / 4 times the mean squared length of the rows of each operand.
    """
    op = "npair_loss"
    require_floats(op, "anchor", anchor)
    require_rank(op, "anchor", anchor, 2, 2)
    require_shape(op, "positive", positive, anchor.shape)
    require_tensor(op, "labels", labels)
    labels = flat(labels)
    require_shape(op, "labels", labels, anchor.shape[:1])
    a, b = widened(anchor), widened(positive)
    alike = _C.cast(labels[:, None] == labels, a.dtype)
    logs = _C.log_softmax(_C.matmul(a, b, False, True), 1)
    entropies = -_C.sum(alike * logs, 1, False) / _C.sum(alike, 1, False)
    return reduce_like(
        op, entropies + _C.sum(a * a + b * b, 1, False) * (l2_reg / 4), "mean", anchor
    )


def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """ArcFace: the cross entropy of `scale` times cosines, after a penalty on the right class.

    That class's cos(angle) becomes cos(margin1 * angle + margin2) - margin3. Unreduced losses are
    a column.
    """
    op = "margin_cross_entropy"
    require_one_process(op, group)
    require_floats(op, "logits", logits)
    require_rank(op, "logits", logits, 2, 2)
    require_rank(op, "label", label, 1, 2)
    label = flat(label)
    require_shape(op, "label", label, logits.shape[:1])
    require_indices(op, "label", label, logits.shape[1])
    cosines, column = widened(logits), _C.cast(label, int64)[:, None]
    right = _C.take_along_axis(cosines, column, 1)
    if margin1 != 1 or margin2 != 0:
        right = _C.cos(_C.scale(_C.acos(_C.hardtanh(right, -1, 1)), margin1, margin2))
    scores = _C.put_along_axis(cosines, column, right - margin3, 1, False) * scale
    losses = _C.cross_entropy(scores, column[:, 0], -1, "none")[:, None]
    loss = reduce_like(op, losses, reduction or "none", logits)
    return (loss, _C.cast(_C.softmax(scores, 1), logits.dtype)) if return_softmax else loss
