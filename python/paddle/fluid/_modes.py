"""Where a fluid call goes: into the default main program, or straight to the kernels.

Paddle 1 was in static mode outside a guard. Here, static mode lasts only as long as each fluid
call, so the rest of the process stays eager. To that end the variables that such a call returns
become instances of subclasses, whose operators are fluid calls too.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.framework import _mode
from paddle.framework.parameter import EagerParamBase
from paddle.static.program import default_main_program
from paddle.static.variable import Parameter, Persistable, written_shape

F = TypeVar("F", bound=Callable[..., Any])


class _State(threading.local):
    is_eager = False
    # Whether the dygraph layer that is being called is in training mode.
    training = True
    # Within `imperative.guard` alone: the parameters that were created there.
    parameters: weakref.WeakValueDictionary[int, Tensor] | None = None


state = _State()


def in_dygraph_mode() -> bool:
    """Whether fluid's functions run as they are called."""
    return state.is_eager and not _mode.state.is_static


@contextlib.contextmanager
def setting(**values: Any) -> Iterator[None]:
    previous = {name: getattr(state, name) for name in values}
    vars(state).update(values)
    try:
        yield
    finally:
        vars(state).update(previous)


def _tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors_in(value)
        elif isinstance(value, dict):
            yield from _tensors_in(value.values())


def is_decided() -> bool:
    """Whether something else, a guard or a capture, has already said where ops go."""
    return state.is_eager or _C.current_capture() is not None


@contextlib.contextmanager
def mode_for(arguments: Iterable[Any]) -> Iterator[None]:
    """Static mode, unless the tensors among `arguments` are eager, as no Paddle 1 program's are."""
    given = list(_tensors_in(arguments))
    if _C.is_grad_enabled():  # Otherwise this may be an eager optimizer's work on parameters.
        given = [x for x in given if not isinstance(x, Persistable)]
    if given and not any(map(_C.is_captured, given)):
        with setting(is_eager=True):
            yield
        return
    variables = default_main_program()._variables
    known = len(variables)
    with _mode.static_mode():
        yield
        adopt(list(itertools.islice(reversed(variables.values()), len(variables) - known)))


def adopt(result: Any) -> Any:
    """Gives the tensors in `result` the classes of the current mode."""
    if _mode.state.is_static:
        for tensor in _tensors_in([result]):
            if not state.is_eager and type(tensor) in _STATIC_CLASSES and _is_recorded(tensor):
                tensor.__class__ = _STATIC_CLASSES[type(tensor)]
    elif state.parameters is not None:
        for tensor in _tensors_in([result]):
            tensor.__class__ = _IMPERATIVE_CLASSES.get(type(tensor), type(tensor))
            if isinstance(tensor, EagerParamBase):
                state.parameters[id(tensor)] = tensor
            elif not tensor.is_leaf:
                tensor.retain_grads()
    return result


def _is_recorded(tensor: Tensor) -> bool:
    """False for an eager tensor that a call merely passed on, which must stay as it is."""
    if isinstance(tensor, Persistable):
        return True
    with _mode.running():
        return _C.is_captured(tensor)


def op(function: F) -> F:
    """Makes `function`, which is written in today's ops, a fluid call."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if is_decided():
            result = function(*args, **kwargs)
            return result if state.parameters is None else adopt(result)
        with mode_for((args, kwargs)):
            return adopt(function(*args, **kwargs))

    return cast(F, call)


def at_least_1d(x: Tensor) -> Tensor:
    """Paddle 1 had no 0-D tensors."""
    return x if x.ndim else _C.reshape(x, [1])


class _Operators(Tensor):
    @op
    def __getitem__(self, index: Any) -> Tensor:
        return at_least_1d(Tensor.__getitem__(self, index))


_BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul")
_OTHERS = ("neg", "abs", "invert", "and", "or", "lt", "le", "gt", "ge", "eq", "ne", "setitem")
for _name in (*_BINARY, *(f"r{name}" for name in _BINARY), *_OTHERS):
    setattr(_Operators, f"__{_name}__", op(getattr(Tensor, f"__{_name}__")))
_Operators.astype = op(Tensor.astype)  # type: ignore[method-assign]


class StaticVariable(_Operators):
    lod_level = 0

    @property
    def shape(self) -> Any:  # type: ignore[override]
        """To the user, a tuple with -1 for each size that is not known."""
        sizes = super().shape
        return sizes if _C.current_capture() else tuple(written_shape(sizes))


class StaticPersistable(_Operators, Persistable):
    pass


class StaticParameter(_Operators, Parameter):
    pass


class ImperativeVariable(_Operators):
    """A tensor under the method names of early 2019. It keeps its gradient, leaf or not."""

    def _numpy(self) -> np.ndarray:
        return self.numpy()

    def _backward(self) -> None:
        self.backward()

    def _gradient(self) -> np.ndarray | None:
        return self.gradient()

    def _clear_gradient(self) -> None:
        self.clear_gradient()

    @property
    def _stop_gradient(self) -> bool:
        return self.stop_gradient

    @_stop_gradient.setter
    def _stop_gradient(self, value: bool) -> None:
        self.stop_gradient = value


class ImperativeParameter(ImperativeVariable, EagerParamBase):
    pass


_STATIC_CLASSES: dict[type, Any] = {
    Tensor: StaticVariable,
    Persistable: StaticPersistable,
    Parameter: StaticParameter,
}
_IMPERATIVE_CLASSES: dict[type, Any] = {
    Tensor: ImperativeVariable,
    EagerParamBase: ImperativeParameter,
}
