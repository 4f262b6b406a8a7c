"""Gradient clipping: rules to give an optimizer, and functions that clip in place."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

from paddle import _C
from paddle._C import Tensor
from paddle.autograd.row_gradients import stored_values
from paddle.framework.dtype import float64
from paddle.tensor._support import widened

ParamsGrads = Iterable[tuple[Tensor, Tensor | None]]


def _stacked(scalars: list[Tensor]) -> Tensor:
    if len({scalar.dtype for scalar in scalars}) > 1:
        scalars = [_C.cast(scalar, float64) for scalar in scalars]
    return _C.stack(scalars, 0)


def _euclidean_norm(grads: Sequence[Tensor]) -> Tensor:
    squares = [_C.sum(_C.square(widened(grad)), (), False) for grad in grads]
    return _C.sqrt(_C.sum(_stacked(squares), (), False))


def _shrink_factor(grads: Sequence[Tensor], limit: float) -> Tensor:
    """The factor, at most 1, that brings the joint norm of `grads` within `limit`."""
    norm = _euclidean_norm(grads)
    return _C.where(norm <= limit, 1.0, limit / norm)


def scaled(grad: Tensor, factor: Tensor) -> Tensor:
    """`grad * factor`, in the dtype of `grad`."""
    wide = widened(grad)
    return _C.cast(wide * _C.cast(factor, wide.dtype), grad.dtype)


def needs_clip(param: Tensor) -> bool:
    return getattr(param, "need_clip", True)


def _map_clippable(
    params_grads: ParamsGrads, clip: Callable[[Tensor], Tensor]
) -> list[tuple[Tensor, Tensor]]:
    return [(p, clip(g) if needs_clip(p) else g) for p, g in params_grads if g is not None]


def _norm_limit(owner: object, clip_norm: float) -> float:
    if not float(clip_norm) >= 0:
        raise ValueError(f"{type(owner).__name__}: clip_norm must be >= 0, but got {clip_norm}")
    return float(clip_norm)


class ClipGradBase:
    """Maps (parameter, gradient) pairs to clipped pairs, and drops those with no gradient."""

    def __call__(self, params_grads: ParamsGrads) -> list[tuple[Tensor, Tensor]]:
        return self._dygraph_clip(params_grads)

    def _dygraph_clip(self, params_grads: ParamsGrads) -> list[tuple[Tensor, Tensor]]:
        raise NotImplementedError(f"{type(self).__name__} must define _dygraph_clip")


class ClipGradByValue(ClipGradBase):
    """Limits each element to [min, max]; `min` is `-max` unless given."""

    def __init__(self, max: float, min: float | None = None) -> None:
        self.max = float(max)
        self.min = -self.max if min is None else float(min)
        if not self.min <= self.max:
            raise AssertionError(f"ClipGradByValue: min {self.min} is above max {self.max}")

    def __str__(self) -> str:
        return f"ClipGradByValue(max={self.max}, min={self.min})"

    def _dygraph_clip(self, params_grads: ParamsGrads) -> list[tuple[Tensor, Tensor]]:
        return _map_clippable(params_grads, lambda grad: _C.clip(grad, self.min, self.max))


class ClipGradByNorm(ClipGradBase):
    """Shrinks each gradient on its own to an L2 norm of at most `clip_norm`."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = _norm_limit(self, clip_norm)

    def __str__(self) -> str:
        return f"ClipGradByNorm(clip_norm={self.clip_norm})"

    def _dygraph_clip(self, params_grads: ParamsGrads) -> list[tuple[Tensor, Tensor]]:
        return _map_clippable(
            params_grads, lambda grad: scaled(grad, _shrink_factor([grad], self.clip_norm))
        )


class ClipGradByGlobalNorm(ClipGradBase):
    """Shrinks all gradients by one factor, to a joint L2 norm of at most `clip_norm`."""

    def __init__(
        self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False
    ) -> None:
        self.clip_norm = _norm_limit(self, clip_norm)
        self.group_name = group_name
        self.auto_skip_clip = auto_skip_clip

    def __str__(self) -> str:
        return f"ClipGradByGlobalNorm(clip_norm={self.clip_norm})"

    def _factor(self, grads: Sequence[Tensor]) -> Tensor:
        return _shrink_factor(grads, self.clip_norm)

    def _dygraph_clip(self, params_grads: ParamsGrads) -> list[tuple[Tensor, Tensor]]:
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        counted = [grad for param, grad in pairs if needs_clip(param)]
        if not counted:
            return pairs
        factor = self._factor(counted)
        return _map_clippable(pairs, lambda grad: scaled(grad, factor))


def keeps_zeros(clip: ClipGradBase | None) -> bool:
    """Whether the rule is known to ignore the zeros of a gradient, and to leave them zeros."""
    if type(clip) is ClipGradByValue:
        return clip.min <= 0 <= clip.max
    return clip is None or type(clip) in (ClipGradByNorm, ClipGradByGlobalNorm)


def _grads_of(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    distinct = [parameters] if isinstance(parameters, Tensor) else dict.fromkeys(parameters)
    return [grad.detach() for param in distinct if (grad := stored_values(param)) is not None]


def _joint_norm(grads: list[Tensor], order: float) -> Tensor:
    """The norm of the gradients' norms."""
    if order == 2:
        return _euclidean_norm(grads)

    def norm(x: Tensor) -> Tensor:
        if order == 0:
            return _C.sum(_C.cast(x != 0, x.dtype), (), False)
        return (_C.sum if order == 1 else _C.max)(_C.abs(x), (), False)

    return norm(_stacked([norm(widened(grad)) for grad in grads]))


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Shrinks the gradients in place to a joint norm of `max_norm`. Returns the norm they had."""
    order = float(norm_type)
    if order not in (0, 1, 2, math.inf):
        raise ValueError(f"clip_grad_norm_: norm_type must be 0, 1, 2 or inf, but got {norm_type}")
    grads = [grad for grad in _grads_of(parameters) if grad.size]
    if not grads:
        return _C.full((), 0, _C.get_default_dtype())
    norm = _joint_norm(grads, order)
    if error_if_nonfinite and _C.is_captured(norm):
        _C.require(_C.isfinite(norm), f"clip_grad_norm_: the norm of order {order} is not finite")
    elif error_if_nonfinite and not math.isfinite(float(norm)):
        raise RuntimeError(f"clip_grad_norm_: the norm of order {order} is {float(norm)}")
    factor = _C.minimum(float(max_norm) / (norm + 1e-6), 1.0)
    for grad in grads:
        if grad.dtype is factor.dtype:
            _C.multiply_(grad, factor)
        else:
            _C.assign_(grad, scaled(grad, factor))
    return norm


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    """Limits each element of the gradients to [-clip_value, clip_value], in place."""
    limit = float(clip_value)
    if not limit >= 0:
        raise ValueError(f"clip_grad_value_: clip_value must be >= 0, but got {clip_value}")
    for grad in _grads_of(parameters):
        _C.clip_(grad, -limit, limit)
