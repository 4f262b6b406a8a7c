"""What the families of losses share."""

from __future__ import annotations

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula
from paddle.tensor._support import require_choice

REDUCTIONS = ("mean", "sum", "none")


def reduce_losses(op: str, losses: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    """With `weights`, "mean" is the weighted mean, or 0 if they sum to 0."""
    return reduce_weighted(op, losses if weights is None else losses * weights, reduction, weights)


def reduce_weighted(op: str, losses: Tensor, reduction: str, weights: Tensor | None) -> Tensor:
    """`reduce_losses`, for losses that are already multiplied by their weights."""
    if reduction == "none":
        return losses
    if reduction == "sum":
        return _C.sum(losses, (), False)
    if reduction != "mean":
        require_choice(op, "reduction", reduction, *REDUCTIONS)
    if weights is None:
        return _C.mean(losses, (), False)
    return _weighted_mean(_C.sum(losses, (), False), _C.sum(weights, (), False))


@formula
def _weighted_mean(total: Term, weight: Term) -> Term:
    return total / T.where(weight == 0, 1, weight)


def reduce_like(op: str, losses: Tensor, reduction: str, input: Tensor) -> Tensor:
    """Reduces losses that were computed in a wider dtype than that of `input`."""
    return _C.cast(reduce_losses(op, losses, reduction), input.dtype)


def pick(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    """The entry of each sample's class, where `indices` lacks the class axis."""
    return _C.squeeze(_C.take_along_axis(x, _C.unsqueeze(indices, (axis,)), axis), (axis,))


def with_gradient_scaled(x: Tensor, factor: Tensor | float) -> Tensor:
    """The values of `x`, through which `factor` times the gradient flows."""
    fixed = x.detach()
    return fixed + _C.where(_C.isfinite(fixed), x - fixed, 0) * factor
