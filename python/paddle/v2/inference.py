"""Running a trained model."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import IO, Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.v2._feeder import Feeding
from paddle.v2._files import read_topology
from paddle.v2._network import Forward, Model
from paddle.v2.parameters import Parameters
from paddle.v2.topology import Layers, Topology

__all__ = ["Inference", "infer"]

Fields = str | Sequence[str]


class Inference:
    """A model that is compiled once for many calls of `infer`.

    It ends in `output_layer`, or comes from the file that `serialize_for_inference` wrote.
    """

    def __init__(
        self,
        parameters: Parameters,
        output_layer: Layers | None = None,
        fileobj: IO[Any] | None = None,
    ) -> None:
        if not isinstance(parameters, Parameters):
            raise wrong_type("Inference", "parameters", "a Parameters object", parameters)
        if output_layer is not None:
            topology = Topology(output_layer)
            config, types = topology.proto(), topology.data_type()
        elif fileobj is not None:
            config, types = read_topology(fileobj)
        else:
            raise invalid_argument("Inference", "needs an output_layer or a fileobj")
        self._model = Model("Inference", config, types, parameters)
        self._program = functools.lru_cache(8)(self._compile)

    def infer(self, input: Sequence[Any], field: Fields = "value", feeding: Feeding = None) -> Any:
        """An array with a row for each sample tuple; for several layers or fields, a list.

        A layer has the field "value", except that `max_id` has "id" and its "prob".
        """
        return self._run(self._program(tuple(as_list(field))), input, feeding)

    def _run(
        self, run: Callable[[list[Tensor]], list[Tensor]], input: Sequence[Any], feeding: Feeding
    ) -> np.ndarray | list[np.ndarray]:
        if not (samples := list(input)):
            raise invalid_argument("infer", "input must hold at least one sample")
        arrays = [result.numpy() for result in run(self._model.feeder(feeding)(samples))]
        return arrays[0] if len(arrays) == 1 else arrays

    def _compile(self, fields: Sequence[str]) -> Callable[[list[Tensor]], list[Tensor]]:
        return self._model.compile(functools.partial(self._compute, fields))

    def _compute(self, fields: Sequence[str], feeds: list[Tensor]) -> list[Tensor]:
        config = self._model.config
        forward = Forward(self._model, feeds, self._model.weights, training=False)
        layers = {layer.name: layer for layer in config.layers}
        results = []
        for name in config.output_layer_names:
            value = forward.value(name)
            offered = {"id" if value.ndim == 1 else "value": value}
            if layers[name].type == "maxid":
                scores = forward.value(layers[name].inputs[0].input_layer_name)
                offered["prob"] = _C.max(scores, 1, True)
            if missing := [field for field in fields if field not in offered]:
                raise invalid_argument(
                    "infer", f"{name!r} has the fields {list(offered)}, but not {missing[0]!r}"
                )
            results += [offered[field] for field in fields]
        return results


def infer(
    output_layer: Layers,
    parameters: Parameters,
    input: Sequence[Any],
    feeding: Feeding = None,
    field: Fields = "value",
) -> Any:
    """`Inference(parameters, output_layer).infer(...)`, for a single use."""
    model = Inference(parameters, output_layer)
    return model._run(functools.partial(model._compute, as_list(field)), input, feeding)
