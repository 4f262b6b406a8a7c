"""The names that Paddle 1 took from its extension module."""

from paddle._earlier import retired_names
from paddle.device import is_compiled_with_cuda
from paddle.framework import dtype
from paddle.framework.place import CPUPlace, CUDAPlace, Place
from paddle.static.scope import Scope

__all__ = ["CPUPlace", "CUDAPlace", "Place", "Scope", "VarDesc", "is_compiled_with_cuda"]


class VarDesc:
    class VarType:
        BOOL, UINT8 = dtype.bool, dtype.uint8
        INT8, INT16, INT32, INT64 = dtype.int8, dtype.int16, dtype.int32, dtype.int64
        FP16, FP32, FP64 = dtype.float16, dtype.float32, dtype.float64


__getattr__ = retired_names(__name__, "paddle or paddle.device")
