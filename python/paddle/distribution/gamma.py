"""The gamma distribution, and those that are made of gamma variables."""

from __future__ import annotations

import numpy as np

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle.distribution._support import (
    Shape,
    Values,
    impossible_where,
    like,
    observed,
    parameters,
    require_positive,
    unit_samples,
    wide,
    xlog1m,
    xlogy,
)
from paddle.distribution.distribution import ExponentialFamily
from paddle.tensor._support import require_rank
from paddle.tensor.random import _amounts, _gamma

# A double-exponential rule for integrals over (0, inf) of what decays like exp(-u).
_STEP = 0.2
_GRID = np.arange(-3, 3.7, _STEP)
_NODES = np.exp(_GRID - np.exp(-_GRID))
_WEIGHTS = _STEP * _NODES * (1 + np.exp(-_GRID))


def _log_slope(shape: Tensor, x: Tensor) -> Tensor:
    """d log(x) / d shape at a fixed quantile, for shapes of at least 1.

    That is the integral of the score over the tail beyond x, divided by x times the density at x.
    It is taken over s = log(t / x), in units of the length on which the tail decays.
    """
    unit = _C.where(x > shape, 1.0, like(x, -1.0)) / (abs(x - shape) + _C.sqrt(x))
    s = unit[..., None] * like(x, _NODES)
    score = (_C.log(x) - paddle.digamma(shape))[..., None] + s
    density = _C.exp(shape[..., None] * s - x[..., None] * _C.expm1(s))
    return unit * (score * density * like(x, _WEIGHTS)).sum(-1)


def log_gamma_samples(concentration: Tensor, sizes: Shape) -> Tensor:
    """The float64 logarithms of unit gamma samples, which themselves may underflow.

    They have first derivatives, by implicit differentiation of the quantile.
    """
    shape = _C.expand(wide(concentration), sizes)
    boosted = _amounts("sample", "concentration", shape) + 1
    x = _gamma(boosted)
    logs = _C.log(x) + _C.log(unit_samples(sizes, shape)) / shape
    if _C.is_grad_enabled() and not concentration.stop_gradient:
        logs = logs + (shape - shape.detach()) * _log_slope(boosted, x)
    return logs


def _positive(model: Tensor, samples: Tensor) -> Tensor:
    """Rounds samples to the dtype of `model`, but never to 0, where densities may be infinite."""
    return _C.maximum(like(model, samples), paddle.finfo(model.dtype).tiny)


class Gamma(ExponentialFamily):
    """Its density is in proportion to x^(concentration - 1) exp(-rate x)."""

    def __init__(self, concentration: Values, rate: Values) -> None:
        op = type(self).__name__
        self.concentration, self.rate = parameters(op, concentration=concentration, rate=rate)
        require_positive(op, concentration=self.concentration, rate=self.rate)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, shape: Shape = []) -> Tensor:
        logs = log_gamma_samples(self.concentration, self._extend_shape(shape))
        return _positive(self.rate, _C.exp(logs) / wide(self.rate))

    def log_prob(self, value: Values) -> Tensor:
        value = observed(self.rate, value)
        shape, rate, x = wide(self.concentration), wide(self.rate), wide(value)
        logs = shape * _C.log(rate) + xlogy(shape - 1, x) - rate * x - paddle.lgamma(shape)
        return like(value, impossible_where(x < 0, logs))

    def entropy(self) -> Tensor:
        shape = wide(self.concentration)
        standard = shape + paddle.lgamma(shape) + (1 - shape) * paddle.digamma(shape)
        return like(self.rate, standard) - _C.log(self.rate)


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal variables."""

    def __init__(self, df: Values) -> None:
        (self.df,) = parameters("Chi2", df=df)
        require_positive("Chi2", df=self.df)
        super().__init__(self.df / 2, 0.5)


def log_beta(concentration: Tensor) -> Tensor:
    return paddle.lgamma(concentration).sum(-1) - paddle.lgamma(concentration.sum(-1))


def mean_logs(concentration: Tensor) -> Tensor:
    """The expected logarithms of a Dirichlet variable."""
    return paddle.digamma(concentration) - paddle.digamma(concentration.sum(-1, keepdim=True))


class Dirichlet(ExponentialFamily):
    """A distribution of positive vectors that add up to 1, along the last axis."""

    def __init__(self, concentration: Values) -> None:
        (self.concentration,) = parameters("Dirichlet", concentration=concentration)
        require_rank("Dirichlet", "concentration", self.concentration, 1)
        require_positive("Dirichlet", concentration=self.concentration)
        super().__init__(self.concentration.shape[:-1], self.concentration.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        mean = self.mean
        return mean * (1 - mean) / (self.concentration.sum(-1, keepdim=True) + 1)

    def rsample(self, shape: Shape = []) -> Tensor:
        logs = log_gamma_samples(self.concentration, self._extend_shape(shape))
        return _positive(self.concentration, _C.softmax(logs, -1))

    def log_prob(self, value: Values) -> Tensor:
        value = observed(self.concentration, value)
        shape, x = wide(self.concentration), wide(value)
        logs = impossible_where(x < 0, xlogy(shape - 1, x)).sum(-1) - log_beta(shape)
        return like(value, logs)

    def entropy(self) -> Tensor:
        shape = wide(self.concentration)
        return like(self.concentration, log_beta(shape) - ((shape - 1) * mean_logs(shape)).sum(-1))


class Beta(ExponentialFamily):
    """On (0, 1), its density is in proportion to x^(alpha - 1) (1 - x)^(beta - 1)."""

    def __init__(self, alpha: Values, beta: Values) -> None:
        self.alpha, self.beta = parameters("Beta", alpha=alpha, beta=beta)
        require_positive("Beta", alpha=self.alpha, beta=self.beta)
        super().__init__(self.alpha.shape)

    @property
    def _dirichlet(self) -> Dirichlet:
        return Dirichlet(_C.stack([self.alpha, self.beta], -1))

    @property
    def mean(self) -> Tensor:
        return self.alpha / (self.alpha + self.beta)

    @property
    def variance(self) -> Tensor:
        total = self.alpha + self.beta
        return self.mean * (self.beta / total) / (total + 1)

    def rsample(self, shape: Shape = []) -> Tensor:
        below_one = 1 - paddle.finfo(self.alpha.dtype).eps / 2
        return _C.minimum(self._dirichlet.rsample(shape)[..., 0], below_one)

    def log_prob(self, value: Values) -> Tensor:
        value = observed(self.alpha, value)
        alpha, beta, x = wide(self.alpha), wide(self.beta), wide(value)
        logs = xlogy(alpha - 1, x) + xlog1m(beta - 1, x) - log_beta(_C.stack([alpha, beta], -1))
        return like(value, impossible_where((x < 0) | (x > 1), logs))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()
