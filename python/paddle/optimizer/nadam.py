"""NAdam: Adam with Nesterov momentum (Dozat, 2016)."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula, update
from paddle.nn.clip import ClipGradBase
from paddle.optimizer._checks import NOT_NEGATIVE, OF_ADAM
from paddle.optimizer._composed import Rate, scalar_like
from paddle.optimizer._counting import CountingOptimizer
from paddle.optimizer.lr import LRScheduler
from paddle.optimizer.optimizer import Parameters, WeightDecay

_SCHEDULE_BASE = 0.96


@formula
def _momentum_at(t: Term, beta1: Term, speed: Term) -> Term:
    return beta1 * (1 - 0.5 * _SCHEDULE_BASE ** (t * speed))


@update
def _nadam(
    value: Term, grad: Term, moment1: Term, moment2: Term, product: Term, *scalars: Term
) -> Term:
    mu, next_mu, correction, rate, epsilon = scalars
    step = moment1 * next_mu / (1 - product * next_mu) + grad * (1 - mu) / (1 - product)
    return value - step / (T.sqrt(moment2 * correction) + epsilon) * rate


class NAdam(CountingOptimizer):
    """Adam that looks one step ahead, with a momentum that warms up at `momentum_decay`."""

    _slots = ("momentum_decay_pow", "beta2_pow", "mu_product", "moment1", "moment2", "step")
    _checks = OF_ADAM | {"momentum_decay": NOT_NEGATIVE}

    def __init__(
        self,
        learning_rate: float | LRScheduler = 0.002,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-08,
        momentum_decay: float = 0.004,
        parameters: Parameters = None,
        weight_decay: WeightDecay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        self._set_options(beta1=beta1, beta2=beta2, epsilon=epsilon, momentum_decay=momentum_decay)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _advance(
        self, value: Tensor, grad: Tensor, rate: Rate, state: list[Tensor], options: dict[str, Any]
    ) -> None:
        t = self._observe(grad, state, options)
        schedule_power, power2, product, moment1, moment2, _ = state
        beta1, speed = self._option(options, "beta1"), self._option(options, "momentum_decay")
        mu, next_mu = (
            _C.cast(_momentum_at(step, beta1, speed), value.dtype) for step in (t, t + 1)
        )
        remainder = self._option(options, "beta2") ** t
        _C.assign_(schedule_power, _SCHEDULE_BASE**t)
        _C.assign_(power2, remainder)
        _C.multiply_(product, mu)

        correction = scalar_like(value, 1 / (1 - remainder))
        scalars = mu, next_mu, correction, rate, self._option(options, "epsilon")
        _nadam(value, grad, moment1, moment2, product, *scalars)
