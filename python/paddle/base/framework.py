"""Parameters and the execution mode, under their lower-level names."""

from paddle.framework import in_dynamic_mode as in_dygraph_mode
from paddle.framework.parameter import EagerParamBase

__all__ = ["EagerParamBase", "in_dygraph_mode"]
