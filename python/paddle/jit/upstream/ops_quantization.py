"""Simulated quantization.

A scale is the largest magnitude, not the size of a step. Levels are symmetric: PaddlePaddle saves a
zero point, and does not compute with it.
"""

from __future__ import annotations

from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import float32
from paddle.jit.upstream.table import rule
from paddle.jit.upstream.values import Tensors, Value


def _top_level(bit_length: int, qmax: int | None = None) -> int:
    if not 2 <= bit_length <= 32 or qmax not in (None, 2 ** (bit_length - 1) - 1):
        raise NotImplementedError(f"{bit_length} bits with levels up to {qmax} are unsupported")
    return 2 ** (bit_length - 1) - 1


def _along(x: Tensor, values: Tensor, axis: int) -> Tensor:
    return _C.reshape(values, [-1] + [1] * (x.ndim - 1 - axis) if axis >= 0 else [])


def _largest(x: Tensor, kept_axis: int | None = None) -> Tensor:
    return _C.max(_C.abs(x), [axis for axis in range(x.ndim) if axis != kept_axis], True)


def _levels(x: Tensor, scale: Tensor, top: int, round_type: int) -> Tensor:
    """`round_type` 0 rounds halves to even and then clips, and 1 clips and rounds them outwards."""
    steps = x * (top / _C.maximum(scale, 1e-30))
    if round_type == 0:
        return paddle.clip(_C.round(steps), -top - 1, top)
    return _C.sign(steps) * _C.floor(_C.minimum(_C.abs(steps), top) + 0.5)


def _round_trip(x: Tensor, scale: Tensor, bit_length: int, round_type: int) -> Tensor:
    top = _top_level(bit_length)
    return _levels(x, scale, top, round_type) * (scale / top)


@rule("quantize_linear")
def quantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Value = None,
    in_accum: Value = None,
    in_state: Value = None,
    quant_axis: int = 0,
    bit_length: int = 8,
    qmax: int | None = None,
    round_type: int = 0,
    only_observer: bool = False,
) -> Tensor:
    if only_observer:
        return x
    return _levels(x, _along(x, scale, quant_axis), _top_level(bit_length, qmax), round_type)


@rule("dequantize_linear")
def dequantize_linear(
    x: Tensor,
    scale: Tensor,
    zero_point: Value = None,
    in_accum: Value = None,
    in_state: Value = None,
    quant_axis: int = 0,
    bit_length: int = 8,
    qmax: int | None = None,
    only_observer: bool = False,
) -> Tensor:
    if only_observer:
        return x
    return _C.cast(x, float32) * (_along(x, scale, quant_axis) / _top_level(bit_length, qmax))


@rule("fake_quantize_dequantize_moving_average_abs_max")
def by_saved_scale(
    x: Tensor,
    scale: Tensor,
    in_accum: Value = None,
    in_state: Value = None,
    bit_length: int = 8,
    round_type: int = 1,
) -> Tensor:
    return _round_trip(x, scale, bit_length, round_type)


@rule("fake_quantize_dequantize_abs_max")
def by_tensor(x: Tensor, bit_length: int = 8, round_type: int = 1) -> Tensor:
    return _round_trip(x, _largest(x), bit_length, round_type)


@rule("fake_channel_wise_quantize_dequantize_abs_max")
def by_channel(x: Tensor, bit_length: int = 8, round_type: int = 1, quant_axis: int = 0) -> Tensor:
    return _round_trip(x, _largest(x, quant_axis), bit_length, round_type)


# A frozen program of PaddleSlim multiplies levels, and scales the product back.


@rule("fake_quantize_moving_average_abs_max fake_quantize_range_abs_max")
def levels_by_saved_scale(
    x: Tensor,
    scale: Tensor,
    in_accum: Value = None,
    in_state: Value = None,
    bit_length: int = 8,
    round_type: int = 1,
) -> tuple[Tensor, Tensor]:
    return _levels(x, scale, _top_level(bit_length), round_type), scale


@rule("fake_quantize_abs_max")
def levels_by_tensor(x: Tensor, bit_length: int = 8, round_type: int = 1) -> tuple[Tensor, Tensor]:
    scale = _largest(x)
    return _levels(x, scale, _top_level(bit_length), round_type), _C.reshape(scale, [1])


@rule("fake_dequantize_max_abs")
def scaled_back(x: Tensor, scale: Tensor, max_range: float) -> Tensor:
    return x * (scale / max_range)


@rule("fake_channel_wise_dequantize_max_abs")
def scaled_back_by_channel(
    x: Tensor, scales: Tensors, quant_bits: Any = (8,), quant_axis: int = 0, x_num_col_dims: int = 1
) -> Tensor:
    """One scale is a weight's own. With the input's beside it, `x` is their product."""
    if len(scales) == 1:
        return x * (_along(x, scales[0], quant_axis) / _top_level(quant_bits[0]))
    by_channel, by_input = scales
    tops = _top_level(quant_bits[0]) * _top_level(quant_bits[1])
    return x * _along(x, by_channel * (by_input / tops), x_num_col_dims)
