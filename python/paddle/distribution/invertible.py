"""Continuous distributions that are sampled through the inverse of their CDF."""

from __future__ import annotations

import math

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.autograd import no_grad
from paddle.distribution._support import (
    Shape,
    Values,
    impossible_where,
    inside_unit,
    like,
    observed,
    parameters,
    require_chances,
    unit_samples,
    wide,
)
from paddle.distribution.distribution import Distribution, ExponentialFamily
from paddle.tensor.random import _seeded


class _Invertible(Distribution):
    def __init__(self, model: Tensor) -> None:
        self._model, self.dtype = model, model.dtype
        super().__init__(model.shape)

    def _quantile(self, chance: Tensor) -> Tensor:
        raise NotImplementedError

    def icdf(self, value: Values) -> Tensor:
        """The point below which a sample falls with this probability."""
        return self._quantile(like(self._model, value))

    def _draw(self, shape: Shape, seed: int = 0) -> Tensor:
        chances = _seeded(seed, unit_samples, self._extend_shape(shape), self._model)
        return like(self._model, self._quantile(chances))

    def rsample(self, shape: Shape = []) -> Tensor:
        return self._draw(shape)


class Uniform(_Invertible):
    """Flat on [low, high)."""

    def __init__(self, low: Values, high: Values, name: str | None = None) -> None:
        self.low, self.high = parameters("Uniform", low=low, high=high)
        self.name = name or "Uniform"
        super().__init__(self.low)

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        return _C.square(self.high - self.low) / 12

    def _quantile(self, chance: Tensor) -> Tensor:
        return self.low + (self.high - self.low) * chance

    def _draw(self, shape: Shape, seed: int = 0) -> Tensor:
        x = super()._draw(shape, seed)
        return _C.where(x == self.high, self.low, x)  # Rounding may reach the open end.

    def sample(self, shape: Shape = [], seed: int = 0) -> Tensor:
        """Samples without a gradient. A `seed` other than 0 gives the same ones every time."""
        with no_grad():
            return self._draw(shape, seed)

    def log_prob(self, value: Values) -> Tensor:
        x = like(self.low, value)
        return impossible_where(~((x >= self.low) & (x < self.high)), -self.entropy())

    def entropy(self) -> Tensor:
        return _C.log(self.high - self.low)


class _LocationScale(_Invertible):
    def __init__(self, loc: Values, scale: Values) -> None:
        self.loc, self.scale = parameters(type(self).__name__, loc=loc, scale=scale)
        super().__init__(self.loc)

    def _standardized(self, value: Values) -> Tensor:
        return (like(self.loc, value) - self.loc) / self.scale


class Laplace(_LocationScale):
    """Its density is exp(-|x - loc| / scale) / (2 scale)."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * _C.square(self.scale)

    def _quantile(self, chance: Tensor) -> Tensor:
        is_low = chance < 0.5
        logs = _C.log(2 * _C.where(is_low, chance, 1 - chance))
        return self.loc + self.scale * _C.where(is_low, logs, -logs)

    def cdf(self, value: Values) -> Tensor:
        """The probability of a sample that is no greater."""
        z = self._standardized(value)
        tail = _C.exp(_C.where(z < 0, z, -z)) / 2
        return _C.where(z < 0, tail, 1 - tail)

    def log_prob(self, value: Values) -> Tensor:
        return -abs(self._standardized(value)) - _C.log(2 * self.scale)

    def entropy(self) -> Tensor:
        return 1 + _C.log(2 * self.scale)


class Cauchy(_LocationScale):
    """`loc` is the median, and `scale` its distance from the quartiles. It has no moments."""

    def __init__(self, loc: Values, scale: Values, name: str | None = None) -> None:
        self.name = name or "Cauchy"
        super().__init__(loc, scale)

    @property
    def mean(self) -> Tensor:
        raise ValueError("Cauchy: the distribution has no mean")

    @property
    def variance(self) -> Tensor:
        raise ValueError("Cauchy: the distribution has no variance")

    def _quantile(self, chance: Tensor) -> Tensor:
        return self.loc + self.scale * like(chance, _C.tan(math.pi * (wide(chance) - 0.5)))

    def sample(self, shape: Shape = [], name: str | None = None) -> Tensor:
        return super().sample(shape)

    def rsample(self, shape: Shape = [], name: str | None = None) -> Tensor:
        return self._draw(shape)

    def cdf(self, value: Values) -> Tensor:
        """The probability of a sample that is no greater."""
        return _C.atan2(self.scale, self.loc - like(self.loc, value)) / math.pi

    def log_prob(self, value: Values) -> Tensor:
        return -_C.log1p(_C.square(self._standardized(value))) - _C.log(math.pi * self.scale)

    def entropy(self) -> Tensor:
        return _C.log(4 * math.pi * self.scale)


class Gumbel(_LocationScale):
    """The limit of maxima: its CDF is exp(-exp((loc - x) / scale))."""

    @property
    def mean(self) -> Tensor:
        return self.loc + np.euler_gamma * self.scale

    @property
    def variance(self) -> Tensor:
        return _C.square(math.pi * self.scale) / 6

    def _quantile(self, chance: Tensor) -> Tensor:
        return self.loc - self.scale * _C.log(-_C.log(chance))

    def cdf(self, value: Values) -> Tensor:
        """The probability of a sample that is no greater."""
        return _C.exp(-_C.exp((self.loc - observed(self.loc, value)) / self.scale))

    def log_prob(self, value: Values) -> Tensor:
        z = self._standardized(value)
        return -z - _C.exp(-z) - _C.log(self.scale)

    def entropy(self) -> Tensor:
        return _C.log(self.scale) + (1 + np.euler_gamma)


class Exponential(_Invertible, ExponentialFamily):
    """The wait for the first of events that come `rate` times in a unit of time."""

    def __init__(self, rate: Values) -> None:
        (self.rate,) = parameters("Exponential", rate=rate)
        super().__init__(self.rate)

    @property
    def mean(self) -> Tensor:
        return 1 / self.rate

    @property
    def variance(self) -> Tensor:
        return _C.square(self.mean)

    def _quantile(self, chance: Tensor) -> Tensor:
        return -_C.log1p(-chance) / self.rate

    def icdf(self, value: Values) -> Tensor:
        return self._quantile(observed(self.rate, value))

    def cdf(self, value: Values) -> Tensor:
        """The probability of a sample that is no greater."""
        return -_C.expm1(-self.rate * observed(self.rate, value).clip(0))

    def log_prob(self, value: Values) -> Tensor:
        x = observed(self.rate, value)
        return impossible_where(x < 0, _C.log(self.rate) - self.rate * x)

    def entropy(self) -> Tensor:
        return 1 - _C.log(self.rate)


class ContinuousBernoulli(_Invertible):
    """On [0, 1], its density is in proportion to probs^x (1 - probs)^(1 - x).

    It is accurate near probs = 0.5, whatever `lims` are. A number gives the batch shape [1].
    """

    def __init__(self, probs: Values, lims: tuple[float, float] = (0.499, 0.501)) -> None:
        op = "ContinuousBernoulli"
        (probs,) = parameters(op, probs=[probs] if isinstance(probs, (int, float)) else probs)
        require_chances(op, probs)
        self.probs, self.lims = inside_unit(probs), lims
        super().__init__(self.probs)

    def _slope(self, reach: float = 0.02) -> tuple[Tensor, Tensor, Tensor]:
        """The slope t of the log density; where series replace formulas; t with those set to 1."""
        chance = wide(self.probs)
        t = _C.log(chance) - _C.log1p(-chance)
        return t, (is_flat := abs(t) < reach), _C.where(is_flat, 1, t)

    def _log_area(self) -> Tensor:
        t, is_flat, far = self._slope()
        return _C.where(is_flat, t / 2 + t**2 / 24 - t**4 / 2880, _C.log(_C.expm1(far) / far))

    def _wide_mean(self) -> Tensor:
        t, is_flat, far = self._slope()
        series = 0.5 + t / 12 - t**3 / 720 + t**5 / 30240
        return _C.where(is_flat, series, -1 / _C.expm1(-far) - 1 / far)

    @property
    def mean(self) -> Tensor:
        return like(self.probs, self._wide_mean())

    @property
    def variance(self) -> Tensor:
        t, is_flat, far = self._slope()
        formula = 1 / far**2 - 0.25 / _C.sinh(far / 2) ** 2
        return like(self.probs, _C.where(is_flat, 1 / 12 - t**2 / 240 + t**4 / 6048, formula))

    def _quantile(self, chance: Tensor) -> Tensor:
        (t, is_flat, far), u = self._slope(1e-6), wide(chance)
        formula = _C.log1p(u * _C.expm1(far)) / far
        return like(self.probs, _C.where(is_flat, u + t * u * (1 - u) / 2, formula))

    def cdf(self, value: Values) -> Tensor:
        """The probability of a sample that is no greater."""
        (t, is_flat, far), x = self._slope(1e-6), wide(like(self.probs, value)).clip(0, 1)
        formula = _C.expm1(far * x) / _C.expm1(far)
        return like(self.probs, _C.where(is_flat, x - t * x * (1 - x) / 2, formula))

    def _log_density(self, x: Tensor) -> Tensor:
        return self._slope()[0] * x - self._log_area()

    def log_prob(self, value: Values) -> Tensor:
        x = like(self.probs, value)
        return impossible_where((x < 0) | (x > 1), like(x, self._log_density(wide(x))))

    def entropy(self) -> Tensor:
        return like(self.probs, -self._log_density(self._wide_mean()))
