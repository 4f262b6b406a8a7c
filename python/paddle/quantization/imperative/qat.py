"""`ImperativeQuantAware`: quantization-aware training by layer type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import nn
from paddle.distributed.fleet.layers.mpu import ColumnParallelLinear, RowParallelLinear
from paddle.nn import quant
from paddle.nn.layer.layers import Layer
from paddle.nn.quant import quant_layers
from paddle.nn.quant._ranges import highest_level
from paddle.nn.quant._wrapper import is_leaf
from paddle.nn.quant.quant_layers import LayerMaker
from paddle.quantization.quantize import converted, require_layer, with_replacements

_QUANTIZED: dict[type, type] = {
    nn.Conv2D: quant_layers.QuantizedConv2D,
    nn.Linear: quant_layers.QuantizedLinear,
    nn.Conv2DTranspose: quant_layers.QuantizedConv2DTranspose,
    ColumnParallelLinear: quant_layers.QuantizedColumnParallelLinear,
    RowParallelLinear: quant_layers.QuantizedRowParallelLinear,
    quant.matmul: quant_layers.QuantizedMatmul,
}
_ARITHMETIC = (quant.add, quant.subtract, quant.multiply, quant.divide)


def _require_one_of(name: str, value: Any, *choices: Any) -> None:
    if value not in choices:
        message = f"{name} must be one of {list(choices)}, but got {value!r}"
        raise AssertionError(f"ImperativeQuantAware: {message}")


class ImperativeQuantAware:
    """Rounds the inputs and weights of the given kinds of layer, unless a layer's `skip_quant` is
    true, and the results of the arithmetic layers in `nn.quant`.

    Batch norm always joins the product before it when the saved model runs, and there is one form
    of file, so `fuse_conv_bn` and `onnx_format` have nothing left to do.
    """

    def __init__(
        self,
        quantizable_layer_type: Sequence[Any] = [
            "Conv2D",
            "Linear",
            "Conv2DTranspose",
            "ColumnParallelLinear",
            "RowParallelLinear",
        ],
        weight_quantize_type: str = "abs_max",
        activation_quantize_type: str = "moving_average_abs_max",
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        fuse_conv_bn: bool = False,
        weight_preprocess_layer: LayerMaker = None,
        act_preprocess_layer: LayerMaker = None,
        weight_quantize_layer: LayerMaker = None,
        act_quantize_layer: LayerMaker = None,
        onnx_format: bool = False,
    ) -> None:
        names = [getattr(kind, "__name__", kind) for kind in quantizable_layer_type]
        for name in names:
            _require_one_of("a layer type", name, *(k.__name__ for k in _QUANTIZED))
        _require_one_of(
            "weight_quantize_type", weight_quantize_type, "abs_max", "channel_wise_abs_max"
        )
        kinds = "moving_average_abs_max", "abs_max"
        _require_one_of("activation_quantize_type", activation_quantize_type, *kinds)
        for bits in (weight_bits, activation_bits):
            highest_level(bits)
        self._kinds = [kind for kind in _QUANTIZED if kind.__name__ in names]
        self._numbers = weight_bits, activation_bits, moving_rate
        self._quanters = (
            weight_quantize_type,
            activation_quantize_type,
            weight_preprocess_layer,
            act_preprocess_layer,
            weight_quantize_layer,
            act_quantize_layer,
        )

    def quantize(self, model: Layer) -> Layer:
        """Puts fake quantizers into the model itself, and returns it."""
        require_layer("ImperativeQuantAware.quantize", model)
        return with_replacements(model, self._replacement)

    def _replacement(self, layer: Layer, _line: Any) -> Layer | None:
        if not is_leaf(layer):
            return None
        if isinstance(layer, _ARITHMETIC):
            return quant_layers.FakeQuantMAOutputScaleLayer(layer, *self._numbers)
        if type(layer) in self._kinds and not getattr(layer, "skip_quant", False):
            layer = _QUANTIZED[type(layer)](layer, *self._numbers, *self._quanters)
        return quant_layers.MAOutputScaleLayer(layer, self._numbers[2])

    def save_quantized_model(
        self, layer: Layer, path: str, input_spec: Sequence[Any] | None = None, **config: Any
    ) -> None:
        """Saves the int8 form of the model, as `jit.save` does."""
        paddle.jit.save(converted(layer, False, False), path, input_spec, **config)
