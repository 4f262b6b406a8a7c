"""Distances as layers."""

from __future__ import annotations

from paddle._aliases import aliases
from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.nn.layer._options import describe
from paddle.nn.layer.layers import Layer


class PairwiseDistance(Layer):
    """The p-norm of x - y + epsilon along the last axis."""

    @aliases(eps="epsilon")
    def __init__(
        self, p: float = 2.0, epsilon: float = 1e-6, keepdim: bool = False, name: str | None = None
    ) -> None:
        super().__init__()
        self.p = p
        self.epsilon = epsilon
        self.keepdim = keepdim
        self.name = name

    @aliases(x1="x", x2="y")
    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return F.pairwise_distance(x, y, self.p, self.epsilon, self.keepdim)

    def extra_repr(self) -> str:
        defaults = {"epsilon": 1e-6, "keepdim": False}
        changed = {key: value for key in defaults if (value := getattr(self, key)) != defaults[key]}
        return describe(p=self.p, **changed, name=self.name)
