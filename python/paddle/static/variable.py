"""The variables of a program: tensors without data, and persistables, whose data is in a scope."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework import _mode
from paddle.framework.dtype import dtype_name
from paddle.framework.parameter import EagerParamBase
from paddle.static.scope import DenseTensor, Scope, global_scope, is_like, to_array


class Persistable(Tensor):
    """Stands in a program for the tensor that the scope of a run has under the same name.

    The first scope to give it a value keeps that value in this tensor's own storage, so a layer
    that was trained in static mode has its weights in dynamic mode too.
    """

    persistable = True
    _is_lent = False
    # What a startup program calls, in order, on a tensor of zeros.
    _initializers: Sequence[Callable[[Tensor], Any]] = ()

    @staticmethod
    def like(data: Tensor, name: str) -> Persistable:
        """One that takes over the storage of `data`."""
        with _mode.running():
            variable = Persistable(data)
        variable.name = name
        return variable

    def get_value(self, scope: Scope | None = None) -> DenseTensor:
        """The value of this name in `scope`, by default the global one."""
        return DenseTensor(value_of(self, scope or global_scope(), "get_value"))

    def set_value(self, value: Any, scope: Scope | None = None) -> None:
        """Copies `value` into `scope`. Before that has a value, it becomes the initial one too."""
        scope = scope or global_scope()
        if not _mode.state.is_static and _C.current_capture():
            super().set_value(value)
            return
        if isinstance(value, Tensor) and _mode.state.is_static:
            value = _evaluated(value)
        is_first = scope._find(self.name) is None
        store_values([self], {self.name: value}, scope, "set_value")
        if is_first:
            array = self.get_value(scope).numpy()
            self._initializers = [lambda tensor: _C.assign_(tensor, _C.from_numpy(array, tensor))]

    def numpy(self) -> np.ndarray:
        return self.get_value().numpy() if _mode.state.is_static else super().numpy()

    def __repr__(self) -> str:
        with _mode.running():
            return f"persistable {self.name}: {describe(self)}"

    __str__ = __repr__

    def _storage_in(self, scope: Scope) -> Tensor:
        """The tensor that `scope` has for this variable, made if need be, to be overwritten."""
        held = scope._find(self.name) if self.name in scope._entries else None
        if held is None or not is_like(held, self):
            held = _C.clone(self.detach()) if self._is_lent else self.detach()
            scope.var(self.name).get_tensor()._hold(held)
            self._is_lent = True
        return held.detach()

    def _initialize(self, scope: Scope) -> None:
        tensor = _C.assign_(self._storage_in(scope), 0)
        tensor.name = self.name
        for initializer in self._initializers:
            initializer(tensor)


class Parameter(Persistable, EagerParamBase):
    """A parameter that was created in static mode."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Pickles as an ordinary parameter."""
        restore, (_, *arguments), state = super().__reduce_ex__(protocol)
        return restore, (EagerParamBase, *arguments), {**state, "_initializers": ()}

    def __deepcopy__(self, memo: dict[int, Any]) -> EagerParamBase:
        """In static mode the copy starts as this one does, and otherwise it has its own value."""
        from paddle.static.program import declare

        memo[id(self._initializers)] = ()
        twin = super().__deepcopy__(memo)
        if not _mode.state.is_static:
            twin.__class__ = EagerParamBase
            return twin

        def initialize(tensor: Tensor) -> None:
            value = global_scope()._find(self.name)
            _C.assign_(tensor, self if value is None else value)

        twin._is_lent = False
        return declare(twin, initialize)


def _evaluated(variable: Tensor) -> np.ndarray:
    """The value now of a variable that needs no feed, such as random numbers."""
    from paddle.static.executor import Executor

    program = _mode.main_program().clone(for_test=True)
    program._to_initialize.clear()
    return Executor().run(program, fetch_list=[variable])[0]


# What keeps its value between runs. A result that the user marked `persistable` does not.
PERSISTENT = (Persistable, EagerParamBase)


class _VariableType(type):
    def __instancecheck__(cls, value: Any) -> bool:
        if not isinstance(value, Tensor):
            return False
        if isinstance(value, Persistable) or _mode.state.is_static:
            return True
        return _C.current_capture() is None and _C.is_captured(value)


class Variable(metaclass=_VariableType):
    """For `isinstance` and annotations: a `Tensor` that belongs to a static program."""

    def __init__(self) -> None:
        raise TypeError("Variable: make one with paddle.static.data or create_global_var")


def describe(tensor: Tensor) -> str:
    return f"{dtype_name(tensor.dtype)} {written_shape(tensor.shape)}"


def written_shape(shape: Iterable[Any]) -> list[int]:
    """With -1 for each size that is not known."""
    return [size if isinstance(size, int) else -1 for size in shape]


def value_of(variable: Tensor, scope: Scope, op: str) -> Tensor:
    """What a run passes for an external. One made in dynamic mode has its own value."""
    if not isinstance(variable, Persistable):
        return variable
    if (value := scope._find(variable.name)) is None:
        raise RuntimeError(
            f"(PreconditionNotMet) {op}: {variable.name!r} has no value in this scope; "
            "run the startup program first, or load the variable"
        )
    return value


def held_in_scope(variable: Tensor, scope: Scope | None = None) -> Tensor:
    """Where to write a new value of an external."""
    if isinstance(variable, Persistable):
        return variable._storage_in(scope or global_scope())
    return variable.detach()


def store_values(
    variables: Iterable[Tensor], values: Mapping[str, Any], scope: Scope, op: str
) -> None:
    """Copies in the value that has each variable's name. If this raises, nothing was written."""
    arrays = [(variable, to_array(values[variable.name])) for variable in variables]
    with _mode.running():
        pairs = [(variable, _C.from_numpy(array, variable)) for variable, array in arrays]
        # Earlier versions of PaddlePaddle gave a scalar the shape [1].
        pairs = [(x, _C.reshape(v, x.shape) if x.size == v.size == 1 else v) for x, v in pairs]
        for variable, value in pairs:
            if not is_like(variable, value):
                raise invalid_argument(
                    op, f"{variable.name!r} is {describe(variable)}, but got {describe(value)}"
                )
        for variable, value in pairs:
            _C.assign_(held_in_scope(variable, scope), value)
