"""`ImperativePTQ`, which is `PTQ` with quantizers for observers."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import paddle
from paddle._C import Tensor
from paddle.nn.layer.layers import Layer
from paddle.nn.quant._ranges import output_axis
from paddle.quantization.base_observer import BaseObserver
from paddle.quantization.config import QuantConfig
from paddle.quantization.factory import ObserverFactory
from paddle.quantization.imperative.ptq_config import PTQConfig, default_ptq_config
from paddle.quantization.imperative.ptq_quantizer import BaseQuantizer
from paddle.quantization.ptq import PTQ
from paddle.quantization.quantize import converted, require_layer


class _QuantizerLayer(BaseObserver):
    def __init__(self, layer: Layer, quantizer: BaseQuantizer) -> None:
        super().__init__()
        self._source = (layer,)  # A bare layer would become a sublayer.
        self._quantizer = copy.deepcopy(quantizer)

    def forward(self, input: Tensor) -> Tensor:
        self._quantizer.sample_data(self._source[0], (input,))
        return input

    def cal_thresholds(self) -> None:
        self._quantizer.cal_thresholds()

    def scales(self) -> Any:
        return next(iter(self._quantizer.thresholds), None)

    def zero_points(self) -> None:
        return None

    def quant_axis(self) -> int:
        return output_axis(self._source[0])

    def bit_length(self) -> int:
        return self._quantizer.quant_bits


class _QuantizerFactory(ObserverFactory):
    def _get_class(self) -> Any:
        return _QuantizerLayer


class ImperativePTQ:
    """Quantizes a trained model: `quantize` it, run some real batches, and save it."""

    def __init__(self, quant_config: PTQConfig = default_ptq_config) -> None:
        if not isinstance(quant_config, PTQConfig):
            kind = type(quant_config).__name__
            raise AssertionError(f"ImperativePTQ: needs a PTQConfig, but got a {kind}")
        quantizers = quant_config.in_act_quantizer, quant_config.wt_quantizer
        self._ptq = PTQ(QuantConfig(*map(_QuantizerFactory, quantizers)))

    def quantize(
        self, model: Layer, inplace: bool = False, fuse: bool = False, fuse_list: Any = None
    ) -> Layer:
        """The model, or a copy, in eval mode and with observers. Batch norm always joins the
        product before it when the model runs, so `fuse` has nothing left to do."""
        require_layer("ImperativePTQ.quantize", model)
        return self._ptq.quantize((model if inplace else copy.deepcopy(model)).eval(), True)

    def save_quantized_model(
        self, model: Layer, path: str, input_spec: Sequence[Any] | None = None, **config: Any
    ) -> None:
        """Saves the int8 form of the model, as `jit.save` does."""
        paddle.jit.save(converted(model, False, False), path, input_spec, **config)
