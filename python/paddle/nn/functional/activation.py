"""Activation functions. A trailing underscore marks the form that overwrites its input."""

from __future__ import annotations

from typing import Any

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.framework import _mode
from paddle.framework.dtype import FLOATS
from paddle.nn.functional._arguments import has_channels_last, require_floats
from paddle.nn.functional._sizes import holds, shapes_match
from paddle.tensor._sizes import size_of, surely
from paddle.tensor._support import (
    into,
    is_plain_data,
    normalize_axis,
    positions,
    require_choice,
    require_rank,
    require_tensor,
    widened,
)
from paddle.tensor.math import sigmoid as sigmoid
from paddle.tensor.math import tanh as tanh
from paddle.tensor.math import tanh_ as tanh_


def relu(x: Tensor, name: str | None = None) -> Tensor:
    """max(x, 0)."""
    return _C.relu(x)


def relu_(x: Tensor, name: str | None = None) -> Tensor:
    """`relu`, in place."""
    return _C.relu_(x)


def relu6(x: Tensor, name: str | None = None) -> Tensor:
    """x clipped to [0, 6]."""
    return _C.relu6(x)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """x where it is positive, and negative_slope * x elsewhere."""
    return _C.leaky_relu(x, negative_slope)


def leaky_relu_(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    """`leaky_relu`, in place."""
    return _C.leaky_relu_(x, negative_slope)


def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """`leaky_relu` with a learned slope: one in all, or one for each channel."""
    require_tensor("prelu", "x", x)
    require_tensor("prelu", "weight", weight)
    if weight.ndim <= 1 and surely(size_of(weight) == 1):
        return _C.leaky_relu(x, _C.reshape(weight, ()))
    axis = x.ndim - 1 if has_channels_last("prelu", data_format) else 1
    if x.ndim < 2 or not shapes_match("prelu", weight.shape, [x.shape[axis]]):
        raise AssertionError(
            f"prelu: weight must hold one slope, or one for each channel of x, but x is "
            f"{list(x.shape)} ({data_format}) and weight is {list(weight.shape)}"
        )
    return _C.leaky_relu(x, _C.reshape(weight, (size_of(weight), *(1,) * (x.ndim - axis - 1))))


def rrelu(
    x: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = True,
    name: str | None = None,
) -> Tensor:
    """`leaky_relu` with slopes drawn from [lower, upper], or their mean outside training."""
    if not 0 <= lower <= upper <= 1:
        raise invalid_argument(
            "rrelu", f"needs 0 <= lower <= upper <= 1, but got {lower} and {upper}"
        )

    def compute(training: bool) -> Tensor:
        if training:
            return _C.leaky_relu(x, _C.uniform(x.shape, lower, upper, x.dtype, x))
        return _C.leaky_relu(x, (lower + upper) / 2)

    return _mode.for_both_modes(compute, training and lower < upper)


def thresholded_relu(
    x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None
) -> Tensor:
    """x where it exceeds `threshold`, and `value` elsewhere."""
    return _C.thresholded_relu(x, threshold, value)


def thresholded_relu_(
    x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None
) -> Tensor:
    """`thresholded_relu`, in place."""
    return _C.thresholded_relu_(x, threshold, value)


def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """x where it is positive, and alpha * (exp(x) - 1) elsewhere."""
    return _C.elu(x, alpha)


def elu_(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """`elu`, in place."""
    if alpha < 0:
        raise AssertionError(f"elu_: alpha must not be negative, but got {alpha}")
    return _C.elu_(x, alpha)


def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    """x where it is positive, and alpha * (exp(x / alpha) - 1) elsewhere."""
    if alpha == 0:
        raise ZeroDivisionError("celu: alpha must not be 0")
    return _C.celu(x, alpha)


def selu(
    x: Tensor,
    scale: float = 1.0507009873554805,
    alpha: float = 1.6732632423543772,
    name: str | None = None,
) -> Tensor:
    """scale * elu(x, alpha). The defaults preserve a mean of 0 and a variance of 1."""
    if scale <= 1 or alpha < 0:
        raise invalid_argument(
            "selu", f"needs scale > 1 and alpha >= 0, but got {scale} and {alpha}"
        )
    return _C.selu(x, scale, alpha)


@aliases(input="x")
def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    """x times the normal distribution function of x, or the tanh approximation of that."""
    require_choice("gelu", "approximate", approximate, False, True, "none", "tanh")
    return _C.gelu(x) if approximate in (False, "none") else _C.gelu_tanh(x)


@aliases(input="x")
def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    """x * sigmoid(x)."""
    return _C.silu_(x) if inplace else _C.silu(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    """Another name for `silu`."""
    return _C.silu(x)


def mish(x: Tensor, name: str | None = None) -> Tensor:
    """x * tanh(softplus(x))."""
    return _C.mish(x)


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    """x * relu6(x + 3) / 6."""
    return _C.hardswish(x)


def hardsigmoid(
    x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None
) -> Tensor:
    """slope * x + offset, clipped to [0, 1]."""
    return _C.hardsigmoid(x, slope, offset)


def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """x clipped to [min, max]."""
    return _C.hardtanh(x, min, max)


def hardtanh_(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    """`hardtanh`, in place."""
    return _C.hardtanh_(x, min, max)


@aliases(input="x", lambd="threshold")
def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """x where its magnitude exceeds `threshold`, and 0 elsewhere."""
    return _C.hardshrink(x, threshold)


@aliases(input="x", lambd="threshold")
def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    """x moved towards 0 by `threshold`, stopping there."""
    if threshold < 0:
        raise invalid_argument("softshrink", f"threshold must not be negative, but got {threshold}")
    return _C.softshrink(x, threshold)


def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    """x - tanh(x)."""
    return _C.tanhshrink(x)


@aliases(input="x")
def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    """log(1 + exp(beta * x)) / beta, taken as x where beta * x exceeds `threshold`."""
    return _C.softplus(x, beta, threshold)


def softsign(x: Tensor, name: str | None = None) -> Tensor:
    """x / (1 + |x|)."""
    return _C.softsign(x)


@aliases(input="x")
def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    """log(sigmoid(x)), without underflow."""
    return _C.log_sigmoid(x)


logsigmoid = log_sigmoid


def _cast_to_floats(op: str, x: Tensor, dtype: Any) -> Tensor:
    x = _C.cast(x, dtype)
    if x.dtype not in FLOATS:
        raise invalid_argument(op, f"dtype must be floating-point, but got {x.dtype}")
    return x


@aliases(input="x", dim="axis")
def softmax(
    x: Tensor,
    axis: int = -1,
    dtype: Any = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """exp(x), scaled to sum to 1 along `axis`. `dtype` converts x first."""
    if dtype is not None:
        x = _cast_to_floats("softmax", x, dtype)
    return into(out, _C.softmax(x, axis))


def softmax_(x: Tensor, axis: int = -1, dtype: Any = None, name: str | None = None) -> Tensor:
    """`softmax`, in place. Converting to another `dtype` makes a new tensor."""
    result = softmax(x, axis, dtype)
    return _C.assign_(x, result) if result.dtype is x.dtype else result


def log_softmax(x: Tensor, axis: int = -1, dtype: Any = None, name: str | None = None) -> Tensor:
    """log(softmax(x)), without underflow."""
    if dtype is not None:
        x = _cast_to_floats("log_softmax", x, dtype)
    return _C.log_softmax(x, axis)


def _halves(op: str, x: Tensor, axis: int) -> list[Tensor]:
    require_rank(op, "x", x, 1)
    size = x.shape[normalize_axis(op, axis, x.ndim)]
    if not holds(op, size % 2 == 0):
        raise invalid_argument(op, f"axis {axis} must have an even size in {list(x.shape)}")
    return _C.split(x, (size // 2, size - size // 2), axis)


@aliases(input="x", dim="axis")
def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The first half of x along `axis`, times the sigmoid of the second half."""
    values, gates = _halves("glu", x, axis)
    return values * _C.sigmoid(gates)


def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """silu(x) * y. Without `y`, the operands are the halves of the last axis of x."""
    if y is None:
        x, y = _halves("swiglu", x, -1)
    return _C.multiply(_C.silu(x), y)


def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    """A differentiable draw from softmax(x), after Jang et al. (2017).

    With `hard` it is one-hot, and has the gradient of the soft draw.
    """
    require_floats("gumbel_softmax", "x", x)
    if not temperature > 0:
        raise invalid_argument(
            "gumbel_softmax", f"temperature must be positive, but got {temperature}"
        )
    axis = normalize_axis("gumbel_softmax", axis, x.ndim)
    wide = widened(x)
    noise = _C.log(-_C.log(_C.uniform(x.shape, 1e-20, 1.0, wide.dtype, x)))
    soft = _C.cast(_C.softmax((wide - noise) / temperature, axis), x.dtype)
    if not hard or x.ndim == 0:
        return soft
    one_hot = _C.cast(positions(x, axis) == _C.argmax(soft, axis, True), x.dtype)
    return one_hot + (soft - soft.detach())


def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """The largest of each run of `groups` channels in a batch of images."""
    require_rank("maxout", "x", x, 4, 4)
    require_choice("maxout", "axis", axis, 1, 3, -1)
    axis %= 4
    shape = x.shape
    if groups < 2 or not holds("maxout", shape[axis] % groups == 0):
        raise invalid_argument(
            "maxout", f"groups must exceed 1 and divide {shape[axis]} channels, but got {groups}"
        )
    runs = _C.reshape(x, (*shape[:axis], shape[axis] // groups, groups, *shape[axis + 1 :]))
    if is_plain_data(x):
        return _C.max(runs, axis + 1, False)
    # Unlike `max`, an index sends the gradient of a tie to one channel only.
    winners = _C.argmax(runs, axis + 1, True)
    return _C.squeeze(_C.take_along_axis(runs, winners, axis + 1), axis + 1)
