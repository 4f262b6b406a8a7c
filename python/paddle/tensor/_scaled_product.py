"""A matrix product with a scale, a bias and an activation."""

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import float32
from paddle.tensor._support import require_choice, require_tensor
from paddle.tensor.linalg import matmul


def fp8_fp8_half_gemm_fused(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    bias: Tensor | None = None,
    scale: float = 1.0,
    output_dtype: str = "float16",
    act: str = "identity",
    name: str | None = None,
) -> Tensor:
    """`act(scale * x @ y + bias)`, summed in float32. With no float8 here, any float will do."""
    from paddle.nn import functional as F

    op = "fp8_fp8_half_gemm_fused"
    require_tensor(op, "x", x)
    require_tensor(op, "y", y)
    require_choice(op, "output_dtype", output_dtype, "float16", "bfloat16")
    require_choice(op, "act", act, "identity", "relu", "gelu")
    result = matmul(_C.cast(x, float32), _C.cast(y, float32), transpose_x, transpose_y) * scale
    if bias is not None:
        result = result + _C.cast(bias, float32)
    return _C.cast(result if act == "identity" else getattr(F, act)(result), output_dtype)
