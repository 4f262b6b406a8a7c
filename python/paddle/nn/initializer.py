"""Initializers. Calling one on a tensor overwrites its values, outside autograd."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paddle import _C
from paddle._C import Tensor
from paddle.framework import _mode
from paddle.framework.dtype import COMPLEXES, FLOATS

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]


class Initializer:
    """Subclasses override `forward`, or `_values` if they need only the shape and dtype."""

    def __call__(self, param: Tensor, block: Any = None) -> None:
        if _mode.state.is_static and hasattr(param, "_initializers"):
            param._initializers = [*param._initializers, self]  # For the startup program.
        else:
            self.forward(param, block)

    def forward(self, var: Tensor, block: Any = None) -> None:
        _C.assign_(var.detach(), self._values(list(var.shape), var.dtype))

    def _values(self, shape: list[int], dtype: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must implement forward")

    def _compute_fans(self, var: Tensor) -> tuple[int, int]:
        return _fans(var.shape)


def _fans(shape: Sequence[int]) -> tuple[int, int]:
    """Inputs and outputs per unit: a matrix is [in, out], and a filter [out, in, *window]."""
    if len(shape) < 2:
        return math.prod(shape), math.prod(shape)
    if len(shape) == 2:
        return shape[0], shape[1]
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def _centred(shape: list[int], dtype: Any, gain: float, fan: float, uniform: bool) -> Tensor:
    """Samples with mean 0 and variance gain^2 / fan."""
    std = gain / math.sqrt(fan) if fan else 0.0
    if uniform:
        return _C.uniform(shape, -math.sqrt(3) * std, math.sqrt(3) * std, dtype)
    return _C.normal(shape, 0.0, std, dtype)


class Constant(Initializer):
    """Sets every element to `value`."""

    def __init__(self, value: float = 0.0) -> None:
        if value is None:
            raise ValueError("Constant: value must not be None")
        self._value = value

    def _values(self, shape: list[int], dtype: Any) -> Any:
        return self._value.detach() if isinstance(self._value, Tensor) else self._value


class Uniform(Initializer):
    """Uniform draws from [low, high)."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        if high < low:
            raise AssertionError(f"Uniform: low must not exceed high, but got {low} and {high}")
        self._low = float(low)
        self._high = float(high)

    def _values(self, shape: list[int], dtype: Any) -> Tensor:
        return _C.uniform(shape, self._low, self._high, dtype)


class Normal(Initializer):
    """Normal draws with this mean and standard deviation."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        self._mean = mean
        self._std_dev = std

    def _values(self, shape: list[int], dtype: Any) -> Tensor:
        return _C.normal(shape, float(self._mean), float(self._std_dev), dtype)


class TruncatedNormal(Initializer):
    """A normal distribution restricted to [a, b]. The bounds are not scaled by `std`."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        a: float = -2.0,
        b: float = 2.0,
        name: str | None = None,
    ) -> None:
        self._mean = mean  # Read on use: some projects pass a weight here, and never call this.
        self._std_dev = float(std)
        self._a = float(a)
        self._b = float(b)

    def _values(self, shape: list[int], dtype: Any) -> Any:
        mean, width = float(self._mean), self._std_dev * math.sqrt(2)
        if width == 0:
            return min(max(mean, self._a), self._b)
        low, high = (math.erf((bound - mean) / width) for bound in (self._a, self._b))
        # Past about seven deviations, float64 has too few values of erf left to invert.
        if high - low < 1e-12:
            raise ValueError(
                f"TruncatedNormal: [{self._a}, {self._b}] holds almost none of the distribution "
                f"with mean {mean} and std {self._std_dev}"
            )
        standard = _C.erfinv_(_C.uniform(shape, low, high, "float64"))
        return _C.clip_(_C.scale_(standard, width, mean), self._a, self._b)


class _Xavier(Initializer):
    """Variance 2 gain^2 / (fan_in + fan_out), after Glorot and Bengio (2010)."""

    _uniform: bool

    def __init__(
        self,
        fan_in: float | None = None,
        fan_out: float | None = None,
        gain: float = 1.0,
        name: str | None = None,
    ) -> None:
        self._fan_in = fan_in
        self._fan_out = fan_out
        self._gain = gain

    def _values(self, shape: list[int], dtype: Any) -> Tensor:
        inputs, outputs = _fans(shape)
        fan_in = inputs if self._fan_in is None else self._fan_in
        fan_out = outputs if self._fan_out is None else self._fan_out
        return _centred(shape, dtype, self._gain, (fan_in + fan_out) / 2, self._uniform)


class XavierNormal(_Xavier):
    """Normal draws of variance 2 * gain ** 2 / (fan_in + fan_out)."""

    _uniform = False


class XavierUniform(_Xavier):
    """Uniform draws of variance 2 * gain ** 2 / (fan_in + fan_out)."""

    _uniform = True


class _Kaiming(Initializer):
    """Variance gain^2 / fan, after He et al. (2015)."""

    _uniform: bool

    def __init__(
        self,
        fan_in: float | None = None,
        negative_slope: float = 0.0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        owner = type(self).__name__
        if mode not in ("fan_in", "fan_out"):
            raise ValueError(f"{owner}: mode must be 'fan_in' or 'fan_out', but got {mode!r}")
        if mode == "fan_out" and fan_in is not None:
            raise ValueError(f"{owner}: mode 'fan_out' has no use for fan_in={fan_in}")
        self._fan_in = fan_in
        self._negative_slope = negative_slope
        self._nonlinearity = nonlinearity
        self._mode = mode

    def _values(self, shape: list[int], dtype: Any) -> Tensor:
        fan = _fans(shape)[self._mode == "fan_out"] if self._fan_in is None else self._fan_in
        gain = calculate_gain(self._nonlinearity, self._negative_slope)
        return _centred(shape, dtype, gain, fan, self._uniform)


class KaimingNormal(_Kaiming):
    """Normal draws of variance gain ** 2 / fan, with the gain of `nonlinearity`."""

    _uniform = False


class KaimingUniform(_Kaiming):
    """Uniform draws of variance gain ** 2 / fan, with the gain of `nonlinearity`."""

    _uniform = True


class Assign(Initializer):
    """Copies `value`. The tensor keeps its dtype, and takes the shape of `value`."""

    def __init__(self, value: np.ndarray | Sequence[Any] | Tensor, name: str | None = None) -> None:
        if isinstance(value, Tensor) and _mode.state.is_static:
            from paddle.static.scope import to_array

            value = to_array(value)
        if isinstance(value, Tensor):
            self._value = _C.clone(value.detach())
        elif isinstance(value, np.ndarray | list | tuple):
            with _mode.dynamic_mode():
                self._value = _C.from_numpy(np.asarray(value), "cpu")
        else:
            raise AssertionError(
                f"Assign: expected an array, a list or a tensor, but got {type(value).__name__}"
            )

    def forward(self, var: Tensor, block: Any = None) -> None:
        if var.shape != self._value.shape:
            var._share(_C.full(self._value.shape, 0, var.dtype, var))
        _C.assign_(var.detach(), self._value)


class Bilinear(Initializer):
    """Filters with which a transposed convolution upsamples by linear interpolation."""

    def _values(self, shape: list[int], dtype: Any) -> Tensor:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise ValueError(f"Bilinear: the shape must be [a, b, size, size], but got {shape}")
        size = shape[3]
        factor = max((size + 1) // 2, 1)
        centre = (2 * factor - 1 - factor % 2) / (2 * factor)
        tent = 1 - abs(_C.iota(size, "float64") / factor - centre)
        return _C.unsqueeze(tent, 1) * tent


class Dirac(Initializer):
    """Filters with which each group of a convolution passes its input through."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        if not isinstance(groups, int) or groups <= 0:
            raise AssertionError(f"Dirac: groups must be a positive int, but got {groups!r}")
        self._groups = groups

    def _values(self, shape: list[int], dtype: Any) -> Tensor:
        if not 3 <= len(shape) <= 5 or shape[0] % self._groups:
            raise AssertionError(
                f"Dirac: the shape must have 3 to 5 axes, the first a multiple of "
                f"groups={self._groups}, but got {shape}"
            )
        place_in_group = _C.iota(shape[0], "int64") % (shape[0] // self._groups)
        passes = _C.unsqueeze(place_in_group, 1) == _C.iota(shape[1], "int64")
        values = _C.full(shape, 0, dtype)
        values[(..., *(size // 2 for size in shape[2:]))] = _C.cast(passes, dtype)
        return values


class Orthogonal(Initializer):
    """A uniformly random matrix [shape[0], rest] with orthonormal rows, or columns if tall."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def _values(self, shape: list[int], dtype: Any) -> Any:
        if len(shape) < 2:
            raise AssertionError(f"Orthogonal: the shape needs at least 2 axes, but got {shape}")
        if 0 in shape:
            return 0
        rows, columns = shape[0], math.prod(shape[1:])
        basis = _orthonormal_rows(_C.normal(sorted([rows, columns]), 0.0, 1.0, "float64"))
        if rows > columns:
            basis = _C.transpose(basis, [1, 0])
        return _C.reshape(basis * self._gain, shape)


def _orthonormal_rows(matrix: Tensor) -> Tensor:
    """Gram-Schmidt by halves, so that nearly all of the work is matrix products."""
    count = len(matrix)
    if count == 1:
        return matrix / _C.sqrt(_C.sum(_C.square(matrix), [], False))
    top, bottom = _orthonormal_rows(matrix[: count // 2]), matrix[count // 2 :]
    for _ in range(2):  # The second pass removes what the first left by rounding.
        bottom = bottom - _C.matmul(bottom, top, False, True) @ top
    return _C.concat([top, _orthonormal_rows(bottom)], 0)


_GAINS = {
    "linear": 1,
    "sigmoid": 1,
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
    **{
        spelling.format(rank): 1
        for spelling in ("conv{}d", "conv{}d_transpose", "conv_transpose{}d")
        for rank in (1, 2, 3)
    },
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor on a weight's deviation that offsets `nonlinearity`. `param` is a leaky slope."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else float(param)) ** 2))
    if nonlinearity not in _GAINS:
        known = ", ".join([*_GAINS, "leaky_relu"])
        raise ValueError(f"calculate_gain: expected one of {known}, but got {nonlinearity!r}")
    return _GAINS[nonlinearity]


_global_weight: Initializer | None = None
_global_bias: Initializer | None = None


def set_global_initializer(
    weight_init: Initializer | None, bias_init: Initializer | None = None
) -> None:
    """Overrides the default of every layer, though not a ParamAttr's. None cancels it."""
    global _global_weight, _global_bias
    for initializer in (weight_init, bias_init):
        if initializer is not None and not callable(initializer):
            raise TypeError(
                "set_global_initializer: expected an initializer or None, "
                f"but got {type(initializer).__name__}"
            )
    _global_weight, _global_bias = weight_init, bias_init


def choose_initializer(
    data: Tensor, is_bias: bool, default: Callable[..., Any] | None
) -> Callable[..., Any]:
    """The initializer of a parameter whose ParamAttr has none."""
    chosen = (_global_bias if is_bias else _global_weight) or default
    if chosen is not None:
        return chosen
    if data.dtype not in FLOATS | COMPLEXES:
        raise TypeError(f"create_parameter: {data.dtype} has no default initializer, so give one")
    return Constant() if is_bias else XavierUniform()
