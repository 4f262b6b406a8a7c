"""Computes the layers of a `ModelConfig` with today's ops."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from paddle import _C
from paddle._C import Tensor
from paddle._earlier import unsupported
from paddle._errors import invalid_argument
from paddle.autograd import enable_grad
from paddle.metric.metrics import _hits
from paddle.nn import functional as F
from paddle.trainer.PyDataProvider2 import DataType
from paddle.v2 import _settings
from paddle.v2._feeder import DataTypes, Feeder, Feeding, declare_inputs
from paddle.v2.parameters import Parameters

_NO_LABEL = -100  # The feeder lets no negative label through.
_FEWEST_INPUTS = {"data": 0, "multi-class-cross-entropy": 2, "square_error": 2}


def _flat(x: Tensor) -> Tensor:
    return x if x.ndim <= 2 else _C.flatten(x, 1, -1)


def _shaped(x: Tensor, *sizes: int) -> Tensor:
    """Images stay 4-D between layers, so that they can stay channels-last."""
    return x if list(x.shape[1:]) == list(sizes) else _C.reshape(x, [x.shape[0], *sizes])


def _total(terms: Sequence[Tensor]) -> Tensor:
    return functools.reduce(operator.add, terms)


def _with_gradient(x: Tensor, change: Callable[[Any], Tensor]) -> Tensor:
    """`x`, whose gradient passes through `change`."""
    if x.stop_gradient:
        return x
    same = _C.clone(x.detach())
    return _C.record_function("v2_gradient", [x], [same], [], lambda g, _: [change(g[0])])[0]


_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "": lambda x: x,
    "linear": lambda x: x,
    "abs": abs,
    "brelu": lambda x: _C.clip(x, 0.0, 24.0),
    "exponential": _C.exp,
    "log": _C.log,
    "reciprocal": _C.reciprocal,
    "relu": _C.relu,
    "sigmoid": _C.sigmoid,
    "softmax": lambda x: _C.softmax(_flat(x), 1),
    "softrelu": F.softplus,
    "softsign": F.softsign,
    "sqrt": _C.sqrt,
    "square": _C.square,
    "stanh": lambda x: _C.tanh(x * (2 / 3)) * 1.7159,
    "tanh": _C.tanh,
}


class Sparse(NamedTuple):
    """Rows of `size` zeros with `values` added at `positions`; both are [batch, count]."""

    positions: Tensor
    values: Tensor
    size: int

    def times(self, weight: Tensor) -> Tensor:
        rows = _C.take(weight, [self.positions], 0, "embedding")
        return _C.sum(rows * _C.unsqueeze(self.values, -1), 1, False)

    def dense(self) -> Tensor:
        batch = self.values.shape[0]
        rows = _C.unsqueeze(_C.iota(batch, "int64", self.values), 1)
        zeros = _C.full([batch, self.size], 0, "float32", self.values)
        return _C.put(zeros, self.values, [rows, self.positions], 0, True, "feed")


class Forward:
    """One pass of a batch through a model. `weights` may have any shapes of the right sizes."""

    def __init__(
        self, model: Model, feeds: Sequence[Tensor], weights: Mapping[str, Tensor], training: bool
    ) -> None:
        self._weights, self._training = weights, training
        self._values: dict[str, Any] = {}
        # What went into a softmax: the costs are stabler and cheaper when they start from there.
        self._logits: dict[str, Tensor] = {}
        pending = iter(feeds)
        for name, kind in model.types:
            value = next(pending)
            is_sparse = kind.type in (DataType.SparseNonValue, DataType.SparseValue)
            self._values[name] = Sparse(value, next(pending), kind.dim) if is_sparse else value
        for layer in model.config.layers:
            self._values[layer.name] = self._compute(layer)

    def value(self, name: str) -> Tensor:
        """The [batch, size] value of a layer, or its [batch] indices."""
        return _flat(self._image(name))

    def errors(self, evaluator: Any) -> tuple[Tensor, Tensor | None]:
        """The weight of the misclassified samples, and that of all unless each weighs 1."""
        predicted, label, *weighted = evaluator.input_layers
        scores = self._logits[predicted] if predicted in self._logits else self.value(predicted)
        if evaluator.top_k == 1:
            wrong = _C.cast(_C.argmax(scores.detach(), 1, False) != self.value(label), "float32")
        else:
            hits = _hits(evaluator.type, scores, self.value(label), evaluator.top_k)
            wrong = 1 - _C.sum(hits, 1, False)
        if not weighted:
            return _C.sum(wrong, (), False), None
        weights = _shaped(self.value(weighted[0]))
        return _C.sum(wrong * weights, (), False), _C.sum(weights, (), False)

    def _compute(self, layer: Any) -> Any:
        if layer.type not in self._KINDS or layer.active_type not in _ACTIVATIONS:
            what = f"layer {layer.name!r} ({layer.type!r}, activation {layer.active_type!r})"
            raise unsupported(what, "rebuild the model with paddle.nn")
        if len(layer.inputs) < _FEWEST_INPUTS.get(layer.type, 1):
            raise invalid_argument("Topology", f"the layer {layer.name!r} lacks an input")
        x = self._KINDS[layer.type](self, layer)
        if layer.active_type == "softmax" and not (
            layer.drop_rate or layer.error_clipping_threshold
        ):
            self._logits[layer.name] = _flat(x)
        x = _ACTIVATIONS[layer.active_type](x)
        if layer.drop_rate:
            rate = layer.drop_rate
            x = _C.dropout(x, rate, 1.0) if self._training else x * (1 - rate)
        if bound := layer.error_clipping_threshold:
            x = _with_gradient(x, lambda gradient: _C.clip(gradient, -bound, bound))
        return x

    # Inputs and parameters

    def _image(self, name: str) -> Tensor:
        if name not in self._values:
            raise invalid_argument("Topology", f"the layer {name!r} is used but not defined")
        value = self._values[name]
        return value.dense() if isinstance(value, Sparse) else value

    def _input(self, layer: Any, index: int = 0) -> Tensor:
        return self._image(layer.inputs[index].input_layer_name)

    def _weight(self, name: str, *shape: int) -> Tensor:
        if name not in self._weights:
            raise invalid_argument("Topology", f"the parameter {name!r} is used but not defined")
        weight = self._weights[name]
        return weight if list(weight.shape) == list(shape) else _C.reshape(weight, shape)

    def _bias(self, layer: Any) -> Tensor | None:
        return self._weight(layer.bias_parameter_name, -1) if layer.bias_parameter_name else None

    def _biased(self, layer: Any, x: Tensor) -> Tensor:
        bias = self._bias(layer)
        return x if bias is None else _flat(x) + bias

    def _product(self, source: Any, size: int, bias: Tensor | None = None) -> Tensor:
        weight = self._weight(source.input_parameter_name, -1, size)
        value = self._values.get(source.input_layer_name)
        if not isinstance(value, Sparse):
            return _C.linear(self.value(source.input_layer_name), weight, bias)
        return value.times(weight) if bias is None else value.times(weight) + bias

    def _projection(self, source: Any) -> Tensor:
        kind, size = source.proj_conf.type, source.proj_conf.output_size
        if kind == "fc":
            return self._product(source, size)
        x = self.value(source.input_layer_name)
        if kind == "table":
            return _C.take(self._weight(source.input_parameter_name, -1, size), [x], 0, "embedding")
        if kind != "identity":
            raise unsupported(f"projection {kind!r}", "rebuild the model with paddle.nn")
        return x

    # Layers, before their activations

    def _data(self, layer: Any) -> Any:
        plain = not layer.drop_rate and layer.name in self._values
        return self._values[layer.name] if plain else self._image(layer.name)

    def _fc(self, layer: Any) -> Tensor:
        first, *others = layer.inputs
        products = (self._product(source, layer.size) for source in others)
        return _total([self._product(first, layer.size, self._bias(layer)), *products])

    def _mixed(self, layer: Any) -> Tensor:
        return self._biased(layer, _total([self._projection(source) for source in layer.inputs]))

    def _concat(self, layer: Any) -> Tensor:
        parts = [
            self._projection(source)
            if source.HasField("proj_conf")
            else self.value(source.input_layer_name)
            for source in layer.inputs
        ]
        return self._biased(layer, _C.concat(parts, 1))

    def _addto(self, layer: Any) -> Tensor:
        terms = [self._image(source.input_layer_name) for source in layer.inputs]
        return self._biased(layer, _total([_shaped(x, *terms[0].shape[1:]) for x in terms]))

    def _max_id(self, layer: Any) -> Tensor:
        return _C.argmax(_flat(self._input(layer)), 1, False)

    def _conv(self, layer: Any) -> Tensor:
        conv = layer.inputs[0].conv_conf
        window = conv.filter_size_y, conv.filter_size
        weight = self._weight(
            layer.inputs[0].input_parameter_name, -1, conv.filter_channels, *window
        )
        bias = self._bias(layer) if layer.shared_biases else None
        padding = conv.padding_y, conv.padding
        steps = (conv.stride_y, conv.stride), padding, padding, (conv.dilation_y, conv.dilation)
        if layer.type.endswith("convt"):
            sides = conv.output_y or conv.output_x, conv.output_x
            x = _shaped(self._input(layer), conv.channels, *sides)
            x = _C.conv_transpose(x, weight, bias, *steps, conv.groups, (0, 0))
        else:
            sides = conv.img_size_y or conv.img_size, conv.img_size
            x = _shaped(self._input(layer), conv.channels, *sides)
            x = _C.conv(x, weight, bias, *steps, conv.groups)
        return x if layer.shared_biases else self._biased(layer, x)

    def _pool(self, layer: Any) -> Tensor:
        pool = layer.inputs[0].pool_conf
        sides = pool.img_size_y or pool.img_size, pool.img_size
        counts = pool.output_y or pool.output_x, pool.output_x
        window = pool.size_y or pool.size_x, pool.size_x
        strides = pool.stride_y or pool.stride, pool.stride
        before = pool.padding_y if pool.HasField("padding_y") else pool.padding, pool.padding
        if 0 in strides:
            raise invalid_argument("Topology", f"the layer {layer.name!r} has a stride of 0")
        # Rounding up can add windows that cover no pixel. They give zeros.
        useful = [min(counts[i], (sides[i] + before[i] - 1) // strides[i] + 1) for i in (0, 1)]
        after = [
            max((useful[i] - 1) * strides[i] + window[i] - sides[i] - before[i], 0) for i in (0, 1)
        ]
        arguments = _shaped(self._input(layer), pool.channels, *sides), window, strides
        if "max" in pool.pool_type:
            x = _C.max_pool(*arguments, before, after, False)[0]
        else:
            exclusive = pool.exclude_mode or not pool.HasField("exclude_mode")
            x = _C.avg_pool(*arguments, before, after, False, exclusive, 0)
        empty = [0, 0, counts[0] - useful[0], counts[1] - useful[1]]
        return _C.pad(x, [0] * 4, empty, 0.0) if any(empty) else x

    def _batch_norm(self, layer: Any) -> Tensor:
        image = layer.inputs[0].image_conf
        x = self._input(layer)
        if layer.size == image.channels:
            x = _flat(x)
        else:
            x = _shaped(x, image.channels, image.img_size_y or image.img_size, image.img_size)
        scale, mean, variance = (self._weight(i.input_parameter_name, -1) for i in layer.inputs)
        by_batch = layer.HasField("use_global_stats") and not layer.use_global_stats
        if by_batch and not self._training:
            mean, variance = _C.clone(mean), _C.clone(variance)
        settings = self._training or by_batch, layer.moving_average_fraction, layer.epsilon
        return _C.batch_norm(x, mean, variance, scale, self._bias(layer), *settings)

    def _weighted(self, layer: Any, cost: Tensor) -> Tensor:
        cost = _shaped(cost, 1)
        if len(layer.inputs) > 2:
            cost = cost * self._input(layer, 2)
        coeff = layer.coeff
        return cost if coeff == 1 else _with_gradient(cost, lambda gradient: gradient * coeff)

    def _cross_entropy(self, layer: Any) -> Tensor:
        name, label = layer.inputs[0].input_layer_name, self._input(layer, 1)
        if name in self._logits:
            cost = _C.cross_entropy(self._logits[name], label, _NO_LABEL, "none")
        else:
            cost = -_C.log(_C.take_along_axis(self.value(name), _shaped(label, 1), 1))
        return self._weighted(layer, cost)

    def _square_error(self, layer: Any) -> Tensor:
        difference = _flat(self._input(layer)) - _flat(self._input(layer, 1))
        return self._weighted(layer, _C.sum(_C.square(difference), 1, True))

    _KINDS: Mapping[str, Callable[[Forward, Any], Any]] = {
        "addto": _addto,
        "data": _data,
        "fc": _fc,
        "maxid": _max_id,
        "mixed": _mixed,
        "multi-class-cross-entropy": _cross_entropy,
        "pool": _pool,
        "square_error": _square_error,
        **dict.fromkeys(["batch_norm", "cudnn_batch_norm"], _batch_norm),
        **dict.fromkeys(["concat", "concat2"], _concat),
        **dict.fromkeys(["exconv", "exconvt", "cudnn_conv", "cudnn_convt"], _conv),
    }


class Model:
    """A `ModelConfig`, the types of its inputs, and the tensors of its parameters."""

    def __init__(self, op: str, config: Any, types: DataTypes, parameters: Parameters) -> None:
        self.config, self.types = config, types
        self.weights: dict[str, Tensor] = {}
        for needed in config.parameters:
            weight = self.weights[needed.name] = parameters._tensor(needed.name)
            dims = parameters._specs[needed.name].config.dims
            if weight.size != needed.size or (dims and needed.dims and dims != needed.dims):
                raise invalid_argument(
                    op,
                    f"the model needs {needed.name!r} as {list(needed.dims) or needed.size}, "
                    f"but the parameters have it as {list(weight.shape)}",
                )
        devices = (weight._device()[0] for weight in self.weights.values())
        self.device = next(devices, None) or _settings.device()

    def feeder(self, feeding: Feeding) -> Feeder:
        return Feeder(self.types, feeding, self.device)

    def compile(
        self, function: Callable[..., Sequence[Tensor]], numbers: int = 0
    ) -> Callable[[list[Tensor]], list[Tensor]]:
        """One program for `function(feeds, *numbers)`, which takes them all as one list.

        The numbers are 0-D float64 host tensors.
        """
        with _C.Capture() as capture, enable_grad():
            feeds = declare_inputs(capture, self.types, self.device)
            scalars = [capture.input([], "float64", "cpu", True) for _ in range(numbers)]
            program, externals = capture.finish(function(feeds, *scalars))
        return lambda inputs: program(inputs + externals)
