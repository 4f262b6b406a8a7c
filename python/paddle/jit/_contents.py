"""Reads and writes what a Python object holds, without running any of its own code."""

from __future__ import annotations

import array
import collections
import decimal
import enum
import functools
import itertools
import operator
import threading
import types
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from paddle._C import Tensor
from paddle.jit._code import Origin, origin_of

ABSENT: Any = enum.Enum("Missing", "ABSENT").ABSENT  # type: ignore[attr-defined]

_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


class Opaque:
    """The base of bookkeeping that captures neither guard nor replay."""


# Equal values of these types cannot be told apart.
_EXACT = frozenset({int, bool, str, bytes, type(None), type(...)})
_INEXACT = (float, complex, range, np.generic, decimal.Decimal)
_CONSTANT = (np.generic, np.dtype, Opaque)


def is_constant(value: Any) -> bool:
    """Whether nothing in it can change."""
    kind = type(value)
    if kind is tuple or kind is frozenset:
        return all(map(is_constant, value))
    if kind is slice:
        return is_constant((value.start, value.stop, value.step))
    if issubclass(kind, enum.Enum):
        return origin_of(kind.__module__) is not Origin.USER and is_constant(value._value_)
    if issubclass(kind, np.void):
        return value.dtype.names is None
    return kind in _EXACT or kind in _INEXACT or issubclass(kind, _CONSTANT)


def equal(constant: Any, value: Any) -> bool:
    """Whether `value` can stand for `constant`. 1, 1.0 and True differ, as do 0.0 and -0.0."""
    kind = type(constant)
    if constant is value or kind is not type(value):
        return constant is value
    if kind in _EXACT or issubclass(kind, np.dtype):
        return bool(constant == value)
    if kind is tuple or kind is frozenset:
        return len(constant) == len(value) and all(map(equal, constant, value))
    if kind is float and constant == value != 0:
        return True
    return issubclass(kind, (*_INEXACT, slice)) and repr(constant) == repr(value)


def identical(old: Sequence[Any], new: Sequence[Any]) -> bool:
    return len(old) == len(new) and all(map(operator.is_, old, new))


@dataclass(frozen=True)
class Container:
    """How to handle the items of a built-in type."""

    read: Callable[[Any], list[Any]]
    write: Callable[[Any, list[Any]], None] | None = None
    # Iterables that always hold the current items. Without them, `read` makes the items anew.
    views: Callable[[Any], Iterable[Any]] | None = None


def _mapping(base: Any) -> Container:
    """The items are the keys, and then the values."""

    def write(target: Any, items: list[Any]) -> None:
        keys, values = items[: len(items) // 2], items[len(items) // 2 :]
        if not identical(list(base.keys(target)), keys[: base.__len__(target)]):
            base.clear(target)
        for key, value in zip(keys, values, strict=True):
            base.__setitem__(target, key, value)

    def views(source: Any) -> Iterable[Any]:
        return base.keys(source), base.values(source)

    return Container(lambda source: [*base.keys(source), *base.values(source)], write, views)


def _collection(base: Any, extend: Callable[[Any, list[Any]], None]) -> Container:
    def write(target: Any, items: list[Any]) -> None:
        base.clear(target)
        extend(target, items)

    return Container(lambda source: list(base.__iter__(source)), write, lambda source: [source])


def _read_array(source: np.ndarray) -> list[Any]:
    data = list(source.flat) if source.dtype == object else [source.tobytes()]
    return [source.dtype, source.shape, *data]


def _write_array(target: np.ndarray, items: list[Any]) -> None:
    dtype, shape, *data = items
    if target.shape != shape:
        target.resize(shape)
    target.flat[:] = data if dtype == np.dtype(object) else np.frombuffer(data[0], dtype)


def _write_record(target: np.void, items: list[Any]) -> None:
    dtype, _, data = items
    for name in dtype.names:
        target[name] = np.frombuffer(data, dtype)[0][name]


def _write_buffer(target: Any, items: list[Any]) -> None:
    if isinstance(target, memoryview):
        target.cast("B")[:] = items[0]
    else:
        target[:] = items[0] if isinstance(target, bytearray) else array.array(*items[::-1])


def _read_proxy(proxy: Any) -> list[Any]:
    try:
        return [proxy.__getattribute__.__self__]
    except (AttributeError, ReferenceError):
        return []


_PROXY = Container(_read_proxy, None, lambda proxy: [])
_BUFFER = Container(lambda data: [bytes(data), getattr(data, "typecode", None)], _write_buffer)
_FIXED = Container(lambda source: list(tuple.__iter__(source)), None, lambda source: [])
_VIEW = Container(lambda view: [*view, *view.values()])

_CONTAINERS: dict[type, Container] = {
    dict: _mapping(dict),
    collections.defaultdict: _mapping(dict),
    collections.OrderedDict: _mapping(collections.OrderedDict),
    list: _collection(list, list.extend),
    set: _collection(set, set.update),
    collections.deque: _collection(collections.deque, collections.deque.extend),
    tuple: _FIXED,
    frozenset: Container(lambda source: list(frozenset.__iter__(source)), None, lambda source: []),
    np.ndarray: Container(_read_array, _write_array),
    np.void: Container(_read_array, _write_record),
    bytearray: _BUFFER,
    memoryview: _BUFFER,
    array.array: _BUFFER,
    weakref.ref: Container(lambda reference: [reference()]),
    weakref.ProxyType: _PROXY,
    weakref.CallableProxyType: _PROXY,
    types.MappingProxyType: _VIEW,
    type({}.keys()): Container(list),
    type({}.values()): Container(list),
    type({}.items()): Container(lambda view: list(itertools.chain(*view))),
}

# What built-in types hold outside their items and their `__dict__`.
_FIXED_FIELDS: dict[type, tuple[str, ...]] = {
    object: (),
    Tensor: (),
    types.SimpleNamespace: (),
    types.FunctionType: ("__closure__", "__globals__"),
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinMethodType: ("__self__", "__name__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.partial: ("func", "args", "keywords"),
    collections.deque: ("maxlen",),
    slice: ("start", "stop", "step"),
}
_CHANGING_FIELDS: dict[type, tuple[str, ...]] = {
    types.FunctionType: ("__code__", "__defaults__", "__kwdefaults__"),
    types.CellType: ("cell_contents",),
    collections.defaultdict: ("default_factory",),
}
# Of a function. Paddle reads them only for its messages, so only the user's code makes them matter.
_LABELS = ("__name__", "__qualname__", "__module__", "__doc__")


def native_base(kind: type) -> type:
    """The first class in its MRO that is not written in Python."""
    return next(
        base
        for base in kind.__mro__
        if base.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE
        or isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
        or base is Tensor
    )


class Contents(NamedTuple):
    attributes: dict[str, Any]
    fields: dict[str, Any]
    items: list[Any]


class Layout:
    """Where the instances of one class keep their contents."""

    def __init__(self, kind: type) -> None:
        base = native_base(kind)
        self.is_class = issubclass(kind, type)
        is_per_thread = base is threading.local
        self.has_dict = is_per_thread or any("__dict__" in vars(owner) for owner in kind.__mro__)
        self._get: Any = (base if is_per_thread else object).__getattribute__
        self.container = _CONTAINERS.get(base)
        self.slots = tuple(
            name
            for owner in kind.__mro__
            if "__slots__" in vars(owner) or BaseException in owner.__mro__[1:]
            for name, member in vars(owner).items()
            if isinstance(member, types.MemberDescriptorType)
        )
        self.labels = _LABELS if base is types.FunctionType else ()
        self.fixed = _FIXED_FIELDS.get(base, ())
        changing = ("args",) if issubclass(kind, BaseException) else _CHANGING_FIELDS.get(base, ())
        self.fields = (*self.fixed, *changing, *self.slots, *self.labels)
        # Otherwise it may hold more than can be read, so no other object can take its place.
        is_known = base in _CONTAINERS or base in _FIXED_FIELDS | _CHANGING_FIELDS
        self.is_transparent = is_known and not issubclass(kind, enum.Enum)

    def attributes(self, source: Any) -> Mapping[str, Any]:
        if self.is_class:
            return class_attributes(source)
        return self._get(source, "__dict__") if self.has_dict else {}

    def items(self, source: Any) -> list[Any]:
        return self.container.read(source) if self.container else []

    def read(self, source: Any) -> Contents:
        fields = {name: read_field(source, name) for name in self.fields}
        return Contents(dict(self.attributes(source)), fields, self.items(source))

    def write(
        self,
        target: Any,
        attributes: Mapping[str, Any],
        fields: Mapping[str, Any],
        items: list[Any] | None,
    ) -> None:
        """Assigns these, and deletes those that are ABSENT. None leaves the items alone."""
        if self.is_class:
            _assign(type, target, attributes)
        elif attributes:
            update(self.attributes(target), attributes)
        _assign(object, target, fields)
        if items is not None and self.container and self.container.write:
            self.container.write(target, items)


def class_attributes(kind: type) -> dict[str, Any]:
    """Without those that Python adds on first use, and the function that computes one of them."""
    lazy = ("__slotnames__", "__annotations_cache__", "__annotate_func__")
    return {name: value for name, value in vars(kind).items() if name not in lazy}


def read_field(source: Any, name: str) -> Any:
    try:
        return object.__getattribute__(source, name)
    except (AttributeError, ValueError):  # An empty cell raises the second.
        return ABSENT


def _assign(base: Any, target: Any, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if value is ABSENT:
            base.__delattr__(target, name)
        else:
            base.__setattr__(target, name, value)


def update(namespace: Any, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if value is ABSENT:
            namespace.pop(name, None)
        else:
            namespace[name] = value


# Comparing more on every call would take longer than many programs do. An item counts as 32 bytes.
MOST_COMPARED_BYTES = 1 << 20
_ITEM_BYTES = 32
_COLLECTIONS = (list, tuple, set, frozenset, collections.deque)


def is_bulky(value: Any) -> bool:
    """Whether it is a large array or container, counting the arrays and containers in it."""
    size, pending, met = 0, [value], set()
    while pending and size <= MOST_COMPARED_BYTES:
        kind = type(value := pending.pop())
        if issubclass(kind, np.ndarray):
            size += value.nbytes
        elif issubclass(kind, (*_COLLECTIONS, dict)) and id(value) not in met:
            met.add(id(value))
            base: Any = native_base(kind)
            size += base.__len__(value) * _ITEM_BYTES
            if size <= MOST_COMPARED_BYTES:
                pending += dict.values(value) if issubclass(kind, dict) else base.__iter__(value)
    return size > MOST_COMPARED_BYTES


class MeasuredLayout(Layout):
    """An array or a container of which only the size is read."""

    def __init__(self, kind: type) -> None:
        super().__init__(kind)
        length = native_base(kind).__len__  # type: ignore[attr-defined]
        self.container = Container(
            (lambda array: [array.dtype, array.shape])
            if issubclass(kind, np.ndarray)
            else (lambda source: [length(source)])
        )


class CachedCall:
    """A call of a memoized function. Its one field is what the call gives now."""

    __slots__ = ("_call",)

    def __init__(self, call: Callable[[], Any]) -> None:
        self._call = call

    @property
    def result(self) -> Any:
        try:
            return self._call()
        except Exception:
            return ABSENT


class NamespaceLayout(Layout):
    """The globals of a module, of which only `names` are read."""

    def __init__(self) -> None:
        super().__init__(object)
        self.is_transparent = False
        self.names: set[str] = set()

    def attributes(self, source: Any) -> Mapping[str, Any]:
        return source

    def read(self, source: Any) -> Contents:
        return Contents({name: source[name] for name in self.names if name in source}, {}, [])
