"""Learning rates that change by themselves at each step.

In a program, each is a variable computed from a counter that every training run advances. In
dygraph mode, it is a scheduler that `minimize` advances.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.fluid._modes import in_dygraph_mode, op
from paddle.optimizer.lr import LRScheduler
from paddle.static.program import create_global_var, default_main_program

__all__ = [
    "cosine_decay",
    "exponential_decay",
    "inverse_time_decay",
    "linear_lr_warmup",
    "natural_exp_decay",
    "noam_decay",
    "piecewise_decay",
    "polynomial_decay",
]

_COUNTER = "@LR_DECAY_COUNTER@"
Formula = Callable[[Tensor], Tensor]  # From a float64 count of the steps before this one.


class Decay(LRScheduler):
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        super().__init__()

    def get_lr(self) -> float:
        return float(self.formula(_C.full([1], self.last_epoch, "float64", "cpu")))


@op
def _decay(formula: Formula) -> Any:
    if in_dygraph_mode():
        return Decay(formula)
    counter = default_main_program()._variables.get(_COUNTER)
    if counter is None:
        counter = create_global_var([1], -1, "int64", True, name=_COUNTER)
        _C.assign_(counter, _C.by_mode(counter + 1, _C.clone(counter)))  # A test is no step.
    return _C.cast(formula(_C.cast(_C.maximum(counter, 0), "float64")), "float32")


def _periods(decay_steps: int, staircase: bool) -> Formula:
    if decay_steps <= 0:
        raise invalid_argument("decay", f"decay_steps must be positive, but got {decay_steps}")
    return lambda step: step // decay_steps if staircase else step / decay_steps


def exponential_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """`learning_rate * decay_rate ** (step / decay_steps)`; `staircase` rounds the power down."""
    periods = _periods(decay_steps, staircase)
    return _decay(lambda step: learning_rate * decay_rate ** periods(step))


def natural_exp_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """`learning_rate * exp(-decay_rate * step / decay_steps)`."""
    return exponential_decay(learning_rate, decay_steps, math.exp(-decay_rate), staircase)


def inverse_time_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """`learning_rate / (1 + decay_rate * step / decay_steps)`."""
    periods = _periods(decay_steps, staircase)
    return _decay(lambda step: learning_rate / (1 + decay_rate * periods(step)))


def polynomial_decay(
    learning_rate: float,
    decay_steps: int,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
) -> Any:
    """Falls to `end_learning_rate`; with `cycle`, again at each multiple of `decay_steps`."""
    periods = _periods(decay_steps, staircase=False)

    def formula(step: Tensor) -> Tensor:
        done = periods(step)
        done = done / _C.maximum(_C.ceil(done), 1.0) if cycle else _C.minimum(done, 1.0)
        return (learning_rate - end_learning_rate) * (1 - done) ** power + end_learning_rate

    return _decay(formula)


def piecewise_decay(boundaries: Sequence[int], values: Sequence[float]) -> Any:
    """`values[i]` while the step is below `boundaries[i]`, and the last value from then on."""
    if len(values) != len(boundaries) + 1:
        raise invalid_argument(
            "piecewise_decay",
            f"{len(boundaries)} boundaries need one more value, but got {len(values)}",
        )
    pieces = list(zip(boundaries, values, strict=False))

    def formula(step: Tensor) -> Tensor:
        rate = _C.full([1], values[-1], "float64", step)
        for boundary, value in reversed(pieces):
            rate = _C.where(step < boundary, float(value), rate)
        return rate

    return _decay(formula)


def cosine_decay(learning_rate: float, step_each_epoch: int, epochs: int) -> Any:
    """Follows half a cosine down to 0, changing once in each epoch."""
    epoch = _periods(step_each_epoch, staircase=True)
    return _decay(lambda step: learning_rate * (_C.cos(epoch(step) * (math.pi / epochs)) + 1) / 2)


def noam_decay(d_model: int, warmup_steps: int, learning_rate: float = 1.0) -> Any:
    """Rises for `warmup_steps`, and then falls as the inverse root of the step."""
    size, slope = learning_rate * d_model**-0.5, warmup_steps**-1.5
    return _decay(lambda step: size * _C.minimum(_C.rsqrt(step + 1), (step + 1) * slope))


def linear_lr_warmup(learning_rate: Any, warmup_steps: int, start_lr: float, end_lr: float) -> Any:
    """Goes from `start_lr` to `end_lr` over `warmup_steps`, and is then `learning_rate`."""

    def formula(step: Tensor) -> Tensor:
        later = learning_rate.formula(step) if isinstance(learning_rate, Decay) else learning_rate
        rising = start_lr + (end_lr - start_lr) * step / max(warmup_steps, 1)
        return _C.where(step < warmup_steps, rising, later)

    return _decay(formula)
