"""Which layers are quantized, and by what."""

from __future__ import annotations

from typing import Any, NamedTuple

from paddle import nn
from paddle._errors import wrong_type
from paddle._lists import as_list
from paddle.nn.layer.layers import Layer
from paddle.nn.quant.qat import QuantedConv2D, QuantedLinear
from paddle.nn.quant.stub import QuanterStub, Stub
from paddle.quantization.factory import QuanterFactory

DEFAULT_QAT_LAYER_MAPPINGS: dict[type, type] = {
    Stub: QuanterStub,
    nn.Linear: QuantedLinear,
    nn.Conv2D: QuantedConv2D,
}


class SingleLayerConfig(NamedTuple):
    activation: QuanterFactory | None
    weight: QuanterFactory | None

    def __str__(self) -> str:
        return f"activation: {self.activation}\nweight: {self.weight}"


def _single(op: str, activation: Any, weight: Any) -> SingleLayerConfig:
    for name, factory in (("activation", activation), ("weight", weight)):
        if factory is not None and not isinstance(factory, QuanterFactory):
            raise wrong_type(op, name, "a factory such as AbsmaxObserver(), or None", factory)
    return SingleLayerConfig(activation, weight)


def _each(op: str, name: str, values: Any, kind: Any) -> list[Any]:
    values = as_list(values)
    for value in values:
        if not isinstance(value, kind) or (kind is type and not issubclass(value, Layer)):
            need = "a Layer class" if kind is type else f"a {kind.__name__}"
            raise wrong_type(op, name, f"{need}, or a list of them", value)
    return values


class QuantConfig:
    """The quanters for the activations and the weights of all layers.

    A setting for a layer or its name outranks one for its type, and that outranks what it inherits
    from the layers around it. A layer whose two quanters are None stays as it is.
    """

    def __init__(self, activation: QuanterFactory | None, weight: QuanterFactory | None) -> None:
        config = _single("QuantConfig", activation, weight)
        self._global_config = config if activation or weight else None
        self._by_name: dict[str, SingleLayerConfig] = {}
        self._by_type: dict[type, SingleLayerConfig] = {}
        self._qat_layer_mapping = dict(DEFAULT_QAT_LAYER_MAPPINGS)
        self._customized_leaves: list[type] = []
        self._applied: dict[str, SingleLayerConfig] = {}

    def add_layer_config(
        self,
        layer: Layer | list[Layer],
        activation: QuanterFactory | None = None,
        weight: QuanterFactory | None = None,
    ) -> None:
        """For these layers and those inside them, and so for their copies too."""
        names = [each.full_name() for each in _each("add_layer_config", "layer", layer, Layer)]
        self.add_name_config(names, activation, weight)

    def add_name_config(
        self,
        layer_name: str | list[str],
        activation: QuanterFactory | None = None,
        weight: QuanterFactory | None = None,
    ) -> None:
        """For the layers with this `full_name()`, or at this dotted path in the model."""
        op = "add_name_config"
        names = _each(op, "layer_name", layer_name, str)
        self._by_name |= dict.fromkeys(names, _single(op, activation, weight))

    def add_type_config(
        self,
        layer_type: type[Layer] | list[type[Layer]],
        activation: QuanterFactory | None = None,
        weight: QuanterFactory | None = None,
    ) -> None:
        """For the layers of exactly these classes."""
        op = "add_type_config"
        kinds = _each(op, "layer_type", layer_type, type)
        self._by_type |= dict.fromkeys(kinds, _single(op, activation, weight))

    def add_qat_layer_mapping(self, source: type[Layer], target: type[Layer]) -> None:
        """Has `target(layer, config)` take the place of each `source` layer."""
        _each("add_qat_layer_mapping", "source and target", [source, target], type)
        self._qat_layer_mapping[source] = target

    def add_customized_leaf(self, layer_type: type[Layer]) -> None:
        """Has the input of such a layer rounded, and what is inside it left alone."""
        self._customized_leaves += _each("add_customized_leaf", "layer_type", layer_type, type)

    @property
    def customized_leaves(self) -> list[type]:
        return self._customized_leaves

    @property
    def qat_layer_mappings(self) -> dict[type, type]:
        return self._qat_layer_mapping

    @property
    def default_qat_layer_mapping(self) -> dict[type, type]:
        return DEFAULT_QAT_LAYER_MAPPINGS

    @property
    def global_config(self) -> SingleLayerConfig | None:
        return self._global_config

    def _own_config(self, layer: Layer, path: str) -> SingleLayerConfig | None:
        named = self._by_name.get(layer.full_name()) or self._by_name.get(path)
        return named or self._by_type.get(type(layer))

    def details(self) -> str:
        """The settings, and what each layer got when a model was last quantized."""
        lines = (f"{path}: {a}, {w}\n" for path, (a, w) in self._applied.items())
        return f"{self}{''.join(lines)}"

    def __str__(self) -> str:
        text = f"Global config:\n{self._global_config}\n"
        for title, table in (("type", self._by_type), ("prefix", self._by_name)):
            text += f"Layer {title} config:\n{table}\n" if table else ""
        return text
