"""Entering eager mode, and making tensors there."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator
from typing import Any

from paddle._C import Tensor
from paddle.fluid._modes import adopt, setting
from paddle.fluid._modes import in_dygraph_mode as enabled
from paddle.fluid.dygraph import base as _dygraph

__all__ = ["enabled", "guard", "to_variable"]


@contextlib.contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """`fluid.dygraph.guard`, in which variables have `_numpy`, `_backward` and `_gradient`."""
    with _dygraph.guard(place), setting(parameters=weakref.WeakValueDictionary()):
        yield


def to_variable(value: Any, block: Any = None, name: str | None = None) -> Tensor:
    """A copy of an array, which gets a gradient if it holds floats. A tensor is returned as is."""
    if isinstance(value, Tensor):
        return value
    if not enabled():
        raise AssertionError("to_variable: needs eager mode; call it in fluid.imperative.guard()")
    tensor = _dygraph.to_variable(value, name)
    tensor.stop_gradient = not tensor.is_floating_point()
    return adopt(tensor)
