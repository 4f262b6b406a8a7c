"""Keeps `auto_cast` out of composite ops whose inner steps need all their digits."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from paddle import _C

F = TypeVar("F", bound=Callable[..., Any])


def without_autocast(function: F) -> F:
    """For an op that computes coordinates, or whose matrix products cancel or compound."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        state = _C.get_autocast()
        if state[0] is None:
            return function(*args, **kwargs)
        _C.set_autocast(None, (), (), False)
        try:
            return function(*args, **kwargs)
        finally:
            _C.set_autocast(*state)

    return cast(F, call)
