"""Ranges: the largest magnitudes that levels stand for, which the public names call scales."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import FLOATS
from paddle.framework.param_attr import ParamAttr
from paddle.nn.initializer import Constant
from paddle.nn.layer.conv import Conv1D, Conv2D, Conv3D
from paddle.nn.layer.layers import Layer
from paddle.tensor._support import normalize_axis, require_choice, widened

# Stands in for a range of 0, whose step could not divide.
SMALLEST_RANGE = 1e-30
INITIAL_RANGE = 0.001


def highest_level(bits: int) -> int:
    if not isinstance(bits, int) or not 2 <= bits <= 16:
        raise invalid_argument("quantization", f"levels have 2 to 16 bits, but got {bits!r}")
    return int(2 ** (bits - 1) - 1)


def is_real(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype in FLOATS


def output_axis(layer: Layer | None) -> int:
    """The axis of a layer's weight that runs over its outputs."""
    return 0 if isinstance(layer, Conv1D | Conv2D | Conv3D) else 1


def weight_of(quanter: Layer, layer: Layer | None) -> tuple[Tensor, int]:
    """For a quanter with a range for each output: the layer's weight, and that axis of it."""
    weight = getattr(layer, "weight", None)
    if not isinstance(weight, Tensor) or weight.ndim < 2:
        message = f"is for weights, but {type(layer).__name__} has no matrix or filters"
        raise invalid_argument(type(quanter).__name__, message)
    return weight, output_axis(layer)


def abs_max(x: Tensor, axis: int | None = None) -> Tensor:
    """Of all elements, or of each slice along `axis`. It is 0 where there are none."""
    kept = None if axis is None else normalize_axis("quantization", axis, x.ndim)
    others = [each for each in range(x.ndim) if each != kept]
    x = widened(x.detach())
    if any(isinstance(size, int) and size == 0 for size in x.shape):
        return _C.sum(x, others, False)
    if not others:
        return _C.abs(x)
    return _C.maximum(_C.max(x, others, False), -_C.min(x, others, False))


def along_axis(values: Tensor, x: Tensor, axis: int | None) -> Tensor:
    """One value, or one for each slice along `axis`, ready to broadcast against `x`."""
    if axis is None:
        return _C.reshape(values, [])
    return _C.reshape(values, [-1, *[1] * (x.ndim - 1 - axis % x.ndim)])


def fake_quantize(x: Tensor, ranges: Tensor, bits: int, axis: int | None = None) -> Tensor:
    limit = highest_level(bits)
    step = _C.maximum(widened(ranges), SMALLEST_RANGE) / limit
    return _C.fake_quantize(x, along_axis(step, x, axis), limit)


def statistic(layer: Layer, size: int, value: float, dtype: Any) -> Any:
    """A frozen parameter, which is how checkpoints hold a quanter's state."""
    attr = ParamAttr(initializer=Constant(value), trainable=False)
    return layer.create_parameter([size], attr, dtype)


def store(target: Tensor, value: Tensor) -> None:
    _C.assign_(target.detach(), value)


class _TrainedRange(Layer):
    """A fake quantizer, whose range is part of a checkpoint."""

    _prefers_float32 = True
    _scale: Any

    def _start_range(self, bits: int, axis: int | None, reduce_type: str | None) -> None:
        highest_level(bits)
        require_choice(type(self).__name__, "reduce_type", reduce_type, None, "max")
        self._bit_length, self._axis, self._reduce_type = bits, axis, reduce_type

    def _range_of(self, x: Tensor) -> Tensor:
        ranges = abs_max(x, self._axis)
        if self._reduce_type and paddle.distributed.get_world_size() > 1:
            paddle.distributed.all_reduce(ranges, paddle.distributed.ReduceOp.MAX)
        return ranges

    def scales(self) -> Any:
        return self._scale

    def zero_points(self) -> Any:
        return None

    def quant_axis(self) -> int:
        return -1 if self._axis is None else self._axis

    def bit_length(self) -> int:
        return self._bit_length


class PresentRange(_TrainedRange):
    """Rounds within the largest magnitudes of the very tensor that it is given."""

    @property
    def _is_dynamic(self) -> bool:
        return self._scale is None

    def forward(self, input: Tensor) -> Tensor:
        ranges = self._range_of(input)
        if self._scale is not None:
            store(self._scale, ranges)
        return fake_quantize(input, ranges, self._bit_length, self._axis)


class MovingRange(_TrainedRange):
    """Rounds within a moving average of the largest magnitudes that it is shown in training."""

    def _start_average(
        self, moving_rate: float, bits: int, dtype: Any, prior: float, reduce: str | None = None
    ) -> None:
        """The average begins as a range of 1, with the weight `prior`."""
        if not 0 <= moving_rate <= 1:
            message = f"moving_rate must be from 0 to 1, but got {moving_rate}"
            raise invalid_argument(type(self).__name__, message)
        self._start_range(bits, None, reduce)
        self._moving_rate = moving_rate
        self._scale = statistic(self, 1, INITIAL_RANGE * prior, dtype)
        self._state = statistic(self, 1, prior, dtype)
        self._accum = statistic(self, 1, prior, dtype)
        self._prior = prior
        self._calibrates = False

    def _begin_calibration(self) -> None:
        """From now on it learns in eval mode too, from the data alone, and rounds nothing."""
        self._calibrates = True
        _C.assign_(self._state.detach(), 0.0)
        _C.assign_(self._accum.detach(), 0.0)

    def _is_calibrated(self) -> bool:
        if self._calibrates or not self._prior:
            return bool(self._state > 0)
        return not bool((self._scale - INITIAL_RANGE).abs() < 1e-9)

    def observe(self, input: Tensor) -> Tensor:
        if self.training or self._calibrates:
            store(self._state, self._state * self._moving_rate + 1)
            store(self._accum, self._accum * self._moving_rate + self._range_of(input))
            store(self._scale, self._accum / self._state)
        return input

    def forward(self, input: Tensor) -> Tensor:
        self.observe(input)
        return input if self._calibrates else fake_quantize(input, self._scale, self._bit_length)
