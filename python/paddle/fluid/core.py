"""The names that Paddle 1 took from its extension module."""

from paddle._earlier import retired_names
from paddle.base.core import VarDesc
from paddle.device import is_compiled_with_cuda
from paddle.framework.place import CPUPlace, CUDAPlace, Place
from paddle.static.scope import Scope

__all__ = ["CPUPlace", "CUDAPlace", "Place", "Scope", "VarDesc", "is_compiled_with_cuda"]

__getattr__ = retired_names(__name__, "paddle or paddle.device")
