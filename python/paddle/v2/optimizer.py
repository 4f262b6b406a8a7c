"""v2's update rules. They take gradients that are summed over the batch, not averaged."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._earlier import retired_names, unsupported
from paddle._errors import invalid_argument, wrong_type

__all__ = [
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "Adamax",
    "DecayedAdaGrad",
    "L2Regularization",
    "Momentum",
    "Optimizer",
    "RMSProp",
]

# The learning rate after n samples, from the first one and the two decay settings.
_SCHEDULES: dict[str, Callable[[float, float, float, int], float]] = {
    "constant": lambda rate, a, b, n: rate,
    "poly": lambda rate, a, b, n: rate * (1 + a * n) ** -b,
    "caffe_poly": lambda rate, a, b, n: rate * (1 - n / a) ** b if n <= a else 0.0,
    "exp": lambda rate, a, b, n: rate * a ** (n / b),
    "discexp": lambda rate, a, b, n: rate * a ** (n // b),
    "linear": lambda rate, a, b, n: max(rate - a * n, b),
}
_TABLES = ("manual", "pass_manual")


@dataclass
class L2Regularization:
    """Adds `rate` times each parameter to its gradient."""

    rate: float


@dataclass
class Trained:
    """A parameter that a trainer updates: its `ParameterConfig`, its value, its rule's state."""

    config: Any
    weight: Tensor
    state: list[Tensor]


class Optimizer:
    """The options of every rule, and the update that most of them share.

    That is `v = momentum * v - rate * s * gradient`, then `w += v`, where `s` is the rule's own.
    """

    _momentum = 0.0
    _moments = 0  # How many tensors of a parameter's shape the rule keeps, beside the velocity.

    def __init__(
        self,
        *,
        learning_rate: float = 1e-3,
        regularization: L2Regularization | None = None,
        learning_rate_schedule: str = "poly",
        learning_rate_decay_a: float = 0.0,
        learning_rate_decay_b: float = 0.0,
        learning_rate_args: str = "",
        model_average: Any = None,
        gradient_clipping_threshold: float | None = None,
        batch_size: int | None = None,
    ) -> None:
        op, schedule = type(self).__name__, learning_rate_schedule
        if model_average is not None:
            raise unsupported(f"{op}(model_average)", "average the values of Parameters.get")
        if not isinstance(regularization, L2Regularization | None):
            raise wrong_type(op, "regularization", "an L2Regularization", regularization)
        if schedule not in (known := [*_SCHEDULES, *_TABLES]):
            raise invalid_argument(op, f"the schedules are {known}, but got {schedule!r}")
        if schedule in ("exp", "discexp") and learning_rate_decay_b <= 0:
            raise invalid_argument(op, f"{schedule!r} needs a positive learning_rate_decay_b")
        self._schedule = schedule
        self._decay = float(learning_rate), learning_rate_decay_a, learning_rate_decay_b
        self._table = _parse_table(op, learning_rate_args) if schedule in _TABLES else None
        self._l2 = regularization.rate if regularization else 0.0
        self._clip = gradient_clipping_threshold or 0.0

    def _rate(self, samples: int, pass_id: int) -> float:
        """The learning rate of a batch. `samples` counts all so far, those of the batch too."""
        if self._table is None:
            return _SCHEDULES[self._schedule](*self._decay, samples)
        ends, factors = self._table
        position = bisect.bisect_left(ends, samples if self._schedule == "manual" else pass_id)
        return self._decay[0] * factors[min(position, len(ends) - 1)]

    def _step_size(self, rate: float, step: int) -> float:
        """The learning rate with the rule's correction for update number `step`, from 1."""
        return rate

    def _new_state(self, weight: Tensor) -> list[Tensor]:
        return [_C.full(weight.shape, 0, "float32", weight) for _ in range(1 + self._moments)]

    def _update(
        self, trained: Sequence[Trained], gradients: Sequence[Tensor], rate: Tensor, size: Tensor
    ) -> None:
        """Takes one step in place. A parameter's own settings win, unless they are 0."""
        prepared = []
        for each, gradient in zip(trained, gradients, strict=True):
            bounds = each.config.gradient_clipping_threshold, self._clip
            if bound := min(filter(None, bounds), default=0):
                gradient = _C.clip(gradient, -bound, bound)
            prepared.append(gradient)
        self._apply(trained, prepared, size)
        for each in trained:
            if l1 := each.config.decay_rate_l1:
                shrinkage = _C.cast(rate * (l1 * each.config.learning_rate), "float32")
                w = each.weight
                _C.assign_(w, _C.sign(w) * _C.relu(abs(w) - shrinkage))

    def _decayed(self, each: Trained, gradient: Tensor) -> Tensor:
        l2 = each.config.decay_rate or self._l2
        return gradient + each.weight * l2 if l2 else gradient

    def _apply(self, trained: Sequence[Trained], gradients: Sequence[Tensor], size: Tensor) -> None:
        groups: dict[float, list[tuple[Trained, Tensor]]] = {}
        for each, gradient in zip(trained, gradients, strict=True):
            direction = self._decayed(each, gradient)
            if (scale := self._scale(gradient, *each.state[1:])) is not None:
                direction = direction * scale
            groups.setdefault(each.config.momentum or self._momentum, []).append((each, direction))
        for momentum, group in groups.items():
            # As a scale on the gradient, the rate goes inside the velocity.
            _C.momentum_(
                [each.weight for each, _ in group],
                [direction for _, direction in group],
                [each.state[0] for each, _ in group],
                [each.config.learning_rate for each, _ in group],
                [0.0] * len(group),
                size,
                momentum,
                False,
            )

    def _scale(self, gradient: Tensor, *state: Tensor) -> Tensor | None:
        """Advances the rule's state, and returns `s`; None stands for 1."""
        return None


def _parse_table(op: str, text: str) -> tuple[list[int], list[float]]:
    try:
        entries = [entry.split(":") for entry in text.split(",")]
        ends, factors = zip(*sorted((int(end), float(f)) for end, f in entries), strict=True)
    except ValueError:
        raise invalid_argument(
            op, f"learning_rate_args must be like '1000:1.0,2000:0.9', but got {text!r}"
        ) from None
    return list(ends), list(factors)


class Momentum(Optimizer):
    """Gradient descent with momentum. `sparse` gives the same steps."""

    def __init__(self, momentum: float | None = None, sparse: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._momentum = momentum or 0.0


class AdaGrad(Optimizer):
    """Divides by the root of the sum of squared gradients."""

    _moments = 1

    def _scale(self, gradient: Tensor, *state: Tensor) -> Tensor:
        (squares,) = state
        return _C.rsqrt(_C.assign_(squares, squares + _C.square(gradient)) + 1e-6)


class _Averaging(Optimizer):
    """A rule with running averages, in which the past has the weight `rho`."""

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6, **options: Any) -> None:
        super().__init__(**options)
        self._rho, self._epsilon = rho, epsilon

    def _average(self, mean: Tensor, value: Tensor) -> Tensor:
        return _C.assign_(mean, mean * self._rho + value * (1 - self._rho))


class DecayedAdaGrad(_Averaging):
    """Divides by the root of the running mean of squared gradients."""

    _moments = 1

    def _new_state(self, weight: Tensor) -> list[Tensor]:
        return [*super()._new_state(weight), _C.full([], 1, "float32", weight)]

    def _mean_square(self, gradient: Tensor, mean: Tensor, share: Tensor) -> Tensor:
        """The first gradient counts whole, so its `share` starts at 1."""
        _C.assign_(mean, mean * self._rho + _C.square(gradient) * share)
        _C.assign_(share, 1 - self._rho)
        return mean

    def _scale(self, gradient: Tensor, *state: Tensor) -> Tensor:
        return _C.rsqrt(self._mean_square(gradient, *state) + self._epsilon)


class RMSProp(DecayedAdaGrad):
    """Divides by the running standard deviation of the gradient."""

    _moments = 2

    def _scale(self, gradient: Tensor, *state: Tensor) -> Tensor:
        mean = self._average(state[0], gradient)
        # Rounding can take the variance of a steady gradient below zero.
        variance = _C.relu(self._mean_square(gradient, *state[1:]) - _C.square(mean))
        return _C.rsqrt(variance + self._epsilon)


class AdaDelta(_Averaging):
    """Scales by the running size of past steps over that of gradients."""

    _moments = 2

    def _scale(self, gradient: Tensor, *state: Tensor) -> Tensor:
        squares, steps = state
        self._average(squares, _C.square(gradient))
        scale = _C.sqrt((steps + self._epsilon) / (squares + self._epsilon))
        self._average(steps, _C.square(scale * gradient))
        return scale


class Adam(Optimizer):
    """Adam, with `epsilon` added to the root of the uncorrected mean square."""

    _moments = 1

    def __init__(
        self, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8, **options: Any
    ) -> None:
        super().__init__(**options)
        self._betas, self._epsilon = _betas("Adam", beta1, beta2), epsilon

    def _step_size(self, rate: float, step: int) -> float:
        beta1, beta2 = self._betas
        return rate * math.sqrt(1 - beta2**step) / (1 - beta1**step)

    def _new_state(self, weight: Tensor) -> list[Tensor]:
        # Powers of beta that stay 0 turn off the kernel's corrections, which `_step_size` makes.
        powers = [_C.full([1], 0, "float32", weight) for _ in self._betas]
        return [*super()._new_state(weight), *powers]

    def _apply(self, trained: Sequence[Trained], gradients: Sequence[Tensor], size: Tensor) -> None:
        means, squares, powers1, powers2 = zip(*(each.state for each in trained), strict=True)
        factors = (each.config.learning_rate for each in trained)
        rates: list[Any] = [size if factor == 1 else size * factor for factor in factors]
        _C.adam_(
            [each.weight for each in trained],
            gradients,
            means,
            squares,
            (),
            powers1,
            powers2,
            rates,
            [each.config.decay_rate or self._l2 for each in trained],
            [0.0] * len(trained),
            None,
            *self._betas,
            self._epsilon,
        )


class Adamax(Optimizer):
    """Adam with a decaying maximum in place of the root mean square."""

    _moments = 1

    def __init__(self, beta1: float = 0.9, beta2: float = 0.999, **options: Any) -> None:
        super().__init__(**options)
        self._betas = _betas("Adamax", beta1, beta2)

    def _step_size(self, rate: float, step: int) -> float:
        return rate / (1 - self._betas[0] ** step)

    def _apply(self, trained: Sequence[Trained], gradients: Sequence[Tensor], size: Tensor) -> None:
        beta1, beta2 = self._betas
        size = _C.cast(size, "float32")
        for each, gradient in zip(trained, gradients, strict=True):
            gradient, (mean, peak) = self._decayed(each, gradient), each.state
            _C.assign_(mean, mean * beta1 + gradient * (1 - beta1))
            _C.assign_(peak, _C.maximum(peak * beta2, abs(gradient)))
            ratio = _C.where(peak == 0, 0.0, mean / peak)
            _C.assign_(each.weight, each.weight - ratio * (size * each.config.learning_rate))


def _betas(op: str, beta1: float, beta2: float) -> tuple[float, float]:
    if not (0 <= beta1 < 1 and 0 <= beta2 < 1):
        raise invalid_argument(op, f"the betas must be in [0, 1), but got {beta1} and {beta2}")
    return beta1, beta2


__getattr__ = retired_names(__name__, "paddle.optimizer")
