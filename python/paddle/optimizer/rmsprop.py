"""RMSProp (Hinton, 2012), and its centred form (Graves, 2013)."""

from __future__ import annotations

from typing import Any, ClassVar

from paddle import _C
from paddle._C import Tensor
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._composed import (
    NOT_NEGATIVE,
    UP_TO_ONE,
    Check,
    ComposedOptimizer,
    Rate,
    average_,
)
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters, WeightDecay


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
        spread = average_(mean_square, grad * grad, rho)
        if self._option(options, "centered"):
            # Rounding can take the variance of a steady gradient below zero.
            spread = _C.relu_(spread - _C.square(average_(mean, grad, rho)))
        step = _C.divide_(grad * rate, _C.sqrt_(spread + self._option(options, "epsilon")))
        _C.multiply_(velocity, self._option(options, "momentum"))
        _C.subtract_(value, _C.add_(velocity, step))
