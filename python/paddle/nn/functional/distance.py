"""Distances between vectors."""

from __future__ import annotations

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle.nn.functional._arguments import require_floats
from paddle.tensor._support import narrowed, require_tensor, widened
from paddle.tensor.linalg import vector_norm


@aliases(x1="x", x2="y", eps="epsilon")
def pairwise_distance(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    epsilon: float = 1e-6,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """The p-norm of x - y + epsilon along the last axis."""
    require_floats("pairwise_distance", "x", x)
    require_tensor("pairwise_distance", "y", y)
    return narrowed(vector_norm(_C.subtract(widened(x), y) + epsilon, p, -1, keepdim), x)
