"""Module attributes that are imported on first use, which keeps `import paddle` quick."""

import importlib
import sys
from collections.abc import Callable, Iterable
from typing import Any


def lazy_attributes(
    package: str, submodules: Iterable[str], members: dict[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `members` maps a name to the module that has it."""
    namespace = vars(sys.modules[package])
    names = {*submodules, *members}

    def load(name: str) -> Any:
        if name not in names:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if name in members:
            namespace[name] = getattr(importlib.import_module(members[name]), name)
            return namespace[name]
        return importlib.import_module(f"{package}.{name}")

    return load, lambda: sorted({*namespace, *names})
