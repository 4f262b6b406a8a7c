"""Gradient descent with momentum."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.nn.clip import ClipGradBase
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import (
    Columns,
    Group,
    Optimizer,
    Parameters,
    WeightDecay,
    single_precision,
)


class Momentum(Optimizer):
    """`velocity = momentum * velocity + grad`, then `param -= learning_rate * velocity`.

    Nesterov's form steps along `grad + momentum * velocity`. `rescale_grad` multiplies gradients
    after clipping and before weight decay. Updates are fused whatever `use_multi_tensor` says.
    """

    _slots = ("velocity",)

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        momentum: float = 0.9,
        parameters: Parameters = None,
        use_nesterov: bool = False,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        if momentum is None:
            raise ValueError("Momentum: momentum is required")
        self._momentum = momentum
        self._use_nesterov = bool(use_nesterov)
        self._multi_precision = multi_precision
        self._rescale_grad = float(rescale_grad)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _prepare_group(self, options: dict[str, Any]) -> None:
        # Only in this optimizer does a group's explicit None turn weight decay off.
        if options.get("weight_decay", 0.0) is None:
            options["weight_decay"] = 0.0
        super()._prepare_group(options)

    def _run(
        self,
        group: Group,
        columns: Columns,
        grads: list[Tensor],
        rates: list[float],
        l2: list[float],
        scale: Tensor | None,
    ) -> None:
        params, velocities = columns
        option = group.options.get
        if any(l2):
            l2 = list(map(single_precision, l2))
        momentum = single_precision(float(option("momentum", self._momentum)))
        nesterov = bool(option("use_nesterov", self._use_nesterov))
        _C.momentum_(params, grads, velocities, rates, l2, scale, momentum, nesterov)
