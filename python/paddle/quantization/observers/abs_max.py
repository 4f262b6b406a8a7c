"""Observers whose range is the largest magnitude that they have seen."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle.nn.layer.layers import Layer
from paddle.nn.quant._ranges import abs_max, highest_level, weight_of
from paddle.quantization.base_observer import BaseObserver
from paddle.quantization.factory import ObserverFactory


class AbsmaxObserverLayer(BaseObserver):
    _axis: int | None = None

    def __init__(self, layer: Layer | None, quant_bits: int = 8) -> None:
        super().__init__()
        highest_level(quant_bits)
        self._quant_bits = quant_bits
        self._max: Tensor | None = None

    def _range_of(self, x: Tensor) -> Tensor:
        return abs_max(x, self._axis)

    def forward(self, input: Tensor) -> Tensor:
        latest = self._range_of(input)
        self._max = latest if self._max is None else _C.maximum(self._max, latest)
        return input

    def cal_thresholds(self) -> None:
        """The scales are always up to date."""

    def scales(self) -> Tensor | None:
        return self._max

    def zero_points(self) -> Tensor | None:
        return None if self._max is None else paddle.zeros_like(self._max)

    def quant_axis(self) -> int:
        return -1 if self._axis is None else self._axis

    def bit_length(self) -> int:
        return self._quant_bits


class AbsmaxObserver(ObserverFactory):
    """One range for the whole tensor, which clips nothing that was seen."""

    def __init__(self, quant_bits: int = 8) -> None:
        super().__init__(quant_bits=quant_bits)

    def _get_class(self) -> Any:
        return AbsmaxObserverLayer


class AbsMaxChannelWiseWeightObserverLayer(AbsmaxObserverLayer):
    def __init__(self, layer: Layer | None, quant_bits: int = 8) -> None:
        super().__init__(layer, quant_bits)
        self._axis = weight_of(self, layer)[1]


class AbsMaxChannelWiseWeightObserver(AbsmaxObserver):
    """One range for each output channel of a weight."""

    def _get_class(self) -> Any:
        return AbsMaxChannelWiseWeightObserverLayer
