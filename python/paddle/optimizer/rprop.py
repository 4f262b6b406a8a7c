"""Resilient backpropagation (Riedmiller and Braun, 1993), as iRprop- (Igel and Hüsken, 2000)."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, update
from paddle.framework.dtype import DataType
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._composed import ComposedOptimizer, Rate
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters


def _agreement(previous: Term, grad: Term) -> Term:
    return T.sign(grad) * T.sign(previous)


@update
def _resized(sizes: Term, previous: Term, grad: Term, *settings: Term) -> Term:
    shrink, grow, smallest, largest = settings
    agreement = _agreement(previous, grad)
    changed = sizes * T.where(agreement < 0, shrink, T.where(agreement > 0, grow, 1))
    return T.minimum(T.maximum(changed, smallest), largest)


@update
def _unless_flipped(previous: Term, grad: Term) -> Term:
    return T.where(_agreement(previous, grad) < 0, 0, grad)


@update
def _signed_step(value: Term, grad: Term, sizes: Term) -> Term:
    return value - T.sign(grad) * sizes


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
        settings = *self._option(options, "etas"), *self._option(options, "learning_rate_range")
        _resized(sizes, previous, grad, *settings)
        _signed_step(value, _unless_flipped(previous, grad), sizes)
