"""Dtypes, places, flags, random state, parameters and files."""

from typing import Any

from paddle._lazy import lazy_attributes
from paddle.device import set_device
from paddle.framework.dtype import get_default_dtype, set_default_dtype
from paddle.framework.place import CPUPlace, CUDAPinnedPlace, CUDAPlace
from paddle.framework.random import seed

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "disable_static",
    "get_default_dtype",
    "in_dynamic_mode",
    "seed",
    "set_default_dtype",
]


def in_dynamic_mode() -> bool:
    """Whether ops run as they are called, which they always do."""
    return True


def disable_static(place: Any = None) -> None:
    """Selects dynamic mode, on `place`."""
    if place is not None:
        set_device(place)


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
