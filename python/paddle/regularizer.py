"""Penalties on parameters, which optimizers add to the gradients."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._C import Tensor

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    def __call__(self, param: Tensor, grad: Tensor, block: Any) -> Tensor:
        """The gradient of the penalty on `param`."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class _ScaledDecay(WeightDecayRegularizer):
    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def __str__(self) -> str:
        return f"{type(self).__name__}, coeff={self._coeff:f}"


class L1Decay(_ScaledDecay):
    """The penalty `coeff * sum(abs(param))`."""

    def __call__(self, param: Tensor, grad: Tensor, block: Any) -> Tensor:
        return _C.sign(param.detach()) * self._coeff


class L2Decay(_ScaledDecay):
    """The penalty `coeff / 2 * sum(param ** 2)`."""

    def __call__(self, param: Tensor, grad: Tensor, block: Any) -> Tensor:
        return param.detach() * self._coeff
