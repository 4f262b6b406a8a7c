"""The base classes, and the reinterpretation of batch axes as one event."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.autograd import enable_grad, grad, no_grad
from paddle.distribution._support import Shape, Values, sum_rightmost
from paddle.tensor._support import int_list


class Distribution:
    """A batch of distributions. Samples have the shape `shape + batch_shape + event_shape`."""

    def __init__(self, batch_shape: Shape = (), event_shape: Shape = ()) -> None:
        self._batch_shape, self._event_shape = tuple(batch_shape), tuple(event_shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self._event_shape

    def _lacks(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {what}")

    @property
    def mean(self) -> Tensor:
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        return _C.sqrt(self.variance)

    def sample(self, shape: Shape = []) -> Tensor:
        """Samples without a gradient."""
        with no_grad():
            return self.rsample(shape)

    def rsample(self, shape: Shape = []) -> Tensor:
        """Samples that are differentiable functions of the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        """In nats."""
        raise self._lacks("entropy")

    def log_prob(self, value: Values) -> Tensor:
        """The logarithm of the density or the mass at `value`."""
        raise self._lacks("log_prob")

    def prob(self, value: Values) -> Tensor:
        """The density or the mass at `value`."""
        return _C.exp(self.log_prob(value))

    def _probs(self, value: Values) -> Tensor:
        """The same as `prob`."""
        return self.prob(value)

    probs: Any = _probs  # Several subclasses have a parameter of this name instead.

    def kl_divergence(self, other: Distribution) -> Tensor:
        """KL(self || other)."""
        from paddle.distribution.kl import kl_divergence

        return kl_divergence(self, other)

    def _extend_shape(self, sample_shape: Shape) -> list[int]:
        if not isinstance(sample_shape, (Sequence, Tensor)):
            raise wrong_type(f"{type(self).__name__}.sample", "shape", "a sequence", sample_shape)
        return [*int_list(sample_shape), *self._batch_shape, *self._event_shape]


class ExponentialFamily(Distribution):
    """A subclass that defines `_natural_parameters`, `_log_normalizer` and `_mean_carrier_measure`
    gets its entropy, and its divergence from others of its class, by differentiation."""

    @property
    def _natural_parameters(self) -> Sequence[Tensor]:
        raise self._lacks("_natural_parameters")

    def _log_normalizer(self, *natural: Tensor) -> Tensor:
        raise self._lacks("_log_normalizer")

    @property
    def _mean_carrier_measure(self) -> Tensor | float:
        raise self._lacks("_mean_carrier_measure")

    def _tangent_at(self, point: Sequence[Any]) -> Tensor:
        """The tangent plane of the log normalizer at the natural parameters, read at `point`."""
        with enable_grad():
            natural = [
                x.detach().requires_grad_() if x.stop_gradient else _C.clone(x)
                for x in self._natural_parameters
            ]
            height = self._log_normalizer(*natural)
            slopes: list[Any] = grad(height, natural, create_graph=True)
        for x, slope, target in zip(natural, slopes, point, strict=True):
            rise = slope * (target - x)
            height = height + sum_rightmost(rise, x.ndim - len(self.batch_shape))
        return height

    def entropy(self) -> Tensor:
        return self._tangent_at([0] * len(self._natural_parameters)) - self._mean_carrier_measure


class Independent(Distribution):
    """`base`, with its last `reinterpreted_batch_rank` batch axes counted as one event."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        if not isinstance(base, Distribution):
            raise wrong_type("Independent", "base", "a Distribution", base)
        rank, batch = reinterpreted_batch_rank, base.batch_shape
        if not 0 < rank <= len(batch):
            raise invalid_argument(
                "Independent", f"reinterpreted_batch_rank must be in [1, {len(batch)}], not {rank}"
            )
        self._base, self._reinterpreted_batch_rank = base, rank
        super().__init__(batch[:-rank], batch[-rank:] + base.event_shape)

    @property
    def mean(self) -> Tensor:
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        return self._base.variance

    def sample(self, shape: Shape = []) -> Tensor:
        return self._base.sample(shape)

    def rsample(self, shape: Shape = []) -> Tensor:
        return self._base.rsample(shape)

    def log_prob(self, value: Values) -> Tensor:
        return sum_rightmost(self._base.log_prob(value), self._reinterpreted_batch_rank)

    def entropy(self) -> Tensor:
        return sum_rightmost(self._base.entropy(), self._reinterpreted_batch_rank)
