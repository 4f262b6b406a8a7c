"""The distribution of a function of a random variable."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import paddle
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.autograd import no_grad
from paddle.distribution._support import Shape, Values, sum_rightmost
from paddle.distribution.distribution import Distribution
from paddle.distribution.transform import ChainTransform, Transform, log_det, rank_change


class TransformedDistribution(Distribution):
    """Samples of `base`, passed through the transforms in their order."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        op = type(self).__name__
        if not isinstance(base, Distribution):
            raise wrong_type(op, "base", "a Distribution", base)
        chain = ChainTransform(transforms)
        self._base, self._transforms, self._chain = base, transforms, chain
        before = base.batch_shape + base.event_shape
        if len(before) < (needed := chain._domain.event_rank):
            raise invalid_argument(op, f"the transforms need {needed} axes, but base has {before}")
        after = chain.forward_shape(before)
        cut = len(after) - max(needed, len(base.event_shape)) - rank_change(chain)
        super().__init__(after[:cut], after[cut:])
        # Parameters of the transforms may widen the batch, whose members need their own draws.
        self._input_shape = tuple(chain.inverse_shape(after))

    def _draw(self, draw: Callable[[Shape], Tensor], shape: Shape) -> Tensor:
        base, wanted = self._base, self._input_shape
        own = (*base.batch_shape, *base.event_shape)
        own = (1,) * (len(wanted) - len(own)) + own
        wider = [i for i, size in enumerate(own) if isinstance(size, int) and size == 1]
        if not wider:
            return self._chain.forward(draw(shape))
        # The extra draws come as leading axes, and trade places with the axes of size 1.
        lead, copies = len(shape), [wanted[i] for i in wider]
        x = draw([*shape, *copies]).reshape([*shape, *copies, *own])
        for position, axis in enumerate(wider, lead):
            x = x.swapaxes(position, lead + len(wider) + axis)
        return self._chain.forward(x.reshape([*shape, *wanted]))

    def sample(self, shape: Shape = []) -> Tensor:
        with no_grad():
            return self._draw(self._base.sample, shape)

    def rsample(self, shape: Shape = []) -> Tensor:
        return self._draw(self._base.rsample, shape)

    def log_prob(self, value: Values) -> Tensor:
        if not self._chain._is_injective():
            raise NotImplementedError("log_prob: a transform is not one-to-one")
        y, rank = paddle.as_tensor(value), len(self.event_shape)
        stretch: Tensor | int = 0
        for step in reversed(self._transforms):
            y, rank = step.inverse(y), rank - rank_change(step)
            stretch = stretch + log_det(step, y, rank)
        return sum_rightmost(self._base.log_prob(y), rank - len(self._base.event_shape)) - stretch
