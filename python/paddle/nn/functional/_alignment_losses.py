"""Losses that sum over every alignment of a label sequence with a longer input."""

from __future__ import annotations

import math

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle._formula import T, Term, formula
from paddle.framework.dtype import int64
from paddle.nn.functional._arguments import (
    require_floats,
    require_indices,
    require_integers,
    require_shape,
)
from paddle.nn.functional._losses import REDUCTIONS, pick, reduce_like, with_gradient_scaled
from paddle.nn.functional._scan import scan
from paddle.nn.functional._sizes import holds
from paddle.tensor._support import flat, positions, require_choice, require_rank, widened

_NEVER = -math.inf


def _lengths(op: str, argument: str, lengths: Tensor, batch: int, most: int) -> Tensor:
    require_indices(op, argument, lengths, most + 1)
    require_shape(op, argument, flat(lengths), [batch])
    return _C.cast(flat(lengths), int64)


def _labels(
    op: str, labels: Tensor, lengths: Tensor, batch: int, classes: int, blank: int
) -> tuple[Tensor, Tensor]:
    """The labels, with blanks in place of whatever pads them, and their lengths."""
    if not holds(op, (blank >= 0) & (blank < classes)):
        raise invalid_argument(op, f"blank must be in [0, {classes}), but got {blank}")
    require_integers(op, "labels", labels)
    require_rank(op, "labels", labels, 2, 2)
    require_shape(op, "labels", labels, [batch, labels.shape[1]])
    lengths = _lengths(op, "label_lengths", lengths, batch, labels.shape[1])
    labels = _C.where(positions(labels, 1) < lengths[:, None], _C.cast(labels, int64), blank)
    require_indices(op, "labels", labels, classes)
    return labels, lengths


def _shifted(x: Tensor, count: int, filler: float = _NEVER) -> Tensor:
    """Each row of a matrix, moved `count` places on."""
    return _C.pad(x, (0, count), (0, 0), filler)[:, : x.shape[1]]


def _at_start(x: Tensor) -> Tensor:
    """Log-probabilities in the shape of the matrix `x`, each row certain of its first place."""
    return _C.where(positions(x, 1) == 0, _C.full(x.shape, 0, x.dtype, x), _NEVER)


@formula
def _advanced(staying: Term, moving: Term, skipping: Term, may_skip: Term, emission: Term) -> Term:
    """The log-probability of a state after a step, from those of the three that lead to it."""
    ways = staying, moving, T.where(may_skip, skipping, _NEVER)
    best = T.maximum(T.maximum(ways[0], ways[1]), ways[2]).detach()
    is_reached = best != _NEVER
    shift = T.where(is_reached, best, 0)
    total = T.exp(ways[0] - shift) + T.exp(ways[1] - shift) + T.exp(ways[2] - shift)
    return best + T.log(T.where(is_reached, total, 1)) + emission


def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """Connectionist temporal classification (Graves et al., 2006).

    `log_probs` is [time, batch, classes], and goes through a softmax. A sample with too few steps
    for its label costs nothing, and with `zero_infinity` so does one of probability 0. "mean"
    first divides each loss by the length of its label. `norm_by_times` divides only the gradient,
    by the length of the input.
    """
    op = "ctc_loss"
    require_choice(op, "reduction", reduction, *REDUCTIONS)
    require_floats(op, "log_probs", log_probs)
    require_rank(op, "log_probs", log_probs, 3, 3)
    steps, batch, classes = log_probs.shape
    times = _lengths(op, "input_lengths", input_lengths, batch, steps)
    labels, lengths = _labels(op, labels, label_lengths, batch, classes, blank)

    # The states are the labels, with a blank before and after each.
    blanks = _C.full(labels.shape, blank, int64, labels)
    states = _C.pad(_C.flatten(_C.stack([blanks, labels], 2), 1, 2), (0, 0), (0, 1), blank)
    logs = _C.log_softmax(widened(log_probs), 2)
    emissions = _C.take(logs, [positions(labels, 0), states], 1, op)
    may_skip = _C.cast(states != _shifted(states, 2, blank), logs.dtype)

    def step(emission: Tensor, reached: Tensor) -> tuple[tuple[()], Tensor]:
        earlier = _C.pad(reached, (0, 2), (0, 0), _NEVER)
        return (), _advanced(reached, earlier[:, 1:-1], earlier[:, :-2], may_skip, emission)

    _, reached = scan(op, step, emissions, _at_start(emissions[0]), times)
    ends = _C.logaddexp(reached, _shifted(reached, 1))
    losses = -pick(ends, 2 * lengths, 1)

    repeats = (labels == _shifted(labels, 1, -1)) & (positions(labels, 1) < lengths[:, None])
    free = lengths + _C.sum(_C.cast(repeats, int64), 1, False) > times
    losses = _C.where(free | _C.isinf(losses) if zero_infinity else free, 0, losses)
    if norm_by_times:
        losses = with_gradient_scaled(losses, 1 / _C.cast(_C.maximum(times, 1), losses.dtype))
    if reduction == "mean":
        losses = losses / _C.cast(_C.maximum(lengths, 1), losses.dtype)
    return reduce_like(op, losses, reduction, log_probs)


def rnnt_loss(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The transducer loss (Graves, 2012) of log-probabilities [batch, time, labels + 1, classes].

    FastEmit (Yu et al., 2021) multiplies the gradient of emitting a label by 1 + fastemit_lambda.
    """
    op = "rnnt_loss"
    require_floats(op, "input", input)
    require_rank(op, "input", input, 4, 4)
    batch, steps, places, classes = input.shape
    times = _lengths(op, "input_lengths", input_lengths, batch, steps)
    labels, lengths = _labels(op, label, label_lengths, batch, classes, blank)
    require_shape(op, "label", labels, [batch, places - 1])
    labels = _C.pad(labels, (0, 0), (0, 1), blank)

    # Cells of one diagonal, time + place, depend only on the diagonal before.
    row, place = positions(labels, 0), positions(labels, 1)
    time = _C.iota(steps + places - 1, int64, input)[:, None, None] - place
    inside = (time >= 0) & (time < times[:, None]) & (place <= lengths[:, None])
    cell = [row, _C.clip(time, 0, steps - 1), place]
    waits, emits = (
        _C.where(inside, widened(_C.take(input, [*cell, symbol], 0, op)), _NEVER)
        for symbol in (_C.full((), blank, int64, input), labels)
    )
    if fastemit_lambda:
        emits = with_gradient_scaled(emits, 1 + fastemit_lambda)

    def step(moves: tuple[Tensor, Tensor], reached: Tensor) -> tuple[tuple[()], Tensor]:
        wait, emit = moves
        return (), _C.logaddexp(reached + wait, _shifted(reached + emit, 1))

    _, reached = scan(op, step, (waits, emits), _at_start(waits[0]), times + lengths)
    return reduce_like(op, -pick(reached, lengths, 1), reduction, input)
