"""Checking the API level, and marking functions as outdated."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

from paddle._errors import wrong_type
from paddle.version import full_version

F = TypeVar("F", bound=Callable[..., Any])


def _numbers(argument: str, version: Any) -> list[int]:
    if not isinstance(version, str):
        raise wrong_type("require_version", argument, "a str", version)
    if not re.fullmatch(r"\d+(\.\d+){0,3}", version):
        raise ValueError(f"require_version: {argument} must be like '2.6.0', but got {version!r}")
    return [*map(int, version.split(".")), 0, 0, 0][:4]


def require_version(min_version: str, max_version: str | None = None) -> None:
    """Raises unless `paddle.__version__` is within these bounds, inclusive."""
    ours = _numbers("the version", full_version)
    highest = ours if max_version is None else _numbers("max_version", max_version)
    if not _numbers("min_version", min_version) <= ours <= highest:
        need = f"{min_version} to {max_version}" if max_version else f"{min_version} or later"
        raise RuntimeError(f"VersionError: needs version {need}, but this is {full_version}")


def deprecated(
    update_to: str = "", since: str = "", reason: str = "", level: int = 0
) -> Callable[[F], F]:
    """Marks a function as outdated in its docstring. A call warns at level 1, and raises at 2."""

    def decorate(function: F) -> F:
        note = f"{function.__module__}.{function.__name__} is deprecated"
        note += f" since {since}." if since else "."
        note += (f" Use {update_to}." if update_to else "") + (f" {reason}" if reason else "")

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if level >= 2:
                raise RuntimeError(note)
            warnings.warn(note, FutureWarning, stacklevel=2)
            return function(*args, **kwargs)

        marked = cast(F, wrapper) if level else function
        marked.__doc__ = f"{note}\n\n{function.__doc__ or ''}".rstrip()
        return marked

    return decorate
