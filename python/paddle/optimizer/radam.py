"""RAdam: rectified Adam (Liu et al., 2020)."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula, update
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._composed import Rate, scalar_like
from paddle.optimizer._counting import CountingOptimizer
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters, WeightDecay

# The second moment is trusted once it averages over more than this many steps.
_MIN_LENGTH = 5


@formula
def _rectifier(shortfall: Term, power2: Term, limit: Term) -> Term:
    """The factor of the adaptive step, or 0 while that is not trusted."""
    length = limit - 2 * shortfall
    ratio = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
    return T.where(length > _MIN_LENGTH, T.sqrt(ratio * (1 - power2)), 0)


@update
def _radam(
    value: Term, moment1: Term, moment2: Term, factor: Term, rate: Term, epsilon: Term
) -> Term:
    return value - T.where(factor, factor / (T.sqrt(moment2) + epsilon), 1) * moment1 * rate


class RAdam(CountingOptimizer):
    """Adam that starts as momentum SGD, and phases in the second moment as its variance falls."""

    _slots = ("beta1_pow", "beta2_pow", "rho", "moment1", "moment2", "step")

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-08,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        t = self._observe(grad, state, options)
        beta2 = self._option(options, "beta2")
        power1, power2 = self._option(options, "beta1") ** t, beta2**t
        shortfall = t * power2 / (1 - power2)
        for slot, current in zip(state[:3], (power1, power2, shortfall), strict=True):
            _C.assign_(slot, current)

        factor = _rectifier(shortfall, power2, 2 / (1 - beta2) - 1)
        scalars = (scalar_like(value, each) for each in (factor, rate / (1 - power1)))
        _radam(value, state[3], state[4], *scalars, self._option(options, "epsilon"))
