"""Replacing a parameter by an attribute that is computed whenever it is read.

Unlike a hook that stores the value on the layer, this is never stale, and can be captured, copied
and pickled.
"""

from __future__ import annotations

from collections.abc import Callable

from paddle._C import Tensor
from paddle.nn.layer.layers import Layer


def underived_parameter(op: str, layer: Layer, name: str) -> Tensor:
    if name in layer._derived:
        raise RuntimeError(f"{op}: {type(layer).__name__}.{name} is already normalised")
    parameter = layer._parameters.get(name)
    if parameter is None:
        raise KeyError(f"{op}: {type(layer).__name__} has no parameter {name!r}")
    return parameter


def derive(layer: Layer, name: str, compute: Callable[[Layer], Tensor]) -> None:
    delattr(layer, name)
    layer._derived = {**layer._derived, name: compute}


def parts(layer: Layer, name: str, *suffixes: str) -> list[Tensor]:
    """The tensors from which `name` is derived."""
    # A capture guards the attributes whose whole names it sees in local variables.
    return [getattr(layer, key) for key in (name + suffix for suffix in suffixes)]
