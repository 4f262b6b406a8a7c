"""Losses."""

import numpy as np
from scipy import special

from records import Data, Op, bad, call, constant, data, exactly, float64_apart, indices

F = "nn.functional."
REDUCTIONS = ("mean", "sum", "none")


def reducible(losses):
    """Gives an unreduced loss its `reduction` keyword."""

    def reduced(*args, reduction="mean", **kwargs):
        values = losses(*args, **kwargs)
        if reduction == "batchmean":
            return values.sum() / len(values)
        return {"mean": np.mean, "sum": np.sum, "none": np.asarray}[reduction](values)

    return reduced


def loss(name, losses, samples, *cases, **fields):
    """A record that runs each sample under every reduction."""
    first = samples[0]
    unknown = call(*first.args, **first.kwargs, reduction="max")
    differs = "it takes any name for 'none'" if name == "kl_div" else ""
    return Op(
        F + name,
        losses,
        [call(*s.args, **s.kwargs, reduction=r) for s in samples for r in REDUCTIONS],
        bad=[bad(unknown, ValueError, name.partition(":")[0], "max", differs=differs), *cases],
        **{"tolerance": 2, **fields},
    )


def probabilities(*shape):
    return data(*shape, low=0.05, high=0.95)


def target(*shape):
    return constant(probabilities(*shape))


def distributions(*shape, axis=-1):
    return Data(shape, lambda rng, shape: special.softmax(rng.normal(size=shape), axis), False)


def smooth_l1(x, y, delta=1.0, is_huber=True):
    return special.huber(delta, x - y) / (1 if is_huber else delta)


def bce(p, label, weight=1):
    return -weight * (label * np.log(p) + (1 - label) * np.log1p(-p))


def bce_with_logits(x, label, weight=1, pos_weight=1):
    losses = pos_weight * label * np.logaddexp(0, -x) + (1 - label) * np.logaddexp(0, x)
    return weight * losses * (label != -100)


def kl_div(x, label, log_target=False):
    label = np.exp(label) if log_target else label
    return special.xlogy(label, label) - label * x


def cross_entropy(
    x,
    label,
    weight=None,
    ignore_index=-100,
    reduction="mean",
    soft_label=False,
    axis=-1,
    use_softmax=True,
    label_smoothing=0.0,
):
    logs = special.log_softmax(x, axis) if use_softmax else np.log(x)
    if reduction == "mean" and weight is None and ignore_index < 0:
        return expected_loss(logs, label, None, ignore_index, "none", axis, label_smoothing).mean()
    return expected_loss(logs, label, weight, ignore_index, reduction, axis, label_smoothing)


def expected_loss(logs, label, weight, ignore_index, reduction, axis, smoothing=0.0):
    keeps_axis = label.ndim == logs.ndim or smoothing
    label = np.moveaxis(label if label.ndim == logs.ndim else np.expand_dims(label, axis), axis, -1)
    logs = np.moveaxis(logs, axis, -1)
    classes = logs.shape[-1]
    counted = np.ones(logs.shape[:-1])
    if label.dtype.kind == "i":
        counted = counted * (label[..., 0] != ignore_index)
        label = label == np.arange(classes)
    label = (1 - smoothing) * label + smoothing / classes
    weights = counted if weight is None else counted * (label @ weight)
    losses = -weights * np.sum(label * logs, -1)
    if reduction == "none":
        return np.expand_dims(losses, axis) if keeps_axis else losses
    return losses.sum() / (1 if reduction == "sum" else weights.sum() or 1)


def nll_loss(x, label, weight=None, ignore_index=-100, reduction="mean"):
    return expected_loss(x, label, weight, ignore_index, reduction, 1)


def softmax_with_cross_entropy(x, label, return_softmax=False, axis=-1, **options):
    losses = cross_entropy(x, label, reduction="none", axis=axis, **options)
    return (losses, special.softmax(x, axis)) if return_softmax else losses


PAIRS = [call(data(3, 37), data(3, 37)), call(data(2, 1), data(3)), call(data(), data())]
MISMATCH = bad(call(probabilities(2, 3), probabilities(2, 4)), ValueError, "[2, 3]", "[2, 4]")
NO_BROADCAST = bad(call(probabilities(2, 1), probabilities(2)), ValueError, "[2, 1]", "[2]")
LOGITS, LABELS, WEIGHT = data(6, 5), np.array([0, 4, 2, 2, 1, 3]), target(5)

OPS = [
    Op(
        F + "square_error_cost",
        lambda x, y: (x - y) ** 2,
        [*PAIRS, call(data(0, 2), data(0, 2))],
        bad=[MISMATCH],
    ),
    loss("mse_loss", reducible(lambda x, y: (x - y) ** 2), PAIRS, MISMATCH),
    loss("l1_loss", reducible(lambda x, y: np.abs(x - y)), PAIRS, MISMATCH),
    loss(
        "smooth_l1_loss",
        reducible(smooth_l1),
        [
            call(data(3, 37), data(3, 37)),
            call(data(9), data(9), delta=2.5),
            call(data(9), data(9), delta=2.5, is_huber=False),
            call(data(), data()),
        ],
        NO_BROADCAST,
    ),
    loss(
        "margin_ranking_loss",
        reducible(lambda x, y, label, margin=0: np.maximum(0, margin - label * (x - y))),
        [
            call(data(3, 4), data(3, 4), constant(exactly([1, -1, -1, 1]))),
            call(data(4), data(4), constant(exactly([1, -1, -1, 1])), margin=1.5),
        ],
        bad(call(data(2), data(3), data(2)), ValueError, "[2]", "[3]"),
    ),
    Op(
        F + "log_loss",
        lambda p, y, epsilon=1e-4: -y * np.log(p + epsilon) - (1 - y) * np.log(1 - p + epsilon),
        [call(probabilities(7, 1), target(7, 1)), call(probabilities(3, 1), target(3, 1), 0.25)],
        tolerance=2,
        bad=[NO_BROADCAST, bad(call(data(2), data(2)), ValueError, "log_loss", "[2]")],
    ),
    loss(
        "binary_cross_entropy",
        reducible(bce),
        [
            call(probabilities(3, 37), target(3, 37)),
            call(probabilities(3, 4), target(3, 4), probabilities(4)),
            call(probabilities(), target()),
        ],
        NO_BROADCAST,
        bad(call(exactly([0.5, 1.5]), target(2)), ValueError, "binary_cross_entropy", "1.5"),
    ),
    loss(
        "binary_cross_entropy_with_logits",
        reducible(bce_with_logits),
        [
            call(data(3, 37), target(3, 37)),
            call(data(3, 4), target(3, 4), probabilities(4)),
            call(data(3, 4), target(3, 4), pos_weight=constant(data(3, 4, low=0.5))),
            call(exactly([-200, 200, 1]), constant(exactly([1, 0, -100]))),
            call(data(), target()),
        ],
        NO_BROADCAST,
    ),
    loss(
        "kl_div",
        reducible(kl_div),
        [
            call(data(3, 37, high=0), target(3, 37)),
            call(data(3, 4, high=0), constant(data(3, 4, high=0)), log_target=True),
            call(data(3, high=0), constant(exactly([0, 0.25, 0.75]))),
        ],
        NO_BROADCAST,
    ),
    Op(
        F + "kl_div:batchmean",
        reducible(kl_div),
        [call(data(3, 4, high=0), target(3, 4), reduction="batchmean")],
        tolerance=2,
    ),
    loss(
        "nll_loss",
        nll_loss,
        [
            call(LOGITS, LABELS),
            call(LOGITS, LABELS, WEIGHT),
            call(data(2, 5, 3, 2), indices(2, 3, 2, high=5), WEIGHT),
            call(data(2, 5), np.array([-100, -100])),
        ],
        bad(call(data(2, 3), np.array([0, 3])), ValueError, "nll_loss", "[0, 3)"),
        bad(call(data(2, 3), np.array([0, -1])), ValueError, "nll_loss", "-1"),
        bad(call(data(3), np.array(1)), ValueError, "nll_loss", "[3]"),
        bad(call(data(2, 5), LABELS), ValueError, "nll_loss", "[2, 5]", "[6]"),
        bad(call(LOGITS, LABELS, data(4)), ValueError, "weight", "[4]"),
    ),
    loss(
        "nll_loss:ignored_class",
        nll_loss,
        [call(LOGITS, LABELS, WEIGHT, ignore_index=2)],
        differs="it corrupts its heap",
    ),
    loss(
        "cross_entropy",
        cross_entropy,
        [
            call(LOGITS, LABELS),
            call(LOGITS, LABELS.astype("int32")),
            call(LOGITS, LABELS[:, None], ignore_index=2),
            call(LOGITS, LABELS, probabilities(5), ignore_index=2),
            call(LOGITS, LABELS[:, None], WEIGHT),
            call(data(2, 3, 37), indices(2, 3, high=37)),
            call(data(2, 5, 3), indices(2, 3, high=5), axis=1),
            call(data(2, 5, 3), indices(2, 1, 3, high=5), WEIGHT, axis=1),
            call(data(5), np.array(3)),
            call(data(3, 5), np.array([0, -100, 4])),
            call(data(3, 5), np.array([0, -1, 4], "int32"), ignore_index=-1),
            call(data(3, 5), np.array([0, -100, 4]), WEIGHT),
            call(data(2, 5), np.array([1, 1]), ignore_index=1),
            call(probabilities(6, 5), LABELS, use_softmax=False, ignore_index=2),
        ],
        bad(call(data(2, 3), np.array([0, 7])), IndexError, "cross_entropy", "7"),
        bad(call(data(2, 3), np.array([0, -1])), IndexError, "cross_entropy", "-1"),
        bad(call(data(2, 3), np.array([0, 7]), data(3)), IndexError, "cross_entropy", "7"),
        bad(call(data(2, 5), LABELS), ValueError, "cross_entropy", "[2]", "[6]"),
        bad(call(LOGITS, distributions(6, 5)), ValueError, "cross_entropy", "[6, 5]"),
        bad(call(LOGITS, LABELS, data(4)), ValueError, "weight", "[4]"),
        bad(call(LOGITS, LABELS, axis=2), ValueError, "cross_entropy", "axis", "2"),
    ),
    *float64_apart(
        loss(
            "cross_entropy:soft",
            cross_entropy,
            [
                call(LOGITS, distributions(6, 5), soft_label=True),
                call(LOGITS, distributions(6, 5), WEIGHT, soft_label=True),
                call(data(2, 5, 3), distributions(2, 5, 3, axis=1), soft_label=True, axis=1),
                call(probabilities(6, 5), distributions(6, 5), soft_label=True, use_softmax=False),
                call(LOGITS, LABELS, label_smoothing=0.25),
                call(LOGITS, LABELS, WEIGHT, label_smoothing=0.25),
                call(LOGITS, distributions(6, 5), soft_label=True, label_smoothing=0.25),
            ],
            bad(call(LOGITS, target(6, 4), soft_label=True), ValueError, "[6, 5]", "[6, 4]"),
            bad(call(LOGITS, LABELS, label_smoothing=1.5), ValueError, "label_smoothing", "1.5"),
        )
    ),
    loss(
        "cross_entropy:combined",
        cross_entropy,
        [
            call(LOGITS, LABELS, WEIGHT, label_smoothing=0.25, ignore_index=2),
            call(data(3, 5), np.array([[0], [-100], [4]]), label_smoothing=0.25),
            call(data(2, 5, 3), indices(2, 3, high=5), label_smoothing=0.25, axis=1),
            call(probabilities(6, 5), LABELS, use_softmax=False, label_smoothing=0.25),
            call(data(2, 5, 3), distributions(2, 5, 3, axis=1), WEIGHT, soft_label=True, axis=1),
            call(LOGITS, distributions(6, 5), soft_label=True, ignore_index=0),
            call(LOGITS, target(6, 5), soft_label=True),
            call(exactly([[0, 200]]), np.array([0])),
            call(data(0, 5), indices(0, high=5)),
        ],
        differs="it raises or miscounts when options are combined, and caps a loss at 64",
    ),
    Op(
        F + "softmax_with_cross_entropy",
        softmax_with_cross_entropy,
        [
            call(LOGITS, LABELS[:, None], ignore_index=2),
            call(LOGITS, distributions(6, 5), soft_label=True),
            call(data(2, 5, 3), indices(2, 1, 3, high=5), axis=1),
        ],
        tolerance=2,
        bad=[bad(call(data(2, 3), np.array([[0], [7]])), IndexError, "cross_entropy", "7")],
    ),
    Op(
        F + "softmax_with_cross_entropy:return_softmax",
        softmax_with_cross_entropy,
        [call(LOGITS, LABELS[:, None], return_softmax=True)],
        tolerance=2,
        differs="no gradient flows through its softmax",
    ),
]
