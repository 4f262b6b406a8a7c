"""The normal distribution and its relatives."""

from __future__ import annotations

import math

import numpy as np

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.autograd import no_grad
from paddle.distribution._support import (
    LOG_TWO_PI,
    Shape,
    Values,
    as_tensors,
    diagonal,
    expanded,
    impossible_where,
    like,
    normal_samples,
    observed,
    parameters,
    require_positive,
    wide,
)
from paddle.distribution.distribution import Distribution
from paddle.distribution.gamma import log_gamma_samples
from paddle.distribution.transform import ExpTransform
from paddle.distribution.transformed_distribution import TransformedDistribution
from paddle.framework.dtype import COMPLEXES
from paddle.tensor._matrices import identity_for
from paddle.tensor._sizes import check, same_sizes
from paddle.tensor._support import require_rank
from paddle.tensor.manipulation import broadcast_shapes
from paddle.tensor.random import _seeded


def _is_complex(value: Values) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_is_complex, value))
    if isinstance(value, np.ndarray):
        return np.iscomplexobj(value)
    return value.dtype in COMPLEXES if isinstance(value, Tensor) else isinstance(value, complex)


def squared_size(x: Tensor) -> Tensor:
    return _C.real(x * _C.conj(x)) if x.dtype in COMPLEXES else _C.square(x)


class Normal(Distribution):
    """With a complex `loc` it is circular, and |scale| is the root mean square distance."""

    def __init__(self, loc: Values, scale: Values, name: str | None = None) -> None:
        # The number of real axes, among which the variance is shared.
        self._axes = 2 if _is_complex(loc) else 1
        if self._axes == 2:
            loc = paddle.as_tensor(loc)
            scale = abs(paddle.as_tensor(scale)) if _is_complex(scale) else scale
            real, imag, self.scale = parameters("Normal", re=loc.real(), im=loc.imag(), scale=scale)
            self.loc = _C.complex(real, imag)
        else:
            self.loc, self.scale = parameters("Normal", loc=loc, scale=scale)
        self.name, self.dtype = name or "Normal", self.loc.dtype
        super().__init__(self.loc.shape)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return _C.square(self.scale)

    @property
    def stddev(self) -> Tensor:
        return self.scale

    def _draw(self, shape: Shape, seed: int) -> Tensor:
        sizes = self._extend_shape(shape)
        if self._axes == 1:
            return self.loc + self.scale * _seeded(seed, normal_samples, sizes, self.scale)
        parts = _seeded(seed, normal_samples, [2, *sizes], self.scale) * self.scale / math.sqrt(2)
        return self.loc + _C.complex(parts[0], parts[1])

    def sample(self, shape: Shape = [], seed: int = 0) -> Tensor:
        """Samples without a gradient. A `seed` other than 0 gives the same ones every time."""
        with no_grad():
            return self._draw(shape, seed)

    def rsample(self, shape: Shape = []) -> Tensor:
        return self._draw(shape, 0)

    def _log_area(self) -> Tensor:
        log_scale = _C.log(self.scale)
        return log_scale + LOG_TWO_PI / 2 if self._axes == 1 else 2 * log_scale + math.log(math.pi)

    def log_prob(self, value: Values) -> Tensor:
        distance = squared_size((like(self.loc, value) - self.loc) / self.scale)
        return distance * (-self._axes / 2) - self._log_area()

    def entropy(self) -> Tensor:
        return self._log_area() + self._axes / 2


class LogNormal(TransformedDistribution):
    """The distribution of exp(X), where X is `Normal(loc, scale)`."""

    def __init__(self, loc: Values, scale: Values) -> None:
        self.loc, self.scale = parameters("LogNormal", loc=loc, scale=scale)
        super().__init__(Normal(self.loc, self.scale), [ExpTransform()])

    @property
    def mean(self) -> Tensor:
        return _C.exp(self.loc + self._base.variance / 2)

    @property
    def variance(self) -> Tensor:
        return _C.expm1(self._base.variance) * _C.square(self.mean)

    def log_prob(self, value: Values) -> Tensor:
        x = observed(self.loc, value)
        return impossible_where(x <= 0, super().log_prob(x))

    def entropy(self) -> Tensor:
        return self._base.entropy() + self.loc


class StudentT(Distribution):
    """Student's t with `df` degrees of freedom, shifted and scaled."""

    def __init__(self, df: Values, loc: Values, scale: Values, name: str | None = None) -> None:
        self.df, self.loc, self.scale = parameters("StudentT", df=df, loc=loc, scale=scale)
        require_positive("StudentT", df=self.df, scale=self.scale)
        self.name = name or "StudentT"
        super().__init__(self.df.shape)

    @property
    def mean(self) -> Tensor:
        return _C.where(self.df > 1, self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        finite = _C.square(self.scale) * self.df / _C.where(self.df > 2, self.df - 2, 1)
        return _C.where(self.df > 1, _C.where(self.df > 2, finite, math.inf), math.nan)

    def rsample(self, shape: Shape = []) -> Tensor:
        sizes, half = self._extend_shape(shape), self.df / 2
        spread = like(half, _C.exp((_C.log(wide(half)) - log_gamma_samples(half, sizes)) / 2))
        return self.loc + self.scale * spread * normal_samples(sizes, half)

    def _log_area(self) -> Tensor:
        df = wide(self.df)
        standard = _C.log(df * math.pi) / 2 + paddle.lgamma(df / 2) - paddle.lgamma((df + 1) / 2)
        return like(self.df, standard) + _C.log(self.scale)

    def log_prob(self, value: Values) -> Tensor:
        z = (like(self.loc, value) - self.loc) / self.scale
        return -(self.df + 1) / 2 * _C.log1p(z * z / self.df) - self._log_area()

    def entropy(self) -> Tensor:
        half = wide(self.df) / 2
        tails = (half + 0.5) * (paddle.digamma(half + 0.5) - paddle.digamma(half))
        return like(self.df, tails) + self._log_area()


def _inverse(factor: Tensor) -> Tensor:
    return _C.triangular_solve(factor, identity_for("MultivariateNormal", factor), False, False)


class MultivariateNormal(Distribution):
    """Takes one of: the covariance, its inverse, or its lower Cholesky factor."""

    def __init__(
        self,
        loc: Values,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
    ) -> None:
        op = "MultivariateNormal"
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        given = {name: matrix for name, matrix in forms.items() if matrix is not None}
        if len(given) != 1:
            raise invalid_argument(op, f"needs one of {list(forms)}, but got {list(given)}")
        (name,), (loc, matrix) = given, as_tensors(op, loc=loc, **given)
        loc = loc if loc.ndim else loc[None]
        require_rank(op, name, matrix, 2)
        size = loc.shape[-1]
        fits = same_sizes(matrix.shape[-2:], [size, size])
        check(op, fits, f"{name} must end in [{size}, {size}]", lambda: list(matrix.shape))

        factor = matrix.tril() if scale_tril is not None else _C.cholesky((matrix + matrix.mT) / 2)
        if precision_matrix is not None:
            root = _inverse(factor)
            factor = _C.cholesky(_C.matmul(root, root, True, False))
        pivots = diagonal(factor)
        check(op, pivots > 0, f"{name} must be positive definite", lambda: "one that is not")
        batch = broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc, self._factor = expanded(loc, [*batch, size]), factor
        super().__init__(batch, [size])

    def _batched(self, matrix: Tensor) -> Tensor:
        return expanded(matrix, [*self.batch_shape, *self.event_shape * 2])

    @property
    def scale_tril(self) -> Tensor:
        return self._batched(self._factor)

    @property
    def covariance_matrix(self) -> Tensor:
        return self._batched(_C.matmul(self._factor, self._factor, False, True))

    @property
    def precision_matrix(self) -> Tensor:
        root = _inverse(self._factor)
        return self._batched(_C.matmul(root, root, True, False))

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return expanded(_C.square(self._factor).sum(-1), self.loc.shape)

    def rsample(self, shape: Shape = []) -> Tensor:
        noise = normal_samples(self._extend_shape(shape), self.loc)
        return self.loc + _C.matmul(noise[..., None, :], self._factor, False, True)[..., 0, :]

    def _whitened_size(self, rows: Tensor) -> Tensor:
        """The sum over the rows of their squared Mahalanobis lengths."""
        whitened = _C.matmul(rows, _inverse(self._factor), False, True)
        return _C.square(whitened).sum([-2, -1])

    def _log_area(self) -> Tensor:
        log_det = _C.log(diagonal(self._factor)).sum(-1)
        return expanded(log_det, self.batch_shape) + self.event_shape[0] * LOG_TWO_PI / 2

    def log_prob(self, value: Values) -> Tensor:
        offset = like(self.loc, value) - self.loc
        return self._whitened_size(offset[..., None, :]) / -2 - self._log_area()

    def entropy(self) -> Tensor:
        return self._log_area() + self.event_shape[0] / 2
