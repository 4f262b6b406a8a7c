"""Functions of random variables, with their inverses and the volume that they change."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Sequence
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle.distribution import constraint, variable
from paddle.distribution._support import Shape, expanded, like, sum_rightmost
from paddle.distribution.distribution import Distribution
from paddle.tensor._sizes import check, same_sizes
from paddle.tensor._support import require_rank, require_tensor
from paddle.tensor.manipulation import broadcast_shapes


class Type(enum.Enum):
    BIJECTION = "bijection"
    INJECTION = "injection"
    SURJECTION = "surjection"
    OTHER = "other"


class Transform:
    """A subclass defines `_forward`, `_inverse` and one of the two `_*_log_det_jacobian`."""

    _type = Type.INJECTION
    _domain: variable.Variable = variable.real
    _codomain: variable.Variable = variable.real

    def _is_injective(self) -> bool:
        return self._type in (Type.BIJECTION, Type.INJECTION)

    def __call__(self, input: Any) -> Any:
        """Transforms a tensor or a distribution. With a transform, gives the chain of the two."""
        if isinstance(input, Distribution):
            from paddle.distribution.transformed_distribution import TransformedDistribution

            return TransformedDistribution(input, [self])
        return (
            ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)
        )

    def forward(self, x: Tensor) -> Tensor:
        """The function at `x`."""
        require_rank(type(self).__name__, "x", x, self._domain.event_rank)
        return self._forward(x)

    def inverse(self, y: Tensor) -> Tensor:
        """The `x` that gives `y`."""
        require_rank(type(self).__name__, "y", y, self._codomain.event_rank)
        return self._inverse(y)

    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        """log |det dy/dx| for each event."""
        require_rank(type(self).__name__, "x", x, self._domain.event_rank)
        if not self._is_injective():
            raise NotImplementedError(f"{type(self).__name__} is not one-to-one")
        if hasattr(self, "_forward_log_det_jacobian"):
            return self._forward_log_det_jacobian(x)
        if hasattr(self, "_inverse_log_det_jacobian"):
            return -self._inverse_log_det_jacobian(self._forward(x))
        raise NotImplementedError(f"{type(self).__name__} defines no log-determinant")

    def inverse_log_det_jacobian(self, y: Tensor) -> Tensor:
        """log |det dx/dy| for each event."""
        require_rank(type(self).__name__, "y", y, self._codomain.event_rank)
        if hasattr(self, "_inverse_log_det_jacobian"):
            return self._inverse_log_det_jacobian(y)
        return -self.forward_log_det_jacobian(self._inverse(y))

    def forward_shape(self, shape: Shape) -> Shape:
        """The shape of the result for an input of this shape."""
        return self._forward_shape(self._checked(shape))

    def inverse_shape(self, shape: Shape) -> Shape:
        """The shape of the inverse for a result of this shape."""
        return self._inverse_shape(self._checked(shape))

    def _checked(self, shape: Shape) -> Shape:
        if not isinstance(shape, Sequence):
            raise wrong_type(type(self).__name__, "shape", "a sequence", shape)
        return shape

    def _forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _forward")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define _inverse")

    def _forward_shape(self, shape: Shape) -> Shape:
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        return shape


def log_det(transform: Transform, x: Tensor, event_rank: int) -> Tensor:
    """The log-determinant for events of this rank, which is at least the transform's own."""
    own_rank = transform._domain.event_rank
    each = transform.forward_log_det_jacobian(x)
    shape = broadcast_shapes(each.shape, x.shape[: x.ndim - own_rank])
    return sum_rightmost(expanded(each, shape), event_rank - own_rank)


def rank_change(transform: Transform) -> int:
    return transform._codomain.event_rank - transform._domain.event_rank


def _transform_list(op: str, transforms: Sequence[Transform]) -> Sequence[Transform]:
    if not isinstance(transforms, Sequence):
        raise wrong_type(op, "transforms", "a sequence", transforms)
    for transform in transforms:
        if not isinstance(transform, Transform):
            raise wrong_type(op, "each of transforms", "a Transform", transform)
    return transforms


class AbsTransform(Transform):
    """y = |x|. The inverse is the pair (-y, y)."""

    _type, _codomain = Type.SURJECTION, variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return abs(x)

    def _inverse(self, y: Tensor) -> Any:
        return -y, y

    def _inverse_log_det_jacobian(self, y: Tensor) -> Any:
        return like(y, 0), like(y, 0)


class AffineTransform(Transform):
    """y = loc + scale * x."""

    _type = Type.BIJECTION

    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        require_tensor("AffineTransform", "loc", loc)
        require_tensor("AffineTransform", "scale", scale)
        self.loc, self.scale = loc, scale

    def _forward(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _C.log(abs(self.scale))

    def _forward_shape(self, shape: Shape) -> Shape:
        return tuple(broadcast_shapes(shape, self.loc.shape, self.scale.shape))

    _inverse_shape = _forward_shape


class ExpTransform(Transform):
    """y = exp(x)."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return _C.exp(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return _C.log(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return x


class PowerTransform(Transform):
    """y = x ** power, for positive x."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def __init__(self, power: Tensor) -> None:
        require_tensor("PowerTransform", "power", power)
        self.power = power

    def _forward(self, x: Tensor) -> Tensor:
        return x**self.power

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.power)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _C.log(abs(self.power * x ** (self.power - 1)))

    def _forward_shape(self, shape: Shape) -> Shape:
        return tuple(broadcast_shapes(shape, self.power.shape))

    _inverse_shape = _forward_shape


class SigmoidTransform(Transform):
    """y = 1 / (1 + exp(-x))."""

    _type, _codomain = Type.BIJECTION, variable.Variable(False, 0, constraint.Range(0, 1))

    def _forward(self, x: Tensor) -> Tensor:
        return _C.sigmoid(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return _C.log(y) - _C.log1p(-y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _C.log_sigmoid(x) + _C.log_sigmoid(-x)


class TanhTransform(Transform):
    """y = tanh(x)."""

    _type, _codomain = Type.BIJECTION, variable.Variable(False, 0, constraint.Range(-1, 1))

    def _forward(self, x: Tensor) -> Tensor:
        return _C.tanh(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return _C.atanh(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return 2 * (math.log(2) - x + _C.log_sigmoid(2 * x))


class SoftmaxTransform(Transform):
    """y = softmax(x) along the last axis. The inverse, log(y), is one of many."""

    _type = Type.OTHER
    _domain, _codomain = variable.Real(1), variable.Variable(False, 1, constraint.simplex)

    def _forward(self, x: Tensor) -> Tensor:
        return _C.softmax(x, -1)

    def _inverse(self, y: Tensor) -> Tensor:
        return _C.log(y)


class StickBreakingTransform(Transform):
    """From n reals to n + 1 shares of 1: each takes a part of the rest, and zeros share alike."""

    _type = Type.BIJECTION
    _domain, _codomain = variable.Real(1), variable.Variable(False, 1, constraint.simplex)

    def _offsets(self, x: Tensor) -> Tensor:
        count = x.shape[-1]
        return _C.log(like(x, count - _C.iota(count, "int64", x)))

    def _log_shares(self, x: Tensor) -> Tensor:
        logits, lead = x - self._offsets(x), [0] * (x.ndim - 1)
        left = _C.pad(_C.cumsum(_C.log_sigmoid(-logits), -1), [*lead, 1], [*lead, 0], 0)
        return left + _C.pad(_C.log_sigmoid(logits), [*lead, 0], [*lead, 1], 0)

    def _forward(self, x: Tensor) -> Tensor:
        return _C.exp(self._log_shares(x))

    def _inverse(self, y: Tensor) -> Tensor:
        left = _C.cumsum(y[..., 1:].flip(-1), -1).flip(-1)
        return _C.log(y[..., :-1] / left) + self._offsets(left)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._log_shares(x).sum(-1)

    def _resized(self, shape: Shape, change: int) -> Shape:
        if not shape:
            raise invalid_argument("StickBreakingTransform", "the shape needs at least one axis")
        return (*shape[:-1], shape[-1] + change)

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._resized(shape, 1)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._resized(shape, -1)


class ReshapeTransform(Transform):
    """Gives each event another shape."""

    _type = Type.BIJECTION

    def __init__(self, in_event_shape: Shape, out_event_shape: Shape) -> None:
        before, after = tuple(self._checked(in_event_shape)), tuple(self._checked(out_event_shape))
        if math.prod(before) != math.prod(after):
            raise invalid_argument("ReshapeTransform", f"{before} and {after} differ in size")
        self.in_event_shape, self.out_event_shape = before, after
        self._domain, self._codomain = variable.Real(len(before)), variable.Real(len(after))

    def _batch(self, shape: Shape, event: Shape) -> Shape:
        cut = max(len(shape) - len(event), 0)
        fits = same_sizes(list(shape[cut:]), list(event))
        check("ReshapeTransform", fits, f"the shape must end in {event}", lambda: tuple(shape))
        return shape[:cut]

    def _forward_shape(self, shape: Shape) -> Shape:
        return (*self._batch(shape, self.in_event_shape), *self.out_event_shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return (*self._batch(shape, self.out_event_shape), *self.in_event_shape)

    def _forward(self, x: Tensor) -> Tensor:
        return x.reshape(self._forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self._inverse_shape(y.shape))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return _C.full(self._batch(x.shape, self.in_event_shape), 0, x.dtype, x)


class ChainTransform(Transform):
    """Applies the transforms in their order."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        self.transforms = _transform_list("ChainTransform", transforms)
        rank = 0  # The fewest event axes with which every step gets those that it needs.
        for step in reversed(transforms):
            rank = max(rank - rank_change(step), step._domain.event_rank)
        first = transforms[0]._domain if transforms else variable.real
        last = transforms[-1]._codomain if transforms else variable.real
        self._domain = variable.Independent(first, rank - first.event_rank)
        rank += sum(map(rank_change, transforms))
        self._codomain = variable.Independent(last, rank - last.event_rank)

    def _is_injective(self) -> bool:
        return all(step._is_injective() for step in self.transforms)

    def _forward(self, x: Tensor) -> Tensor:
        for step in self.transforms:
            x = step.forward(x)
        return x

    def _inverse(self, y: Tensor) -> Tensor:
        for step in reversed(self.transforms):
            y = step.inverse(y)
        return y

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        total, rank = like(x, 0), self._domain.event_rank
        for step in self.transforms:
            total = total + log_det(step, x, rank)
            x, rank = step.forward(x), rank + rank_change(step)
        return total

    def _forward_shape(self, shape: Shape) -> Shape:
        for step in self.transforms:
            shape = step.forward_shape(shape)
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        for step in reversed(self.transforms):
            shape = step.inverse_shape(shape)
        return shape


class IndependentTransform(ChainTransform):
    """`base`, with `reinterpreted_batch_rank` more axes in each event."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        if not isinstance(base, Transform):
            raise wrong_type("IndependentTransform", "base", "a Transform", base)
        if (rank := reinterpreted_batch_rank) < 1:
            raise invalid_argument(
                "IndependentTransform", f"reinterpreted_batch_rank must be positive, not {rank}"
            )
        super().__init__([base])
        self._domain = variable.Independent(base._domain, rank)
        self._codomain = variable.Independent(base._codomain, rank)


class StackTransform(Transform):
    """Applies one elementwise transform to each slice along `axis`."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        if not _transform_list("StackTransform", transforms):
            raise TypeError("StackTransform: needs at least one transform")
        if not isinstance(axis, int):
            raise wrong_type("StackTransform", "axis", "an int", axis)
        self.transforms, self.axis = transforms, axis

    def _is_injective(self) -> bool:
        return all(part._is_injective() for part in self.transforms)

    def _each(self, x: Tensor, apply: Callable[[Transform, Tensor], Tensor]) -> Tensor:
        slices = _C.unbind(x, self.axis)
        if len(slices) != (count := len(self.transforms)):
            raise invalid_argument(
                "StackTransform", f"axis {self.axis} of {list(x.shape)} must have size {count}"
            )
        return _C.stack(list(map(apply, self.transforms, slices)), self.axis)

    def _forward(self, x: Tensor) -> Tensor:
        return self._each(x, lambda part, row: part.forward(row))

    def _inverse(self, y: Tensor) -> Tensor:
        return self._each(y, lambda part, row: part.inverse(row))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        if any(part._domain.event_rank for part in self.transforms):
            raise NotImplementedError("StackTransform: a log-determinant needs elementwise parts")
        return self._each(x, lambda part, row: log_det(part, row, 0))
