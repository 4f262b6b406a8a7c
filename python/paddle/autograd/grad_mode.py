"""Switches for whether ops are recorded. Each thread has its own mode."""

import functools
import inspect
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from paddle import _C
from paddle._errors import wrong_type

F = TypeVar("F", bound=Callable[..., Any])


def is_grad_enabled() -> bool:
    """Whether this thread records ops for a backward pass."""
    return _C.is_grad_enabled()


class _GradMode:
    """A context manager and decorator that sets the mode to `_enabled`."""

    _enabled: bool

    def __init__(self) -> None:
        self._outer_modes: list[bool] = []

    def __enter__(self) -> None:
        self._outer_modes.append(_C.is_grad_enabled())
        _C.set_grad_enabled(self._enabled)

    def __exit__(self, *exception: object) -> None:
        _C.set_grad_enabled(self._outer_modes.pop())

    def _run(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        outer = _C.is_grad_enabled()
        _C.set_grad_enabled(self._enabled)
        try:
            return function(*args, **kwargs)
        finally:
            _C.set_grad_enabled(outer)

    def __call__(self, func: F) -> F:
        def call(*args: Any, **kwargs: Any) -> Any:
            return self._run(func, *args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            # The mode holds while the generator runs, and not while it is suspended.
            generator = func(*args, **kwargs)
            resume, argument = generator.send, None
            while True:
                try:
                    item = self._run(resume, argument)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, argument = generator.send, (yield item)
                except BaseException as error:
                    resume, argument = generator.throw, error

        wrapper = generate if inspect.isgeneratorfunction(func) else call
        return cast(F, functools.wraps(func)(wrapper))


class no_grad(_GradMode):
    """Turns recording off, in a `with` block or a decorated function."""

    _enabled = False


class enable_grad(_GradMode):
    """Turns recording on, in a `with` block or a decorated function."""

    _enabled = True


class set_grad_enabled(_GradMode):
    """Sets the mode at once. A `with` block or a decorated function restores it afterwards."""

    def __init__(self, mode: bool) -> None:
        if not isinstance(mode, int):
            raise wrong_type("set_grad_enabled", "mode", "a bool", mode)
        super().__init__()
        self._enabled = bool(mode)
        self._mode_at_creation: bool | None = _C.is_grad_enabled()
        _C.set_grad_enabled(self._enabled)

    def _undo_creation(self) -> None:
        if self._mode_at_creation is not None:
            _C.set_grad_enabled(self._mode_at_creation)
            self._mode_at_creation = None

    def __enter__(self) -> None:
        self._undo_creation()
        super().__enter__()

    def __call__(self, func: F) -> F:
        self._undo_creation()
        return super().__call__(func)
