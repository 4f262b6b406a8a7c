"""Converts a callable so that its control flow, and that of all it calls, can be captured."""

from __future__ import annotations

import ast
import functools
import inspect
import sys
import weakref
from collections.abc import Callable, Iterable
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from paddle.jit import _observe
from paddle.jit._code import Origin, note_original, origin_of
from paddle.jit._control_frame import Frame
from paddle.jit._control_loop import Comprehension, Loop, Walk
from paddle.jit._control_values import GrowingList, PartlyBound
from paddle.jit._rewrite_builtins import WALKS, compare, known, symbolic_call
from paddle.jit._rewrite_flow import Flow
from paddle.jit._rewrite_source import find_source
from paddle.jit._rewrite_syntax import RUNTIME, CallRewriter, Rewriter, lambda_as_function
from paddle.nn.layer._members import Hook
from paddle.nn.layer.layers import Layer

# Functions of these modules, and of their submodules, run as they are.
ignored_modules: set[ModuleType] = set()

_CO_ASYNC = inspect.CO_COROUTINE | inspect.CO_ITERABLE_COROUTINE | inspect.CO_ASYNC_GENERATOR
_LAYER_CALL = Layer.__call__


def convert(function: Any) -> Any:
    """`function` with its control flow rewritten. It converts its callees as it calls them.

    Code of Paddle, NumPy and the standard library, and functions without source, stay as they are.
    """
    with _observe.unobserved():
        return _convert(function, ())


def _convert(function: Any, args: Iterable[Any]) -> Any:
    if isinstance(function, FunctionType):
        return _convert_function(function, args)
    if isinstance(function, MethodType):
        converted = _convert(function.__func__, (function.__self__, *args))
        return (
            function if converted is function.__func__ else MethodType(converted, function.__self__)
        )
    if type(function) is functools.partial:
        converted = _convert(function.func, (*function.args, *args))
        return functools.partial(converted, *function.args, **function.keywords)
    tables = map(vars, type(function).__mro__)
    call = next((table["__call__"] for table in tables if "__call__" in table), None)
    if isinstance(call, FunctionType) and not _is_marked(function):
        converted = _convert_function(call, (function, *args))
        return function if converted is call else MethodType(converted, function)
    return function


def _is_library(function: FunctionType) -> bool:
    return origin_of(function.__globals__.get("__name__")) is not Origin.USER


def _is_marked(target: object) -> bool:
    own = getattr(target, "__dict__", {}).get("_not_to_static")
    return bool(own or getattr(type(target), "_not_to_static", False))


def _is_ignored(function: FunctionType) -> bool:
    name = f"{function.__globals__.get('__name__')}."
    return _is_marked(function) or any(name.startswith(f"{m.__name__}.") for m in ignored_modules)


def _convert_function(function: FunctionType, args: Iterable[Any]) -> Callable[..., Any]:
    code = function.__code__
    if function is _LAYER_CALL:
        return _call_layer
    if RUNTIME in code.co_freevars or code.co_flags & _CO_ASYNC or _is_ignored(function):
        return function
    is_library = _is_library(function)
    if is_library and not (_may_call_layers(function) and any(map(_leads_to_user_code, args))):
        return _convert_wrapped(function, args)
    conversion = _conversion_of(code, function.__globals__, is_library)
    if conversion is None:
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    cells[RUNTIME] = conversion.runtime
    # `super` names this cell even where there is no class.
    closure = (cells.get(name, CellType()) for name in conversion.code.co_freevars)
    return _copy_function(function, conversion.code, closure)


def _convert_wrapped(wrapper: FunctionType, args: Iterable[Any]) -> Callable[..., Any]:
    """Reaches through a library's decorator, such as `no_grad()`, to the function under it."""
    wrapped = vars(wrapper).get("__wrapped__")
    if wrapped is None or (converted := _convert(wrapped, args)) is wrapped:
        return wrapper
    closure = (CellType(converted) if _holds(c, wrapped) else c for c in wrapper.__closure__ or ())
    return _copy_function(wrapper, wrapper.__code__, closure)


def _holds(cell: CellType, value: object) -> bool:
    try:
        return cell.cell_contents is value
    except ValueError:
        return False


def _copy_function(model: FunctionType, code: CodeType, cells: Iterable[CellType]) -> FunctionType:
    function = FunctionType(code, model.__globals__, model.__name__, model.__defaults__, (*cells,))
    function.__kwdefaults__, function.__qualname__ = model.__kwdefaults__, model.__qualname__
    function.__dict__, function.__annotations__ = model.__dict__, model.__annotations__
    return function


# Layers. A container of the library is left alone, unless it holds a layer of the user's. Then its
# calls, and nothing else, are rewritten, which is how `convert` gets to that layer's `forward`.


def _call_layer(layer: Layer, /, *inputs: Any, **kwargs: Any) -> Any:
    if layer._forward_pre_hooks or layer._forward_post_hooks:
        return convert(layer._call_with_hooks)(inputs, kwargs)
    return _bind_for_library(layer.forward, *inputs, **kwargs)()


def _may_call_layers(function: FunctionType) -> bool:
    module = function.__globals__.get("__name__")
    if module == Layer.__module__:
        return function is Layer._call_with_hooks
    return origin_of(module) is Origin.PADDLE


def _is_user_code(function: Any) -> bool:
    function = getattr(function, "__func__", function)
    while isinstance(function, FunctionType) and _is_library(function):
        function = vars(function).get("__wrapped__")
    return isinstance(function, FunctionType)


def _leads_to_user_code(value: object) -> bool:
    value = value.func if isinstance(value, functools.partial) else value
    return isinstance(value, Layer) and any(
        layer._forward_pre_hooks
        or layer._forward_post_hooks
        or _is_user_code(layer.forward)
        or _is_user_code(type(layer).__call__)
        for _, layer in value.named_sublayers(include_self=True)
    )


# What converted code calls


def _bind(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The call `function(*args, **kwargs)`, ready to be made."""
    if (result := symbolic_call(function, args, kwargs)) is not NotImplemented:
        return lambda: result
    if not callable(function):
        return function
    _observe.before_call(function, (*args, *kwargs.values()))
    if (function is locals or function is vars) and not args:
        variables = sys._getframe(1).f_locals
        return lambda: {name: value for name, value in variables.items() if name[0] != "."}
    with _observe.unobserved():
        converted = _convert(function, args)
    if converted is not function:
        return functools.partial(converted, *args, **kwargs)
    for argument in args:
        if type(argument) is GrowingList and not _is_user_code(function):
            argument.refuse(f"be given to {getattr(function, '__name__', 'this call')}")
    return _observe.bind_unconverted(function, args, kwargs)


def _bind_for_library(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if isinstance(function, Hook):
        function = function.function
    _observe.before_call(function, args)
    with _observe.unobserved():
        return functools.partial(_convert(function, args), *args, **kwargs)


class Runtime:
    """All that the code of one conversion can name beside what the original could."""

    bind = staticmethod(_bind)
    bind_for_library = staticmethod(_bind_for_library)
    on_except = staticmethod(_observe.on_except)
    compare = staticmethod(compare)
    known = staticmethod(known)
    loop = Loop
    start_list = staticmethod(Comprehension.start)
    add_to_list = staticmethod(Comprehension.add)
    end_list = staticmethod(Comprehension.end)

    def __init__(self, flows: list[Flow]) -> None:
        self._flows = flows

    def frame(self, function: int, variables: FunctionType) -> Frame:
        return Frame(self._flows[function], variables)

    @staticmethod
    def read(value: Any) -> Any:
        return value.read() if type(value) is PartlyBound else value

    @staticmethod
    def walk(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """`bind` in the head of a `for` statement, where `zip` and its like stay transparent."""
        if id(function) in WALKS:
            return functools.partial(WALKS[id(function)], *args, **kwargs)
        plain = (a.items if type(a) is Walk and a.items is not None else a for a in args)
        return _bind(function, *plain, **kwargs)


class _Conversion(NamedTuple):
    code: CodeType
    runtime: CellType


# By id, since code objects from different files can be equal.
_conversions: dict[int, _Conversion | None] = {}


def _conversion_of(
    code: CodeType, namespace: dict[str, Any], is_library: bool
) -> _Conversion | None:
    if id(code) not in _conversions:
        try:
            _conversions[id(code)] = _rewrite(code, namespace, is_library)
        except SyntaxError:  # The rewritten blocks are nested deeper than Python allows.
            _conversions[id(code)] = None
        weakref.finalize(code, _conversions.pop, id(code), None).atexit = False
    return _conversions[id(code)]


def _rewrite(code: CodeType, namespace: dict[str, Any], is_library: bool) -> _Conversion | None:
    source = find_source(code, namespace)
    if source is None:
        return None
    definition = source.definition
    if isinstance(definition, ast.Lambda):
        definition = lambda_as_function(definition)
    flows: list[Flow] = []
    rewriter = CallRewriter(definition) if is_library else Rewriter(definition, flows, set())
    rewritten = source.compile(rewriter.rewrite(), [RUNTIME])
    note_original(rewritten, code)
    return _Conversion(rewritten, CellType(Runtime(flows)))
