"""Makes again, with real tensors, the Python values that a capture returned or stored."""

from __future__ import annotations

import array
import copyreg
import inspect
import types
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import CaptureError, Dim, Tensor
from paddle.jit._contents import (
    ABSENT,
    NamespaceLayout,
    identical,
    is_constant,
    native_base,
    read_field,
)
from paddle.jit._control_rows import Rows
from paddle.jit._control_snapshot import holds_unknowns
from paddle.jit._control_values import GrowingList
from paddle.jit._state import Change, State, is_fixed_code

# Takes the objects that the guards matched, the program's results, and the values made so far.
Maker = Callable[[list[Any], list[Tensor], dict[int, Any]], Any]

_BUFFERS = (np.ndarray, np.void, bytearray, memoryview, array.array)


def _always(value: Any) -> Maker:
    return lambda objects, results, made: value


class Replayer:
    """Turns values into makers, and gathers in `outputs` the tensors that those need."""

    def __init__(self, state: State, places: Mapping[int, int], has_open_sizes: bool) -> None:
        self._has_open_sizes = has_open_sizes
        self.outputs: list[Tensor] = []
        self._state, self._places = state, places
        self._makers: dict[int, tuple[Maker, Any]] = {}  # With the value, whose id stays taken.
        self._buffers = [x.target for x in state.nodes.values() if isinstance(x.target, _BUFFERS)]

    def value(self, value: Any) -> Maker:
        if (place := self._places.get(id(value))) is not None:
            return lambda objects, results, made: objects[place]
        if self._has_open_sizes and _may_show_a_size(value):
            raise CaptureError("a size that is not known may have been written as text")
        if is_constant(value) or id(value) in self._state.nodes:
            return _always(value)
        if _has_a_home(value):
            if isinstance(value, type) and holds_unknowns(value):
                raise CaptureError(f"the class {value.__name__} cannot take a tensor out with it")
            return _always(value)
        if id(value) not in self._makers:
            # A cycle leads back here before the maker exists.
            key = len(self._makers)
            self._makers[id(value)] = (lambda *run: make(*run)), value
            make = self._fresh(value, key)
            self._makers[id(value)] = make, value
        return self._makers[id(value)][0]

    def _values(self, values: Iterable[Any]) -> Maker:
        makers = [self.value(value) for value in values]
        return lambda objects, results, made: [make(objects, results, made) for make in makers]

    def _named(self, values: Mapping[Any, Any]) -> Maker:
        keys, make = list(values), self._values(values.values())
        return lambda *run: dict(zip(keys, make(*run), strict=True))

    def _output(self, tensor: Tensor) -> int:
        self.outputs.append(tensor)
        return len(self.outputs) - 1

    def _fresh(self, value: Any, key: int) -> Maker:
        if isinstance(value, Dim) or (isinstance(value, Tensor) and value._is_number()):
            at = self._output(_C.sizes([value]) if isinstance(value, Dim) else value)
            return lambda objects, results, made: results[at]._item()
        if isinstance(value, Tensor):
            return self._tensor(value, key)
        if isinstance(value, GrowingList):
            parts = self._values(vars(value.current_rows()).values())
            return self._object(key, lambda *run: Rows(*parts(*run)).to_list())
        if type(value) is tuple:
            items = self._values(value)
            return lambda objects, results, made: tuple(items(objects, results, made))
        if type(value) is list:
            return self._object(key, lambda *run: [], (list.extend, self._values(value)))
        if type(value) is dict:
            return self._object(key, lambda *run: {}, (dict.update, self._values(value.items())))
        if isinstance(value, types.MethodType):
            parts = self._values([value.__func__, value.__self__])
            return lambda *run: types.MethodType(*parts(*run))
        if isinstance(value, types.CellType):
            contents = read_field(value, "cell_contents")
            fills = [] if contents is ABSENT else [(_fill_cell, self.value(contents))]
            return self._object(key, lambda *run: types.CellType(), *fills)
        if isinstance(value, types.FunctionType):
            return self._function(value, key)
        if isinstance(value, _BUFFERS):
            if any(np.may_share_memory(value, other) for other in self._buffers):
                raise CaptureError("a view of an array cannot leave a capture: copy it")
            self._buffers.append(value)
        return self._reduced(value, key)

    def _object(self, key: int, create: Maker, *fills: tuple[Callable[..., Any], Maker]) -> Maker:
        def make(objects: list[Any], results: list[Tensor], made: dict[int, Any]) -> Any:
            if key not in made:
                created = create(objects, results, made)
                if made.setdefault(key, created) is not created:  # A cycle has got there first.
                    return made[key]
                for fill, contents in fills:
                    fill(made[key], contents(objects, results, made))
            return made[key]

        return make

    def _tensor(self, tensor: Tensor, key: int) -> Maker:
        at = self._output(tensor)
        attributes = dict(vars(tensor))
        if str(attributes.get("name")).startswith("generated_tensor_"):
            del attributes["name"]
        if tensor.is_leaf and tensor.grad is not None:
            attributes["grad"] = tensor.grad
        if not attributes and type(tensor) is Tensor:
            return lambda objects, results, made: results[at]
        state = self._named({"__class__": type(tensor), **attributes})
        return self._object(key, lambda objects, results, made: results[at], (_set_all, state))

    def _function(self, function: types.FunctionType, key: int) -> Maker:
        code, namespace = function.__code__, function.__globals__
        cells = self._values(function.__closure__ or ())
        names = ("__name__", "__qualname__", "__defaults__", "__kwdefaults__", "__dict__")
        members = self._named({name: getattr(function, name) for name in names})

        def create(*run: Any) -> Any:
            return types.FunctionType(code, namespace, closure=tuple(cells(*run)))

        return self._object(key, create, (_set_all, members))

    def _reduced(self, value: Any, key: int) -> Maker:
        """Any object that can be copied, by the protocol of `copy` and `pickle`."""
        try:
            reduce = copyreg.dispatch_table.get(type(value))
            reduction: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        except TypeError:
            raise CaptureError(f"a {type(value).__name__} cannot leave a capture") from None
        if isinstance(reduction, str):
            return _always(value)
        build, arguments, *optional = reduction
        state, items, pairs = [*optional, None, None, None][:3]
        if build is copyreg.__newobj__ and not _takes(type(value).__new__, arguments):  # type: ignore[attr-defined]
            build = native_base(type(value)).__new__
        make_arguments = self._values(arguments)
        fills = [
            (_set_state, self.value(state)),
            (_append_all, self._values(items or ())),
            (_store_all, self._values(pairs or ())),
        ]
        return self._object(key, lambda *run: build(*make_arguments(*run)), *fills)

    def check_gradients(self, retained: Iterable[Tensor]) -> None:
        """A program is one step of the tape, so no gradient flows from one result to another."""
        wanting = [x for x in self.outputs if not x.stop_gradient]
        if not set(map(id, retained)).isdisjoint(map(id, wanting)):
            raise CaptureError("a tensor that retains its gradient cannot leave a capture")
        if len({x.is_leaf for x in wanting}) > 1:
            raise CaptureError(
                "a new leaf that needs a gradient cannot leave a capture along with what may "
                "depend on it: make it outside the function"
            )

    def effect(self, change: Change) -> Maker:
        """Repeats a change to the object that stands in the place of the captured one."""
        node, items = change.node, change.items
        layout = node.layout
        is_namespace = isinstance(layout, NamespaceLayout)
        target = _always(node.target) if is_namespace else self.value(node.target)
        attributes, fields = self._named(change.attributes), self._named(change.fields)
        increments = self._state.increments(change).items()
        count = len(node.before.items)
        appended, replaced = _always(()), _always(None)
        if items and isinstance(node.target, list) and identical(node.before.items, items[:count]):
            appended = self._values(items[count:])
        elif items is not None:
            replaced = self._values(items)

        def apply(*run: Any) -> None:
            changed = target(*run)
            values = attributes(*run)
            for name, amount in increments:
                values[name] = layout.attributes(changed)[name] + amount
            layout.write(changed, values, fields(*run), replaced(*run))
            if extra := appended(*run):
                list.extend(changed, extra)

        return apply


def _takes(function: Callable[..., Any], arguments: Iterable[Any]) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True


def _may_show_a_size(value: Any) -> bool:
    """A size that is not known prints as -1."""
    if type(value) is tuple:
        return any(map(_may_show_a_size, value))
    return isinstance(value, str) and "-1" in value


def _has_a_home(value: Any) -> bool:
    """Whether it is the kind of object that a module defines, and a function only refers to."""
    return isinstance(value, type | types.ModuleType) or is_fixed_code(value)


def _fill_cell(cell: types.CellType, contents: Any) -> None:
    cell.cell_contents = contents


def _set_all(target: Any, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        object.__setattr__(target, name, value)


def _set_state(target: Any, state: Any) -> None:
    if state is None:
        return
    if hasattr(type(target), "__setstate__"):
        target.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(target).update(attributes)
    _set_all(target, slots or {})


def _append_all(target: Any, items: list[Any]) -> None:
    for item in items:
        target.append(item)


def _store_all(target: Any, pairs: list[tuple[Any, Any]]) -> None:
    for key, value in pairs:
        target[key] = value
