"""The one graph of a process, to which every layer call adds."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from paddle._earlier import SEQUENCES, unsupported
from paddle._errors import invalid_argument, wrong_type
from paddle.proto.ModelConfig_pb2 import LayerConfig
from paddle.proto.ParameterConfig_pb2 import ParameterConfig
from paddle.trainer.PyDataProvider2 import DataType, InputType
from paddle.utils.unique_name import UniqueNameGenerator
from paddle.v2 import activation
from paddle.v2.attr import Extra, Param


class ParameterSpec(NamedTuple):
    config: Any
    initializer: Callable[[str], Any] | None


@dataclass
class Graph:
    """Everything is in order of creation."""

    layers: dict[str, Layer] = field(default_factory=dict)
    parameters: dict[str, ParameterSpec] = field(default_factory=dict)
    evaluators: list[Any] = field(default_factory=list)
    numbered: UniqueNameGenerator = field(default_factory=UniqueNameGenerator)


graph = Graph()


def default_name(name: str | None, stem: str) -> str:
    return name or f"__{graph.numbered(stem)}__"


class Layer:
    """A node of the graph, whose value is a [batch, size] matrix.

    It joins the graph, with its parameters, at `finish`; so a refused call leaves nothing behind.
    """

    data_type: InputType

    def __init__(
        self, name: str, layer_type: str, act: Any = None, layer_attr: Extra | None = None
    ) -> None:
        act = activation.Linear() if act is None else act
        if not isinstance(act, activation.Base):
            raise wrong_type(name, "act", "an activation, such as activation.Relu()", act)
        if isinstance(act, activation.SequenceSoftmax):
            raise unsupported("SequenceSoftmax", SEQUENCES)
        if not isinstance(layer_attr, Extra | None):
            raise wrong_type(name, "layer_attr", "an attr.Extra", layer_attr)
        extras = layer_attr.attr if layer_attr else {}
        self.config = LayerConfig(name=name, type=layer_type, active_type=act.name, **extras)
        self.name = self.full_name = name
        self.layer_type = layer_type
        self.activation = act
        self.parents: list[Layer] = []
        self.num_filters: int | None = None
        self.parameters: dict[str, ParameterSpec] = {}

    @property
    def size(self) -> int:
        return self.config.size

    @property
    def height(self) -> int:
        return self.config.height

    @property
    def width(self) -> int:
        return self.config.width

    @property
    def holds_indices(self) -> bool:
        is_data = self.layer_type == "data"
        return self.data_type.type == DataType.Index if is_data else self.layer_type == "maxid"

    def __repr__(self) -> str:
        return f"Layer({self.name!r}, type={self.layer_type!r}, size={self.size})"

    def connect(self, source: Any, indices: bool = False) -> Any:
        """Adds an input of vectors, or of `indices`, and returns its `LayerInputConfig`."""
        if checked(self.name, source).holds_indices != indices:
            need = "integer_value data" if indices else "vectors (an embedding makes them)"
            raise invalid_argument(self.name, f"needs {need}, but got {source}")
        self.parents.append(source)
        return self.config.inputs.add(input_layer_name=source.name)

    def add_weight(self, attr: Param | None, size: int, dims: Sequence[int] = ()) -> None:
        """Gives the last input a parameter."""
        suffix = f"w{len(self.parents) - 1}"
        self.config.inputs[-1].input_parameter_name = self._declare(suffix, attr, size, dims)

    def add_bias(self, attr: Param | bool | None, dims: Sequence[int]) -> None:
        """None and True mean zeros, and False no bias."""
        if attr is not False:
            attr = Param(initial_mean=0.0, initial_std=0.0) if attr in (None, True) else attr
            self.config.bias_parameter_name = self._declare("wbias", attr, math.prod(dims), dims)

    def _declare(self, suffix: str, attr: Any, size: int, dims: Sequence[int]) -> str:
        attr = Param() if attr is None else attr
        if not isinstance(attr, Param):
            raise wrong_type(self.name, "a parameter's attribute", "an attr.Param", attr)
        defaults = {
            "name": f"_{self.name}.{suffix}",
            "initial_mean": 0.0,
            "initial_std": 0.01,
            "initial_strategy": 0,
            "initial_smart": False,
        }
        config = ParameterConfig(size=size, dims=dims, **(defaults | attr.attr))
        if config.initial_smart:
            config.initial_std = 1 / math.sqrt(dims[0] if dims else size)
        name = config.name
        spec = self.parameters.get(name) or graph.parameters.get(name)
        if spec and spec.config.size != size:
            raise invalid_argument(
                self.name, f"needs {size} values, but shares {name!r} of {spec.config.size}"
            )
        self.parameters[name] = spec or ParameterSpec(config, attr.initializer)
        return name

    def resize(self, size: Any) -> int:
        self.config.size = positive(self.name, "size", size)
        return self.size

    def set_image(self, channels: int | None, height: int, width: int) -> None:
        self.num_filters = channels
        if height and width:
            self.config.height, self.config.width = height, width

    def finish(self) -> Layer:
        if self.name in graph.layers:
            raise invalid_argument(
                "layer", f"the name {self.name!r} is taken; all layers of a process share one graph"
            )
        graph.layers[self.name] = self
        graph.parameters.update(self.parameters)
        return self


def checked(op: str, source: Any) -> Layer:
    if not isinstance(source, Layer):
        raise wrong_type(op, "an input", "a layer", source)
    if graph.layers.get(source.name) is not source:
        raise invalid_argument(op, f"{source} is unfinished: its `with` block must end first")
    return source


def positive(op: str, what: str, value: Any) -> int:
    """Whole floats pass, since scripts written for Python 2 divide sizes with `/`."""
    if not hasattr(value, "__int__") or value != int(value) or not 0 < value < 2**32:
        raise invalid_argument(op, f"{what} must be a positive integer, but got {value!r}")
    return int(value)
