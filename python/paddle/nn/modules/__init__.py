"""Layers under the names and paths of code ported from other frameworks."""

from paddle.nn.modules import container, module
from paddle.nn.modules.module import Module

__all__ = ["Module", "container", "module"]
