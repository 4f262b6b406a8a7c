"""Generated names, DLPack exchange and optional imports."""

import importlib
from types import ModuleType

from paddle._lazy import lazy_attributes


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """Imports an optional module, or raises an ImportError that says `err_msg`."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        message = err_msg or f"{module_name} is needed here, but could not be imported: {error}"
        raise ImportError(message) from error


__getattr__, __dir__ = lazy_attributes(__name__, ["dlpack", "unique_name"], {})
