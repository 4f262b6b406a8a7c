"""Arguments and formulas that the distributions share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import wrong_type
from paddle.framework.dtype import COMPLEXES, HALVES, float32, float64
from paddle.tensor._sizes import check_values, same_sizes
from paddle.tensor._support import INEXACT
from paddle.tensor.manipulation import broadcast_shapes

Shape = Sequence[int]
# A tensor, an array, a number or a nested list of numbers.
Values = Any

LOG_TWO_PI = math.log(2 * math.pi)


def as_tensors(op: str, **values: Values) -> list[Tensor]:
    """The values in one float dtype: the widest among tensors and arrays, or else the default."""
    for name, value in values.items():
        if not isinstance(value, (Tensor, np.ndarray, np.generic, int, float, list, tuple, _C.Dim)):
            raise wrong_type(op, name, "a Tensor, an array, a list or a real number", value)
    given = [paddle.to_tensor(x) if isinstance(x, np.ndarray) else x for x in values.values()]
    tensors = [x for x in given if isinstance(x, Tensor)]
    dtypes = {x.dtype for x in tensors} & INEXACT or {_C.get_default_dtype()}
    if dtypes & COMPLEXES:
        raise TypeError(f"{op}: {list(values)} must be real, but one is complex")
    dtype = float64 if float64 in dtypes else dtypes.pop() if len(dtypes) == 1 else float32
    return [_converted(x, dtype, tensors[0] if tensors else None) for x in given]


def _converted(value: Values, dtype: Any, beside: Tensor | None) -> Tensor:
    if isinstance(value, Tensor):
        return _C.cast(value, dtype)
    if isinstance(value, _C.Dim):
        return _C.transfer(_C.cast(_C.number(value), dtype), beside)
    if isinstance(value, (int, float)):
        return _C.full((), value, dtype, beside)
    return _C.transfer(paddle.to_tensor(value, dtype), beside)


def like(model: Tensor, value: Values) -> Tensor:
    return _converted(value, model.dtype, model)


def observed(model: Tensor, value: Values) -> Tensor:
    """`like`, but a float64 tensor keeps its digits, and gives its dtype to the result."""
    return value if isinstance(value, Tensor) and value.dtype is float64 else like(model, value)


def diagonal(matrix: Tensor) -> Tensor:
    return matrix.diagonal(0, -2, -1)


def expanded(x: Tensor, shape: Shape) -> Tensor:
    return x if same_sizes(x.shape, list(shape)) is True else _C.expand(x, shape)


def parameters(op: str, **values: Values) -> list[Tensor]:
    """`as_tensors`, broadcast to one shape."""
    tensors = as_tensors(op, **values)
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return [expanded(x, shape) for x in tensors]


def require_positive(op: str, **values: Tensor) -> None:
    for name, x in values.items():
        check_values(op, x, x > 0, f"{name} must be positive")


def require_chances(op: str, probs: Tensor) -> None:
    check_values(op, probs, (probs >= 0) & (probs <= 1), "probs must be in [0, 1]")


def inside_unit(x: Tensor) -> Tensor:
    """`x`, kept far enough from 0 and 1 for its logit to be finite."""
    eps = paddle.finfo(x.dtype).eps
    return x.clip(eps, 1 - eps)


def unit_samples(shape: Shape, model: Tensor) -> Tensor:
    """Uniform in the open interval (0, 1), in at least float32."""
    dtype = float32 if model.dtype in HALVES else model.dtype
    return _C.maximum(_C.uniform(shape, 0.0, 1.0, dtype, model), paddle.finfo(dtype).eps / 4)


def normal_samples(shape: Shape, model: Tensor) -> Tensor:
    return _C.normal(shape, 0.0, 1.0, model.dtype, model)


def xlogy(x: Tensor, y: Tensor) -> Tensor:
    """x log y, with 0 log 0 = 0."""
    return x * _C.log(_C.where((x == 0) & (y == 0), 1, y))


def xlog1m(x: Tensor, y: Tensor) -> Tensor:
    """x log(1 - y), with 0 log 0 = 0."""
    return x * _C.log1p(_C.where((x == 0) & (y == 1), 0, -y))


def impossible_where(outside: Tensor, log_prob: Tensor) -> Tensor:
    return _C.where(outside, -math.inf, log_prob)


def wide(x: Tensor) -> Tensor:
    """For differences of log-gamma functions, which cancel."""
    return _C.cast(x, float64)


def sum_rightmost(x: Tensor, count: int) -> Tensor:
    return _C.sum(x, list(range(-count, 0)), False) if count else x
