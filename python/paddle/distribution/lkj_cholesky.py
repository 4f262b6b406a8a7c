"""Random correlation matrices, after Lewandowski, Kurowicka and Joe (2009)."""

from __future__ import annotations

import math

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.autograd import no_grad
from paddle.distribution._support import (
    Shape,
    Values,
    diagonal,
    like,
    normal_samples,
    observed,
    parameters,
    require_positive,
    wide,
)
from paddle.distribution.distribution import Distribution
from paddle.distribution.gamma import Beta
from paddle.framework.dtype import float64
from paddle.tensor._support import require_choice


class LKJCholesky(Distribution):
    """The Cholesky factor of a correlation matrix R of density ~ det(R)^(concentration - 1)."""

    def __init__(
        self, dim: int = 2, concentration: Values = 1.0, sample_method: str = "onion"
    ) -> None:
        op = "LKJCholesky"
        if not isinstance(dim, int):
            raise wrong_type(op, "dim", "an int", dim)
        if dim < 2:
            raise invalid_argument(op, f"dim must be at least 2, but got {dim}")
        require_choice(op, "sample_method", sample_method, "onion", "cvine")
        (self.concentration,) = parameters(op, concentration=concentration)
        require_positive(op, concentration=self.concentration)
        self.dim, self.sample_method = dim, sample_method
        super().__init__(self.concentration.shape, (dim, dim))

    def _levels(self) -> tuple[Tensor, Tensor]:
        """The numbers of the rows, and for each the concentration of the rows from there on."""
        rows = _C.iota(self.dim, float64, self.concentration)
        return rows, wide(self.concentration)[..., None] + (self.dim - 1 - rows) / 2

    def _onion(self, shape: Shape) -> Tensor:
        """Each row is a point in the unit ball, completed to length 1 by its diagonal entry."""
        rows, levels = self._levels()
        pivots = _C.where(rows == 0, 1, Beta(levels, rows.clip(1) / 2).sample(shape))
        noise = normal_samples(self._extend_shape(shape), rows).tril(-1)
        lengths = _C.where(rows == 0, 1, _C.square(noise).sum(-1))
        return noise * _C.sqrt((1 - pivots) / lengths)[..., None] + _C.sqrt(pivots).diag_embed()

    def _vine(self, shape: Shape) -> Tensor:
        """Each entry takes its partial correlation's share of the length that its row has left."""
        rows, levels = self._levels()
        columns = _C.where(rows == self.dim - 1, 1, levels - 0.5)[..., None, :]
        columns = columns.expand([*self.batch_shape, *self.event_shape])
        share = Beta(columns, columns).sample(shape)
        used = _C.log(4 * share * (1 - share)).tril(-1)
        partial = (2 * share - 1).tril(-1) + like(share, rows[:, None] == rows)
        return partial * _C.exp((_C.cumsum(used, -1) - used) / 2)

    def sample(self, sample_shape: Shape = []) -> Tensor:
        draw = self._onion if self.sample_method == "onion" else self._vine
        with no_grad():
            return like(self.concentration, draw(sample_shape))

    def log_prob(self, value: Values) -> Tensor:
        rows, levels = self._levels()
        gammas = paddle.lgamma(levels)
        log_area = rows * math.log(math.pi) / 2 + gammas - gammas[..., :1]
        x = observed(self.concentration, value)
        log_pivots = _C.log(diagonal(wide(x)))
        terms = (2 * levels - 2) * log_pivots - log_area
        return like(x, terms[..., 1:].sum(-1))
