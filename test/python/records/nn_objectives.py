"""Losses for metric learning, detection, counts, sequences and large vocabularies."""

import itertools

import numpy as np
from scipy import special, stats

from records import Op, bad, call, constant, data, exactly, float64_apart, indices

F = "nn.functional."


def reduced(losses_of, default="mean"):
    def reference(*args, reduction=default, **kwargs):
        losses = losses_of(*args, **kwargs)
        return {"mean": np.mean, "sum": np.sum}.get(reduction, np.asarray)(losses)

    return reference


def each_reduction(*args, **kwargs):
    return [call(*args, **kwargs, reduction=name) for name in ("none", "mean", "sum")]


def hinge(x):
    return np.maximum(x, 0)


def pairwise_distance(x, y, p=2, epsilon=1e-6, keepdim=False):
    return np.linalg.norm(x - y + epsilon, p, -1, keepdim)


def cosine_embedding(a, b, label, margin=0):
    cosines = (a * b).sum(-1) / (np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1) + 1e-11)
    return np.where(label == 1, 1 - cosines, hinge(cosines - margin))


def binary_entropy(logit, label):
    return np.logaddexp(0, logit) - logit * label


def multi_margin(x, label, p=1, margin=1.0, weight=None):
    return [
        np.sum(hinge(margin - row[y] + np.delete(row, y)) ** p)
        / len(row)
        * (1 if weight is None else weight[y])
        for row, y in zip(x, label, strict=True)
    ]


def multi_label_margin(x, label):
    losses = []
    for row, listed in zip(x, label, strict=True):
        right = list(itertools.takewhile(lambda y: y >= 0, listed))
        losses.append(
            sum(hinge(1 - row[y] + np.delete(row, right)).sum() for y in right) / len(row)
        )
    return losses


def triplet(anchor, positive, negative, margin=1.0, swap=False, **metric):
    far = pairwise_distance(anchor, negative, **metric)
    if swap:
        far = np.minimum(far, pairwise_distance(positive, negative, **metric))
    return hinge(pairwise_distance(anchor, positive, **metric) - far + margin)


def npair(anchor, positive, labels, l2_reg=0.002):
    logs = special.log_softmax(anchor @ positive.T, 1)
    entropy = np.mean([-row[labels == y].mean() for row, y in zip(logs, labels, strict=True)])
    return entropy + l2_reg / 4 * (np.sum(anchor**2) + np.sum(positive**2)) / len(anchor)


def arcface(x, label, margin1=1.0, margin2=0.5, margin3=0.0, scale=64.0, **_):
    right = np.arange(len(x)), label
    x[right] = np.cos(margin1 * np.arccos(x[right]) + margin2) - margin3
    return -special.log_softmax(x * scale, 1)[right][:, None], special.softmax(x * scale, 1)


def focal(logit, label, normalizer=1, alpha=0.25, gamma=2.0):
    p = special.expit(logit)
    right = p * label + (1 - p) * (1 - label)
    balance = alpha * label + (1 - alpha) * (1 - label)
    return balance * (1 - right) ** gamma * binary_entropy(logit, label) / normalizer


def dice(x, label, epsilon=1e-5):
    hot, axes = np.eye(x.shape[-1])[label[..., 0]], tuple(range(1, x.ndim))
    return np.mean(1 - 2 * (x * hot).sum(axes) / (x.sum(axes) + hot.sum(axes) + epsilon))


def poisson(x, label, log_input=True, full=False, epsilon=1e-8):
    losses = np.exp(x) - label * x if log_input else x - label * np.log(x + epsilon)
    stirling = label * np.log(label) - label + np.log(2 * np.pi * label) / 2
    return losses + np.where(full & (label > 1), stirling, 0)


def gaussian(x, label, variance, full=False):
    deviation = np.sqrt(variance if variance.ndim == x.ndim else variance[..., None])
    return -stats.norm.logpdf(label, x, deviation) - (not full) * np.log(2 * np.pi) / 2


def ctc(scores, labels, input_lengths, label_lengths, blank=0, reduction="mean"):
    """Tries every path."""
    chances, losses = special.softmax(scores, -1), []
    for row, (steps, length) in enumerate(zip(input_lengths, label_lengths, strict=True)):
        total = sum(
            chances[range(steps), row, path].prod()
            for path in itertools.product(range(scores.shape[2]), repeat=steps)
            if [c for c, _ in itertools.groupby(path) if c != blank] == list(labels[row, :length])
        )
        losses.append(-np.log(total) if total else 0.0)
    if reduction == "mean":
        return np.mean(losses / label_lengths)
    return np.sum(losses) if reduction == "sum" else np.array(losses)


def rnnt(logs, label, input_lengths, label_lengths, blank=0, fastemit_lambda=0.0):
    def reach(row, t, u):
        ways = [0.0] if t == u == 0 else []
        if t:
            ways.append(reach(row, t - 1, u) + logs[row, t - 1, u, blank])
        if u:
            ways.append(reach(row, t, u - 1) + logs[row, t, u - 1, label[row, u - 1]])
        return np.logaddexp.reduce(ways)

    ends = enumerate(zip(input_lengths - 1, label_lengths, strict=True))
    return [-reach(row, t, u) - logs[row, t, u, blank] for row, (t, u) in ends]


def hsigmoid(x, label, num_classes, weight, bias=None, path_table=None, path_code=None):
    scores = x @ weight.T + (0 if bias is None else bias.T)
    losses = np.zeros((len(x), 1))
    for i, y in enumerate(label.ravel()):
        if path_table is None:
            digits = bin(y + num_classes)[2:]
            path = [(int(digits[:k], 2) - 1, int(digits[k])) for k in range(1, len(digits))]
        else:
            path = [pair for pair in zip(path_table[i], path_code[i], strict=True) if pair[0] >= 0]
        losses[i] = sum(binary_entropy(scores[i, node], turn) for node, turn in path)
    return losses


def adaptive_softmax(x, label, head_weight, tail_weights, cutoffs, head_bias=0):
    head = special.log_softmax(x @ head_weight + head_bias, -1)
    tails = [
        special.log_softmax(x @ a @ b, -1) + head[:, [cutoffs[0] + i]]
        for i, (a, b) in enumerate(tail_weights)
    ]
    logs = np.hstack([head[:, : cutoffs[0]], *tails])[range(len(x)), label]
    return logs, -logs.mean()


SIGNS = constant(exactly([1, -1, -1, 1, -1]))
BITS = constant(exactly(indices(4, 5, high=2)))
TRIPLE = [data(6, 4)] * 3
CTC = data(5, 3, 3), np.array([[1, 2, 1], [2, 2, 0], [1, 1, 0]], "int32")
RNNT = data(2, 4, 3, 4, high=0), np.array([[1, 3], [2, 0]], "int32")
RNNT_LENGTHS = np.array([4, 3], "int32"), np.array([2, 1], "int32")
TAILS = [[data(4, 2), data(2, 3)], [data(4, 1), data(1, 4)]]

OPS = [
    *float64_apart(
        Op(
            F + "pairwise_distance",
            pairwise_distance,
            [
                call(data(3, 5), data(3, 5)),
                call(data(5), data(5), 1.0, 0.25, True),
                call(data(3, 5), data(1, 5), 3.0),
                call(data(0, 5), data(0, 5)),
            ],
            bad=[bad(call(data(2, 3), data(2, 4)), ValueError, "[2, 3]", "[2, 4]")],
        )
    ),
    Op(
        F + "hinge_embedding_loss",
        reduced(lambda x, label, margin: np.where(label == 1, x, hinge(margin - x))),
        each_reduction(data(3, 5), SIGNS, margin=1.5),
        tolerance=2,
    ),
    Op(
        F + "cosine_embedding_loss",
        reduced(cosine_embedding),
        each_reduction(data(5, 3), data(5, 3), np.array([1, -1, -1, 1, -1]), margin=-0.25),
        bad=[bad(call(data(2, 3), data(3), np.ones(2, int)), ValueError, "input2", "[3]")],
    ),
    Op(
        F + "soft_margin_loss",
        reduced(lambda x, label: np.logaddexp(0, -x * label)),
        each_reduction(data(5), SIGNS),
        bad=[bad(call(data(2, 3), data(3)), ValueError, "label", "[3]")],
    ),
    Op(
        F + "multi_label_soft_margin_loss",
        reduced(lambda x, label, weight=1: (binary_entropy(x, label) * weight).mean(-1)),
        [*each_reduction(data(4, 5), BITS), call(data(4, 5), BITS, data(5, low=0))],
    ),
    *float64_apart(
        Op(
            F + "multi_margin_loss",
            reduced(multi_margin),
            [
                *each_reduction(data(4, 5), indices(4, high=5)),
                call(data(4, 5), indices(4, high=5, dtype="int32"), 2, 0.5, data(5, low=0)),
            ],
            bad=[
                bad(call(data(2, 3), np.array([0, 3])), ValueError, "[0, 3)", differs="IndexError")
            ],
        )
    ),
    Op(
        F + "multi_label_margin_loss",
        reduced(multi_label_margin),
        each_reduction(data(3, 4), np.array([[3, 0, -1, 1], [1, 1, 2, -1], [2, -1, -1, -1]])),
        bad=[bad(call(data(1, 2), np.array([[2, 0]])), ValueError, "label", "[-1, 2)")],
    ),
    Op(
        F + "triplet_margin_loss",
        reduced(triplet),
        [*each_reduction(*TRIPLE), call(*TRIPLE, margin=2.0, p=1, epsilon=0.25, swap=True)],
        tolerance=4,
        bad=[bad(call(*TRIPLE, margin=-1.0), ValueError, "margin", "-1.0")],
    ),
    Op(
        F + "triplet_margin_with_distance_loss",
        reduced(triplet),
        each_reduction(*TRIPLE, margin=2.0, swap=True),
        tolerance=4,
    ),
    *float64_apart(
        Op(
            F + "npair_loss",
            npair,
            [call(data(5, 3), data(5, 3), SIGNS, 0.5), call(data(5, 3), data(5, 3), SIGNS)],
        )
    ),
    Op(
        F + "margin_cross_entropy",
        arcface,
        [
            call(
                data(4, 5, low=-0.9, high=0.9),
                indices(4, high=5),
                *margins,
                return_softmax=True,
                reduction=None,
            )
            for margins in [(1.0, 0.5, 0.0, 4.0), (1.25, 0.25, 0.125, 2.0), (1.0, 0.0, 0.25, 2.0)]
        ],
        differs="it has no CPU kernel",
    ),
    Op(
        F + "sigmoid_focal_loss",
        reduced(focal, "sum"),
        [
            *each_reduction(data(4, 5), BITS),
            call(data(4, 5), constant(data(4, 5, low=0, high=1)), exactly([3]), 0.5, 0.5),
        ],
        bad=[bad(call(data(2), data(2), data(1, 1)), ValueError, "normalizer", "[1, 1]")],
    ),
    Op(
        F + "dice_loss",
        dice,
        [
            call(data(2, 3, 4, low=0, high=1), indices(2, 3, 1, high=4)),
            call(data(3, 2, low=0, high=1), indices(3, 1, high=2), 0.5),
        ],
    ),
    Op(
        F + "poisson_nll_loss",
        reduced(poisson),
        [
            *each_reduction(data(3, 4), data(3, 4, low=0.1)),
            call(data(3, 4, low=0.5), data(3, 4, low=0.1), False, True, 0.25, reduction="none"),
        ],
        bad=[bad(call(data(2), data(2), epsilon=0), ValueError, "epsilon", "0")],
    ),
    Op(
        F + "gaussian_nll_loss",
        reduced(gaussian),
        [
            *each_reduction(data(3, 4), data(3, 4), data(3, 4, low=0.5)),
            call(data(3, 4), data(3, 4), data(3, low=0.5), True),
            call(data(3, 4), data(3, 4), data(3, 1, low=0.5)),
        ],
        bad=[
            bad(call(data(2), data(2), exactly([1, -1])), ValueError, "variance", "negative"),
            bad(call(data(2, 3), data(2, 3), data(3)), ValueError, "variance", "[3, 1]"),
        ],
        differs="no gradient reaches its variance",
    ),
    Op(
        F + "ctc_loss",
        ctc,
        [
            *each_reduction(*CTC, np.array([5, 4, 2]), np.array([3, 2, 2])),
            call(*CTC, np.array([3, 5, 4]), np.array([0, 2, 1]), reduction="none"),
            call(data(4, 1, 3), np.array([[0, 1]], "int32"), np.array([4]), np.array([2]), 2),
        ],
        bad=[
            bad(
                call(*CTC, np.array([6, 1, 1]), np.ones(3, int)),
                ValueError,
                "input_lengths",
                "6",
                differs="it reads stray memory",
            ),
            bad(call(*CTC, np.ones(3, int), np.ones(3, int), 3), ValueError, "blank", "3"),
        ],
    ),
    Op(
        F + "rnnt_loss",
        reduced(rnnt),
        each_reduction(*RNNT, *RNNT_LENGTHS, fastemit_lambda=0.0),
    ),
    Op(
        F + "hsigmoid_loss",
        hsigmoid,
        [
            call(data(5, 3), indices(5, high=8), 8, data(7, 3), data(7, 1)),
            call(
                data(2, 3), indices(2, 1, high=4), 4, data(4, 3), None, *[indices(2, 3, high=2)] * 2
            ),
        ],
        bad=[
            bad(
                call(data(1, 3), np.array([4]), 4, data(3, 3)),
                ValueError,
                "label",
                "[0, 4)",
                differs="it reads stray memory",
            )
        ],
    ),
    Op(
        F + "hsigmoid_loss:uneven_paths",
        hsigmoid,
        [
            call(data(5, 3), np.arange(5), 5, data(4, 3), data(4, 1)),
            call(
                data(2, 3),
                np.arange(2),
                4,
                data(4, 3),
                path_table=np.array([[0, 2, -1], [3, 1, 0]]),
                path_code=np.array([[1, 0, -1], [0, 1, 1]]),
            ),
        ],
        differs="it adds log(2) for each step by which a path is shorter than the longest",
    ),
    Op(
        F + "adaptive_log_softmax_with_loss",
        adaptive_softmax,
        [
            call(data(5, 4), np.array([0, 9, 4, 2, 6]), data(4, 5), TAILS, [3, 6, 10], data(5)),
            call(data(2, 4), np.array([1, 3]), data(4, 5), TAILS, [3, 6, 10]),
        ],
        tolerance=2,
        bad=[
            bad(
                call(data(1, 4), np.array([10]), data(4, 5), TAILS, [3, 6, 10]),
                ValueError,
                "[0, 10)",
            )
        ],
    ),
]
