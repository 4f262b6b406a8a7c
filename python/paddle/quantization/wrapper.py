"""Puts a quanter beside a layer that has no quantized form."""

from __future__ import annotations

from typing import Any

from paddle import nn
from paddle.nn import quant
from paddle.nn.layer.layers import Layer
from paddle.nn.layer.norm import _RunningStatistics
from paddle.nn.quant._wrapper import Wrapper
from paddle.quantization.base_quanter import BaseQuanter

# Several layers tend to read the results of these, and one rounding serves them all.
_JOINS = (quant.add, quant.subtract, quant.multiply, quant.divide, quant.concat)
_MAX_POOLS = (nn.MaxPool1D, nn.MaxPool2D, nn.MaxPool3D)


class ObserveWrapper(Wrapper):
    """Passes the first input of `observed`, or else its result, through `observer`."""

    _inner_name, _quanter_name = "_observed", "_observer"

    def __init__(self, observer: BaseQuanter, observed: Layer, observe_input: bool = True) -> None:
        super().__init__()
        self._observer, self._observed, self._observe_input = observer, observed, observe_input

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._observe_input:
            return self._observed(*map(self._watched, inputs[:1]), *inputs[1:], **kwargs)
        return self._watched(self._observed(*inputs, **kwargs))


def wrap(layer: Layer, observer: BaseQuanter, is_chosen: bool) -> ObserveWrapper:
    """Unless the config chose this very layer, rounds only where that saves work. A rounding
    between a product and its batch norm or activation would cost both speed and accuracy."""
    if isinstance(layer, _JOINS) or (isinstance(layer, _MAX_POOLS) and not is_chosen):
        return ObserveWrapper(observer, layer, observe_input=False)
    wrapper = ObserveWrapper(
        observer, layer, is_chosen or not isinstance(layer, _RunningStatistics)
    )
    wrapper._rounds = is_chosen
    return wrapper
