"""Decides whether Python state is still as a capture found it, and finds its tensors there.

A `Pattern` is the graph of objects that the capture read, less their identities: another graph
matches if it has the same types, constants and sharing. Matching all of it on every call would be
slow. So the objects of the last match are kept, and a few flat comparisons show that they are
unchanged. Only *loose* objects, such as the arguments, are matched each time.
"""

from __future__ import annotations

import types
import weakref
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from typing import Any

from paddle._C import Tensor
from paddle.jit._code import Origin, origin_of
from paddle.jit._contents import ABSENT, Layout, NamespaceLayout, equal, read_field
from paddle.jit._sameness import Sameness
from paddle.jit._state import Change, Node, State

_UNBOUND: Any = object()

# Places in the list of objects, each with the value that was found for it.
Found = list[tuple[int, Any]]


@dataclass(slots=True)
class Shape:
    """What one object must be like. Its contents are given by their places."""

    kind: type
    layout: Layout
    # Of these attributes, or of all for None, it has only those that are `present`.
    watched: frozenset[str] | None
    present: Set[str]
    attributes: dict[str, int]
    fields: dict[str, int]
    items: list[int] | None
    # Whether it is a tensor of which no attribute is needed, as most arguments are.
    is_bare: bool = False

    def __post_init__(self) -> None:
        self.is_bare = self.kind is Tensor and not self.present and not self.fields

    def places(self) -> Iterable[int]:
        return chain(self.attributes.values(), self.fields.values(), self.items or ())

    def open(self, target: Any, found: Found) -> bool:
        """Adds the contents of `target` to `found`, unless it has the wrong number or names."""
        attributes = self.layout.attributes(target)
        if attributes or self.present:
            watched = self.watched
            if self.present != (
                set(attributes) if watched is None else watched.intersection(attributes)
            ):
                return False
            found += zip(
                self.attributes.values(), map(attributes.get, self.attributes), strict=True
            )
        for name, place in self.fields.items():
            found.append((place, read_field(target, name)))
        if self.items is not None:
            items = self.layout.items(target)
            if len(items) != len(self.items):
                return False
            found += zip(self.items, items, strict=True)
        return True


class Pattern:
    """Each object and constant has a place. A match is the list of what is in those places."""

    def __init__(
        self, state: State, changes: Sequence[Change], function: Any, arguments: Sequence[Any]
    ) -> None:
        self._shapes: list[Shape | None] = []
        self._template: list[Any] = []
        self._pinned: list[int] = []
        builder = _Builder(self, state, changes)
        roots = chain(state.namespaces.values(), state.cached_calls.values())
        self._pinned += map(builder.add_node, roots)
        self._function = builder.add(function), function
        builder.drain()
        reached_from_function = len(self._shapes)
        self._arguments = [builder.add(argument) for argument in arguments]
        builder.drain()
        self._own_to_arguments = frozenset(range(reached_from_function, len(self._shapes)))
        self._moved_once: set[int] = set()
        self._loose = self._data_in(self._arguments)
        self._binding: _Binding | None = None
        self.first_match: list[Any] = builder.objects
        self.places = builder.places
        self._bind(builder.objects)

    def forget_first_match(self) -> None:
        self.first_match, self.places = [], {}

    def _data_in(self, places: Iterable[int]) -> set[int]:
        """The arguments and what is in them, short of the members of a model or the like."""
        loose, pending = set(), list(places)
        while pending:
            place = pending.pop()
            if place in loose or place not in self._own_to_arguments:
                continue
            if self._template[place] is _UNBOUND and (shape := self._shapes[place]):
                loose.add(place)
                if not _is_long_lived(shape):
                    pending += shape.places()
        return loose

    def match_quickly(self, arguments: Sequence[Any]) -> list[Any] | None:
        """A match that differs from the last one only in its loose objects."""
        binding = self._binding
        if binding is None or not binding.sameness.holds():
            return None
        objects = binding.objects.copy()
        if binding.takes_only_tensors:  # The usual case, for which `_settle` takes twice as long.
            met = set()
            for at, x in enumerate(arguments):
                if type(x) is not Tensor or x.__dict__ or id(x) in binding.identities:
                    break
                objects[self._arguments[at]] = x
                met.add(id(x))
            if len(met) == len(arguments):
                return objects
            objects = binding.objects.copy()
        found = list(zip(self._arguments, arguments, strict=True))
        for shape, target in binding.reopened:
            if not shape.open(target, found):
                return None
        return objects if self._settle(objects, found, binding.identities) else None

    def match(self, arguments: Sequence[Any]) -> list[Any] | None:
        objects = self._template.copy()
        found = [self._function]
        for place in self._pinned:
            if not self._shape(place).open(objects[place], found):
                return None
        found += zip(self._arguments, arguments, strict=True)
        if not self._settle(objects, found, frozenset()):
            return None
        if binding := self._binding:
            moved = {
                place
                for place, old in enumerate(binding.objects)
                if old is not objects[place] and old is not _UNBOUND
            }
            self._loose |= moved & self._moved_once
            self._moved_once |= moved
        self._bind(objects)
        return objects

    def difference(self, other: Pattern) -> str | None:
        """What one constant that differs between the two is called."""
        labels = {place: f"argument {i + 1}" for i, place in enumerate(self._arguments)}
        for place, shape in enumerate(self._shapes):
            if shape is not None:
                labels |= dict.fromkeys(shape.places(), labels.get(place, "a closure variable"))
                labels |= {child: repr(name) for name, child in shape.attributes.items()}
        pairs = enumerate(zip(self._template, other._template, strict=False))
        return next((labels.get(place) for place, pair in pairs if not equal(*pair)), None)

    def _shape(self, place: int) -> Shape:
        shape = self._shapes[place]
        assert shape is not None
        return shape

    def _settle(self, objects: list[Any], found: Found, taken: Set[int]) -> bool:
        shapes, met = self._shapes, set()
        while found:
            place, value = found.pop()
            bound = objects[place]
            if bound is value:
                continue
            shape = shapes[place]
            if shape is None:
                if equal(bound, value):
                    continue
                return False
            identity = id(value)
            if bound is not _UNBOUND or type(value) is not shape.kind:
                return False
            if identity in taken or identity in met:
                return False
            if (not shape.is_bare or value.__dict__) and not shape.open(value, found):
                return False
            met.add(identity)
            objects[place] = value
        return True

    def _bind(self, objects: list[Any]) -> None:
        binding = _Binding(self._shapes, objects, frozenset(self._loose))
        bare = {at for at in self._loose if (shape := self._shapes[at]) and shape.is_bare}
        if not binding.reopened and sorted(bare) == self._arguments:
            binding.takes_only_tensors = True
        this = weakref.ref(self)

        def release(_: object) -> None:
            # The members of an argument must not outlive it. It seems that they come and go.
            if pattern := this():
                pattern._binding = None
                pattern._loose |= {p for p in pattern._own_to_arguments if pattern._is_free(p)}

        binding.lifelines = [
            weakref.ref(objects[place], release)
            for place in self._loose & self._own_to_arguments
            if _is_long_lived(self._shape(place))
            and any(self._is_free(p) and p not in self._loose for p in self._shape(place).places())
        ]
        self._binding = binding

    def _is_free(self, place: int) -> bool:
        return self._template[place] is _UNBOUND


def _is_long_lived(shape: Shape) -> bool:
    if shape.kind is types.FunctionType:
        return True
    is_plain = shape.items is None and not shape.layout.fixed and shape.kind.__weakrefoffset__
    return bool(is_plain) and not hasattr(shape.kind, "__dataclass_fields__")


class _Builder:
    def __init__(self, pattern: Pattern, state: State, changes: Sequence[Change]) -> None:
        self.pattern, self.state = pattern, state
        self.objects: list[Any] = []
        self.places: dict[int, int] = {}
        self._watched = frozenset(state.names)
        self._only_called = self._watched - state.used - state.counted
        self._counters = {change.node: state.increments(change) for change in changes}
        self._overwritten = {
            change.node: unread
            for change in changes
            if (unread := {*change.attributes, *change.fields} - state.read - {"cell_contents"})
        }
        self._pending: list[tuple[int, Node]] = []

    def add(self, value: Any) -> int:
        node = self.state.nodes.get(id(value))
        if node is None:
            return self._reserve(value, value)
        if id(value) not in self.places:
            self.places[id(value)] = self.add_node(node)
            if node.is_pinned:
                self.pattern._pinned.append(self.places[id(value)])
        return self.places[id(value)]

    def add_node(self, node: Node) -> int:
        place = self._reserve(node.target, node.target if node.is_pinned else _UNBOUND)
        self._pending.append((place, node))
        return place

    def _reserve(self, value: Any, expected: Any) -> int:
        self.objects.append(value)
        self.pattern._template.append(expected)
        self.pattern._shapes.append(None)
        return len(self.objects) - 1

    def drain(self) -> None:
        while self._pending:
            place, node = self._pending.pop()
            self.pattern._shapes[place] = self._describe(node)

    def _describe(self, node: Node) -> Shape:
        target, layout, (attributes, fields, items) = node.target, node.layout, node.before
        for kind in target.__bases__ if layout.is_class else [type(target)]:
            if id(kind) in self.state.nodes:
                self.add(kind)
        watched = frozenset(layout.names) if isinstance(layout, NamespaceLayout) else self._watched
        unread = self._overwritten.get(node, set())
        if not layout.is_class:
            called = self._only_called.intersection(attributes)
            unread = unread | {name for name in called if not callable(attributes[name])}
        if isinstance(target, Tensor):
            if "name" not in self.state.user_names:
                unread = unread | {"name"}  # Ops use it only in their messages.
            if not self.state.user_names.isdisjoint(("is_leaf", "grad_fn")):
                fields = {**fields, "is_leaf": target.is_leaf}
        if not unread.isdisjoint(watched):
            watched = watched - unread
        present = set(attributes) if node.is_exposed else watched.intersection(attributes)
        counters = () if node.is_exposed else self._counters.get(node, ())
        guarded = [name for name in attributes if name in present and name not in counters]
        if layout.is_class and origin_of(target.__module__) is not Origin.USER:
            guarded = [name for name in guarded if self._is_used(name, attributes[name])]
        has_items = layout.container and not self.state.is_append_only(target)
        return Shape(
            type(target),
            layout,
            None if node.is_exposed else watched,
            present,
            {name: self.add(attributes[name]) for name in guarded},
            {
                name: self.add(value)
                for name, value in fields.items()
                if name in watched or name not in layout.slots or node.is_exposed
                if name in self.state.user_names or name not in layout.labels
            },
            list(map(self.add, items)) if has_items else None,
        )

    def _is_used(self, name: str, member: Any) -> bool:
        """Whether a member of one of paddle's classes can have mattered."""
        if not isinstance(member, types.FunctionType | property):
            return not hasattr(type(member), "__get__") or id(member) in self.state.nodes
        state = self.state
        return name != "__init__" and (name in state.functions_run or name in state.user_names)


class _Binding:
    """The objects of a match, apart from the loose ones, and a quick test that none has changed."""

    def __init__(self, shapes: list[Shape | None], objects: list[Any], loose: Set[int]) -> None:
        self.objects = [_UNBOUND if i in loose else x for i, x in enumerate(objects)]
        self.identities = {id(x) for x, shape in zip(self.objects, shapes, strict=True) if shape}
        self.lifelines: list[Any] = []
        # Whether the arguments are bare tensors, all different, and nothing else has to be matched.
        self.takes_only_tensors = False
        # Those whose contents have to be matched on each call.
        self.reopened: list[tuple[Shape, Any]] = []
        self.sameness = Sameness()
        for place, shape in enumerate(shapes):
            if shape and place not in loose:
                self._add(shape, objects[place], loose)

    def _add(self, shape: Shape, target: Any, loose: Set[int]) -> None:
        layout, container = shape.layout, None if shape.items is None else shape.layout.container
        # Programs give a new class or `__dict__` to their own objects and to layers.
        is_instance = not (layout.is_class or layout.fixed or issubclass(shape.kind, Tensor))
        is_table = container and origin_of(shape.kind.__module__) is not Origin.USER
        if layout.has_dict and is_instance and not is_table:
            self.sameness.watch_attributes(target, ["__class__", "__dict__"])
        fields = [name for name in shape.fields if name not in layout.fixed]
        if (
            not loose.isdisjoint(shape.places())
            or (container and not container.views)
            or any(read_field(target, name) is ABSENT for name in fields)
        ):
            self.reopened.append((shape, target))
            return
        self.sameness.watch_attributes(target, fields)
        if isinstance(layout, NamespaceLayout):
            self.sameness.watch_globals(target, shape.attributes, layout.names - shape.present)
        elif layout.is_class:
            self.sameness.watch_class(target, shape.attributes)
        elif layout.has_dict and (shape.attributes or not is_table):
            self.sameness.watch_instance(layout.attributes(target), shape.attributes)
        if container and container.views:
            self.sameness.watch_items(target, container.views(target))
