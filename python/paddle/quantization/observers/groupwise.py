"""An observer for the weights of language models."""

from __future__ import annotations

from typing import Any

from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.nn.layer.layers import Layer
from paddle.quantization.factory import ObserverFactory
from paddle.quantization.observers.abs_max import AbsmaxObserverLayer
from paddle.tensor._support import widened


class GroupWiseWeightObserverLayer(AbsmaxObserverLayer):
    def __init__(self, layer: Layer | None, quant_bits: int = 8, group_size: int = 128) -> None:
        super().__init__(layer, quant_bits)
        self._group_size = group_size

    def _range_of(self, x: Tensor) -> Tensor:
        size = self._group_size
        if x.ndim != 2 or size < 1 or x.shape[0] % size:
            message = f"needs a matrix whose rows make groups of {size}, but got {list(x.shape)}"
            raise invalid_argument("GroupWiseWeightObserver", message)
        return widened(x.detach()).reshape([-1, size, x.shape[1]]).abs().max(axis=1)


class GroupWiseWeightObserver(ObserverFactory):
    """One range for each `group_size` inputs of each output of a linear layer's weight."""

    def __init__(self, quant_bits: int = 8, group_size: int = 128) -> None:
        super().__init__(quant_bits=quant_bits, group_size=group_size)

    def _get_class(self) -> Any:
        return GroupWiseWeightObserverLayer
