"""Scopes: where the values of parameters and other persistable variables live between runs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.framework import _mode
from paddle.framework.place import device_kind


class DenseTensor:
    """A value that can be read and replaced in static mode, where a tensor would join a program."""

    def __init__(self, value: Tensor | None = None) -> None:
        self._value = value

    def _tensor(self) -> Tensor:
        if self._value is None:
            raise RuntimeError("(PreconditionNotMet) this DenseTensor has not been given a value")
        return self._value

    def _hold(self, value: Tensor) -> None:
        self._value = value
        Scope._revision += 1

    def _is_initialized(self) -> bool:
        return self._value is not None

    def set(self, array: Any, place: Any = None) -> None:
        """Takes a copy of `array`."""
        array = to_array(array)
        with _mode.running():
            old, new = self._value, _C.from_numpy(array, device_kind(place, self._value))
            if old is not None and is_like(old, new) and old.place == new.place:
                _C.assign_(old.detach(), new)
            else:
                self._hold(new)

    def shape(self) -> list[int]:
        with _mode.running():
            return list(self._tensor().shape)

    def numpy(self) -> np.ndarray:
        """A copy. bfloat16 comes as uint16 bits."""
        with _mode.running():
            return self._tensor().numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        with _mode.running():
            return self._tensor().__array__(dtype, copy)

    def __float__(self) -> float:
        return float(self.numpy().item())

    def __reduce__(self) -> Any:
        """Pickles as its array, which is how PaddlePaddle saves a program's state."""
        return self.numpy().__reduce__()

    def __repr__(self) -> str:
        with _mode.running():
            return f"DenseTensor({self._value!r})"


def is_like(a: Tensor, b: Tensor) -> bool:
    return a.dtype is b.dtype and a.shape == b.shape


def to_array(value: Any) -> np.ndarray:
    """The values of anything that has some, in either mode."""
    if not isinstance(value, Tensor):
        return np.asarray(value)
    if not hasattr(value, "get_value"):  # A persistable reads itself from the scope.
        with _mode.running():
            if not _C.is_captured(value):
                return value.numpy()
        with _mode.static_mode():  # A constant can be read only within its program.
            return value.numpy()
    return value.numpy()


class ScopeVariable:
    """The entry of a scope for one name."""

    def __init__(self) -> None:
        self._tensor = DenseTensor()

    def get_tensor(self) -> DenseTensor:
        return self._tensor


class Scope:
    """Maps names to tensors. A scope made by `new_scope` also sees those of its parent."""

    # Counts changes to which tensors any scope holds, so that a run can keep what it looked up.
    _revision = 0

    def __init__(self) -> None:
        self._entries: dict[str, ScopeVariable] = {}
        self._parent: Scope | None = None

    def var(self, name: str) -> ScopeVariable:
        """This scope's own entry, which is made empty if there is none."""
        if name not in self._entries:
            self._entries[name] = ScopeVariable()
            Scope._revision += 1
        return self._entries[name]

    def find_var(self, name: str) -> ScopeVariable | None:
        """The entry here or in the nearest ancestor that has one."""
        entry = self._entries.get(name)
        return self._parent.find_var(name) if entry is None and self._parent else entry

    def local_var_names(self) -> list[str]:
        return list(self._entries)

    def erase(self, names: Iterable[str]) -> None:
        for name in names:
            self._entries.pop(name, None)
        Scope._revision += 1

    def new_scope(self) -> Scope:
        child = Scope()
        child._parent = self
        return child

    def _find(self, name: str) -> Tensor | None:
        entry = self.find_var(name)
        return None if entry is None else entry.get_tensor()._value


_process_scope = Scope()


def global_scope() -> Scope:
    """The scope that a run uses unless it is given one."""
    return _mode.state.scope or _process_scope


@contextlib.contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    """Makes `scope` this thread's global scope within the block."""
    if not isinstance(scope, Scope):
        raise wrong_type("scope_guard", "scope", "a Scope", scope)
    previous, _mode.state.scope = _mode.state.scope, scope
    try:
        yield
    finally:
        _mode.state.scope = previous
