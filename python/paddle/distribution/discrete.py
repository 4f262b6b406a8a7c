"""Distributions of choices and counts."""

from __future__ import annotations

import math
from collections.abc import Callable

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.autograd import no_grad
from paddle.distribution._support import (
    Shape,
    Values,
    impossible_where,
    inside_unit,
    like,
    parameters,
    require_chances,
    unit_samples,
    wide,
    xlog1m,
    xlogy,
)
from paddle.distribution.distribution import Distribution, ExponentialFamily
from paddle.framework.dtype import float64, int64
from paddle.tensor._sizes import check_values
from paddle.tensor._support import require_rank
from paddle.tensor.manipulation import broadcast_shapes


def weighted(log_chances: Tensor, terms: Tensor) -> Tensor:
    """Each term times its chance; 0 for what cannot happen, even if its term is infinite."""
    return _C.exp(log_chances) * _C.where(log_chances == -math.inf, 0, terms)


def _log_factorial(count: Tensor) -> Tensor:
    return paddle.lgamma(count + 1)


def _require_amounts(op: str, name: str, x: Tensor) -> None:
    check_values(op, x, (x >= 0) & (x < math.inf), f"{name} must be finite and not negative")


class Bernoulli(ExponentialFamily):
    """1 with probability `probs`, and otherwise 0. Its `logits` are kept finite."""

    def __init__(self, probs: Values, name: str | None = None) -> None:
        (self.probs,) = parameters("Bernoulli", probs=probs)
        require_chances("Bernoulli", self.probs)
        self.name, self.dtype = name or "Bernoulli", self.probs.dtype
        super().__init__(self.probs.shape)

    @property
    def logits(self) -> Tensor:
        chance = inside_unit(self.probs)
        return _C.log(chance) - _C.log1p(-chance)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Shape = []) -> Tensor:
        return like(self.probs, unit_samples(self._extend_shape(shape), self.probs) < self.probs)

    def rsample(self, shape: Shape = [], temperature: float = 1.0) -> Tensor:
        """The logits of relaxed samples, whose sigmoids near 0 and 1 as the temperature falls."""
        u = unit_samples(self._extend_shape(shape), self.probs)
        return (self.logits + like(self.probs, _C.log(u) - _C.log1p(-u))) / temperature

    def cdf(self, value: Values) -> Tensor:
        """The probability of a sample that is no greater."""
        x = like(self.probs, value)
        return _C.where(x < 0, 0, _C.where(x < 1, 1 - self.probs, 1))

    def log_prob(self, value: Values) -> Tensor:
        x, chance = like(self.probs, value), inside_unit(self.probs)
        return x * _C.log(chance) + (1 - x) * _C.log1p(-chance)

    def entropy(self) -> Tensor:
        return -self.log_prob(self.probs)


class Categorical(Distribution):
    """An index into the last axis, with the probabilities `softmax(logits)`."""

    def __init__(self, logits: Values, name: str | None = None) -> None:
        (self.logits,) = parameters("Categorical", logits=logits)
        require_rank("Categorical", "logits", self.logits, 1)
        self.name, self.dtype = name or "Categorical", self.logits.dtype
        super().__init__(self.logits.shape[:-1])

    def sample(self, shape: Shape = []) -> Tensor:
        sizes, classes = self._extend_shape(shape), self.logits.shape[-1]
        count = math.prod(sizes[: len(sizes) - len(self.batch_shape)])
        with no_grad():
            rows = _C.softmax(self.logits, -1).reshape([-1, classes])
            return paddle.multinomial(rows, count, replacement=True).T.reshape(sizes)

    def log_prob(self, value: Values) -> Tensor:
        """`value` holds indices. As a vector, each is looked up in every distribution of the batch.

        With the rank of `logits`, its last axis lists those for each distribution. With any other,
        it broadcasts against the batch.
        """
        logs = _C.log_softmax(self.logits, -1)
        index = _C.transfer(_C.cast(paddle.as_tensor(value), int64), logs)
        classes = logs.shape[-1]
        is_class = (index >= 0) & (index < classes)
        check_values("Categorical", index, is_class, f"value must be in [0, {classes})")
        if logs.ndim == 1 or index.ndim == 1:
            return _C.take(logs, [index], logs.ndim - 1, "Categorical")
        rows = index if index.ndim == logs.ndim else index[..., None]
        batch = broadcast_shapes(rows.shape[:-1], self.batch_shape)
        found = _C.take_along_axis(logs.expand([*batch, -1]), rows.expand([*batch, -1]), -1)
        return found if rows is index else found[..., 0]

    def entropy(self) -> Tensor:
        logs = _C.log_softmax(self.logits, -1)
        return -weighted(logs, logs).sum(-1)


class Geometric(Distribution):
    """The number of failures before the first success."""

    def __init__(self, probs: Values) -> None:
        (self.probs,) = parameters("Geometric", probs=probs)
        require_chances("Geometric", self.probs)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return (1 - self.probs) / self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def rsample(self, shape: Shape = []) -> Tensor:
        """Counts, whose gradient is zero."""
        u = unit_samples(self._extend_shape(shape), self.probs)
        return like(self.probs, _C.floor(_C.log(u) / _C.log1p(-self.probs)))

    def log_prob(self, value: Values) -> Tensor:
        k = like(self.probs, value)
        return impossible_where(k < 0, xlog1m(k, self.probs) + _C.log(self.probs))

    def log_pmf(self, k: Values) -> Tensor:
        """The same as `log_prob`."""
        return self.log_prob(k)

    def pmf(self, k: Values) -> Tensor:
        """The same as `prob`."""
        return self.prob(k)

    def cdf(self, k: Values) -> Tensor:
        """The probability of a sample that is no greater."""
        return -_C.expm1(xlog1m(_C.relu(_C.floor(like(self.probs, k)) + 1), self.probs))

    def entropy(self) -> Tensor:
        return -self.log_prob(self.mean)


class _Count(Distribution):
    """A count with light tails, whose expectations are sums over the values near its mean."""

    def _log_mass(self, k: Tensor) -> Tensor:
        """In float64."""
        raise NotImplementedError

    def _expect(self, term: Callable[[Tensor], Tensor], batch_rank: int = 0) -> Tensor:
        """The mean of `term(k)`, in which another batch of `batch_rank` axes may take part."""
        reach = 10 * wide(self.stddev.detach()) + 25
        first = _C.floor(_C.relu(wide(self.mean.detach()) - reach))
        steps = _C.iota(_C.as_size(_C.cast(2 * reach.max(), int64)), float64, first)
        k = first + steps[(..., *[None] * max(batch_rank, first.ndim))]
        return weighted(self._log_mass(k), term(k)).sum(0)

    def log_prob(self, value: Values) -> Tensor:
        mean = self.mean
        return like(mean, self._log_mass(wide(like(mean, value))))

    def entropy(self) -> Tensor:
        return like(self.mean, -self._expect(self._log_mass))


class Binomial(_Count):
    """The number of successes in `total_count` trials."""

    def __init__(self, total_count: Values, probs: Values) -> None:
        self.total_count, self.probs = parameters("Binomial", total_count=total_count, probs=probs)
        _require_amounts("Binomial", "total_count", self.total_count)
        require_chances("Binomial", self.probs)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = []) -> Tensor:
        chances = self.probs.expand(self._extend_shape(shape))
        return like(self.probs, paddle.binomial(self.total_count, chances))

    def _log_mass(self, k: Tensor) -> Tensor:
        n, p = wide(self.total_count), wide(self.probs)
        hits = _C.minimum(_C.relu(k), n)
        ways = _log_factorial(n) - _log_factorial(hits) - _log_factorial(n - hits)
        return impossible_where((k < 0) | (k > n), ways + xlogy(hits, p) + xlog1m(n - hits, p))


class Poisson(_Count):
    """The number of events, of which `rate` are expected. A number gives the batch shape [1]."""

    def __init__(self, rate: Values) -> None:
        (self.rate,) = parameters(
            "Poisson", rate=[rate] if isinstance(rate, (int, float)) else rate
        )
        _require_amounts("Poisson", "rate", self.rate)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, shape: Shape = []) -> Tensor:
        return paddle.poisson(self.rate.detach().expand(self._extend_shape(shape)))

    def _log_mass(self, k: Tensor) -> Tensor:
        rate = wide(self.rate)
        return impossible_where(k < 0, xlogy(k, rate) - rate - _log_factorial(k))


class Multinomial(Distribution):
    """How often each class comes up in `total_count` draws. `probs` need not add up to 1."""

    def __init__(self, total_count: int, probs: Values) -> None:
        op = "Multinomial"
        if not isinstance(total_count, int) or total_count < 1:
            raise invalid_argument(op, f"total_count must be a positive int, not {total_count!r}")
        (probs,) = parameters(op, probs=probs)
        require_rank(op, "probs", probs, 1)
        _require_amounts(op, "probs", probs)
        self.total_count, self.probs = total_count, probs / probs.sum(-1, keepdim=True)
        super().__init__(probs.shape[:-1], probs.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = []) -> Tensor:
        sizes = self._extend_shape(shape)
        rows = self.probs.detach().expand(sizes).reshape([-1, sizes[-1]])
        draws = paddle.multinomial(rows, self.total_count, replacement=True)
        zeros, ones = _C.full(rows.shape, 0, int64, rows), _C.full(draws.shape, 1, int64, rows)
        return like(rows, _C.put_along_axis(zeros, draws, ones, 1, True)).reshape(sizes)

    def log_prob(self, value: Values) -> Tensor:
        k = wide(like(self.probs, value))
        terms = xlogy(k, wide(self.probs)) - _log_factorial(k)
        return like(self.probs, _log_factorial(k.sum(-1)) + terms.sum(-1))

    def entropy(self) -> Tensor:
        n, p = self.total_count, wide(self.probs)
        terms = Binomial(n, p)._expect(_log_factorial) - n * xlogy(p, p)
        return like(self.probs, terms.sum(-1) - math.lgamma(n + 1))
