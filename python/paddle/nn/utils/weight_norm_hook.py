"""Weight normalisation (Salimans and Kingma, 2016)."""

from __future__ import annotations

import dataclasses

from paddle import _C
from paddle._C import Tensor
from paddle.framework import _mode
from paddle.framework.param_attr import ParamAttr
from paddle.nn.initializer import Assign
from paddle.nn.layer.layers import L, Layer
from paddle.nn.utils._derived import derive, parts, underived_parameter
from paddle.tensor._support import narrowed, widened


def _lengths(direction: Tensor, dim: int | None) -> Tensor:
    """The norm of each slice along `dim`, with every axis kept."""
    axes = [axis for axis in range(direction.ndim) if axis != dim]
    squares = _C.square(widened(direction))
    return _C.sqrt((_C.sum(squares, axes, True) if axes else squares) + 1e-24)


@dataclasses.dataclass(frozen=True)
class WeightNorm:
    name: str
    dim: int | None

    def __call__(self, layer: Layer) -> Tensor:
        direction, length = parts(layer, self.name, "_v", "_g")
        lengths = _lengths(direction, self.dim)
        return narrowed(direction * (_C.reshape(length, lengths.shape) / lengths), direction)


def _add_copy(layer: Layer, name: str, value: Tensor, trainable: bool) -> None:
    attr = ParamAttr(initializer=Assign(value), trainable=trainable)
    layer.add_parameter(
        name, layer.create_parameter(value.shape, attr, value.dtype, device=value.place)
    )


def weight_norm(layer: L, name: str = "weight", dim: int | None = 0) -> L:
    """Replaces a parameter by a direction, `name_v`, and its slices' lengths along `dim`, `name_g`.

    With a `dim` of None or -1, the whole weight has one length.
    """
    weight = underived_parameter("weight_norm", layer, name)
    if dim == -1:
        dim = None
    if dim is not None:
        if not -weight.ndim <= dim < weight.ndim:
            raise AssertionError(f"weight_norm: a weight of {list(weight.shape)} has no axis {dim}")
        dim %= weight.ndim
    with _mode.dynamic_mode():
        direction = weight.detach()
        length = _C.reshape(narrowed(_lengths(direction, dim), weight), () if dim is None else -1)
        derive(layer, name, WeightNorm(name, dim))
        _add_copy(layer, f"{name}_v", direction, weight.trainable)
        _add_copy(layer, f"{name}_g", length, weight.trainable)
    return layer


def remove_weight_norm(layer: L, name: str = "weight") -> L:
    """Makes the weight a plain parameter again, of the same value."""
    if not isinstance(layer._derived.get(name), WeightNorm):
        raise ValueError(f"remove_weight_norm: {type(layer).__name__}.{name} has no weight_norm")
    with _mode.dynamic_mode():
        weight, trainable = getattr(layer, name), getattr(layer, f"{name}_v").trainable
        layer._derived = {key: value for key, value in layer._derived.items() if key != name}
        for suffix in "_v", "_g":
            delattr(layer, name + suffix)
        _add_copy(layer, name, weight, trainable)
    return layer
