"""The layers of a converted model, and the conversion of a layer that was watched."""

from __future__ import annotations

import abc
from dataclasses import dataclass
from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework.dtype import FLOATS
from paddle.framework.parameter import EagerParamBase
from paddle.nn.layer.layers import Layer
from paddle.nn.quant._ranges import SMALLEST_RANGE, abs_max, along_axis, highest_level
from paddle.tensor._support import widened


def frozen(values: Tensor) -> EagerParamBase:
    return EagerParamBase(_C.clone(values.detach()), trainable=False)


class _LinearLevels(Layer):
    """Evenly spaced levels around 0. `scales` holds the value of the highest: one in all, one for
    each slice along `quant_axis`, or a matrix with one for each `group_size` rows of a column."""

    _prefers_float32 = True

    def __init__(
        self,
        scales: Any,
        zero_point: Any = None,
        quant_axis: int | None = None,
        bit_length: int = 8,
        group_size: int = 128,
    ) -> None:
        super().__init__()
        op, scales = type(self).__name__, widened(paddle.to_tensor(scales))
        if not (_C.isfinite(scales) & (scales >= 0)).all():
            raise invalid_argument(op, f"scales must be finite and not negative: {scales.tolist()}")
        if zero_point is not None and (paddle.to_tensor(zero_point) != 0).any():
            raise NotImplementedError(f"{op}: levels are symmetric, so zero points must be 0")
        self._limit = highest_level(bit_length)
        self._lowest = -self._limit - 1
        self._scales = frozen(scales if scales.ndim else scales[None])
        self._zero_point = frozen(paddle.zeros_like(self._scales))
        self._quant_axis = -1 if quant_axis is None else quant_axis
        self._bit_length, self._group_size = bit_length, group_size

    @classmethod
    def from_quanter(cls, quanter: Any) -> Any:
        settings = quanter.zero_points(), quanter.quant_axis(), quanter.bit_length()
        return cls(quanter.scales(), *settings, getattr(quanter, "_group_size", 128))

    def _with_steps(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """`x`, in a shape against which the steps broadcast, and those."""
        steps = self._scales / self._limit
        if steps.ndim == 2:
            return x.reshape([-1, self._group_size, x.shape[-1]]), steps[:, None]
        return x, along_axis(steps, x, None if steps.size == 1 else self._quant_axis)


class LinearQuanter(_LinearLevels):
    """Gives the nearest level of each value, in the dtype of the input."""

    def levels(self, x: Tensor) -> Tensor:
        """The same, as integers."""
        grouped, steps = self._with_steps(x)
        levels = _C.quantize(grouped, steps, self._lowest, self._limit)
        return levels if grouped is x else levels.reshape(x.shape)

    def forward(self, input: Tensor) -> Tensor:
        return _C.cast(self.levels(input), input.dtype)


class LinearDequanter(_LinearLevels):
    """Gives the value of each level."""

    def forward(self, input: Tensor) -> Tensor:
        grouped, steps = self._with_steps(input)
        if input.dtype in FLOATS:
            values = _C.cast(grouped * steps, input.dtype)
        else:
            values = _C.dequantize(grouped, steps)
        return values if grouped is input else values.reshape(input.shape)


class LinearQuanterDequanter(Layer):
    """Rounds through integers. Without a quanter, its input is levels already."""

    def __init__(self, quanter: LinearQuanter | None, dequanter: LinearDequanter | None) -> None:
        super().__init__()
        self._quanter, self._dequanter = quanter, dequanter

    @staticmethod
    def from_quanter(quanter: Any) -> LinearQuanterDequanter:
        return _pair(LinearQuanter.from_quanter(quanter))

    def forward(self, input: Tensor) -> Tensor:
        if self._dequanter is None:
            return input if self._quanter is None else self._quanter(input)
        if self._quanter is None:
            return _C.cast(self._dequanter(input), self._dtype)
        return _C.cast(self._dequanter(self._quanter.levels(input)), input.dtype)

    def observe(self, input: Tensor) -> Tensor:
        """Rounds nothing, but lets a captured program know the range."""
        if self._dequanter is None or not _C.is_captured(input):
            return input
        ranges = self._dequanter._scales
        return _C.expect_range(input, ranges) if ranges.size == 1 else input


def _pair(quanter: LinearQuanter) -> LinearQuanterDequanter:
    settings = quanter._quant_axis, quanter._bit_length, quanter._group_size
    dequanter = LinearDequanter(quanter._scales, None, *settings)
    # With one tensor for both, a program can tell that the steps agree.
    dequanter._scales = quanter._scales
    return LinearQuanterDequanter(quanter, dequanter)


class DynamicQuanterDequanter(Layer):
    """Rounds through integers whose range is that of each input."""

    def __init__(self, bit_length: int) -> None:
        super().__init__()
        self._limit = highest_level(bit_length)

    def forward(self, input: Tensor) -> Tensor:
        step = _C.maximum(abs_max(input), SMALLEST_RANGE) / self._limit
        levels = _C.quantize(input, step, -self._limit - 1, self._limit)
        return _C.cast(_C.dequantize(levels, step), input.dtype)


def _has_range(quanter: Any) -> bool:
    """Has an observer settle its range, if it has seen data."""
    if hasattr(quanter, "_is_calibrated") and not quanter._is_calibrated():
        return False
    if hasattr(quanter, "cal_thresholds"):
        quanter.cal_thresholds()
    return quanter.scales() is not None


def _can_convert(quanter: Any) -> bool:
    """Any other layer in a quanter's place keeps running as it is."""
    return hasattr(quanter, "scales")


@dataclass
class Conversion:
    """Works out a model's new members, and changes nothing, so a failure leaves it whole."""

    remain_weight: bool = False
    calibrated: int = 0
    uncalibrated: int = 0

    def activation(self, quanter: Any, rounds: bool = True) -> Any:
        """What takes the place of a quanter. One that saw no data leaves its tensor alone."""
        if not _can_convert(quanter):
            return quanter
        if getattr(quanter, "_is_dynamic", False):
            return DynamicQuanterDequanter(quanter.bit_length())
        if not _has_range(quanter):
            self.uncalibrated += rounds
            return None
        self.calibrated += 1
        ranges = paddle.to_tensor(quanter.scales())
        is_finite = bool(_C.isfinite(ranges).all())
        if is_finite and (ranges > SMALLEST_RANGE).any():
            return LinearQuanterDequanter.from_quanter(quanter)
        if not rounds:
            return None
        raise ValueError(
            f"its activation was {'always 0' if is_finite else 'NaN or infinite'} in calibration, "
            "so it has no range; quantize again with real data, or leave this layer out"
        )

    def weight(self, weight: Tensor, quanter: Any) -> tuple[Tensor, LinearQuanter]:
        """The weight's levels, and the quanter that they come from."""
        if not _C.isfinite(weight).all():
            raise ValueError("its weight holds NaN or infinity")
        with paddle.no_grad():
            quanter(weight)  # It may not have met the weight since the last update.
        if _has_range(quanter):
            result = LinearQuanter.from_quanter(quanter)
        else:
            result = LinearQuanter(abs_max(weight), bit_length=quanter.bit_length())
        if result._scales.size == 1 and weight.ndim > 1:
            # Passes tell a weight from an activation by its having a step for each output.
            axis = int(weight.ndim == 2)
            ranges = result._scales.reshape([1]).expand([weight.shape[axis]])
            result = LinearQuanter(ranges, None, axis, result._bit_length)
        result._lowest = -result._limit  # as in training
        return result.levels(weight.detach()), result


class ConvertibleQuantedLayer(Layer, metaclass=abc.ABCMeta):
    """A layer whose quanters `convert` turns into int8 weights and fixed roundings."""

    def __init__(self) -> None:
        super().__init__()
        self.converted = False

    @abc.abstractmethod
    def weights_to_quanters(self) -> list[tuple[str, str]]:
        """The attribute of each weight, and that of its quanter."""

    @abc.abstractmethod
    def activation_quanters(self) -> list[str]:
        """The attributes of the other quanters."""

    def _float_weight(self, name: str) -> Tensor:
        return getattr(self, name)

    def _converted_members(self, conversion: Conversion) -> dict[str, Any]:
        members = {
            name: conversion.activation(getattr(self, name)) for name in self.activation_quanters()
        }
        for name, quanter_name in self.weights_to_quanters():
            weight, quanter = self._float_weight(name), getattr(self, quanter_name)
            if not _can_convert(quanter):
                continue
            levels, linear = conversion.weight(weight, quanter)
            pair = members[quanter_name] = _pair(linear)
            if not conversion.remain_weight:
                members[name] = frozen(levels)
                pair._quanter, pair._dtype = None, weight.dtype
        return members
