"""Layers that hold other layers or parameters in order or by key."""

from __future__ import annotations

import operator
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from paddle.framework.parameter import EagerParamBase
from paddle.nn.layer.layers import Layer, check_layer


def _position(container: Any, index: Any) -> int:
    """`index` counted from the front."""
    index, count = operator.index(index), len(container)
    if not -count <= index < count:
        raise IndexError(
            f"{type(container).__name__}: index {index} is out of range for {count} items"
        )
    return index % count


def _pairs(container: Layer, items: Any) -> list[tuple[str, Any]]:
    """The entries of a mapping, or of an iterable of (key, value)."""
    owner = type(container).__name__
    if not isinstance(items, Iterable):
        raise AssertionError(f"{owner}: expected a mapping or pairs, but got {items!r}")
    if isinstance(items, Mapping | LayerDict | ParameterDict):
        return [(key, items[key]) for key in items]
    pairs = list(items)
    for pair in pairs:
        if len(pair) != 2:
            raise ValueError(f"{owner}: expected (key, value) pairs, but got {len(pair)} items")
    return pairs


class _LayerSequence(Layer):
    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sub_layers.values())

    def _append(self, layer: Layer) -> None:
        # After a deletion, the count can be the key of a layer that is still there.
        key = len(self)
        while str(key) in self._sub_layers:
            key += 1
        self.add_sublayer(str(key), layer)

    def _renumber(self, layers: Iterable[Layer]) -> None:
        self._sub_layers.replace((str(key), layer) for key, layer in enumerate(layers))


class Sequential(_LayerSequence):
    """Applies layers in order. Takes layers, (name, layer) pairs, or one mapping of them.

    Reading by int goes by position, while assignment and deletion go by key.
    """

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        named: Iterable[Any]
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            named = layers[0].items()
        elif layers and isinstance(layers[0], list | tuple):
            named = layers
        else:
            named = ((str(key), layer) for key, layer in enumerate(layers))
        for pair in named:
            if not (isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)):
                raise TypeError(
                    f"Sequential: expected a (name, layer) pair, but got {pair!r}; "
                    "pass a list of layers as Sequential(*layers)"
                )
            self.add_sublayer(*pair)

    def forward(self, input: Any) -> Any:
        for layer in self._sub_layers.values():
            input = layer(input)
        return input

    def __getitem__(self, name: int | str | slice) -> Any:
        if isinstance(name, str):
            return self._sub_layers[name]
        if isinstance(name, slice):
            return type(self)(*list(self)[name])
        return list(self)[_position(self, name)]

    def __setitem__(self, name: int | str, layer: Layer) -> None:
        self.add_sublayer(str(name), layer)

    def __delitem__(self, name: int | str) -> None:
        key = str(name)
        if key not in self._sub_layers:
            raise AssertionError(f"Sequential: no key {key!r} among {list(self._sub_layers)}")
        del self._sub_layers[key]

    def append(self, module: Layer) -> Sequential:
        self._append(module)
        return self

    def extend(self, sequential: Iterable[Layer]) -> Sequential:
        for layer in list(sequential):
            self._append(layer)
        return self

    def insert(self, index: int, module: Layer) -> Sequential:
        """Puts `module` before position `index`. Numbered layers are then keyed by position."""
        check_layer(module, "Sequential.insert")
        position = index if index == len(self) else _position(self, index)
        entries = list(self._sub_layers.items())
        entries.insert(position, ("0", module))
        self._sub_layers.replace(
            (str(place) if key.isdecimal() else key, layer)
            for place, (key, layer) in enumerate(entries)
        )
        return self


class LayerList(_LayerSequence):
    """A list whose layers are registered under their positions."""

    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        if sublayers is not None:
            self.extend(sublayers)

    def __getitem__(self, idx: int | str | slice) -> Any:
        if isinstance(idx, slice):
            return type(self)(list(self)[idx])
        return self._sub_layers[self._key(idx)]

    def __setitem__(self, idx: int | str, sublayer: Layer) -> None:
        self.add_sublayer(self._key(idx), sublayer)

    def __delitem__(self, idx: int | slice) -> None:
        layers = list(self)
        del layers[idx if isinstance(idx, slice) else _position(self, idx)]
        self._renumber(layers)

    def _key(self, index: int | str) -> str:
        return index if isinstance(index, str) else str(_position(self, index))

    def __iadd__(self, modules: Iterable[Layer]) -> LayerList:
        return self.extend(modules)

    def __add__(self, other: Iterable[Layer]) -> LayerList:
        return LayerList([*self, *other])

    def append(self, sublayer: Layer) -> LayerList:
        self._append(sublayer)
        return self

    def extend(self, sublayers: Iterable[Layer]) -> LayerList:
        for layer in list(sublayers):
            self._append(layer)
        return self

    def insert(self, index: int, sublayer: Layer) -> None:
        layers = list(self)
        if not -len(layers) <= index <= len(layers):
            raise AssertionError(
                f"LayerList.insert: index {index} is out of range for {len(layers)} items"
            )
        layers.insert(index, check_layer(sublayer, "LayerList.insert"))
        self._renumber(layers)

    def pop(self, key: int | slice) -> Any:
        removed = self[key]
        del self[key]
        return removed


class LayerDict(Layer):
    """An ordered dict whose layers are registered under their keys."""

    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        if sublayers is not None:
            self.update(sublayers)

    def __getitem__(self, key: str) -> Any:
        return self._sub_layers[key]

    def __setitem__(self, key: str, sublayer: Layer) -> None:
        self.add_sublayer(key, sublayer)

    def __delitem__(self, key: str) -> None:
        del self._sub_layers[key]

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sub_layers)

    def __contains__(self, key: str) -> bool:
        return key in self._sub_layers

    def clear(self) -> None:
        self._sub_layers.clear()

    def pop(self, key: str) -> Any:
        return self._sub_layers.pop(key)

    def keys(self) -> KeysView[str]:
        return self._sub_layers.keys()

    def items(self) -> ItemsView[str, Any]:
        return self._sub_layers.items()

    def values(self) -> ValuesView[Any]:
        return self._sub_layers.values()

    def update(self, sublayers: Any) -> None:
        for key, layer in _pairs(self, sublayers):
            self[key] = layer


class ParameterList(Layer):
    """A list whose parameters are registered under their positions."""

    def __init__(self, parameters: Iterable[EagerParamBase] | None = None) -> None:
        super().__init__()
        for parameter in () if parameters is None else parameters:
            self.append(parameter)

    def __getitem__(self, idx: int | str) -> EagerParamBase:
        return self._parameters[self._key(idx)]

    def __setitem__(self, idx: int | str, param: EagerParamBase) -> None:
        self.add_parameter(self._key(idx), param)

    def _key(self, index: int | str) -> str:
        return str(_position(self, index) if isinstance(index, int) and index < 0 else index)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[EagerParamBase]:
        return iter(self._parameters.values())

    def append(self, parameter: EagerParamBase) -> ParameterList:
        self[len(self)] = parameter
        return self


class ParameterDict(Layer):
    """An ordered dict whose parameters are registered under their keys."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> EagerParamBase:
        return self._parameters[key]

    def __setitem__(self, key: str, param: EagerParamBase) -> None:
        self.add_parameter(key, param)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parameters)

    def update(self, parameters: Any) -> None:
        for key, parameter in _pairs(self, parameters):
            self[key] = parameter
