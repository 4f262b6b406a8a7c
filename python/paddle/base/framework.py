"""Parameters and the execution mode, under their lower-level names."""

from paddle._lazy import lazy_attributes
from paddle.framework import in_dynamic_mode as in_dygraph_mode
from paddle.framework.parameter import EagerParamBase

__all__ = ["EagerParamBase", "in_dygraph_mode"]

_STATIC = (
    "Parameter",
    "Program",
    "Variable",
    "default_main_program",
    "default_startup_program",
    "program_guard",
)
__getattr__, __dir__ = lazy_attributes(__name__, [], dict.fromkeys(_STATIC, "paddle.static"))
