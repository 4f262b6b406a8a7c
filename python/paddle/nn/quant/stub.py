"""Marks a tensor for quantization where no layer would."""

from __future__ import annotations

from typing import Any

from paddle._C import Tensor
from paddle.nn.layer.layers import Layer
from paddle.nn.quant.format import ConvertibleQuantedLayer


class Stub(Layer):
    """Does nothing until the model is quantized. Then `observer`, or else the configured quanter
    for activations, takes its place."""

    def __init__(self, observer: Any = None) -> None:
        super().__init__()
        self._observer = observer

    def forward(self, input: Tensor) -> Tensor:
        return input


class QuanterStub(ConvertibleQuantedLayer):
    """A `Stub` in a quantized model."""

    def __init__(self, layer: Stub, q_config: Any) -> None:
        super().__init__()
        factory = layer._observer or q_config.activation
        self._observer = factory and factory._instance(layer)

    def forward(self, input: Tensor) -> Tensor:
        return input if self._observer is None else self._observer(input)

    def weights_to_quanters(self) -> list[tuple[str, str]]:
        return []

    def activation_quanters(self) -> list[str]:
        return ["_observer"]
