"""Decorators for the other ways in which PaddlePaddle lets a function be called."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from paddle import _C
from paddle._errors import invalid_argument

F = TypeVar("F", bound=Callable[..., Any])


def _rename(op: str, kwargs: dict[str, Any], names: dict[str, str]) -> None:
    for alias in names.keys() & kwargs:
        if names[alias] in kwargs:
            raise invalid_argument(op, f"got both {names[alias]} and its alias {alias}")
        kwargs[names[alias]] = kwargs.pop(alias)


def aliases(**names: str) -> Callable[[F], F]:
    """Accepts second spellings of keywords, given as `alias="parameter"`."""
    spellings = frozenset(names)

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if not kwargs:
                return function(*args)
            if not spellings.isdisjoint(kwargs):
                _rename(function.__name__, kwargs, names)
            return function(*args, **kwargs)

        return cast(F, wrapper)

    return decorate


def variadic(position: int, /, **names: str) -> Callable[[F], F]:
    """`aliases`, and the list at `position` may be spread out, as in `zeros(2, 3)`."""
    spellings = frozenset(names)

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if len(args) > position + 1 and _is_size(args[position + 1]):
                args = (*args[:position], args[position:])
            if kwargs and not spellings.isdisjoint(kwargs):
                _rename(function.__name__, kwargs, names)
            return function(*args, **kwargs)

        return cast(F, wrapper)

    return decorate


def _is_size(value: object) -> bool:
    return hasattr(type(value), "__index__")


def shortcut(arity: int) -> Callable[[F], F]:
    """Sends a call with just `arity` positional arguments straight to the core op of that name."""

    def decorate(function: F) -> F:
        kernel = getattr(_C, function.__name__)

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if kwargs or len(args) != arity:
                return function(*args, **kwargs)
            return kernel(*args)

        return cast(F, wrapper)

    return decorate
