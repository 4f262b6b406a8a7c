"""Linear layers whose weights are stored as 8-bit or 4-bit integers.

A weight of [inputs, outputs] is stored as int8 [outputs, inputs]. With 4 bits, each byte holds two
neighbouring outputs, the even one in its low half. `arch` picks nothing: there is one layout.
"""

from typing import Any

from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import float32, int8
from paddle.tensor._sizes import check, check_shape
from paddle.tensor._support import require_choice, require_rank

_LARGEST = {"weight_only_int8": 127, "llm.int8": 127, "weight_only_int4": 7}
_GROUP_SIZES = (-1, 64, 128)


def _grouped(op: str, weight: Tensor, group_size: int) -> Tensor:
    """[groups, rows, outputs], where the rows of a group share a scale."""
    require_choice(op, "group_size", group_size, *_GROUP_SIZES)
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
    levels = _levels(groups, _C.cast(scale, float32)[:, None], _LARGEST[algo]).reshape(x.shape)
    outputs, bits = x.shape[1], _bits(op, algo)
    check(
        op, bits == 8 or outputs % 2 == 0, "4 bits need an even number of outputs", lambda: outputs
    )
    _C.require(_C.isfinite(scale).all(), f"{op}: the weight must hold no NaN or infinity")
    return pack_levels(_C.cast(levels, int8), bits), scale[0] if group_size == -1 else scale


def pack_levels(levels: Tensor, bits: int) -> Tensor:
    """The stored form of int8 [inputs, outputs]."""
    lines = levels.T
    return _C.contiguous(lines) if bits == 8 else lines[1::2] * 16 + (lines[::2] & 15)


def _bits(op: str, algo: str) -> int:
    require_choice(op, "algo", algo, *_LARGEST)
    return 4 if algo == "weight_only_int4" else 8


def _check_groups(op: str, stored: Tensor, scale: Any, group_size: int) -> None:
    require_rank(op, "the weight", stored, 2, 2)
    require_choice(op, "group_size", group_size, *_GROUP_SIZES)
    rank = 1 if group_size == -1 else 2
    require_rank(op, "the scale", scale, rank, rank)
    if rank == 2:
        fits, need = scale.shape[0] * group_size == stored.shape[1], "a row for each group"
        check(op, fits, f"the scale must have {need}", lambda: list(scale.shape))


def _restored(op: str, x: Tensor, scale: Any, algo: str, group_size: int) -> Tensor:
    _check_groups(op, x, scale, group_size)
    return _C.restore_weight(x, scale[None] if group_size == -1 else scale, _bits(op, algo))


def weight_dequantize(
    x: Tensor,
    scale: Tensor,
    algo: str = "weight_only_int8",
    out_dtype: Any = "float16",
    group_size: int = -1,
) -> Tensor:
    """The weight that the results of `weight_quantize` stand for."""
    restored = _restored("weight_dequantize", x, scale, algo, group_size)
    return _C.cast(_C.contiguous(restored), out_dtype)


def weight_only_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    weight_scale: Tensor | None = None,
    weight_dtype: Any = "int8",
    arch: int | None = None,
    group_size: int = -1,
) -> Tensor:
    """`linear` with a quantized weight, which is read as bytes. `x` is not rounded."""
    op = "weight_only_linear"
    require_choice(op, "weight_dtype", weight_dtype, "int8", "int4", int8)
    _check_groups(op, weight, weight_scale, group_size)
    assert weight_scale is not None
    return _C.weight_only_linear(x, weight, weight_scale, bias, 4 if weight_dtype == "int4" else 8)


def apply_per_channel_scale(x: Tensor, scales: Tensor) -> Tensor:
    """Multiplies each input feature by its scale, as smoothing does before a quantized product."""
    require_rank("apply_per_channel_scale", "x", x, 1)
    check_shape("apply_per_channel_scale", "scales", scales, x.shape[-1:])
    return x * scales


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
    _check_groups(op, weight, weight_scale, -1)
    assert weight_scale is not None
    wide = _C.cast(x, float32)
    is_outlier = (wide.abs() > threshold).reshape([-1, x.shape[-1]]).any(axis=0)
    step = _C.where(is_outlier, 0.0, wide).abs().max(axis=-1, keepdim=True) / 127
    rounded = _C.where(is_outlier, wide, _levels(wide, step, 127) * step)
    return _C.weight_only_linear(_C.cast(rounded, x.dtype), weight, weight_scale, bias, 8)
