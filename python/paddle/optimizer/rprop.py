"""Resilient backpropagation (Riedmiller and Braun, 1993), as iRprop- (Igel and Hüsken, 2000)."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import DataType
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._composed import ComposedOptimizer, Rate
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters


class Rprop(ComposedOptimizer):
    """Each element has its own step size, which grows while its gradient keeps its sign.

    `etas` are the factors that shrink and grow it. Meant for full-batch training.
    """

    _slots = ("prevs", "learning_rates")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        learning_rate_range: tuple[float, float] = (1e-05, 50),
        parameters: Parameters = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        self._set_options(learning_rate_range=learning_rate_range, etas=etas)
        self._multi_precision = multi_precision
        super().__init__(learning_rate, parameters, None, grad_clip, name)
        self._initial_learning_rate = rate = self.get_lr()
        if not 0 < learning_rate_range[0] <= rate <= learning_rate_range[1]:
            raise ValueError(
                "Rprop: learning_rate_range must be positive and hold the learning rate, "
                f"but got {learning_rate_range} and {rate}"
            )
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"Rprop: needs 0 < etas[0] < 1 < etas[1], but got {etas}")

    def _initial(
        self, slot: str, param: Tensor, dtype: DataType, options: dict[str, Any]
    ) -> Tensor:
        start = 0.0 if slot == "prevs" else self._initial_learning_rate
        factor = getattr(param, "optimize_attr", {}).get("learning_rate", 1.0)
        return _C.full(param.shape, start * factor, dtype, param)

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        previous, sizes = state
        shrink, grow = self._option(options, "etas")
        smallest, largest = self._option(options, "learning_rate_range")
        agreement = _C.sign(grad) * _C.sign(previous)
        flipped = agreement < 0
        changed = _C.where(flipped, sizes * shrink, _C.where(agreement > 0, sizes * grow, sizes))
        _C.assign_(sizes, _C.minimum(_C.maximum(changed, smallest), largest))
        _C.assign_(previous, _C.where(flipped, 0.0, grad))
        _C.subtract_(value, _C.sign(previous) * sizes)
