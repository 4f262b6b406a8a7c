"""What `PTQ` and `QAT` share: putting quanters into a model, and converting it."""

from __future__ import annotations

import abc
import copy
import warnings
from collections.abc import Callable

from paddle._errors import invalid_argument, wrong_type
from paddle.autograd import no_grad
from paddle.nn.layer.layers import Layer
from paddle.nn.quant._wrapper import Wrapper, is_leaf
from paddle.nn.quant.format import Conversion, ConvertibleQuantedLayer
from paddle.nn.quant.stub import Stub
from paddle.quantization.config import QuantConfig, SingleLayerConfig
from paddle.quantization.wrapper import wrap

_NOTHING = SingleLayerConfig(None, None)

# Takes a layer and the paths and layers from the model down to it. None means to look inside.
Replace = Callable[[Layer, list[tuple[str, Layer]]], Layer | None]


def require_layer(op: str, model: object) -> None:
    if not isinstance(model, Layer):
        raise wrong_type(op, "model", "a Layer", model)


def with_replacements(model: Layer, replace: Replace) -> Layer:
    """Swaps layers in place, once all the new ones exist. A shared layer stays shared."""
    replaced: dict[Layer, Layer] = {}
    swaps: list[tuple[Layer, str, Layer]] = []

    def visit(layer: Layer, path: str, outer: list[tuple[str, Layer]]) -> Layer:
        if layer not in replaced:
            line = [*outer, (path, layer)]
            new = None if isinstance(layer, ConvertibleQuantedLayer) else replace(layer, line)
            replaced[layer] = layer if new is None else new
            if new is None and not isinstance(layer, ConvertibleQuantedLayer):
                for name, child in layer._sub_layers.items():
                    if child is not None:
                        swaps.append(
                            (layer, name, visit(child, f"{path}.{name}".lstrip("."), line))
                        )
            elif new is not None:
                for added in set(new.sublayers(True)) - set(layer.sublayers(True)):
                    added.training = layer.training
        return replaced[layer]

    result = visit(model, "", [])
    for owner, name, child in swaps:
        owner._sub_layers[name] = child
    return result


def converted(model: Layer, inplace: bool, remain_weight: bool) -> Layer:
    require_layer("convert", model)
    model = model if inplace else copy.deepcopy(model)
    watched = {
        layer: path or type(layer).__name__
        for path, layer in model.named_sublayers(include_self=True)
        if isinstance(layer, ConvertibleQuantedLayer)
    }
    if not watched:
        message = "the model has no quanters; pass the result of `quantize`, with a config for it"
        raise invalid_argument("convert", message)
    if all(isinstance(layer, Wrapper) and not layer._rounds for layer in watched):
        raise invalid_argument(
            "convert",
            "the model would stay as it is: it has no Conv2D, Linear or Stub to quantize. A loaded "
            "program has no layers, so quantize the model that it was saved from",
        )

    conversion, changes = Conversion(remain_weight), {}
    modes = {layer: layer.training for layer in model.sublayers(include_self=True)}
    model.eval()
    try:
        for layer, path in watched.items():
            try:
                with no_grad():
                    changes[layer] = {} if layer.converted else layer._converted_members(conversion)
            except ValueError as error:
                raise invalid_argument("convert", f"layer {path!r}: {error}") from error
        if conversion.uncalibrated and not conversion.calibrated:
            message = "the model has seen no data; calibrate or train the result of `quantize`"
            raise invalid_argument("convert", message)
    except BaseException:
        for each, training in modes.items():
            each.training = training
        raise

    for layer, members in changes.items():
        for name, member in (members | {"converted": True}).items():
            setattr(layer, name, member)
    return model.eval().requires_grad_(False)


class Quantization(abc.ABC):
    def __init__(self, config: QuantConfig) -> None:
        if not isinstance(config, QuantConfig):
            raise wrong_type(type(self).__name__, "config", "a QuantConfig", config)
        self._config = config

    @abc.abstractmethod
    def quantize(self, model: Layer, inplace: bool = False) -> Layer:
        """The model, or a copy, with quanters in it."""

    def convert(self, model: Layer, inplace: bool = False, remain_weight: bool = False) -> Layer:
        """The model, or a copy, with int8 weights and fixed ranges, frozen and in eval mode.

        With `remain_weight`, it keeps its float weights, and rounds them as it runs.
        """
        return converted(model, inplace, remain_weight)

    def _with_quanters(self, model: Layer, inplace: bool) -> Layer:
        layers = model.named_sublayers(include_self=True)
        names = {name for path, layer in layers for name in (path, layer.full_name())}
        if unknown := sorted(self._config._by_name.keys() - names):
            warnings.warn(f"quantize: the model has no layers named {unknown}", stacklevel=3)
        self._config._applied = {}
        return with_replacements(model if inplace else copy.deepcopy(model), self._replacement)

    def _replacement(self, layer: Layer, line: list[tuple[str, Layer]]) -> Layer | None:
        config = self._config
        own = [config._own_config(each, path) for path, each in reversed(line)]
        settings = next(filter(None, own), config.global_config or _NOTHING)
        is_custom = type(layer) in config.customized_leaves
        is_wanted = settings != _NOTHING or (isinstance(layer, Stub) and layer._observer)
        if is_wanted and (mapping := config.qat_layer_mappings.get(type(layer))):
            new = mapping(layer, settings)
        elif settings.activation and (is_custom or is_leaf(layer)):
            new = wrap(layer, settings.activation._instance(layer), is_custom or bool(own[0]))
        else:
            return layer if is_custom else None
        config._applied[line[-1][0]] = settings
        return new

    def __repr__(self) -> str:
        return self._config.details()
