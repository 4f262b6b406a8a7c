"""`to_static`, and the switches around it."""

from __future__ import annotations

import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from paddle._errors import wrong_type
from paddle.jit import _rewrite
from paddle.jit.static_function import StaticFunction
from paddle.nn.layer.layers import Layer


def to_static(
    function: Any = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = "CINN",
    **kwargs: Any,
) -> Any:
    """Makes a function run as a captured program, with the same results. A layer changes in place.

    A size of None in `input_spec` may change without another capture. What cannot be captured
    runs eagerly with a warning, or raises if `full_graph=True`. Every optimisation always
    applies, whatever `build_strategy` and `backend` say.
    """
    if input_spec is not None and not isinstance(input_spec, list | tuple):
        raise wrong_type("to_static", "input_spec", "a list or a tuple", input_spec)
    if backend not in ("CINN", None):
        raise ValueError(f"to_static: backend must be 'CINN' or None, but got {backend!r}")
    if build_strategy is not None:
        from paddle.static import BuildStrategy

        if not isinstance(build_strategy, BuildStrategy):
            raise wrong_type("to_static", "build_strategy", "a BuildStrategy", build_strategy)

    def decorate(target: Any) -> Any:
        if isinstance(target, Layer):
            target.forward = decorate(target.forward)  # type: ignore[method-assign]
            return target
        if isinstance(target, classmethod | staticmethod):
            return type(target)(decorate(target.__func__))
        if not callable(target):
            raise wrong_type("to_static", "function", "a function or a Layer", target)
        spec = input_spec
        if isinstance(target, StaticFunction):
            target, spec = target.dygraph_function, spec or target._input_spec
        return StaticFunction(target, spec, bool(kwargs.get("full_graph")))

    return decorate if function is None else decorate(function)


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Keeps a function's control flow as it is written. Its ops are still captured."""
    if func is None:
        return not_to_static
    getattr(func, "__func__", func)._not_to_static = True  # type: ignore[union-attr]
    return func


def ignore_module(modules: Iterable[types.ModuleType]) -> None:
    """Applies `not_to_static` to every function of these modules."""
    modules = list(modules)
    for module in modules:
        if not isinstance(module, types.ModuleType):
            raise wrong_type("ignore_module", "each item", "a module", module)
    _rewrite.ignored_modules.update(modules)


def enable_to_static(enable_to_static_bool: bool) -> None:
    """With False, static functions run their code eagerly, as a debugger needs."""
    StaticFunction.is_enabled = bool(enable_to_static_bool)
