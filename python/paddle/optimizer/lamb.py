"""LAMB (You et al., 2020)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula
from paddle.framework.dtype import DataType
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._checks import NOT_NEGATIVE, OF_ADAM
from paddle.optimizer._composed import (
    ComposedOptimizer,
    Rate,
    average_,
    average_squares_,
    descend_,
    scalar_like,
)
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters


@formula
def _lamb(value: Term, moment1: Term, moment2: Term, *scalars: Term) -> Term:
    power1, power2, epsilon, decay = scalars
    root = T.sqrt(moment2 * (1 / (1 - power2)))
    return moment1 * (1 / (1 - power1)) / (root + epsilon) + value * decay


class Lamb(ComposedOptimizer):
    """Adam with decoupled decay, whose step for each parameter is scaled to that parameter's norm.

    A parameter without decay, such as one for which `exclude_from_weight_decay_fn(param)` is true,
    takes Adam's own step unless `always_adapt` is set.
    """

    _slots = ("moment1", "moment2", "beta1_pow_acc", "beta2_pow_acc")
    _checks = OF_ADAM | {"lamb_weight_decay": NOT_NEGATIVE}

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-06,
        parameters: Parameters = None,
        grad_clip: ClipGradBase | None = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        self._set_options(
            beta1=beta1, beta2=beta2, epsilon=epsilon, lamb_weight_decay=lamb_weight_decay
        )
        self._exclude_from_weight_decay_fn = exclude_from_weight_decay_fn
        self._multi_precision = multi_precision
        self.always_adapt = always_adapt
        super().__init__(learning_rate, parameters, None, grad_clip, name)

    def _initial(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        if slot.endswith("_pow_acc"):
            return _C.full([1], self._option(options, slot.removesuffix("_pow_acc")), dtype, param)
        return super()._initial(slot, param, dtype, options)

    def _options_of(self, param: Tensor, options: dict[str, Any]) -> dict[str, Any]:
        excludes = self._option(options, "exclude_from_weight_decay_fn")
        return {**options, "lamb_weight_decay": 0.0} if excludes and excludes(param) else options

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        moment1, moment2, power1, power2 = state
        beta1, beta2 = self._option(options, "beta1"), self._option(options, "beta2")
        moments = average_(moment1, grad, beta1), average_squares_(moment2, grad, beta2)
        powers = scalar_like(value, power1), scalar_like(value, power2)
        decay = self._option(options, "lamb_weight_decay")
        step = _lamb(value, *moments, *powers, self._option(options, "epsilon"), decay)
        if decay or self.always_adapt:
            size, length = (_C.sqrt(_C.sum(x * x, (), False)) for x in (value, step))
            rate = _C.where((size > 0) & (length > 0), size / length, 1.0) * rate
        descend_(value, step, rate)
        _C.multiply_(power1, beta1)
        _C.multiply_(power2, beta2)
