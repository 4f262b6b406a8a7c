"""Simulated quantization. A scale is the largest magnitude, not the size of a step."""

from __future__ import annotations

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import float32
from paddle.jit.upstream.table import rule
from paddle.jit.upstream.values import Value


def _top_level(bit_length: int, qmax: int | None = None) -> int:
    if not 2 <= bit_length <= 32 or qmax not in (None, 2 ** (bit_length - 1) - 1):
        raise NotImplementedError(f"{bit_length} bits with levels up to {qmax} are unsupported")
    return 2 ** (bit_length - 1) - 1


def _along(x: Tensor, values: Tensor, axis: int) -> Tensor:
    return _C.reshape(values, [-1] + [1] * (x.ndim - 1 - axis) if axis >= 0 else [])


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
    return _round_trip(x, _C.max(_C.abs(x), (), False), bit_length, round_type)


@rule("fake_channel_wise_quantize_dequantize_abs_max")
def by_channel(x: Tensor, bit_length: int = 8, round_type: int = 1, quant_axis: int = 0) -> Tensor:
    others = [axis for axis in range(x.ndim) if axis != quant_axis]
    return _round_trip(x, _C.max(_C.abs(x), others, True), bit_length, round_type)
