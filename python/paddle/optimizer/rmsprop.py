"""RMSProp (Hinton, 2012), and its centred form (Graves, 2013)."""

from __future__ import annotations

from typing import Any, ClassVar

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula, update
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._checks import NOT_NEGATIVE, UP_TO_ONE, Check
from paddle.optimizer._composed import ComposedOptimizer, Rate, average_, average_squares_
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters, WeightDecay


@formula
def _variance(mean_square: Term, mean: Term) -> Term:
    """Rounding can take that of a steady gradient below zero."""
    return T.relu(mean_square - mean * mean)


@update
def _rmsprop(
    velocity: Term, grad: Term, spread: Term, rate: Term, momentum: Term, epsilon: Term
) -> Term:
    return velocity * momentum + grad * rate / T.sqrt(spread + epsilon)


class RMSProp(ComposedOptimizer):
    """Divides the gradient by its running RMS or, if `centered`, its running deviation."""

    _slots = ("momentum", "mean_square", "mean_grad")
    _checks: ClassVar[dict[str, Check]] = {
        "rho": UP_TO_ONE,
        "epsilon": NOT_NEGATIVE,
        "momentum": NOT_NEGATIVE,
    }

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        rho: float = 0.95,
        epsilon: float = 1e-06,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        self._set_options(rho=rho, epsilon=epsilon, momentum=momentum, centered=centered)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        velocity, mean_square, mean = state
        rho = self._option(options, "rho")
        spread = average_squares_(mean_square, grad, rho)
        if self._option(options, "centered"):
            spread = _variance(spread, average_(mean, grad, rho))
        momentum, epsilon = self._option(options, "momentum"), self._option(options, "epsilon")
        _C.subtract_(value, _rmsprop(velocity, grad, spread, rate, momentum, epsilon))
