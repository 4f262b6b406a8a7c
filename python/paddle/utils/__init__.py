"""Generated names, downloads, DLPack exchange, nests, and checks of the installation."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from paddle._lazy import lazy_attributes

if TYPE_CHECKING:
    from paddle.utils import dlpack as dlpack
    from paddle.utils import download as download
    from paddle.utils import unique_name as unique_name
    from paddle.utils._versions import deprecated, require_version
    from paddle.utils.install_check import run_check

__all__ = ["deprecated", "require_version", "run_check", "try_import"]

_NEST_FUNCTIONS = [
    "assert_same_structure",
    "convert_to_list",
    "flatten",
    "is_sequence",
    "map_structure",
    "pack_sequence_as",
    "to_sequence",
]


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    """Imports an optional module, or raises an ImportError that says `err_msg`."""
    try:
        return importlib.import_module(module_name)
    except ImportError as error:
        message = err_msg or f"{module_name} is needed here, but could not be imported: {error}"
        raise ImportError(message) from error


__getattr__, __dir__ = lazy_attributes(
    __name__,
    ["dlpack", "download", "install_check", "layers_utils", "unique_name"],
    {
        "deprecated": "paddle.utils._versions",
        "require_version": "paddle.utils._versions",
        "run_check": "paddle.utils.install_check",
        **dict.fromkeys(_NEST_FUNCTIONS, "paddle.utils.layers_utils"),
    },
)
