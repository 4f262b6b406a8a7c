"""Ops and layers as functions, with the arguments, defaults and result shapes of Paddle 1.8."""

# ruff: noqa: F403

from paddle._earlier import retired_names
from paddle.fluid.layers.learning_rate_scheduler import *
from paddle.fluid.layers.loss import *
from paddle.fluid.layers.nn import *
from paddle.fluid.layers.ops import *
from paddle.fluid.layers.tensor import *

__getattr__ = retired_names(__name__, "paddle, paddle.nn.functional or paddle.static.nn")
