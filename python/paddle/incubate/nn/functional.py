"""Fused functions, whose work the ordinary ones already fuse."""

from paddle import _C
from paddle._C import Tensor


def fused_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    transpose_weight: bool = False,
    name: str | None = None,
) -> Tensor:
    """`x @ weight + bias`."""
    return _C.linear(x, _C.transpose(weight, (1, 0)) if transpose_weight else weight, bias)
