"""The base of the layers that put a quanter beside another layer."""

from __future__ import annotations

from typing import Any

from paddle.nn.layer.container import LayerDict, LayerList, ParameterDict, ParameterList, Sequential
from paddle.nn.layer.layers import Layer
from paddle.nn.layer.rnn import RNNCellBase
from paddle.nn.quant._ranges import is_real
from paddle.nn.quant.format import Conversion, ConvertibleQuantedLayer

# Their owners index them or look inside them, rather than call them.
_NEVER_WRAPPED = (LayerDict, LayerList, ParameterDict, ParameterList, RNNCellBase, Sequential)


def is_leaf(layer: Layer) -> bool:
    return not layer._sub_layers and not isinstance(layer, _NEVER_WRAPPED)


class Wrapper(ConvertibleQuantedLayer):
    """Attributes that it lacks are those of the layer inside, so tied weights keep working."""

    _inner_name: str
    _quanter_name: str
    _rounds = True  # or else the quanter only learns the range

    def __getattr__(self, name: str) -> Any:
        inner = vars(self).get(self._inner_name)
        if inner is not None and not name.startswith("__") and hasattr(inner, name):
            return getattr(inner, name)
        return super().__getattr__(name)

    def _watched(self, value: Any) -> Any:
        quanter = getattr(self, self._quanter_name)
        if quanter is None or not is_real(value):
            return value
        return quanter(value) if self._rounds else quanter.observe(value)

    def weights_to_quanters(self) -> list[tuple[str, str]]:
        return []

    def activation_quanters(self) -> list[str]:
        return [self._quanter_name]

    def _converted_members(self, conversion: Conversion) -> dict[str, Any]:
        name = self._quanter_name
        return {name: conversion.activation(getattr(self, name), self._rounds)}
