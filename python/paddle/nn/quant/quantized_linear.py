"""Linear layers whose weights are stored as 8-bit or 4-bit integers.

A weight of [inputs, outputs] is stored as int8 [outputs, inputs]. With 4 bits, each byte holds two
neighbouring outputs, the even one in its low half. `arch` picks nothing: there is one layout.
"""

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import float32, int8
from paddle.tensor._sizes import check, check_shape
from paddle.tensor._support import require_choice, require_rank, require_tensor
from paddle.tensor.joining import stack

_LARGEST = {"weight_only_int8": 127, "llm.int8": 127, "weight_only_int4": 7}


def _grouped(op: str, weight: Tensor, group_size: int) -> Tensor:
    """[groups, rows, outputs], where the rows of a group share a scale."""
    require_choice(op, "group_size", group_size, -1, 64, 128)
    if group_size == -1:
        return weight[None]
    inputs, outputs = weight.shape
    check(op, inputs % group_size == 0, "group_size must divide the inputs", lambda: inputs)
    return weight.reshape([inputs // group_size, group_size, outputs])


def _levels(values: Tensor, step: Tensor, largest: int) -> Tensor:
    """The nearest whole number of steps. A step is 0 only where the values are."""
    return _C.round(values / _C.where(step > 0, step, 1.0)).clip(-largest, largest)


def weight_quantize(
    x: Tensor, algo: str = "weight_only_int8", arch: int | None = None, group_size: int = -1
) -> tuple[Tensor, Tensor]:
    """The integers for a weight, and a scale per output, or per group of inputs and output."""
    op = "weight_quantize"
    require_rank(op, "x", x, 2, 2)
    require_choice(op, "algo", algo, *_LARGEST)
    groups = _grouped(op, _C.cast(x.detach(), float32), group_size)
    scale = _C.cast(groups.abs().max(axis=1) / _LARGEST[algo], x.dtype)
    levels = _levels(groups, _C.cast(scale, float32)[:, None], _LARGEST[algo]).reshape(x.shape).T
    if algo == "weight_only_int4":
        outputs = x.shape[1]
        check(op, outputs % 2 == 0, "4 bits need an even number of outputs", lambda: outputs)
        levels = levels[1::2] * 16 + levels[::2] % 16
    return _C.cast(levels, int8), scale[0] if group_size == -1 else scale


def _dequantize(op: str, x: Tensor, scale: Any, algo: str, group_size: int) -> Tensor:
    require_rank(op, "the weight", x, 2, 2)
    require_tensor(op, "the scale", scale)
    require_choice(op, "algo", algo, *_LARGEST)
    if x.dtype is not int8:
        raise invalid_argument(op, f"the weight must be int8, but is {x.dtype}")
    levels = _C.cast(x, float32)
    if algo == "weight_only_int4":
        halves = [(levels + 8) % 16 - 8, _C.floor(levels / 16)]
        levels = stack(halves, axis=1).flatten(0, 1)
    groups = _grouped(op, levels.T, group_size)
    count, _, outputs = groups.shape
    check_shape(op, "the scale", scale, [outputs] if group_size == -1 else [count, outputs])
    return (groups * _C.cast(scale, float32).reshape([count, 1, outputs])).flatten(0, 1)


def weight_dequantize(
    x: Tensor,
    scale: Tensor,
    algo: str = "weight_only_int8",
    out_dtype: Any = "float16",
    group_size: int = -1,
) -> Tensor:
    """The weight that the results of `weight_quantize` stand for."""
    return _C.cast(_dequantize("weight_dequantize", x, scale, algo, group_size), out_dtype)


def weight_only_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    weight_scale: Tensor | None = None,
    weight_dtype: str = "int8",
    arch: int | None = None,
    group_size: int = -1,
) -> Tensor:
    """`linear` with a quantized weight."""
    op = "weight_only_linear"
    require_tensor(op, "x", x)
    require_choice(op, "weight_dtype", weight_dtype, "int8", "int4")
    restored = _dequantize(op, weight, weight_scale, f"weight_only_{weight_dtype}", group_size)
    return _C.linear(x, _C.cast(restored, x.dtype), bias)


def llm_int8_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    weight_scale: Tensor | None = None,
    threshold: float = 6.0,
) -> Tensor:
    """`linear` with the rows of `x` rounded to 8 bits too, but for features past `threshold`."""
    op = "llm_int8_linear"
    require_rank(op, "x", x, 1)
    restored = _dequantize(op, weight, weight_scale, "llm.int8", -1)
    wide = _C.cast(x, float32)
    is_outlier = (wide.abs() > threshold).reshape([-1, x.shape[-1]]).any(axis=0)
    step = _C.where(is_outlier, 0.0, wide).abs().max(axis=-1, keepdim=True) / 127
    rounded = _C.where(is_outlier, wide, _levels(wide, step, 127) * step)
    return _C.linear(_C.cast(rounded, x.dtype), _C.cast(restored, x.dtype), bias)
