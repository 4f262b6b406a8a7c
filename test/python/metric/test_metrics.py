import numpy as np
import pytest

import paddle
from paddle.metric import Accuracy, Metric, accuracy

RNG = np.random.default_rng(0)
SCORES, LABELS = RNG.normal(size=(40, 6)), RNG.integers(6, size=40)
RANKS = (SCORES[np.arange(40), LABELS, None] < SCORES).sum(1)


@pytest.mark.parametrize("k", [1, 3, 6])
@pytest.mark.parametrize("labels", [LABELS, LABELS[:, None].astype("int32")])
def test_accuracy(k, labels):
    correct, total = paddle.zeros([1], "int32"), paddle.zeros([1], "int32")
    result = accuracy(paddle.to_tensor(SCORES), paddle.to_tensor(labels), k, correct, total)
    assert (result.shape, result.dtype) == ([], paddle.float32)
    assert result.item() == pytest.approx((k > RANKS).mean())
    assert (correct.item(), total.item()) == ((k > RANKS).sum(), 40)


@pytest.mark.parametrize(
    ("labels", "k", "words"),
    [(LABELS, 7, "top 7"), (LABELS[:1], 1, r"got \[1\]"), (LABELS / 2, 1, "integers")],
)
def test_accuracy_refuses(labels, k, words):
    with pytest.raises(ValueError, match=words):
        accuracy(paddle.to_tensor(SCORES), paddle.to_tensor(labels), k)


@pytest.mark.parametrize("labels", [LABELS, LABELS[:, None], np.eye(6)[LABELS]])
def test_accumulates_over_uneven_batches(labels):
    metric = Accuracy((1, 3))
    for rows in (slice(7), slice(7, None)):
        hits = metric.compute(paddle.to_tensor(SCORES[rows]), paddle.to_tensor(labels[rows]))
        assert metric.update(hits) == [(RANKS[rows] < k).mean() for k in (1, 3)]
    assert metric.accumulate() == [(k > RANKS).mean() for k in (1, 3)]
    metric.reset()
    assert metric.accumulate() == [0, 0]


def test_sequences_count_every_position():
    metric = Accuracy()
    scores, labels = SCORES.reshape(5, 8, 6), LABELS.reshape(5, 8)
    metric.update(metric.compute(paddle.to_tensor(scores), paddle.to_tensor(labels)))
    assert metric.accumulate() == (RANKS == 0).mean()


def test_names():
    assert Accuracy().name() == ["acc"]
    assert Accuracy((1, 5), "val").name() == ["val_top1", "val_top5"]
    with pytest.raises(TypeError, match="abstract"):
        Metric()
