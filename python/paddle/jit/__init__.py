"""Captures Python code as programs that run faster, and saves and loads them."""

from typing import TYPE_CHECKING

from paddle._lazy import lazy_attributes as _lazy_attributes

if TYPE_CHECKING:
    from paddle.jit.api import enable_to_static, ignore_module, not_to_static, to_static
    from paddle.jit.save_load import load, save
    from paddle.jit.translated_layer import TranslatedLayer

__all__ = [
    "TranslatedLayer",
    "enable_to_static",
    "ignore_module",
    "load",
    "not_to_static",
    "save",
    "to_static",
]

__getattr__, __dir__ = _lazy_attributes(
    __name__,
    ["api"],
    {
        "TranslatedLayer": "paddle.jit.translated_layer",
        "enable_to_static": "paddle.jit.api",
        "ignore_module": "paddle.jit.api",
        "load": "paddle.jit.save_load",
        "not_to_static": "paddle.jit.api",
        "save": "paddle.jit.save_load",
        "to_static": "paddle.jit.api",
    },
)
