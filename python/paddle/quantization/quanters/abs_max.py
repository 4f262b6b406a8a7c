"""Fake quantizers whose range follows the largest magnitudes."""

from __future__ import annotations

from typing import Any

from paddle.nn.layer.layers import Layer
from paddle.nn.quant._ranges import MovingRange, PresentRange, statistic, weight_of
from paddle.quantization.base_quanter import BaseQuanter
from paddle.quantization.factory import QuanterFactory


class FakeQuanterWithAbsMaxObserverLayer(MovingRange, BaseQuanter):
    def __init__(
        self,
        layer: Layer | None,
        name: str | None = None,
        moving_rate: float = 0.9,
        bit_length: int = 8,
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        self._start_average(moving_rate, bit_length, dtype, prior=1.0)


class FakeQuanterWithAbsMaxObserver(QuanterFactory):
    """Rounds within a moving average of the largest magnitudes, which is fixed in eval mode."""

    def __init__(
        self,
        moving_rate: float = 0.9,
        bit_length: int = 8,
        dtype: Any = "float32",
        name: str | None = None,
    ) -> None:
        super().__init__(name=name, moving_rate=moving_rate, bit_length=bit_length, dtype=dtype)

    def _get_class(self) -> Any:
        return FakeQuanterWithAbsMaxObserverLayer


class FakeQuanterChannelWiseAbsMaxObserverLayer(PresentRange, BaseQuanter):
    def __init__(self, layer: Layer | None, bit_length: int = 8, dtype: Any = "float32") -> None:
        super().__init__()
        weight, axis = weight_of(self, layer)
        self._start_range(bit_length, axis, None)
        self._scale = statistic(self, weight.shape[axis], 0.0, dtype)


class FakeQuanterChannelWiseAbsMaxObserver(QuanterFactory):
    """Rounds each output channel of a weight within its own largest magnitude."""

    def __init__(self, bit_length: int = 8, dtype: Any = "float32") -> None:
        super().__init__(bit_length=bit_length, dtype=dtype)

    def _get_class(self) -> Any:
        return FakeQuanterChannelWiseAbsMaxObserverLayer
