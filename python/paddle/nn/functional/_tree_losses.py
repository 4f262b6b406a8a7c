"""Losses that reach a class through a hierarchy, to spare a softmax over a large vocabulary."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import int64
from paddle.nn.functional._arguments import require_floats, require_indices, require_shape
from paddle.nn.functional._losses import pick
from paddle.nn.functional._sizes import holds
from paddle.tensor._support import flat, require_rank, require_tensor, widened


def _complete_tree_paths(label: Tensor, num_classes: int) -> tuple[Tensor, Tensor]:
    """The inner nodes above each leaf of a heap, ending in -1s, and the turn taken at each."""
    depth = (2 * num_classes - 1).bit_length() - 1
    leaves = _C.cast(label, int64)[:, None] + num_classes
    ancestors = _C.bitwise_right_shift(leaves, _C.iota(depth, int64, label))
    return ancestors // 2 - 1, ancestors % 2


def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The binary cross entropies of the turns on the way to each label's leaf, summed, as a column.

    Each inner node has a row of `weight`. The tree is complete, unless `path_table` lists the
    nodes of each sample's path, up to a negative entry, and `path_code` the turns. The gradient is
    a dense tensor even if `is_sparse`.
    """
    op = "hsigmoid_loss"
    require_floats(op, "input", input)
    require_rank(op, "input", input, 2, 2)
    require_rank(op, "weight", weight, 2, 2)
    require_shape(op, "weight", weight, [weight.shape[0], input.shape[1]])
    require_tensor(op, "label", label)
    require_shape(op, "label", flat(label), input.shape[:1])
    if path_table is not None and path_code is not None:
        require_rank(op, "path_table", path_table, 2, 2)
        require_shape(op, "path_table", path_table, [input.shape[0], path_table.shape[1]])
        require_shape(op, "path_code", path_code, path_table.shape)
        nodes, turns = path_table, path_code
    elif path_table is not None or path_code is not None:
        raise invalid_argument(op, "needs both path_table and path_code, or neither")
    elif num_classes < 2:
        raise invalid_argument(op, f"num_classes must be at least 2, but got {num_classes}")
    else:
        require_indices(op, "label", label, num_classes)
        nodes, turns = _complete_tree_paths(flat(label), num_classes)
    on_path = _C.cumsum(_C.cast(nodes < 0, int64), 1) == 0
    nodes = _C.where(on_path, nodes, 0)
    scores = _C.sum(widened(_C.take(weight, [nodes], 0, op)) * widened(input)[:, None], 2, False)
    if bias is not None:
        require_tensor(op, "bias", bias)
        require_shape(op, "bias", flat(bias), weight.shape[:1])
        scores = scores + _C.take(flat(bias), [nodes], 0, op)
    losses = _C.bce_with_logits(scores, _C.cast(turns != 0, scores.dtype))
    return _C.cast(_C.sum(_C.where(on_path, losses, 0), 1, True), input.dtype)


def cluster_log_probs(input: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """The log-probabilities within one cluster of an adaptive softmax."""
    narrowing, widening = weights
    return _C.log_softmax(_C.linear(_C.linear(input, narrowing, None), widening, None), -1)


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The log-probability of each label under Grave et al.'s (2017) softmax, and minus their mean.

    The head scores the classes below cutoffs[0], then each cluster. Cluster i holds those from
    cutoffs[i] to cutoffs[i + 1], and scores them through the two matrices of tail_weights[i].
    """
    op = "adaptive_log_softmax_with_loss"
    require_rank(op, "label", label, 0, 1)
    require_rank(op, "input", input, label.ndim + 1, label.ndim + 1)
    require_shape(op, "label", label, input.shape[:-1])
    require_indices(op, "label", label, cutoffs[-1])
    rows, labels = input if label.ndim else input[None], _C.cast(flat(label), int64)
    head = _C.log_softmax(_C.linear(rows, head_weight, head_bias), -1)
    clusters = len(cutoffs) - 1
    if len(tail_weights) < clusters or not holds(op, head.shape[1] >= cutoffs[0] + clusters):
        raise invalid_argument(op, f"the weights are too few for the cutoffs {list(cutoffs)}")
    entries, within = labels, _C.full(labels.shape, 0, head.dtype, head)
    for cluster, (low, high) in enumerate(itertools.pairwise(cutoffs)):
        inside = (labels >= low) & (labels < high)
        entries = _C.where(inside, cutoffs[0] + cluster, entries)
        members = _C.nonzero(inside)[:, 0]
        logs = cluster_log_probs(rows[members], tail_weights[cluster])
        within = _C.put(within, pick(logs, labels[members] - low, 1), [members], 0, False, op)
    result = pick(head, entries, 1) + within
    return result if label.ndim else result[0], -_C.mean(result, (), False)
