"""Dynamic mode, from the time when it had to be asked for."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from paddle import autograd
from paddle.autograd import grad
from paddle.device import get_device, set_device
from paddle.framework import _mode
from paddle.framework import disable_static as enable_dygraph
from paddle.framework import enable_static as disable_dygraph
from paddle.framework import in_dynamic_mode as enabled
from paddle.utils import unique_name

__all__ = ["disable_dygraph", "enable_dygraph", "enabled", "grad", "guard", "no_grad"]


@contextlib.contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Runs a block in dynamic mode on `place`, with generated names counting from 0 again."""
    previous = get_device()
    if place is not None:
        set_device(place)
    try:
        with _mode.dynamic_mode(), unique_name.guard():
            yield
    finally:
        set_device(previous)


def no_grad(func: Callable[..., Any] | None = None) -> Any:
    """`paddle.no_grad`, which here also decorates without parentheses."""
    return autograd.no_grad() if func is None else autograd.no_grad()(func)
