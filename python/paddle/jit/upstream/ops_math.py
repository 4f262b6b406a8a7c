"""Elementwise operators, reductions, searches and products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle.framework.dtype import INTEGERS, DataType, int64
from paddle.framework.dtype import bool as bool_
from paddle.jit.upstream.table import public, rule
from paddle.jit.upstream.values import (
    Number,
    Product,
    Size,
    Sizes,
    Steady,
    Tensors,
    Value,
    as_tensor,
)

public(
    "",
    """
    abs; acos; acosh; asin; asinh; atan; atanh; ceil; cos; cosh; digamma; erf; erfinv; exp; expm1
    floor; lgamma; log; log10; log1p; log2; reciprocal; rsqrt; sign; sin; sinh; sqrt; square; tan
    tanh; trunc; isfinite; isinf; isnan; logical_not; bitwise_not; real; imag; conj; angle; complex
    as_complex; as_real; stanh scale_a scale_b; copysign
    atan2; lerp; where; equal_all; is_empty; add_n; kron; cross axis
    bmm; mv; dot; addmm beta alpha; baddbmm beta alpha; dist p; trace offset axis1 axis2
    kthvalue k axis keepdim; mode axis keepdim; searchsorted out_int32 right; nonzero
    bitwise_left_shift is_arithmetic; bitwise_right_shift is_arithmetic; inverse; bernoulli
    """,
)
public("linalg.", "det; solve; cholesky upper; matrix_power n; multi_dot")
public("signal.", "frame frame_length hop_length axis; overlap_add hop_length axis")


def _aligned(x: Tensor, y: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """Before Paddle 3, `axis` says where the shorter shape starts within the longer."""
    if axis < 0 or x.ndim == y.ndim:
        return x, y
    if x.ndim < y.ndim:
        return _aligned(y, x, axis)[::-1]
    return x, _C.reshape(y, [*y.shape, *[1] * (x.ndim - axis - y.ndim)])


def _divide(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype not in INTEGERS:
        return x / y
    return _C.floor_divide(_C.abs(x), _C.abs(y)) * _C.sign(x) * _C.sign(y)


def _truncated_remainder(x: Tensor, y: Tensor) -> Tensor:
    return x - _divide(x, y) * y if x.dtype in INTEGERS else x % y


def _binary(name: str, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    @rule(name)
    def compute(x: Tensor, y: Tensor, axis: int = -1) -> Tensor:
        if x.dtype is not y.dtype and x.dtype in INTEGERS and y.dtype in INTEGERS:
            y = _C.cast(y, x.dtype)
        return function(*_aligned(x, y, axis))


_BINARY = """
    add subtract multiply floor_divide remainder maximum minimum fmax fmin equal not_equal less_than
    less_equal greater_than greater_equal logical_and logical_or logical_xor bitwise_and bitwise_or
    bitwise_xor
"""
for _name in _BINARY.split():
    _binary(_name, getattr(_C, _name))
_binary("divide", _divide)
_binary("truncated_remainder", _truncated_remainder)
_binary("elementwise_pow", paddle.pow)
_binary("heaviside", paddle.heaviside)


@rule("round")
def rounded(x: Tensor, decimals: int | None = None) -> Tensor:
    """Until it had `decimals`, it rounded halves away from zero."""
    if decimals is not None:
        return paddle.round(x, decimals)
    whole = paddle.trunc(x)
    return _C.where((x - whole).abs() >= 0.5, whole + x.sign(), whole)


@rule("pow")
def power(x: Tensor, y: Number = 1) -> Tensor:
    return _C.cast(paddle.pow(x, int(y) if type(y) is float and y % 1 == 0 else y), x.dtype)


@rule("scale")
def scale(x: Value, scale: Number = 1, bias: Number = 0, bias_after_scale: bool = True) -> Value:
    if isinstance(scale, int | float) and isinstance(bias, int | float) and (scale, bias) == (1, 0):
        return x
    return paddle.scale(as_tensor(x), scale, bias, bias_after_scale)


@rule("increment")
def increment(x: Tensor, value: float = 1, step: float | None = None) -> Tensor:
    return paddle.scale(x, 1, value if step is None else step)


@rule("clip")
def clip(x: Tensor, min: Number, max: Number) -> Tensor:
    if x.dtype in INTEGERS:  # An open side is saved as the largest float.
        limits = paddle.iinfo(x.dtype)
        min, max = (
            sorted((limits.min, int(bound), limits.max))[1] if type(bound) is float else bound
            for bound in (min, max)
        )
    return paddle.clip(x, min, max)


@rule("cast")
def cast(x: Tensor, dtype: DataType) -> Tensor:
    return _C.cast(x, dtype)


@rule("logit")
def logit(x: Tensor, eps: float = 0) -> Tensor:
    return paddle.logit(x, eps or None)


@rule("isclose")
def isclose(x: Tensor, y: Tensor, rtol: Value, atol: Value, equal_nan: bool = False) -> Tensor:
    rtol, atol = (float(t) if isinstance(t, str | float) else t.items[0] for t in (rtol, atol))
    return paddle.isclose(x, y, rtol, atol, equal_nan)


@rule("allclose")
def allclose(x: Tensor, y: Tensor, rtol: Value, atol: Value, equal_nan: bool = False) -> Tensor:
    return isclose(x, y, rtol, atol, equal_nan).all()


def _of_all(name: str, test: Callable[[Tensor], Tensor]) -> None:
    @rule(name)
    def compute(x: Tensor) -> Tensor:
        return _C.reshape(test(x), [1])


_of_all("all_finite", lambda x: paddle.isfinite(x).all())
_of_all("any_infinite", lambda x: paddle.isinf(x).any())
_of_all("any_nan", lambda x: paddle.isnan(x).any())


@rule("assert")
def require(condition: Tensor, data: Value = None) -> tuple[()]:
    _C.require(_C.cast(condition, bool_).all(), "an assertion of the saved program fails")
    return ()


# Reductions


def _reduction(name: str, function: Callable[..., Tensor]) -> None:
    @rule(name)
    def compute(
        x: Tensor,
        axis: Sizes = (),
        keepdim: bool = False,
        reduce_all: bool = False,
        dtype: DataType | None = None,
    ) -> Tensor:
        axes = None if reduce_all or not axis else axis
        if dtype is None:
            return function(x, axis=axes, keepdim=keepdim)
        return _C.cast(function(_C.cast(x, dtype), axis=axes, keepdim=keepdim), dtype)


for _name in ["sum", "mean", "max", "min", "amax", "amin", "prod", "all", "any", "logsumexp"]:
    _reduction(_name, getattr(paddle, _name))
_reduction("frobenius_norm", lambda x, **axes: paddle.sqrt(paddle.sum(x * x, **axes)))


@rule("p_norm")
def p_norm(
    x: Tensor, porder: float = 2, axis: int = -1, keepdim: bool = False, asvector: bool = False
) -> Tensor:
    return paddle.linalg.vector_norm(x, porder, None if asvector else axis, keepdim)


@rule("norm")
def l2_normalize(x: Tensor, axis: int = 1, epsilon: float = 1e-10) -> tuple[Tensor, Tensor]:
    norm = _C.sqrt(_C.sum(x * x, [axis], True) + epsilon)
    return x / norm, norm


def _scan(name: str, function: Callable[[Tensor, int], Tensor], neutral: float) -> None:
    @rule(name)
    def compute(
        x: Tensor,
        axis: Size = -1,
        flatten: bool = False,
        exclusive: bool = False,
        reverse: bool = False,
        dim: int | None = None,
    ) -> Tensor:
        x, axis = (_C.reshape(x, [-1]), 0) if flatten else (x, axis if dim is None else dim)
        x = paddle.flip(x, axis) if reverse else x
        if exclusive:
            shift = [0] * x.ndim
            shift[axis] = 1
            x = _C.pad(x, shift, [-count for count in shift], neutral)
        return paddle.flip(function(x, axis), axis) if reverse else function(x, axis)


_scan("cumsum", _C.cumsum, 0)
_scan("cumprod", paddle.cumprod, 1)
_scan("logcumsumexp", paddle.logcumsumexp, -math.inf)


def _running(name: str, function: Callable[..., Any]) -> None:
    @rule(name)
    def compute(x: Tensor, axis: int = -1, dtype: DataType = int64) -> tuple[Tensor, ...]:
        return tuple(function(x, axis, dtype))


_running("cummax", paddle.cummax)
_running("cummin", paddle.cummin)


@rule("median")
def median(x: Tensor, axis: Sizes = (), keepdim: bool = False, mode: str = "avg") -> Any:
    (only,) = axis or [None]
    result = paddle.median(x, only, keepdim, mode)
    return result if isinstance(result, Tensor) else tuple(result)


@rule("bincount")
def bincount(x: Tensor, weights: Tensor | None = None, minlength: Size = 0) -> Tensor:
    return paddle.bincount(x, weights, minlength)


# Searches


def _position(name: str, function: Callable[..., Tensor]) -> None:
    @rule(name)
    def compute(
        x: Tensor,
        axis: Size = 0,
        keepdims: bool = False,
        flatten: bool = False,
        dtype: DataType | None = None,
    ) -> Tensor:
        return function(x, None if flatten else axis, keepdims, dtype or int64)


_position("argmax", paddle.argmax)
_position("argmin", paddle.argmin)


@rule("argsort")
def argsort(x: Tensor, axis: int = -1, descending: bool = False) -> tuple[Tensor, Tensor]:
    order = paddle.argsort(x, axis, descending)
    return _C.take_along_axis(x, order, axis), order


@rule("topk")
def topk(x: Tensor, k: Size = 1, axis: int = -1, largest: bool = True) -> tuple[Tensor, ...]:
    return tuple(paddle.topk(x, k, axis, largest))


@rule("unique")
def unique(
    x: Tensor, axis: Sizes = (), dtype: DataType = int64, is_sorted: bool = False
) -> tuple[Tensor, ...]:
    if not is_sorted:
        raise NotImplementedError("the `unique` of Paddle 1, which does not sort, is unsupported")
    return tuple(paddle.unique(x, True, True, True, axis[0] if axis else None, dtype))


@rule("unique_consecutive")
def unique_consecutive(x: Tensor, axis: Sizes = (), dtype: DataType = int64) -> tuple[Tensor, ...]:
    return tuple(paddle.unique_consecutive(x, True, True, axis[0] if axis else None, dtype))


# Fourier transforms


@rule("fft_c2c")
def fft_c2c(x: Tensor, axes: Sizes, normalization: str, forward: bool) -> Tensor:
    return (paddle.fft.fftn if forward else paddle.fft.ifftn)(x, None, axes, normalization)


@rule("fft_r2c")
def fft_r2c(x: Tensor, axes: Sizes, normalization: str, forward: bool, onesided: bool) -> Tensor:
    if not onesided:
        return fft_c2c(x, axes, normalization, forward)
    return (paddle.fft.rfftn if forward else paddle.fft.ihfftn)(x, None, axes, normalization)


@rule("fft_c2r")
def fft_c2r(
    x: Tensor, axes: Sizes, normalization: str, forward: bool, last_dim_size: int = 0
) -> Tensor:
    sizes = [*(x.shape[axis] for axis in axes[:-1]), last_dim_size] if last_dim_size else None
    return (paddle.fft.hfftn if forward else paddle.fft.irfftn)(x, sizes, axes, normalization)


# Products


@rule("matmul")
def matmul(
    x: Tensor, y: Value, transpose_x: bool = False, transpose_y: bool = False, alpha: float = 1
) -> Value:
    weight = as_tensor(y)
    if not isinstance(y, Steady) or weight.ndim != 2 or transpose_x or transpose_y or alpha != 1:
        result = _C.matmul(x, weight, transpose_x, transpose_y)
        return result if alpha == 1 else result * alpha

    def compute(weight: Tensor, bias: Tensor | None) -> Tensor:
        return x @ weight if bias is None else _C.linear(x, weight, bias)

    return Product(compute, weight, None, x.ndim, x.ndim - 1, weight.shape[1])


def _merged_from(x: Tensor, axis: int) -> Tensor:
    return _C.reshape(x, [*x.shape[:axis], math.prod(x.shape[axis:])])


@rule("mul")
def mul(x: Tensor, y: Value, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Value:
    weight = as_tensor(y)
    if weight.ndim == 2:
        return matmul(_merged_from(x, x_num_col_dims), y)
    columns = weight.shape[y_num_col_dims:]
    matrix = _C.reshape(weight, [-1, math.prod(columns)])
    return _C.reshape(
        _merged_from(x, x_num_col_dims) @ matrix, [*x.shape[:x_num_col_dims], *columns]
    )


@rule("fc")
def fc(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    in_num_col_dims: int = 1,
    activation_type: str = "",
) -> Tensor:
    bias = None if bias is None else _C.reshape(bias, [-1])
    result = _C.linear(_merged_from(x, in_num_col_dims), weight, bias)
    activations: dict[str, Any] = {"": lambda y: y, "relu": _C.relu}
    return activations[activation_type](result)


@rule("einsum")
def einsum(operands: Tensors, equation: str) -> Tensor:
    return paddle.einsum(equation, *operands)
