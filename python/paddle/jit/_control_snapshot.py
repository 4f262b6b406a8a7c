"""The Python state that a branch or loop body can reach, so that its changes can be undone."""

from __future__ import annotations

import argparse
import collections
import dataclasses
import functools
import gc
import itertools
import operator
import types
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from paddle._C import CaptureError, Dim, Tensor
from paddle.jit._code import Origin, origin_of
from paddle.jit._contents import ABSENT, Layout, Opaque, class_attributes, equal
from paddle.jit._control_values import UNBOUND, GrowingList, PartlyBound
from paddle.jit._observe import is_outside_state
from paddle.nn.layer.layers import Layer

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, range, Dim})
_LAYER_TABLES = frozenset(Layer.__annotations__) - {"training"}
_PLAIN_OBJECTS = (
    types.SimpleNamespace,
    argparse.Namespace,
    collections.ChainMap,
    collections.UserDict,
    collections.UserList,
)
_layout = functools.lru_cache(maxsize=256)(Layout)
# The attributes through which a callable reaches state.
_LINKS: dict[type, tuple[str, ...]] = {
    types.FunctionType: ("__closure__", "__defaults__", "__kwdefaults__", "__dict__"),
    types.MethodType: ("__self__", "__func__"),
    types.BuiltinMethodType: ("__self__",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
    functools.partial: ("func", "args", "keywords"),
    PartlyBound: ("value",),
}


class Store:
    """One mutable object, as a table of values that can be read and written."""

    def __init__(self, target: Any, name: str) -> None:
        self.target, self.name = target, name
        self.before = self.read()

    def read(self) -> dict[Any, Any]:
        raise NotImplementedError

    def write(self, key: Any, value: Any) -> None:
        raise NotImplementedError

    def label(self, key: Any) -> str:
        return self.name

    def children(self) -> Iterable[tuple[Any, Any]]:
        return self.before.items()

    def changes(self) -> dict[Any, Any]:
        before, now = self.before, self.read()
        if list(before) == list(now) and all(map(operator.is_, before.values(), now.values())):
            return {}
        values = ((key, now.get(key, UNBOUND)) for key in before | now)
        return {key: value for key, value in values if value is not before.get(key, UNBOUND)}

    def restore(self, keys: Iterable[Any]) -> None:
        for key in keys:
            self.write(key, self.before.get(key, UNBOUND))


class Variable(Store):
    def read(self) -> dict[Any, Any]:
        try:
            return {None: self.target.cell_contents}
        except ValueError:
            return {}

    def write(self, key: Any, value: Any) -> None:
        self.target.cell_contents = value
        if value is UNBOUND:
            del self.target.cell_contents


class Items(Store):
    def read(self) -> dict[Any, Any]:
        return dict(dict.items(self.target))

    def write(self, key: Any, value: Any) -> None:
        if value is UNBOUND:
            self.target.pop(key, None)
        else:
            self.target[key] = value

    def label(self, key: Any) -> str:
        return f"{self.name}[{key!r}]"

    def restore(self, keys: Iterable[Any]) -> None:
        self.target.clear()  # The order of the keys comes back too.
        for key, value in self.before.items():
            self.target[key] = value


class Globals(Items):
    def __init__(self, namespace: dict[str, Any], names: Collection[str]) -> None:
        self.names = names
        super().__init__(namespace, "")

    def read(self) -> dict[Any, Any]:
        return {name: self.target[name] for name in self.names if name in self.target}

    def label(self, key: Any) -> str:
        return key

    restore = Store.restore


class Elements(Items):
    """A list. Its keys are positions."""

    def read(self) -> dict[Any, Any]:
        return dict(enumerate(self.target))

    def restore(self, keys: Iterable[Any]) -> None:
        self.target[:] = self.before.values()


class Attributes(Store):
    def read(self) -> dict[Any, Any]:
        attributes, slots, _ = _layout(type(self.target)).read(self.target)  # type: ignore[arg-type]
        return attributes | {name: value for name, value in slots.items() if value is not ABSENT}

    def write(self, key: Any, value: Any) -> None:
        if value is not UNBOUND:
            object.__setattr__(self.target, key, value)
        elif key in self.read():
            object.__delattr__(self.target, key)

    def label(self, key: Any) -> str:
        return f"{self.name}.{key}"


class TensorAttributes(Attributes):
    def read(self) -> dict[Any, Any]:
        """A name is made on first use, and changes no result."""
        return {key: value for key, value in vars(self.target).items() if key != "name"}


class ClassAttributes(Attributes):
    def read(self) -> dict[Any, Any]:
        return class_attributes(self.target)

    def write(self, key: Any, value: Any) -> None:
        _layout(type(self.target)).write(  # type: ignore[arg-type]
            self.target, {key: ABSENT if value is UNBOUND else value}, {}, None
        )

    def children(self) -> Iterable[tuple[Any, Any]]:
        return *self.before.items(), ("__bases__", self.target.__bases__)


class GrowingRows(Attributes):
    def read(self) -> dict[Any, Any]:
        return {"rows": self.target.rows}

    def label(self, key: Any) -> str:
        return self.name


class LayerAttributes(Attributes):
    """Goes through the layer, which keeps its tables of members in step."""

    def __init__(self, target: Layer, name: str) -> None:
        super().__init__(target, name)
        self.members = {*target._parameters, *target._sub_layers, *target._buffers}

    def read(self) -> dict[Any, Any]:
        return vars(self.target).copy()

    def write(self, key: Any, value: Any) -> None:
        if key in vars(self.target) and (value is UNBOUND or key not in self.members):
            delattr(self.target, key)
        if value is not UNBOUND:
            setattr(self.target, key, value)

    def children(self) -> Iterable[tuple[Any, Any]]:
        values = self.target._sub_layers | self.before
        return (item for item in values.items() if item[0] not in _LAYER_TABLES)


class Unmergeable(Store):
    """A set, a NumPy array or the like, whose changes can only be undone."""

    def read(self) -> dict[Any, Any]:
        return dict(enumerate(_layout(type(self.target)).items(self.target)))  # type: ignore[arg-type]

    def changes(self) -> dict[Any, Any]:
        return {} if equal((*self.before.values(),), (*self.read().values(),)) else {None: None}

    def restore(self, keys: Iterable[Any]) -> None:
        _layout(type(self.target)).write(self.target, {}, {}, [*self.before.values()])  # type: ignore[arg-type]


def _store_type(value: object) -> type[Store] | None:
    if isinstance(value, Layer):
        return LayerAttributes if "_buffers" in vars(value) else Attributes
    if isinstance(value, dict):
        return Items
    if isinstance(value, list):
        return Elements
    if isinstance(value, types.CellType):
        return Variable
    if isinstance(value, GrowingList):
        return GrowingRows
    if isinstance(value, Tensor):
        return TensorAttributes
    if isinstance(value, type):  # The observer sees a change to a class from outside.
        is_users = origin_of(value.__module__) is Origin.USER
        return ClassAttributes if is_users and not is_outside_state(value) else None
    if isinstance(value, tuple | Opaque):
        return None
    container = _layout(type(value)).container  # type: ignore[arg-type]
    if container and container.write:
        return Unmergeable
    is_plain = origin_of(type(value).__module__) is Origin.USER or isinstance(value, _PLAIN_OBJECTS)
    return Attributes if is_plain or dataclasses.is_dataclass(value) else None


def _position(value: Any) -> Any:
    """What shows that an iterator has moved on, or None for other objects."""
    if isinstance(value, types.GeneratorType):
        frame = value.gi_frame
        return (frame.f_lasti, list(map(id, frame.f_locals.values()))) if frame else ()
    if isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools"):
        inner = gc.get_referents(value)
        inner += itertools.chain.from_iterable(part for part in inner if type(part) is tuple)
        sources = [_position(part) for part in inner if isinstance(part, Iterator)]
        return operator.length_hint(value), repr(value), sources
    return None


Slot: TypeAlias = tuple[Store, Any]


@dataclass
class Roots:
    """Where the walk starts: the variables of a function, and other values in its reach."""

    variables: Mapping[str, types.CellType] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)
    iterated: Collection[Any] = ()  # by the `for` statements that are running
    namespace: dict[str, Any] = field(default_factory=dict)
    global_names: Collection[str] = ()
    # Variables that no caller has seen the value of, unless it is stored in some other object.
    own_variables: Collection[str] = ()
    # Variables whose reads are checked, so that they may hold a `PartlyBound`.
    checked_variables: Collection[str] = ()


class Snapshot:
    def __init__(self, roots: Roots) -> None:
        self.roots = roots
        self.variables = {Variable(cell, name): name for name, cell in roots.variables.items()}
        self.stores: dict[int, Store] = {id(store.target): store for store in self.variables}
        self.stores[id(self)] = Globals(roots.namespace, roots.global_names)
        # The slots that hold each object. None stands for a tuple, a method or the like.
        self.holders: dict[int, list[Slot | None]] = {key: [] for key in self.stores}
        self._iterators: list[tuple[str, Any, Any]] = []
        self._pending: collections.deque[tuple[str, Any]] = collections.deque()
        for store in self.stores.values():
            self._reach_children(store)
        self._walk()
        for name, value in roots.values.items():
            if id(value) not in self.holders:
                self._reach(name, value, None)
        self._walk()
        for iterable in roots.iterated:
            self.holders.get(id(iterable), []).append(None)

    def _reach(self, name: str, value: Any, holder: Slot | None) -> None:
        if type(value) not in _ATOMS:
            if id(value) not in self.holders:
                self._pending.append((name, value))
            self.holders.setdefault(id(value), []).append(holder)

    def _reach_children(self, store: Store) -> None:
        for key, child in store.children():
            if type(child) not in _ATOMS:
                self._reach(store.label(key), child, (store, key))

    def _walk(self) -> None:
        while self._pending:
            name, value = self._pending.popleft()
            if links := _LINKS.get(type(value)):
                for link in links:
                    self._reach(name, getattr(value, link), None)
                if isinstance(value, types.FunctionType):
                    self._name_cells(value)
            elif store_type := _store_type(value):
                self.stores[id(value)] = store = store_type(value, name)
                self._reach_children(store)
                self._reach(type(value).__name__, type(value), None)
                # A container may have attributes too.
                if not isinstance(store, Attributes) and type(value).__dictoffset__:
                    self._reach(f"vars({name})", vars(value), None)
            else:
                if (position := _position(value)) is not None:
                    self._iterators.append((name, value, position))
                if isinstance(value, tuple):
                    for index, item in enumerate(value):
                        self._reach(f"{name}[{index}]", item, None)

    def _name_cells(self, function: types.FunctionType) -> None:
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            self._reach(name, cell, None)

    def undo(self) -> dict[Slot, Any]:
        """Puts everything back as it was, and returns the values that differed."""
        changed = [(store, values) for store in self.stores.values() if (values := store.changes())]
        changes = {
            (store, key): value for store, values in changed for key, value in values.items()
        }
        resized = [
            (store, list(store.target))
            for store, _ in changed
            if isinstance(store, Elements) and len(store.target) != len(store.before)
        ]
        for store, values in changed:
            store.restore(values)
        for name, iterator, position in self._iterators:
            if _position(iterator) != position:
                raise IrreversibleChange(f"the iterator {name} moves on under a tensor condition")
        for store, items in resized:
            changes = {slot: value for slot, value in changes.items() if slot[0] is not store}
            changes[store, RESIZED] = items
        return changes


def holds_unknowns(value: Any) -> bool:
    """Whether a tensor, or a size that is not known, is in its reach."""
    stores = Snapshot(Roots(values={"": value})).stores.values()
    return any(
        isinstance(part, Tensor | Dim)
        for store in stores
        for part in (store.target, *store.before.values())
    )


# The key under which a list of another length is reported whole.
RESIZED = object()


class IrreversibleChange(CaptureError):
    """Tracing changed Python state that cannot be put back, so it must not be tried again."""
