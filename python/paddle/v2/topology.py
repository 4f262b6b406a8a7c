"""The part of the graph that some layers depend on."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import IO, Any

from paddle._lists import as_list
from paddle.proto.ModelConfig_pb2 import ModelConfig
from paddle.trainer.PyDataProvider2 import InputType
from paddle.v2 import config_base
from paddle.v2._files import binary
from paddle.v2.config_base import Layer, checked

Layers = Layer | Sequence[Layer]


class Topology:
    """A model whose outputs are `layers`. `extra_layers` belong to it too, but are no outputs."""

    def __init__(self, layers: Layers, extra_layers: Layers | None = None) -> None:
        self.layers = as_list(layers)
        pending = self.layers + ([] if extra_layers is None else as_list(extra_layers))
        if not self.layers or not all(isinstance(layer, Layer) for layer in pending):
            raise ValueError(f"Topology: needs a layer or a list of layers, but got {pending}")
        needed = set()
        while pending:
            layer = checked("Topology", pending.pop())
            if layer.name not in needed:
                needed.add(layer.name)
                pending += layer.parents

        graph = config_base.graph
        kept = [layer for name, layer in graph.layers.items() if name in needed]
        used = {name for layer in kept for name in layer.parameters}
        self._parameters = {name: spec for name, spec in graph.parameters.items() if name in used}
        self._data_layers = {layer.name: layer for layer in kept if layer.layer_type == "data"}
        evaluators = [each for each in graph.evaluators if needed.issuperset(each.input_layers)]
        ends = {
            "input_layer_names": list(self._data_layers),
            "output_layer_names": [layer.name for layer in self.layers],
        }
        self._config = ModelConfig(
            type="nn",
            layers=[layer.config for layer in kept],
            parameters=[spec.config for spec in self._parameters.values()],
            evaluators=evaluators,
            **ends,
        )
        self._config.sub_models.add(
            name="root",
            layer_names=[layer.name for layer in kept],
            evaluator_names=[each.name for each in evaluators],
            is_recurrent_layer_group=False,
            **ends,
        )

    def proto(self) -> Any:
        """The `ModelConfig`, with layers and parameters in order of creation."""
        return self._config

    def data_layers(self) -> dict[str, Layer]:
        return dict(self._data_layers)

    def data_type(self) -> list[tuple[str, InputType]]:
        """The name and type of each input, in the default order of a sample's columns."""
        return [(name, layer.data_type) for name, layer in self._data_layers.items()]

    def get_layer(self, name: str) -> Layer | None:
        """The layer of that name, even if it is outside this model."""
        return config_base.graph.layers.get(name)

    def get_layer_proto(self, name: str) -> Any:
        return next((config for config in self._config.layers if config.name == name), None)

    def use_sparse_updater(self) -> bool:
        return any(config.sparse_update for config in self._config.parameters)

    def serialize_for_inference(self, stream: IO[Any]) -> None:
        """Writes what `inference.Inference(fileobj=...)` reads."""
        content = {"protobin": self._config.SerializeToString(), "data_type": self.data_type()}
        binary(stream).write(pickle.dumps(content, 2))
