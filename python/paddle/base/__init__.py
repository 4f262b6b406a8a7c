"""The lower-level names that programs written for PaddlePaddle reach for."""

from paddle.base import core, dygraph, framework
from paddle.device import is_compiled_with_cuda
from paddle.framework.flags import get_flags, set_flags
from paddle.framework.param_attr import ParamAttr
from paddle.framework.place import CPUPlace, CUDAPinnedPlace, CUDAPlace
from paddle.utils import unique_name

__all__ = [
    "CPUPlace",
    "CUDAPinnedPlace",
    "CUDAPlace",
    "ParamAttr",
    "core",
    "dygraph",
    "framework",
    "get_flags",
    "is_compiled_with_cuda",
    "set_flags",
    "unique_name",
]
