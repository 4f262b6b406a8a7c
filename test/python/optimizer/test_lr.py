import math
import pickle

import numpy as np
import pytest

import paddle
from paddle.optimizer import lr

CASES = [
    (lambda: lr.NoamDecay(4, 4, 2.0), [0, 1 / 8, 2 / 8, 3 / 8, 1 / 2, 5**-0.5]),
    (lambda: lr.PiecewiseDecay([1, 3], [4.0, 2.0, 1.0]), [4, 2, 2, 1, 1]),
    (lambda: lr.NaturalExpDecay(8.0, math.log(2)), [8, 4, 2, 1]),
    (lambda: lr.InverseTimeDecay(6.0, 1.0), [6, 3, 2, 1.5]),
    (lambda: lr.ExponentialDecay(8.0, 0.5), [8, 4, 2, 1]),
    (lambda: lr.PolynomialDecay(10.0, 3, 1.0, 2.0), [10, 5, 2, 1, 1]),
    (lambda: lr.PolynomialDecay(12.0, 2, 0.0, cycle=True), [12, 6, 0, 3, 0, 2]),
    (lambda: lr.LinearWarmup(5.0, 2, 1.0, 3.0), [1, 2, 5, 5]),
    (lambda: lr.LinearWarmup(lr.ExponentialDecay(8.0, 0.5), 2, 0, 8.0), [0, 4, 8, 4, 2]),
    (lambda: lr.MultiStepDecay(4.0, [1, 3], 0.5), [4, 2, 2, 1, 1]),
    (lambda: lr.StepDecay(4.0, 2, 0.5), [4, 4, 2, 2, 1]),
    (lambda: lr.LambdaDecay(2.0, lambda t: t * t), [0, 2, 8, 18]),
    (lambda: lr.MultiplicativeDecay(1.0, lambda t: t + 1), [1, 2, 6, 24, 120]),
    (lambda: lr.CosineAnnealingDecay(5.0, 3, 1.0), [5, 4, 2, 1, 2, 4, 5]),
    (lambda: lr.CosineAnnealingWarmRestarts(5.0, 3, eta_min=1), [5, 4, 2, 5, 4, 2]),
    (lambda: lr.CosineAnnealingWarmRestarts(4.0, 1, 3), [4, 4, 3, 1, 4]),
    (lambda: lr.LinearLR(4.0, 3, 0.25), [1, 2, 3, 4, 4]),
    (lambda: lr.OneCycleLR(8.0, 6, 4.0, 0.0, 0.5), [2, 5, 8, 6, 2, 0, 0]),
    (lambda: lr.OneCycleLR(8.0, 8, 2.0, 1.0, 0.375, "linear", True), [4, 6, 8, 6, 4, 3, 2, 1, 1]),
    (lambda: lr.OneCycleLR(9.0, 4, 2.0, 0.0, 0.25, "linear"), [9, 6, 3, 0]),
    (lambda: lr.CyclicLR(1.0, 3.0, 2, 1), [1, 2, 3, 1, 2, 3]),
    (lambda: lr.CyclicLR(1.0, 5.0, 1, mode="triangular2"), [1, 5, 1, 3, 1, 2]),
    (lambda: lr.CyclicLR(0.0, 8.0, 1, mode="exp_range", exp_gamma=0.5), [0, 4, 0, 1]),
    (lambda: lr.CyclicLR(0.0, 1.0, 1, scale_fn=float), [0, 1, 0, 2, 0, 3]),
]


def rates(scheduler, count):
    seen = [scheduler()]
    for _ in range(count - 1):
        scheduler.step()
        seen.append(scheduler())
    return seen


@pytest.mark.parametrize(("make", "values"), CASES)
def test_schedule(make, values):
    assert rates(make(), len(values)) == pytest.approx(values)


@pytest.mark.parametrize(("make", "values"), CASES)
def test_jumps_to_any_epoch(make, values):
    scheduler = make()
    for epoch in (3, 1, 2):
        scheduler.step(epoch)
        assert scheduler() == pytest.approx(values[epoch])


@pytest.mark.parametrize(("make", "values"), CASES)
def test_resumes(make, values):
    first, second = make(), make()
    rates(first, 3)
    second.set_state_dict(first.state_dict())
    assert rates(second, len(values) - 2) == pytest.approx(values[2:])


def test_last_epoch_starts_in_the_middle():
    assert lr.CosineAnnealingDecay(5.0, 3, 1.0, last_epoch=1)() == pytest.approx(2)
    assert lr.LinearLR(4.0, 3, 0.25, last_epoch=1)() == pytest.approx(3)


def test_warm_restarts_take_fractional_epochs():
    scheduler = lr.CosineAnnealingWarmRestarts(4.0, 3)
    scheduler.step(4.5)
    assert (scheduler(), scheduler.last_epoch) == (pytest.approx(2), 4)


def test_plateau():
    scheduler = lr.ReduceOnPlateau(8.0, factor=0.5, patience=1, cooldown=1, min_lr=3)
    seen = []
    for i, loss in enumerate([2.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.5]):
        scheduler.step([float, np.float32, np.array, paddle.to_tensor][i % 4](loss))
        scheduler = pickle.loads(pickle.dumps(scheduler))
        seen.append(scheduler())
    assert seen == [8, 8, 8, 4, 4, 4, 3, 3]
    state = {"cooldown_counter": 0, "best": 1, "num_bad_epochs": 0, "last_epoch": 8, "last_lr": 3}
    assert scheduler.state_dict() == state


def test_plateau_maximises_with_an_absolute_threshold(capsys):
    scheduler = lr.ReduceOnPlateau(1.0, "max", 0.5, 0, 1.0, "abs", verbose=True)
    for score in (1, 2.5, 3):
        scheduler.step(score)
    assert capsys.readouterr().out == "Epoch 3: ReduceOnPlateau set learning rate to 0.5.\n"


def test_a_subclass_chooses_its_state():
    class Doubling(lr.LRScheduler):
        def get_lr(self):
            self.calls = getattr(self, "calls", 0) + 1
            return self.base_lr * 2**self.last_epoch

        def state_keys(self):
            self.keys = ["last_lr", "calls"]

    scheduler = Doubling(1)
    assert rates(scheduler, 3) == [1, 2, 4]
    assert scheduler.state_dict() == {"last_lr": 4, "calls": 3}


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "StepDecay: learning_rate", lambda: lr.StepDecay("0.1", 1)),
        (ValueError, "-1.0", lambda: lr.StepDecay(-1.0, 1)),
        (TypeError, "step_size", lambda: lr.StepDecay(1.0, 1.5)),
        (AssertionError, "step_size", lambda: lr.StepDecay(1.0, 0)),
        (ValueError, "increase", lambda: lr.MultiStepDecay(1.0, [3, 3])),
        (ValueError, "2 values", lambda: lr.PiecewiseDecay([1], [1.0])),
        (AssertionError, "end_lr", lambda: lr.LinearWarmup(1.0, 1, 1.0, 1.0)),
        (TypeError, "lr_lambda", lambda: lr.LambdaDecay(1.0, 1)),
        (ValueError, "mode", lambda: lr.CyclicLR(1.0, 2.0, 1, mode="square")),
        (ValueError, "10 times", lambda: lr.OneCycleLR(1.0, 10).step(11)),
        (AssertionError, "one element", lambda: lr.ReduceOnPlateau(1.0).step(np.ones(2))),
        (RuntimeError, "last_epoch", lambda: lr.StepDecay(1.0, 1).set_state_dict({})),
        (NotImplementedError, "get_lr", lr.LRScheduler),
    ],
)
def test_bad_arguments(error, words, call):
    with pytest.raises(error, match=words):
        call()
