"""Entering eager mode, and making tensors there."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.base import dygraph as _base
from paddle.base.dygraph import grad, no_grad
from paddle.fluid._modes import in_dygraph_mode as enabled
from paddle.fluid._modes import setting, state
from paddle.framework import disable_static, seed
from paddle.static.program import Program, program_guard

__all__ = [
    "disable_dygraph",
    "enable_dygraph",
    "enabled",
    "grad",
    "guard",
    "no_grad",
    "to_variable",
]


class _EagerProgram(Program):
    """A default program within a guard, where scripts set `random_seed` to seed eager draws."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "random_seed" and value:
            seed(value)


@contextlib.contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Fluid's functions run eagerly in the block, on `place`, and names count from 0 again."""
    with (
        _base.guard(place),
        program_guard(_EagerProgram(), _EagerProgram()),
        setting(is_eager=True, parameters=None),
    ):
        yield


def enable_dygraph(place: Any = None) -> None:
    """From now on, fluid's functions run eagerly on this thread."""
    disable_static(place)
    state.is_eager = True


def disable_dygraph() -> None:
    """From now on, fluid's functions build programs again. Today's API stays eager."""
    state.is_eager = False


def to_variable(value: Any, name: str | None = None, zero_copy: bool | None = None) -> Tensor:
    """A copy of an array, with its dtype. A tensor is returned as it is."""
    if isinstance(value, Tensor):
        return value
    if not isinstance(value, np.ndarray | np.generic | list | tuple):
        raise wrong_type("to_variable", "value", "an array or a variable", value)
    tensor = _C.from_numpy(np.atleast_1d(value))
    if name:
        tensor.name = name
    return tensor
