"""Layers. Each call describes one, in the graph that the whole process shares."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from paddle._earlier import SEQUENCES, retired_names, unsupported
from paddle._errors import invalid_argument, wrong_type
from paddle._lists import as_list
from paddle.trainer.PyDataProvider2 import InputType
from paddle.v2 import activation
from paddle.v2._image_layers import batch_norm, img_conv, img_pool
from paddle.v2.attr import Extra, Param
from paddle.v2.config_base import Layer, checked, default_name, positive
from paddle.v2.evaluator import classification_error

__all__ = [
    "addto",
    "batch_norm",
    "classification_cost",
    "concat",
    "cross_entropy_cost",
    "data",
    "dropout",
    "embedding",
    "fc",
    "full_matrix_projection",
    "identity_projection",
    "img_conv",
    "img_pool",
    "max_id",
    "mixed",
    "mse_cost",
    "regression_cost",
    "square_error_cost",
    "table_projection",
]

Activation = activation.Base | None
BiasAttr = Param | bool | None


def data(
    name: str,
    type: InputType,
    *,
    height: int | None = None,
    width: int | None = None,
    depth: int | None = None,
    layer_attr: Extra | None = None,
) -> Layer:
    """An input. An image is fed flat, channel by channel, and is square unless sized here."""
    if not isinstance(type, InputType):
        raise wrong_type("data", "type", "an input type, such as data_type.dense_vector(n)", type)
    if type.seq_type:
        raise unsupported(f"data layer {name!r}", SEQUENCES)
    if depth not in (None, 1):
        raise unsupported("data(depth)", "for volumes, use paddle.nn.Conv3D")
    layer = Layer(name, "data", None, layer_attr)
    layer.data_type = type
    size = layer.resize(type.dim)
    if height or width:
        height, width = positive(name, "height", height), positive(name, "width", width)
        if size % (height * width):
            raise invalid_argument(name, f"{size} values are not images of {height} x {width}")
        layer.set_image(size // (height * width), height, width)
    return layer.finish()


def fc(
    input: Layer | Sequence[Layer],
    size: int,
    act: Activation = None,
    name: str | None = None,
    param_attr: Param | Sequence[Param] | None = None,
    bias_attr: BiasAttr = None,
    layer_attr: Extra | None = None,
) -> Layer:
    """The sum of each input times a weight of its own, plus a bias. `act` defaults to tanh."""
    layer = Layer(default_name(name, "fc_layer"), "fc", act or activation.Tanh(), layer_attr)
    size = layer.resize(size)
    sources = _inputs(layer.name, input)
    attrs = param_attr if isinstance(param_attr, Sequence) else [param_attr] * len(sources)
    if len(attrs) != len(sources):
        raise invalid_argument(layer.name, f"got {len(attrs)} param_attr for {len(sources)} inputs")
    for source, attr in zip(sources, attrs, strict=True):
        layer.connect(source)
        layer.add_weight(attr, source.size * size, [source.size, size])
    layer.add_bias(bias_attr, [1, size])
    return layer.finish()


def max_id(input: Layer, name: str | None = None, layer_attr: Extra | None = None) -> Layer:
    """The position of each sample's largest value."""
    layer = Layer(default_name(name, "maxid_layer"), "maxid", None, layer_attr)
    layer.connect(input)
    layer.resize(1)
    return layer.finish()


def _inputs(op: str, input: Any) -> list[Any]:
    if not (sources := as_list(input)):
        raise invalid_argument(op, "needs at least one input")
    return sources


# Projections: the terms that `mixed` adds up, and the parts that `concat` joins.


@dataclass(frozen=True)
class Projection:
    type: str
    origin: Layer
    size: int  # 0 takes the size of the mixed layer.
    param_attr: Param | None


def table_projection(input: Layer, size: int = 0, param_attr: Param | None = None) -> Projection:
    """The row of a table that each index names."""
    return Projection("table", checked("table_projection", input), size, param_attr)


def full_matrix_projection(
    input: Layer, size: int = 0, param_attr: Param | None = None
) -> Projection:
    """The input times a weight."""
    return Projection("fc", checked("full_matrix_projection", input), size, param_attr)


def identity_projection(input: Layer) -> Projection:
    """The input itself."""
    return Projection("identity", checked("identity_projection", input), input.size, None)


def _project(layer: Layer, projection: Any, default_size: int) -> int:
    """Makes a projection the next input of `layer`, and returns its size."""
    if not isinstance(projection, Projection):
        raise wrong_type(layer.name, "each input", "a projection", projection)
    kind, origin = projection.type, projection.origin
    size = positive(layer.name, "the size of a projection", projection.size or default_size)
    config = layer.connect(origin, indices=kind == "table").proj_conf
    config.type, config.name = kind, f"_{layer.name}.w{len(layer.parents) - 1}"
    config.input_size, config.output_size = origin.size, size
    if kind != "identity":
        layer.add_weight(projection.param_attr, origin.size * size, [origin.size, size])
    return size


class MixedLayer(Layer):
    """A sum of projections, which `+=` adds inside a `with` block."""

    def __init__(
        self, name: str, size: int, act: Activation, bias_attr: BiasAttr, layer_attr: Extra | None
    ) -> None:
        super().__init__(name, "mixed", act, layer_attr)
        self._declared_size = size
        self._bias_attr = bias_attr or False
        self._terms: list[Any] | None = []

    def __iadd__(self, projection: Projection) -> MixedLayer:
        if self._terms is None:
            raise invalid_argument(self.name, "is finished, and takes no more projections")
        self._terms.append(projection)
        return self

    def __enter__(self) -> MixedLayer:
        return self

    def __exit__(self, kind: Any, *exception: object) -> None:
        if kind is not None:
            return
        terms, self._terms = _inputs(self.name, self._terms), None
        stated = (term.size for term in terms if isinstance(term, Projection))
        size = self._declared_size or max(stated, default=0)
        sizes = [_project(self, term, size) for term in terms]
        if set(sizes) != {size}:
            raise invalid_argument(self.name, f"has size {size}, but projections of {sizes}")
        self.add_bias(self._bias_attr, [1, self.resize(size)])
        self.finish()


def mixed(
    size: int = 0,
    input: Projection | Sequence[Projection] | None = None,
    name: str | None = None,
    act: Activation = None,
    bias_attr: BiasAttr = False,
    layer_attr: Extra | None = None,
) -> MixedLayer:
    """The sum of projections. Without `input`, write `with mixed(size) as m: m += projection`."""
    layer = MixedLayer(default_name(name, "mixed"), size, act, bias_attr, layer_attr)
    if input is not None:
        with layer:
            for term in as_list(input):
                layer += term
    return layer


def embedding(
    input: Layer,
    size: int,
    name: str | None = None,
    param_attr: Param | None = None,
    layer_attr: Extra | None = None,
) -> Layer:
    """A learned vector of `size` floats for each index."""
    lookup = table_projection(input, size, param_attr)
    return mixed(size, lookup, default_name(name, "embedding"), layer_attr=layer_attr)


def concat(
    input: Sequence[Layer] | Sequence[Projection],
    act: Activation = None,
    name: str | None = None,
    layer_attr: Extra | None = None,
    bias_attr: BiasAttr = None,
) -> Layer:
    """Layers, or projections, side by side."""
    parts = _inputs("concat", input)
    projected = isinstance(parts[0], Projection)
    kind = "concat2" if projected else "concat"
    layer = Layer(default_name(name, "concat"), kind, act, layer_attr)
    if projected:
        layer.resize(sum(_project(layer, part, 0) for part in parts))
    else:
        for part in parts:
            layer.connect(part)
        layer.resize(sum(part.size for part in parts))
        if len({(part.height, part.width) for part in parts}) == 1:
            layer.set_image(None, parts[0].height, parts[0].width)
    layer.add_bias(bias_attr or False, [1, layer.size])
    return layer.finish()


def addto(
    input: Layer | Sequence[Layer],
    act: Activation = None,
    name: str | None = None,
    bias_attr: BiasAttr = None,
    layer_attr: Extra | None = None,
) -> Layer:
    """The sum of layers of one size."""
    layer = Layer(default_name(name, "addto"), "addto", act, layer_attr)
    terms = _inputs(layer.name, input)
    for term in terms:
        layer.connect(term)
        if term.size != terms[0].size:
            raise invalid_argument(layer.name, f"cannot add {terms[0]} and {term}")
        if term.num_filters:
            layer.set_image(term.num_filters, term.height, term.width)
    layer.add_bias(bias_attr or False, [1, layer.resize(terms[0].size)])
    return layer.finish()


def dropout(input: Layer, dropout_rate: float, name: str | None = None) -> Layer:
    """Zeroes values in training, and multiplies them by 1 - dropout_rate otherwise."""
    extra = Extra(drop_rate=dropout_rate)
    return addto(input, name=default_name(name, "dropout"), layer_attr=extra)


# Costs: one number for each sample, times `weight`. `coeff` scales only their gradients.


def _cost(
    name: str,
    kind: str,
    input: Layer,
    label: Layer,
    weight: Layer | None,
    coeff: float,
    layer_attr: Extra | None,
) -> Layer:
    layer = Layer(name, kind, None, layer_attr)
    layer.connect(input)
    layer.connect(label, indices=kind != "square_error")
    if kind == "square_error" and label.size != input.size:
        raise invalid_argument(name, f"cannot compare {input} with {label}")
    if weight is not None:
        layer.connect(weight)
        if weight.size != 1:
            raise invalid_argument(name, f"weight must have size 1, but is {weight}")
    layer.config.coeff = coeff
    layer.resize(1)
    return layer.finish()


def cross_entropy_cost(
    input: Layer,
    label: Layer,
    name: str | None = None,
    coeff: float = 1.0,
    weight: Layer | None = None,
    layer_attr: Extra | None = None,
) -> Layer:
    """Minus the logarithm of the probability that `input` gives to `label`."""
    name = default_name(name, "cross_entropy")
    return _cost(name, "multi-class-cross-entropy", input, label, weight, coeff, layer_attr)


def classification_cost(
    input: Layer,
    label: Layer,
    weight: Layer | None = None,
    name: str | None = None,
    evaluator: Callable[..., None] | Sequence[Callable[..., None]] | None = None,
    layer_attr: Extra | None = None,
    coeff: float = 1.0,
) -> Layer:
    """`cross_entropy_cost` of a softmax layer, which also reports the error rate."""
    op = "classification_cost"
    if not isinstance(checked(op, input).activation, activation.Softmax):
        raise AssertionError(f"{op}: {input} must have act=Softmax(), not {input.activation!r}")
    if checked(op, label).layer_type != "data":
        raise AssertionError(f"{op}: label must be a data layer, but is {label}")
    cost = cross_entropy_cost(input, label, default_name(name, "cost"), coeff, weight, layer_attr)
    for measure in as_list(classification_error if evaluator is None else evaluator):
        measure(input, label, name=f"{measure.__name__}_evaluator", weight=weight)
    return cost


def square_error_cost(
    input: Layer,
    label: Layer,
    weight: Layer | None = None,
    name: str | None = None,
    coeff: float = 1.0,
    layer_attr: Extra | None = None,
) -> Layer:
    """The sum of squared differences."""
    name = default_name(name, "square_error_cost")
    return _cost(name, "square_error", input, label, weight, coeff, layer_attr)


regression_cost = mse_cost = square_error_cost

__getattr__ = retired_names(__name__, "paddle.nn")
