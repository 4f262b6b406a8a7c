"""Eager mode as it was in Paddle 1.8."""

# ruff: noqa: F401

from paddle._earlier import retired_names
from paddle.fluid.dygraph.base import (
    disable_dygraph,
    enable_dygraph,
    enabled,
    grad,
    guard,
    no_grad,
    to_variable,
)
from paddle.fluid.dygraph.checkpoint import load_dygraph, save_dygraph
from paddle.fluid.dygraph.jit import TracedLayer, declarative
from paddle.fluid.dygraph.layers import Layer
from paddle.fluid.dygraph.nn import (
    BatchNorm,
    Conv2D,
    Dropout,
    Embedding,
    LayerNorm,
    Linear,
    Pool2D,
)
from paddle.nn import LayerList, ParameterList, Sequential

__getattr__ = retired_names(__name__, "paddle.nn or paddle.optimizer.lr")
