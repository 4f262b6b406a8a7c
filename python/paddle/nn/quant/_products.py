"""What quantized convolutions and linear layers share."""

from __future__ import annotations

from typing import Any

from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.nn import functional as F
from paddle.nn.layer.layers import Layer
from paddle.nn.quant.format import ConvertibleQuantedLayer

_SETTINGS = ("_stride", "_padding", "_padding_mode", "_dilation", "_groups", "_data_format")


def through(x: Tensor, *layers: Layer | None) -> Tensor:
    for layer in layers:
        x = x if layer is None else layer(x)
    return x


class QuantedProduct(ConvertibleQuantedLayer):
    """Takes over the parameters, settings and hooks of a float layer."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        if "weight" not in layer._parameters:
            message = f"the weight of {layer.full_name()} is computed, as by weight_norm; undo that"
            raise invalid_argument(type(self).__name__, message)
        self.weight, self.bias, self.training = layer.weight, layer.bias, layer.training
        self._forward_pre_hooks = layer._forward_pre_hooks
        self._forward_post_hooks = layer._forward_post_hooks
        kept = (*_SETTINGS, "output_padding", "name")
        vars(self).update({name: value for name, value in vars(layer).items() if name in kept})

    def _padded(self, x: Tensor) -> Tensor:
        """Padding that repeats the image comes first, so the rounding is next to the product."""
        if self._padding_mode == "zeros":
            return x
        return F.pad(x, [self._padding] * 4, self._padding_mode, data_format=self._data_format)

    def _convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        padding: Any = self._padding if self._padding_mode == "zeros" else 0
        settings = self._stride, padding, self._dilation, self._groups, self._data_format
        return F.conv2d(x, weight, self.bias, *settings)


class ConfiguredProduct(QuantedProduct):
    """One whose quanters come from a `QuantConfig`."""

    def __init__(self, layer: Layer, q_config: Any) -> None:
        super().__init__(layer)
        self.weight_quanter = q_config.weight and q_config.weight._instance(layer)
        self.activation_quanter = q_config.activation and q_config.activation._instance(layer)

    def weights_to_quanters(self) -> list[tuple[str, str]]:
        return [("weight", "weight_quanter")]

    def activation_quanters(self) -> list[str]:
        return ["activation_quanter"]
