"""Dtypes, places, flags, random state, parameters and files."""

from typing import Any

from paddle import _C
from paddle._lazy import lazy_attributes
from paddle.device import set_device
from paddle.framework import _mode
from paddle.framework.dtype import get_default_dtype, set_default_dtype
from paddle.framework.place import CPUPlace, CUDAPinnedPlace, CUDAPlace
from paddle.framework.random import seed

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "disable_static",
    "enable_static",
    "get_default_dtype",
    "in_dynamic_mode",
    "seed",
    "set_default_dtype",
]


def in_dynamic_mode() -> bool:
    """False while this thread is in static mode. Code under `to_static` sees True."""
    return not _mode.state.is_static


def use_pir_api() -> bool:
    """Whether static programs behave as in Paddle 3, which they always do."""
    return True


def enable_static() -> None:
    """From now on, the ops that this thread calls join the default main program."""
    if not _mode.state.is_static:
        _C.set_capture(_mode.main_program()._open())
        _mode.state.is_static = True


def disable_static(place: Any = None) -> None:
    """Returns this thread to dynamic mode, on `place`."""
    if place is not None:
        set_device(place)
    if _mode.state.is_static:
        _mode.state.is_static = False
        _C.set_capture(None)


__getattr__, __dir__ = lazy_attributes(
    __name__,
    ["io"],
    {
        "ParamAttr": "paddle.framework.param_attr",
        "core": "paddle.base",
        "load": "paddle.framework.io",
        "no_grad": "paddle.autograd",
        "save": "paddle.framework.io",
    },
)
