"""The kinds of value, as the earlier program format named them."""

from paddle.framework import dtype


class VarDesc:
    class VarType:
        BOOL, UINT8 = dtype.bool, dtype.uint8
        INT8, INT16, INT32, INT64 = dtype.int8, dtype.int16, dtype.int32, dtype.int64
        FP16, BF16, FP32, FP64 = dtype.float16, dtype.bfloat16, dtype.float32, dtype.float64
        COMPLEX64, COMPLEX128 = dtype.complex64, dtype.complex128
        DENSE_TENSOR = LOD_TENSOR = "VarType.DENSE_TENSOR"
