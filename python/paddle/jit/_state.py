"""A record of the Python state that captured code can reach, made before it can change any.

Objects are found by walking from roots through containers, and through the attributes whose
names occur in code that has started to run. That covers all that the code reads, and a bit more.
Of a *bulky* array or container, such as a data set, only the size is recorded, until code starts
that has a way to its items.
"""

from __future__ import annotations

import builtins
import collections
import io
import itertools
import os
import sys
import threading
import types
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from paddle._C import Tensor
from paddle.jit._code import Origin, names_in, origin_of, strings_in
from paddle.jit._contents import (
    ABSENT,
    CachedCall,
    Contents,
    Layout,
    MeasuredLayout,
    NamespaceLayout,
    equal,
    identical,
    is_bulky,
    is_constant,
    native_base,
)

# Python or a built-in type looks these up without any code naming them.
_IMPLICIT_NAMES = ("__wrapped__",)


@dataclass(eq=False)
class Node:
    """An object from outside the capture, and what it held at first."""

    target: Any
    layout: Layout
    before: Contents
    # Whether code has gone through all its attributes, whatever their names.
    is_exposed: bool = False
    # Whether no other object can take its place.
    is_pinned: bool = False

    def __post_init__(self) -> None:
        self.is_pinned = not self.layout.is_transparent


@dataclass
class Change:
    """What differs in an object: new values, with ABSENT for those that were deleted."""

    node: Node
    attributes: dict[str, Any]
    fields: dict[str, Any]
    items: list[Any] | None

    def undo(self) -> None:
        node, before = self.node, self.node.before
        node.layout.write(
            node.target,
            {name: before.attributes.get(name, ABSENT) for name in self.attributes},
            {name: before.fields[name] for name in self.fields},
            None if self.items is None else before.items,
        )

    def __str__(self) -> str:
        names = [*self.attributes, *self.fields]
        return repr(names[0]) if names else f"a {type(self.node.target).__name__}"


class State:
    def __init__(self, compares_bulk: bool) -> None:
        """Without `compares_bulk`, it is for the caller to stop once `bulk_read` has a name."""
        self.nodes: dict[int, Node] = {}
        self.namespaces: dict[int, Node] = {}
        # Guarded, but no part of a snapshot, as reading one may run the function.
        self.cached_calls: dict[Any, Node] = {}
        self.names: set[str] = set(_IMPLICIT_NAMES)
        self.read: set[str] = set(_IMPLICIT_NAMES)
        # Those that are read for more than a call. `optimizer.step()` cannot mean a count of steps.
        self.used: set[str] = set(_IMPLICIT_NAMES)
        # Of the many functions in paddle's classes and modules, only these are looked at.
        self.user_names: set[str] = set()
        self.functions_run: set[str] = set()
        # Each object that is not transparent, and the name that it was found under.
        self.sealed: list[tuple[Any, str | None]] = []
        self.counted: set[str] = set()
        self.strings: set[str] = set()  # Those among the values, which may be used as names.
        # The names of the bulky objects whose items the user's code may read.
        self.bulk_read: list[str | None] = []
        self._compares_bulk = compares_bulk
        self._bulky: dict[int, Node] = {}
        self._unmeasured: set[str] = set(_IMPLICIT_NAMES)  # Read for more than a size.
        self._variables_read: set[str] = set()
        self._appended: set[str] = set()
        self._found_as: dict[int, set[str | None]] = collections.defaultdict(set)
        self._waiting: dict[str, list[Any]] = collections.defaultdict(list)
        self._modules: dict[int, types.ModuleType] = {}
        self._layouts: dict[type, Layout] = {}
        self._pending: list[tuple[Any, str | None]] = []
        self._exposes_all = False
        self._claimed: set[int] = set()

    # Walking

    def claim(self, value: Any) -> None:
        """Unobserved code of the capture changes it, so no change to it is another thread's."""
        self.see(value)
        self._claimed.add(id(value))

    def see(self, value: Any, name: str | None = None) -> None:
        self._pending.append((value, name))
        self._walk()

    def see_module(self, name: str) -> None:
        """If it has been imported, along with the packages that it is in."""
        for path in _with_packages(name) if name in sys.modules else ():
            self.see(sys.modules.get(path))

    def see_cached(self, key: Any, call: Callable[[], Any], result: Any) -> None:
        """No attribute leads into the cache of a memoized function, so guards repeat the call."""
        if key not in self.cached_calls:
            before = Contents({}, {"result": result}, [])
            self.cached_calls[key] = Node(CachedCall(call), Layout(object), before)
            self.cached_calls[key].is_pinned = True
            self.see(result)

    def add_names(self, names: Iterable[str], by_user: bool) -> None:
        names = set(names)
        self.read |= names
        self.used |= names
        self._unmeasured |= names
        self._follow(names, by_user)

    def add_library_code(self, code: types.CodeType, origin: Origin) -> None:
        names = {*code.co_names, *strings_in(code.co_consts)}
        self.functions_run.add(code.co_name)
        self.read |= {code.co_name, *names}
        self.used |= names
        # Paddle looks for data only in its own objects, so its "x" or "label" is not the user's.
        is_method = code.co_varnames[:1] == ("self",)
        own = {name for name in code.co_names if is_method or name.startswith("_")}
        self._unmeasured.update(code.co_freevars, own if origin is Origin.PADDLE else names)
        if code is os.getenv.__code__:  # The one global of the library that is no constant.
            self._watch(vars(os), {"environ"})
        self._follow({code.co_name, *names}, False)

    def add_user_code(self, code: types.CodeType, namespace: dict[str, Any]) -> None:
        names = names_in(code)
        self.read |= names.read
        self.used |= (names.read - names.called | names.stored | names.appended) - names.counted
        self.counted |= names.counted
        self._unmeasured |= (names.read - names.called | names.variables_read) - names.measured
        self._variables_read |= names.variables_read
        self._appended |= names.appended
        self._watch(namespace, names.globals)
        if added := {x for x in names.globals if not is_fixed_code(getattr(builtins, x, len))}:
            self._watch(vars(builtins), added)
        for name in names.imports:  # It may be relative to any of the packages around the code.
            for package in ("", *_with_packages(namespace.get("__package__") or "")):
                self.see_module(f"{package}.{name}".strip("."))
        self._follow(names.read | names.stored | names.appended, True)
        if "__dict__" in names.read and not self._exposes_all:
            self._exposes_all = True
            self.expose([node.target for node in self.nodes.values()])
            self.add_names(self.strings, by_user=True)  # The likely keys of a class or a module.

    def expose(self, targets: Iterable[Any]) -> None:
        for target in targets:
            if isinstance(target, types.ModuleType):
                self._watch(vars(target), set(vars(target)))
            elif node := self.nodes.get(id(target)):
                self._expose(node)
        self._walk()

    def watch(self, namespace: dict[str, Any], name: str) -> None:
        self._watch(namespace, {name})
        self.add_names([name], by_user=False)

    def pin(self, targets: Iterable[Any]) -> None:
        for node in filter(None, map(self.nodes.get, map(id, targets))):
            node.is_pinned = True

    def _expose(self, node: Node) -> None:
        if not (node.layout.is_class and self._exposes_all):
            node.is_exposed = True
            slots = (node.before.fields[name] for name in node.layout.slots)
            self._pending += [(value, None) for value in (*node.before.attributes.values(), *slots)]

    def _follow(self, names: set[str], by_user: bool) -> None:
        for name in names - self.names:
            self._pending += [(value, name) for value in self._waiting.pop(name, ())]
        self.names |= names
        if by_user and (fresh := names - self.user_names):
            self.user_names |= fresh
            for module in self._modules.values():
                self._watch_module(module, fresh)
        self._walk()

    def _walk(self) -> None:
        while self._pending or self._open_bulk():
            value, name = self._pending.pop()
            if type(value) is str:
                self.strings.add(value)
            elif type(value) is tuple:
                self.strings.update(strings_in(value))
            if isinstance(value, types.ModuleType):
                if id(value) not in self._modules:
                    self._modules[id(value)] = value
                    self._watch_module(value, self.user_names)
            elif not (id(value) in self.nodes or is_constant(value) or is_fixed_code(value)):
                self._add_node(value, name)
            if isinstance(value, list) or id(value) in self._bulky:
                self._found_as[id(value)].add(name)

    def _open_bulk(self) -> bool:
        """Records in full those that code can get into by now. Says whether that led to more."""
        for key, node in list(self._bulky.items()):
            names = self._found_as[key]
            is_own_class = origin_of(type(node.target).__module__) is Origin.USER
            ways = [x for x in names if x is None or x in self._unmeasured or is_own_class]
            if ways:
                del self._bulky[key]
                named = [x for x in ways if x in self.user_names or x in self._variables_read]
                if named or None in ways:
                    self.bulk_read.append(next(iter(named), None))
                    if not self._compares_bulk:
                        continue
            if (ways or names & self._appended) and isinstance(node.layout, MeasuredLayout):
                node.layout = self._layouts[type(node.target)]
                node.before = node.before._replace(items=node.layout.items(node.target))
                self._pending += [(item, None) for item in node.before.items]
        return bool(self._pending)

    def _add_node(self, value: Any, name: str | None) -> None:
        kind = type(value)
        if (layout := self._layouts.get(kind)) is None:
            layout = self._layouts[kind] = Layout(kind)
            self._pending.append((kind, None))
        if layout.container and is_bulky(value):
            layout = MeasuredLayout(kind)
        node = self.nodes[id(value)] = Node(value, layout, layout.read(value))
        if isinstance(layout, MeasuredLayout):
            self._bulky[id(value)] = node
        if layout.is_class:
            self._pending += [(base, None) for base in value.__bases__]
            if origin_of(value.__module__) is Origin.USER:
                self._follow_operators(node)
        elif not layout.is_transparent:
            self.sealed.append((value, name))
        self._open(node)

    def _follow_operators(self, node: Node) -> None:
        """No code names them, and the code of a decorated one has another name."""
        self._mention(
            name
            for name, member in node.before.attributes.items()
            if name.startswith("__") and name != "__init__" and callable(member)
        )

    def _mention(self, names: Iterable[str]) -> None:
        for name in names:
            self._pending += [(value, name) for value in self._waiting.pop(name, ())]
            self.names.add(name)
            self.read.add(name)

    def _open(self, node: Node) -> None:
        attributes, fields, items = node.before
        self._pending += [(item, None) for item in items]
        if self._exposes_all:
            self._expose(node)
        for name, value in (*attributes.items(), *fields.items()):
            # Globals are watched by name, once code that names them runs.
            if name == "__globals__" or name in node.layout.labels:
                continue
            if name in fields and name not in node.layout.slots:
                self._pending.append((value, None))
            elif name in self.names:
                self._pending.append((value, name))
            else:
                self._waiting[name].append(value)
        if isinstance(node.target, types.FunctionType):
            self._name_cells(node.target)

    def _name_cells(self, function: types.FunctionType) -> None:
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            if id(cell) not in self.nodes:
                layout = self._layouts.setdefault(type(cell), _CELL_LAYOUT)
                node = self.nodes[id(cell)] = Node(cell, layout, layout.read(cell))
                self._pending.append((node.before.fields["cell_contents"], name))

    def _watch_module(self, module: types.ModuleType, names: set[str]) -> None:
        namespace = vars(module)
        is_library = origin_of(module.__name__) is not Origin.USER
        # A library loads its parts on first use, which is no change.
        self._watch(namespace, namespace.keys() & names if is_library else names)

    def _watch(self, namespace: dict[str, Any], names: set[str]) -> None:
        if (node := self.namespaces.get(id(namespace))) is None:
            node = Node(namespace, NamespaceLayout(), Contents({}, {}, []))
            self.namespaces[id(namespace)] = node
        assert isinstance(node.layout, NamespaceLayout)
        for name in names - node.layout.names:
            node.layout.names.add(name)
            if name in namespace:
                node.before.attributes[name] = namespace[name]
                self._pending.append((namespace[name], name))

    def accept(self, target: Any) -> None:
        """Takes what `target` holds now for what it held all along."""
        if node := self.nodes.get(id(target)):
            node.before = node.layout.read(target)
            self._open(node)
            self._walk()

    def accept_submodules(self) -> None:
        """A package gains one on its first import, which might as well have come earlier."""
        for node in list(self.namespaces.values()):
            package, before = node.target.get("__name__"), node.before.attributes
            for name, value in node.layout.read(node.target).attributes.items():
                if name not in before and value is sys.modules.get(f"{package}.{name}", ABSENT):
                    before[name] = value
                    self.see(value)

    # Findings

    def is_append_only(self, target: Any) -> bool:
        """Whether it is a list whose items no code has a way to read."""
        kind = type(target)
        is_plain = issubclass(kind, list) and (kind.append, kind.extend) == _LIST_APPENDS
        return is_plain and all(
            name in self._appended and name not in self.read and name not in self._variables_read
            for name in self._found_as.get(id(target), [None])
        )

    def increments(self, change: Change) -> dict[str, int]:
        """What the code adds to counters whose values it has no other use for."""
        node = change.node
        is_also_a_dict = id(node.layout.attributes(node.target)) in self.nodes
        if is_also_a_dict or "__setattr__" in self.user_names:
            return {}
        return {
            name: new - old
            for name, new in change.attributes.items()
            if name in self.counted and name not in self.used
            if type(old := node.before.attributes.get(name)) is int and type(new) is int
        }

    def _all_nodes(self) -> Iterator[Node]:
        yield from self.nodes.values()
        yield from self.namespaces.values()

    def snapshot(self) -> dict[Node, Contents]:
        return {node: node.layout.read(node.target) for node in self._all_nodes()}

    def changes(self, since: dict[Node, Contents] | None = None) -> list[Change]:
        """What differs from the first contents, or from a snapshot."""
        changes = []
        for node, new in self.snapshot().items():
            old = node.before
            if since and node in since:
                old = since[node]
                if isinstance(node.layout, NamespaceLayout):  # More names may be watched by now.
                    later = new.attributes.keys() & node.before.attributes - old.attributes.keys()
                    old.attributes.update({name: node.before.attributes[name] for name in later})
            attributes = _differences(old.attributes, new.attributes)
            if attributes:
                _drop_generated_name(node, attributes)
                self._drop_foreign(node, attributes)
            fields = _differences(old.fields, new.fields)
            same_items = identical(old.items, new.items) or equal((*old.items,), (*new.items,))
            if attributes or fields or not same_items:
                changes.append(Change(node, attributes, fields, None if same_items else new.items))
        return changes

    def _drop_foreign(self, node: Node, attributes: dict[str, Any]) -> None:
        """An attribute that no code here names was set by another thread, if there is one."""
        if threading.active_count() > 1 and not (
            node.is_exposed or id(node.target) in self._claimed
        ):
            for name in attributes.keys() - self.names:
                # Paddle itself registers tensors and layers under names that it is given.
                if not (isinstance(attributes[name], Tensor) or callable(attributes[name])):
                    del attributes[name]


_CELL_LAYOUT = Layout(types.CellType)
_LIST_APPENDS = list.append, list.extend


def _with_packages(module: str) -> Iterator[str]:
    return itertools.accumulate(module.split("."), "{}.{}".format)


def _differences(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    changed = {
        name: value for name, value in new.items() if not equal(old.get(name, ABSENT), value)
    }
    return changed | dict.fromkeys(old.keys() - new.keys(), ABSENT)


def _drop_generated_name(node: Node, attributes: dict[str, Any]) -> None:
    """A tensor's name appears on first use, and might as well have been there before."""
    is_new = isinstance(node.target, Tensor) and "name" not in node.before.attributes
    if is_new and str(attributes.get("name")).startswith("generated_tensor_"):
        node.before.attributes["name"] = attributes.pop("name")


def is_fixed_code(value: Any) -> bool:
    """Whether it is a library's function or a built-in class, which holds no state of the user."""
    if isinstance(value, types.FunctionType):
        # `functools.wraps` gives a wrapper the module and the name of what it wraps.
        if Origin.USER in map(origin_of, (value.__module__, value.__globals__.get("__name__"))):
            return False
        wrapped = vars(value).get("__wrapped__")
        if isinstance(wrapped, types.FunctionType) and not is_fixed_code(wrapped):
            return False
        return not (value.__closure__ and "<locals>" in value.__qualname__)
    if isinstance(value, types.BuiltinFunctionType):
        return value.__self__ is None or isinstance(value.__self__, types.ModuleType)
    if isinstance(value, type):
        is_library = origin_of(value.__module__) in (Origin.LIBRARY, Origin.CAPTURING)
        return is_library or (native_base(value) is value and value is not Tensor)
    return isinstance(value, _DESCRIPTORS)


_DESCRIPTORS = (
    types.CodeType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)


def is_iterator(value: Any) -> bool:
    """Whether it is one whose position cannot be read or put back."""
    if isinstance(value, io.IOBase):
        return not value.closed and value.readable()
    return hasattr(native_base(type(value)), "__next__")
