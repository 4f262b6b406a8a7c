"""The fake quantizers and layers that `ImperativeQuantAware` builds a model from.

With `reduce_type="max"`, a range is the largest over all the processes of a job.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle.nn import functional as F
from paddle.nn.layer.layers import Layer
from paddle.nn.quant._products import QuantedProduct, through
from paddle.nn.quant._ranges import (
    INITIAL_RANGE,
    MovingRange,
    PresentRange,
    output_axis,
    statistic,
)
from paddle.nn.quant._wrapper import Wrapper
from paddle.nn.quant.format import Conversion, ConvertibleQuantedLayer
from paddle.tensor._support import require_choice

__all__ = [
    "FakeQuantAbsMax",
    "FakeQuantChannelWiseAbsMax",
    "FakeQuantMAOutputScaleLayer",
    "FakeQuantMovingAverageAbsMax",
    "MAOutputScaleLayer",
    "MovingAverageAbsMaxScale",
    "QuantStub",
    "QuantizedColumnParallelLinear",
    "QuantizedConv2D",
    "QuantizedConv2DTranspose",
    "QuantizedLinear",
    "QuantizedMatmul",
    "QuantizedRowParallelLinear",
]

LayerMaker = Callable[[], Layer] | None


class FakeQuantAbsMax(PresentRange):
    """Rounds each input within its own largest magnitude, which it keeps if that is a weight."""

    def __init__(
        self,
        name: str | None = None,
        quant_bits: int = 8,
        dtype: Any = "float32",
        quant_on_weight: bool = False,
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._start_range(quant_bits, None, reduce_type)
        self._scale = statistic(self, 1, INITIAL_RANGE, dtype) if quant_on_weight else None


class FakeQuantChannelWiseAbsMax(PresentRange):
    """Rounds each of a weight's `channel_num` slices within its own largest magnitude."""

    def __init__(
        self,
        name: str | None = None,
        channel_num: int | None = None,
        quant_bits: int = 8,
        quant_axis: int = 0,
        dtype: Any = "float32",
        quant_on_weight: bool = False,
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        if not quant_on_weight or channel_num is None:
            raise AssertionError(
                "FakeQuantChannelWiseAbsMax: is for weights, so it needs quant_on_weight=True and "
                f"channel_num, but got {quant_on_weight} and {channel_num}"
            )
        self._start_range(quant_bits, quant_axis, reduce_type)
        self._scale = statistic(self, channel_num, 0.0, dtype)


class FakeQuantMovingAverageAbsMax(MovingRange):
    """Rounds within a moving average of the largest magnitudes, which is fixed in eval mode."""

    def __init__(
        self,
        name: str | None = None,
        moving_rate: float = 0.9,
        quant_bits: int = 8,
        dtype: Any = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._start_average(moving_rate, quant_bits, dtype, 1.0, reduce_type)


class MovingAverageAbsMaxScale(MovingRange):
    """Keeps that average, and rounds nothing."""

    def __init__(
        self,
        name: str | None = None,
        moving_rate: float = 0.9,
        dtype: Any = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._start_average(moving_rate, 8, dtype, 0.0, reduce_type)

    def forward(self, input: Tensor) -> Tensor:
        return self.observe(input)


QuantStub = MovingAverageAbsMaxScale


def _activation_quanter(kind: str, bits: int, moving_rate: float) -> Layer:
    kinds = "abs_max", "moving_average_abs_max"
    require_choice("quantization", "activation_quantize_type", kind, *kinds)
    if kind == "abs_max":
        return FakeQuantAbsMax(quant_bits=bits)
    return FakeQuantMovingAverageAbsMax(moving_rate=moving_rate, quant_bits=bits)


def _weight_quanter(layer: Layer, kind: str, bits: int, moving_rate: float) -> Layer:
    kinds = "abs_max", "moving_average_abs_max", "channel_wise_abs_max"
    require_choice("quantization", "weight_quantize_type", kind, *kinds)
    if kind == "channel_wise_abs_max":
        axis = output_axis(layer)
        channels = layer.weight.shape[axis]
        return FakeQuantChannelWiseAbsMax(None, channels, bits, axis, quant_on_weight=True)
    if kind == "abs_max":
        return FakeQuantAbsMax(quant_bits=bits, quant_on_weight=True)
    return FakeQuantMovingAverageAbsMax(moving_rate=moving_rate, quant_bits=bits)


class _Quantized(QuantedProduct):
    """The last four arguments are classes: two whose layers run before the quanters, and two whose
    layers take the quanters' place."""

    def __init__(
        self,
        layer: Layer,
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        weight_quantize_type: str = "abs_max",
        activation_quantize_type: str = "abs_max",
        weight_pre_layer: LayerMaker = None,
        act_pre_layer: LayerMaker = None,
        weight_quant_layer: LayerMaker = None,
        act_quant_layer: LayerMaker = None,
    ) -> None:
        super().__init__(layer)
        self._fake_quant_weight = (
            weight_quant_layer()
            if weight_quant_layer
            else _weight_quanter(layer, weight_quantize_type, weight_bits, moving_rate)
        )
        self._fake_quant_input = (
            act_quant_layer()
            if act_quant_layer
            else _activation_quanter(activation_quantize_type, activation_bits, moving_rate)
        )
        self._act_preprocess = act_pre_layer() if act_pre_layer else None
        self._weight_preprocess = weight_pre_layer() if weight_pre_layer else None

    def _operands(self, x: Tensor) -> tuple[Tensor, Tensor]:
        weight = through(self.weight, self._weight_preprocess, self._fake_quant_weight)
        return through(x, self._act_preprocess, self._fake_quant_input), weight

    def weights_to_quanters(self) -> list[tuple[str, str]]:
        return [("weight", "_fake_quant_weight")]

    def activation_quanters(self) -> list[str]:
        return ["_fake_quant_input"]

    def _float_weight(self, name: str) -> Tensor:
        return through(self.weight, self._weight_preprocess)

    def _converted_members(self, conversion: Conversion) -> dict[str, Any]:
        members = super()._converted_members(conversion)
        return members | ({"_weight_preprocess": None} if "weight" in members else {})


class QuantizedConv2D(_Quantized):
    """A `Conv2D` whose input and weight are rounded."""

    def forward(self, input: Tensor) -> Tensor:
        return self._convolve(*self._operands(self._padded(input)))


class QuantizedConv2DTranspose(_Quantized):
    """A `Conv2DTranspose` whose input and weight are rounded."""

    def forward(self, input: Tensor, output_size: Any = None) -> Tensor:
        return F.conv2d_transpose(
            *self._operands(input),
            self.bias,
            self._stride,
            self._padding,
            self.output_padding if output_size is None else 0,
            groups=self._groups,
            dilation=self._dilation,
            output_size=output_size,
            data_format=self._data_format,
        )


class QuantizedLinear(_Quantized):
    """A `Linear` whose input and weight are rounded."""

    def forward(self, input: Tensor) -> Tensor:
        return _C.linear(*self._operands(input), self.bias)


class QuantizedColumnParallelLinear(QuantizedLinear):
    """The same for a `ColumnParallelLinear`, which each rank holds whole."""


class QuantizedRowParallelLinear(QuantizedLinear):
    """The same for a `RowParallelLinear`, which each rank holds whole."""


class QuantizedMatmul(ConvertibleQuantedLayer):
    """A matrix product of two rounded activations. It has no weight, so those options are idle."""

    def __init__(
        self,
        layer: Layer | None = None,
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        weight_quantize_type: str = "abs_max",
        activation_quantize_type: str = "abs_max",
        weight_pre_layer: LayerMaker = None,
        act_pre_layer: LayerMaker = None,
        weight_quant_layer: LayerMaker = None,
        act_quant_layer: LayerMaker = None,
    ) -> None:
        super().__init__()
        settings = activation_quantize_type, activation_bits, moving_rate
        make = act_quant_layer or (lambda: _activation_quanter(*settings))
        self._fake_quant_x, self._fake_quant_y = make(), make()
        self._act_preprocess_x = act_pre_layer() if act_pre_layer else None
        self._act_preprocess_y = act_pre_layer() if act_pre_layer else None

    def forward(
        self,
        x: Tensor,
        y: Tensor,
        transpose_x: bool = False,
        transpose_y: bool = False,
        name: str | None = None,
    ) -> Tensor:
        x = through(x, self._act_preprocess_x, self._fake_quant_x)
        y = through(y, self._act_preprocess_y, self._fake_quant_y)
        return paddle.matmul(x, y, transpose_x, transpose_y)

    def weights_to_quanters(self) -> list[tuple[str, str]]:
        return []

    def activation_quanters(self) -> list[str]:
        return ["_fake_quant_x", "_fake_quant_y"]


class MAOutputScaleLayer(Wrapper):
    """Runs a layer, and keeps a moving average of its result's range."""

    _inner_name, _quanter_name, _rounds = "_layer", "_ma_output_scale", False

    def __init__(
        self,
        layer: Layer | None = None,
        moving_rate: float = 0.9,
        name: str | None = None,
        dtype: Any = "float32",
        reduce_type: str | None = None,
    ) -> None:
        super().__init__()
        self._layer = layer
        self._ma_output_scale = MovingAverageAbsMaxScale(name, moving_rate, dtype, reduce_type)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        assert self._layer is not None, "MAOutputScaleLayer: has no layer to run"
        return self._watched(self._layer(*inputs, **kwargs))


class FakeQuantMAOutputScaleLayer(Wrapper):
    """Runs a layer, and rounds its result within a moving average of its range."""

    _inner_name, _quanter_name = "_layer", "_fake_quant_output"

    def __init__(
        self,
        layer: Layer,
        weight_bits: int = 8,
        activation_bits: int = 8,
        moving_rate: float = 0.9,
        name: str | None = None,
        reduce_type: str | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self._layer = layer
        self._fake_quant_output = FakeQuantMovingAverageAbsMax(
            name, moving_rate, activation_bits, reduce_type=reduce_type
        )

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self._watched(self._layer(*inputs, **kwargs))
