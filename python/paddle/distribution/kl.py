"""Kullback-Leibler divergences, looked up by the classes of the two distributions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.distribution._support import like, sum_rightmost, wide, xlogy
from paddle.distribution.discrete import (
    Bernoulli,
    Binomial,
    Categorical,
    Geometric,
    Poisson,
    weighted,
)
from paddle.distribution.distribution import Distribution, ExponentialFamily, Independent
from paddle.distribution.gamma import Beta, Dirichlet, Gamma, log_beta, mean_logs
from paddle.distribution.invertible import (
    Cauchy,
    ContinuousBernoulli,
    Exponential,
    Laplace,
    Uniform,
)
from paddle.distribution.normal import LogNormal, MultivariateNormal, Normal, squared_size

Rule = TypeVar("Rule", bound=Callable[[Any, Any], Tensor])

_rules: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {}


def register_kl(cls_p: type[Distribution], cls_q: type[Distribution]) -> Callable[[Rule], Rule]:
    """A decorator that makes a function the divergence for these classes and their subclasses."""
    for cls in (cls_p, cls_q):
        if not (isinstance(cls, type) and issubclass(cls, Distribution)):
            raise wrong_type("register_kl", "each argument", "a subclass of Distribution", cls)

    def register(rule: Rule) -> Rule:
        _rules[cls_p, cls_q] = rule
        return rule

    return register


def _undefined(p: Distribution, q: Distribution) -> NotImplementedError:
    names = f"{type(p).__name__} and {type(q).__name__}"
    return NotImplementedError(
        f"kl_divergence: there is no rule for these {names}; see register_kl"
    )


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """KL(p || q), by the rule for the nearest class of `p`, and then of `q`."""
    for first in type(p).__mro__:
        for second in type(q).__mro__:
            if rule := _rules.get((first, second)):
                return rule(p, q)
    raise _undefined(p, q)


@register_kl(ExponentialFamily, ExponentialFamily)
def _bregman(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise _undefined(p, q)
    natural = q._natural_parameters
    return q._log_normalizer(*natural) - p._tangent_at(natural)


@register_kl(Independent, Independent)
def _independent(p: Independent, q: Independent) -> Tensor:
    if (rank := p._reinterpreted_batch_rank) != q._reinterpreted_batch_rank:
        raise _undefined(p, q)
    each = kl_divergence(p._base, q._base)
    return sum_rightmost(each, rank + isinstance(p._base, Categorical))


@register_kl(Bernoulli, Bernoulli)
@register_kl(Exponential, Exponential)
@register_kl(Geometric, Geometric)
def _log_linear(p: Distribution, q: Distribution) -> Tensor:
    """Where the log density is linear, its expected value is its value at the mean."""
    mean = p.mean
    return p.log_prob(mean) - q.log_prob(mean)


@register_kl(ContinuousBernoulli, ContinuousBernoulli)
def _continuous_bernoulli(p: ContinuousBernoulli, q: ContinuousBernoulli) -> Tensor:
    mean = p._wide_mean()
    return like(p.probs, p._log_density(mean) - q._log_density(mean))


@register_kl(Categorical, Categorical)
def _categorical(p: Categorical, q: Categorical) -> Tensor:
    """Keeps the last axis, with size 1."""
    logs = _C.log_softmax(p.logits, -1)
    return weighted(logs, logs - _C.log_softmax(q.logits, -1)).sum(-1, keepdim=True)


@register_kl(Binomial, Binomial)
def _binomial(p: Binomial, q: Binomial) -> Tensor:
    near = p._expect(lambda k: p._log_mass(k) - q._log_mass(k), len(q.batch_shape))
    overshoots = (p.total_count > q.total_count) & (p.probs > 0)
    return _C.where(overshoots, math.inf, like(p.probs, near))


@register_kl(Poisson, Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return xlogy(p.rate, p.rate) - xlogy(p.rate, q.rate) - p.rate + q.rate


@register_kl(Normal, Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    if p._axes != q._axes:
        raise _undefined(p, q)
    ratio, distance = p.scale / q.scale, squared_size((p.loc - q.loc) / q.scale)
    return ((_C.square(ratio) - 1 + distance) / 2 - _C.log(ratio)) * p._axes


@register_kl(LogNormal, LogNormal)
def _log_normal(p: LogNormal, q: LogNormal) -> Tensor:
    return kl_divergence(p._base, q._base)


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normal(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    spread = q._whitened_size(p._factor.mT)
    return spread / 2 - q.log_prob(p.loc) - p.entropy()


@register_kl(Uniform, Uniform)
def _uniform(p: Uniform, q: Uniform) -> Tensor:
    return _C.where((p.low < q.low) | (p.high > q.high), math.inf, q.entropy() - p.entropy())


@register_kl(Laplace, Laplace)
def _laplace(p: Laplace, q: Laplace) -> Tensor:
    ratio, distance = p.scale / q.scale, abs(p.loc - q.loc)
    return ratio * _C.exp(-distance / p.scale) + distance / q.scale - 1 - _C.log(ratio)


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    distance = _C.square(p.scale - q.scale) + _C.square(p.loc - q.loc)
    return _C.log1p(distance / (4 * p.scale * q.scale))


@register_kl(Gamma, Gamma)
def _gamma(p: Gamma, q: Gamma) -> Tensor:
    a, b, ratio = wide(p.concentration), wide(q.concentration), wide(q.rate) / wide(p.rate)
    shapes = (a - b) * paddle.digamma(a) + paddle.lgamma(b) - paddle.lgamma(a)
    return like(p.rate, shapes - b * _C.log(ratio) + a * (ratio - 1))


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    a, b = wide(p.concentration), wide(q.concentration)
    return like(p.concentration, log_beta(b) - log_beta(a) + ((a - b) * mean_logs(a)).sum(-1))


@register_kl(Beta, Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)
