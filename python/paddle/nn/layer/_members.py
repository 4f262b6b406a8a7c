"""The tables in which a layer keeps its parameters, buffers, sublayers and hooks."""

from __future__ import annotations

import itertools
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple


class Members(OrderedDict[str, Any]):
    """An ordered table whose entries are mirrored in the `__dict__` of its layer.

    So `self.weight` is an ordinary attribute read, even in programs that edit `_parameters` or
    `_sub_layers` directly. An entry never hides a method or an unrelated attribute.
    """

    def __init__(self, owner: object, entries: Any = ()) -> None:
        # Weak, so that dropping a model frees its weights without waiting for the collector.
        self._owner = weakref.ref(owner)
        super().__init__(entries)

    def __setitem__(self, name: str, value: Any) -> None:
        self._withdraw(name)
        super().__setitem__(name, value)
        owner = self._owner()
        if owner is None or not isinstance(name, str):
            return
        if not callable(getattr(type(owner), name, None)):
            vars(owner).setdefault(name, value)

    def __delitem__(self, name: str) -> None:
        self._withdraw(name)
        super().__delitem__(name)

    def pop(self, name: str, *default: Any) -> Any:
        self._withdraw(name)
        return super().pop(name, *default)

    def popitem(self, last: bool = True) -> tuple[str, Any]:
        if self:
            self._withdraw(next(reversed(self) if last else iter(self)))
        return super().popitem(last)

    def clear(self) -> None:
        for name in self:
            self._withdraw(name)
        super().clear()

    def replace(self, entries: Any) -> None:
        entries = OrderedDict(entries)  # They may be a view of this table.
        self.clear()
        self.update(entries)

    def copy(self) -> Any:
        return OrderedDict(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return OrderedDict, (), None, None, iter(self.items())

    def _withdraw(self, name: str) -> None:
        owner = self._owner()
        if owner is not None and name in self and vars(owner).get(name, self) is self[name]:
            del vars(owner)[name]


class Hook(NamedTuple):
    function: Callable[..., Any]
    with_kwargs: bool = False
    always_call: bool = False

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


_hook_ids = itertools.count()


class HookRemoveHelper:
    """Adds a hook to a table, and takes it out again on `remove()`."""

    def __init__(self, hooks: OrderedDict[int, Hook], hook: Hook, prepend: bool = False) -> None:
        # An unpickled layer brings ids that were drawn in another process.
        self._hook_id = next(key for key in _hook_ids if key not in hooks)
        self._hooks = hooks
        hooks[self._hook_id] = hook
        hooks.move_to_end(self._hook_id, last=not prepend)

    def remove(self) -> None:
        self._hooks.pop(self._hook_id, None)
