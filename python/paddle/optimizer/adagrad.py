"""Adagrad (Duchi et al., 2011)."""

from __future__ import annotations

from typing import Any, ClassVar

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, update
from paddle.framework.dtype import DataType
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._checks import NOT_NEGATIVE, Check
from paddle.optimizer._composed import ComposedOptimizer, Rate
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters, WeightDecay


@update
def _add_square(total: Term, grad: Term) -> Term:
    return total + grad * grad


@update
def _adagrad(value: Term, grad: Term, total: Term, rate: Term, epsilon: Term) -> Term:
    return value - grad * rate / (T.sqrt(total) + epsilon)


class Adagrad(ComposedOptimizer):
    """Divides each step by the root of the sum of all squared gradients so far."""

    _slots = ("moment",)
    _rests_without_gradient = True
    _checks: ClassVar[dict[str, Check]] = {"epsilon": NOT_NEGATIVE}

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        epsilon: float = 1e-06,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        self._set_options(epsilon=epsilon)
        self.initial_accumulator_value = initial_accumulator_value
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _initial(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        start = options.get("initial_accumulator_value", self.initial_accumulator_value)
        return _C.full(param.shape, start, dtype, param)

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        _adagrad(value, grad, _add_square(state[0], grad), rate, self._option(options, "epsilon"))
