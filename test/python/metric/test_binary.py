import numpy as np
import pytest
from sklearn import metrics

import paddle
from paddle.metric import Auc, Precision, Recall

RNG = np.random.default_rng(0)
SCORES = RNG.integers(0, 64, 200) / 64 + 1 / 128
LABELS = (RNG.random(200) < SCORES).astype(np.int64)
BOTH = np.stack([1 - SCORES, SCORES], 1)


@pytest.mark.parametrize(
    ("metric", "scores", "expected"),
    [
        (Precision(), SCORES, metrics.precision_score(LABELS, SCORES > 0.5)),
        (Recall(), SCORES[:, None], metrics.recall_score(LABELS, SCORES > 0.5)),
        (Auc(), BOTH, metrics.roc_auc_score(LABELS, SCORES)),
        (Auc("PR"), BOTH, metrics.average_precision_score(LABELS, SCORES)),
    ],
)
def test_over_batches(metric, scores, expected):
    metric.update(scores[:70], LABELS[:70])
    metric.update(paddle.to_tensor(scores[70:]), paddle.to_tensor(LABELS[70:, None]))
    assert metric.accumulate() == pytest.approx(expected)
    metric.reset()
    assert metric.accumulate() == 0
    with pytest.raises(ValueError, match="3 labels"):
        metric.update(scores, LABELS[:3])


def test_auc_needs_probabilities():
    with pytest.raises(AssertionError, match="probabilities"):
        Auc().update(BOTH * 3, LABELS)


@pytest.mark.parametrize("cls", [Precision, Recall, Auc])
def test_bfloat16_scores_count_by_value(cls):
    scores, results = BOTH if cls is Auc else SCORES, []
    for given in (scores, paddle.to_tensor(scores, "bfloat16")):
        metric = cls()
        metric.update(given, LABELS)
        results.append(metric.accumulate())
    assert results[0] == results[1]
