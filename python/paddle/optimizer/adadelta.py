"""Adadelta (Zeiler, 2012)."""

from __future__ import annotations

from typing import Any, ClassVar

from paddle._C import Tensor
from paddle._formula import T, Term, formula
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._checks import NOT_NEGATIVE, UP_TO_ONE, Check
from paddle.optimizer._composed import ComposedOptimizer, Rate, average_squares_, descend_
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters, WeightDecay


@formula
def _adadelta(grad: Term, grad_square: Term, update_square: Term, epsilon: Term) -> Term:
    return T.sqrt((update_square + epsilon) / (grad_square + epsilon)) * grad


class Adadelta(ComposedOptimizer):
    """Scales the gradient by the running RMS of past updates, over that of past gradients."""

    _slots = ("_avg_squared_grad", "_avg_squared_update")
    _checks: ClassVar[dict[str, Check]] = {"epsilon": NOT_NEGATIVE, "rho": UP_TO_ONE}

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        epsilon: float = 1e-06,
        rho: float = 0.95,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        self._set_options(epsilon=epsilon, rho=rho)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        grad_square, update_square = state
        rho, epsilon = self._option(options, "rho"), self._option(options, "epsilon")
        update = _adadelta(grad, average_squares_(grad_square, grad, rho), update_square, epsilon)
        average_squares_(update_square, update, rho)
        descend_(value, update, rate)
