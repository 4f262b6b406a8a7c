"""Stochastic gradient descent."""

from __future__ import annotations

from paddle import _C
from paddle._C import Tensor
from paddle.nn.clip import ClipGradBase
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Columns, Group, Optimizer, Parameters, WeightDecay


class SGD(Optimizer):
    """`param -= learning_rate * grad`."""

    _rests_without_gradient = True

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        self._multi_precision = multi_precision
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _run(
        self,
        group: Group,
        columns: Columns,
        grads: list[Tensor],
        rates: list[float],
        l2: list[float],
        scale: Tensor | None,
    ) -> None:
        _C.sgd_(columns[0], grads, rates, l2, scale)
