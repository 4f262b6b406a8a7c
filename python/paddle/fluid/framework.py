"""Programs and variables."""

from paddle._C import Tensor as Variable
from paddle._earlier import retired_names
from paddle.fluid._modes import in_dygraph_mode
from paddle.framework.parameter import EagerParamBase as Parameter
from paddle.static.program import (
    Program,
    default_main_program,
    default_startup_program,
    program_guard,
)

__all__ = [
    "Parameter",
    "Program",
    "Variable",
    "default_main_program",
    "default_startup_program",
    "in_dygraph_mode",
    "program_guard",
]

__getattr__ = retired_names(__name__, "paddle.static")
