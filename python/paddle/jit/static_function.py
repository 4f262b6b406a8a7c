"""What `to_static` returns."""

from __future__ import annotations

import copy
import functools
import inspect
import sys
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.jit import _nested
from paddle.jit._cache import Cache, arrays_to_tensors
from paddle.jit._contents import Opaque
from paddle.jit._rewrite import convert
from paddle.jit._trace import Call, OpenAxes
from paddle.jit.input_spec import InputSpec

# Where an object keeps the static functions of its class that are bound to it.
_BOUND = "_static_methods"


@dataclass(frozen=True)
class ConcreteProgram:
    """One capture of a static function."""

    function: Callable[..., Any]
    inputs: list[InputSpec]
    outputs: list[InputSpec]
    main_program: _C.Program


class _BoundMethods(dict[Any, "StaticFunction"], Opaque):
    def __reduce__(self) -> tuple[Any, ...]:
        return _BoundMethods, ()  # A copy of their owner makes its own.


class StaticFunction:
    """A callable that runs a function's captured programs in place of its code."""

    is_enabled = True

    def __init__(
        self, function: Callable[..., Any], input_spec: Sequence[Any] | None, full_graph: bool
    ) -> None:
        self.__wrapped__: Callable[..., Any] = function
        functools.update_wrapper(self, function, updated=())
        self._input_spec, self._full_graph = input_spec, full_graph
        self._by_position = _positional_names(function)
        declared_axes = functools.partial(_declared_axes, input_spec or (), self._by_position)
        self._cache = Cache(function, full_graph, declared_axes)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if not StaticFunction.is_enabled:
            return self.__wrapped__(*args, **kwargs)
        if _C.current_capture() is not None:
            if self._full_graph:
                args, kwargs = arrays_to_tensors((args, kwargs))
            return convert(self.__wrapped__)(*args, **kwargs)
        if kwargs:
            for name in self._by_position[len(args) :]:
                if name not in kwargs:
                    break
                args += (kwargs.pop(name),)
        return self._cache.call(args, kwargs)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """Each instance has its own captures, which end with it."""
        try:
            bound = instance.__dict__[_BOUND][self]
            if bound.__wrapped__.__self__ is instance:
                return bound
        except (AttributeError, KeyError):
            pass
        function, attributes = self.__wrapped__, getattr(instance, "__dict__", None)
        if instance is None or not isinstance(function, types.FunctionType):
            return self
        if not isinstance(attributes, dict) or _C.current_capture() is not None:
            return types.MethodType(self, instance)
        bound = self._like(types.MethodType(function, instance))
        methods = attributes.get(_BOUND, {}).items()  # A shallow copy has those of its original.
        ours = {key: one for key, one in methods if one.class_instance is instance}
        attributes[_BOUND] = _BoundMethods({**ours, self: bound})
        return bound

    def _like(self, function: Callable[..., Any]) -> StaticFunction:
        return StaticFunction(function, self._input_spec, self._full_graph)

    @property
    def dygraph_function(self) -> Callable[..., Any]:
        """The function as it was written."""
        return self.__wrapped__

    @property
    def class_instance(self) -> Any:
        """The object whose method this is, if any."""
        return getattr(self.__wrapped__, "__self__", None)

    def get_traced_count(self) -> int:
        """How many times the function has been captured."""
        return self._cache.capture_count

    def rollback(self) -> Callable[..., Any]:
        """Gives the original function. A method's layer and its sublayers go back to theirs."""
        owner = self.class_instance
        for layer in owner.sublayers(include_self=True) if hasattr(owner, "sublayers") else [owner]:
            attributes = getattr(layer, "__dict__", {})
            for name, method in static_methods(layer).items():
                attributes[name] = method.__wrapped__
                if getattr(type(layer), name, None) is getattr(
                    method.__wrapped__, "__func__", self
                ):
                    del attributes[name]
        return self.__wrapped__

    @property
    def concrete_program(self) -> ConcreteProgram:
        """The capture that the last call used. Before any call, one made from `input_spec`."""
        trace = self._cache.latest
        if trace and trace.function:
            program, count = trace.function.program.simplified(), trace.function.results
            inputs = _nested.leaves(trace.example, InputSpec)
        else:
            from paddle.jit.exporting import export_program

            exported = export_program(self, None)
            program, count = exported.program, len(exported.output_names)
            named = zip(exported.input_names, program.inputs, strict=False)
            inputs = [InputSpec(*program.types[value], name) for name, value in named]
        outputs = [InputSpec(*program.types[value]) for value in program.outputs[:count]]
        return ConcreteProgram(self.__wrapped__, inputs, outputs, program)

    @property
    def main_program(self) -> _C.Program:
        return self.concrete_program.main_program

    @property
    def inputs(self) -> list[InputSpec]:
        return self.concrete_program.inputs

    @property
    def outputs(self) -> list[InputSpec]:
        return self.concrete_program.outputs

    def __repr__(self) -> str:
        return f"<static {self.__wrapped__!r}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> StaticFunction:
        return self._like(copy.deepcopy(self.__wrapped__, memo))

    def __reduce__(self) -> str | tuple[Any, ...]:
        options = self._input_spec, self._full_graph
        function: Any = self.__wrapped__
        if isinstance(function, types.MethodType):
            # By name it would be looked up on an object that is not complete yet.
            unbound = getattr(type(function.__self__), function.__name__, None)
            is_static = getattr(unbound, "__wrapped__", None) is function.__func__
            return _bind, (unbound if is_static else function.__func__, function.__self__, *options)
        found: Any = sys.modules.get(self.__module__)
        for name in (path := getattr(self, "__qualname__", "")).split("."):
            found = getattr(found, name, None)
        return path if found is self else (StaticFunction, (function, *options))


def _bind(function: Any, instance: Any, *options: Any) -> StaticFunction:
    function = function.__wrapped__ if isinstance(function, StaticFunction) else function
    return StaticFunction(types.MethodType(function, instance), *options)


def static_methods(owner: Any) -> dict[str, StaticFunction]:
    """Those that its class or the object itself has, by name."""
    members = [*(vars(kind) for kind in type(owner).__mro__), getattr(owner, "__dict__", {})]
    names = {name for table in members for name, x in table.items() if type(x) is StaticFunction}
    methods = {name: getattr(owner, name) for name in sorted(names)}
    return {name: method for name, method in methods.items() if type(method) is StaticFunction}


def _positional_names(function: Callable[..., Any]) -> tuple[str, ...]:
    """A positional-only parameter has the empty name, which no keyword matches."""
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    except (TypeError, ValueError):
        return ()
    return tuple(
        parameter.name if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        for parameter in parameters
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    )


def _declared_axes(input_spec: Sequence[Any], names: Sequence[str], call: Call) -> OpenAxes:
    arguments = [*call.args, *map(call.kwargs.get, names[len(call.args) :])]
    return {
        tensor: axes
        for spec, tensor in _nested.pairs(input_spec, arguments)
        if isinstance(spec, InputSpec) and isinstance(tensor, Tensor)
        if len(spec.shape) == tensor.ndim
        if (axes := {axis for axis, size in enumerate(spec.shape) if size < 0})
    }
