"""Eager mode as it was in early 2019, when layers had name scopes."""

# ruff: noqa: F401

from paddle._earlier import retired_names
from paddle.fluid.imperative.base import enabled, guard, to_variable
from paddle.fluid.imperative.layers import Layer, PyLayer
from paddle.fluid.imperative.nn import FC, BatchNorm, Conv2D, Embedding, LayerNorm, Pool2D

__getattr__ = retired_names(__name__, "paddle.nn")
