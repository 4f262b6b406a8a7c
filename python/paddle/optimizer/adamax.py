"""Adamax: Adam with the infinity norm (Kingma and Ba, 2015)."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, update
from paddle.framework.dtype import DataType
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._checks import OF_ADAM
from paddle.optimizer._composed import ComposedOptimizer, Rate, average_, scalar_like
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters, WeightDecay


@update
def _decayed_peak(peak: Term, grad: Term, decay: Term, epsilon: Term) -> Term:
    return T.maximum(peak * decay + epsilon, T.abs(grad))


@update
def _adamax(value: Term, moment: Term, peak: Term, rate: Term, power: Term) -> Term:
    return value - moment / peak * (rate / (1 - power))


class Adamax(ComposedOptimizer):
    """Steps along the running mean of the gradient, over a decaying maximum of its size."""

    _slots = ("moment", "inf_norm", "beta1_pow_acc")
    _checks = OF_ADAM

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-08,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _initial(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        if slot == "beta1_pow_acc":
            return _C.full([1], self._option(options, "beta1"), dtype, param)
        return super()._initial(slot, param, dtype, options)

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        moment, peak, power = state
        beta1 = self._option(options, "beta1")
        average_(moment, grad, beta1)
        _decayed_peak(peak, grad, self._option(options, "beta2"), self._option(options, "epsilon"))
        _adamax(value, moment, peak, rate, scalar_like(value, power))
        _C.multiply_(power, beta1)
