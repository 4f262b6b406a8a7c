"""The lower-level names that programs written for PaddlePaddle reach for."""

from paddle._lazy import lazy_attributes
from paddle.base import core, dygraph, framework
from paddle.device import is_compiled_with_cuda
from paddle.framework import in_dynamic_mode as in_dygraph_mode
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
    "in_dygraph_mode",
    "is_compiled_with_cuda",
    "set_flags",
    "unique_name",
]

_STATIC = (
    "BuildStrategy",
    "CompiledProgram",
    "Executor",
    "Program",
    "Scope",
    "Variable",
    "append_backward",
    "cpu_places",
    "cuda_places",
    "default_main_program",
    "default_startup_program",
    "device_guard",
    "global_scope",
    "gradients",
    "name_scope",
    "program_guard",
    "scope_guard",
)
__getattr__, __dir__ = lazy_attributes(__name__, [], dict.fromkeys(_STATIC, "paddle.static"))
