"""Layers that prepare a model for quantization, and quantized weights."""

from typing import TYPE_CHECKING

from paddle._lazy import lazy_attributes as _lazy_attributes
from paddle.nn.quant.functional_layers import (
    FloatFunctionalLayer,
    add,
    concat,
    divide,
    flatten,
    matmul,
    multiply,
    reshape,
    subtract,
    transpose,
)
from paddle.nn.quant.quantized_linear import (
    apply_per_channel_scale,
    llm_int8_linear,
    weight_dequantize,
    weight_only_linear,
    weight_quantize,
)

if TYPE_CHECKING:
    from paddle.nn.quant.quant_layers import QuantStub
    from paddle.nn.quant.stub import Stub

__getattr__, __dir__ = _lazy_attributes(
    __name__,
    ["format", "qat", "quant_layers", "stub"],
    {"QuantStub": "paddle.nn.quant.quant_layers", "Stub": "paddle.nn.quant.stub"},
)

__all__ = [
    "FloatFunctionalLayer",
    "QuantStub",
    "Stub",
    "add",
    "apply_per_channel_scale",
    "concat",
    "divide",
    "flatten",
    "llm_int8_linear",
    "matmul",
    "multiply",
    "reshape",
    "subtract",
    "transpose",
    "weight_dequantize",
    "weight_only_linear",
    "weight_quantize",
]
