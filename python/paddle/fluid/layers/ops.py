"""Arithmetic, activations, reductions and products."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import paddle
from paddle import _C
from paddle._C import Tensor
from paddle._errors import invalid_argument
from paddle.fluid._activations import activate, with_own_act
from paddle.fluid._modes import at_least_1d, op
from paddle.nn import functional as F
from paddle.static.variable import written_shape
from paddle.tensor._support import named

__all__ = [
    "abs",
    "argmax",
    "argmin",
    "ceil",
    "clip",
    "cos",
    "elementwise_add",
    "elementwise_div",
    "elementwise_max",
    "elementwise_min",
    "elementwise_mod",
    "elementwise_mul",
    "elementwise_pow",
    "elementwise_sub",
    "elu",
    "equal",
    "exp",
    "floor",
    "gelu",
    "greater_equal",
    "greater_than",
    "hard_sigmoid",
    "label_smooth",
    "leaky_relu",
    "less_equal",
    "less_than",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "logsigmoid",
    "matmul",
    "mean",
    "mul",
    "not_equal",
    "pow",
    "reciprocal",
    "reduce_all",
    "reduce_any",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "relu",
    "relu6",
    "round",
    "rsqrt",
    "scale",
    "sigmoid",
    "sign",
    "sin",
    "softmax",
    "softplus",
    "softsign",
    "sqrt",
    "square",
    "sum",
    "sums",
    "swish",
    "tanh",
    "topk",
]

abs = op(paddle.abs)
ceil = op(paddle.ceil)
clip = op(paddle.clip)
cos = op(paddle.cos)
elu = op(F.elu)
exp = op(paddle.exp)
floor = op(paddle.floor)
gelu = op(F.gelu)
label_smooth = op(F.label_smooth)
log = op(paddle.log)
logsigmoid = op(F.log_sigmoid)
reciprocal = op(paddle.reciprocal)
relu = op(F.relu)
round = op(paddle.round)
rsqrt = op(paddle.rsqrt)
scale = op(with_own_act(paddle.scale))
sigmoid = op(F.sigmoid)
sign = op(paddle.sign)
sin = op(paddle.sin)
softplus = op(F.softplus)
softsign = op(F.softsign)
sqrt = op(paddle.sqrt)
square = op(paddle.square)
tanh = op(paddle.tanh)


@op
def leaky_relu(x: Tensor, alpha: float = 0.02, name: str | None = None) -> Tensor:
    """`x` where it is positive, and `alpha * x` elsewhere."""
    return F.leaky_relu(x, alpha)


@op
def hard_sigmoid(
    x: Tensor, slope: float = 0.2, offset: float = 0.5, name: str | None = None
) -> Tensor:
    """`slope * x + offset`, limited to [0, 1]."""
    return F.hardsigmoid(x, slope, offset)


@op
def relu6(x: Tensor, threshold: float = 6.0, name: str | None = None) -> Tensor:
    """`x`, limited to [0, threshold]."""
    return F.hardtanh(x, 0.0, threshold)


@op
def swish(x: Tensor, beta: float = 1.0, name: str | None = None) -> Tensor:
    """`x * sigmoid(beta * x)`."""
    return x * _C.sigmoid(x * beta)


@op
def pow(x: Tensor, factor: float | Tensor = 1.0, name: str | None = None) -> Tensor:
    """`x ** factor`."""
    return x**factor


@op
def softmax(
    input: Tensor, use_cudnn: bool = False, name: str | None = None, axis: int = -1
) -> Tensor:
    """Probabilities along `axis`."""
    return F.softmax(input, axis)


# Functions of two operands


def _aligned(what: str, short: Tensor, rank: int, axis: int) -> Tensor:
    """`short`, so shaped that its axes broadcast against those from `axis` on."""
    shape = written_shape(short.shape)
    kept = len(shape)
    while kept and shape[kept - 1] == 1:
        kept -= 1
    if not 0 <= axis <= rank - kept:
        raise invalid_argument(what, f"shape {shape} cannot start at axis {axis} of {rank}")
    return _C.reshape(short, [*short.shape[:kept], *[1] * (rank - axis - kept)] or [1])


def _divide(x: Tensor, y: Tensor) -> Tensor:
    """The quotient of integers is an integer, rounded towards zero."""
    if x.is_floating_point() or y.is_floating_point():
        return x / y
    return _C.sign(x) * _C.sign(y) * (_C.abs(x) // _C.abs(y))


def _elementwise(name: str, combine: Callable[..., Tensor]) -> Any:
    def function(
        x: Tensor, y: Tensor, axis: int = -1, act: str | None = None, name: str | None = None
    ) -> Tensor:
        if axis != -1 and x.ndim >= y.ndim:
            y = _aligned(function.__name__, y, x.ndim, axis)
        elif axis != -1:
            x = _aligned(function.__name__, x, y.ndim, axis)
        return activate(combine(x, y), act)

    doc = "The operand of lower rank lines up with the other from `axis` on; -1 aligns the ends."
    return op(named(function, name, doc))


elementwise_add = _elementwise("elementwise_add", paddle.add)
elementwise_sub = _elementwise("elementwise_sub", paddle.subtract)
elementwise_mul = _elementwise("elementwise_mul", paddle.multiply)
elementwise_div = _elementwise("elementwise_div", _divide)
elementwise_max = _elementwise("elementwise_max", paddle.maximum)
elementwise_min = _elementwise("elementwise_min", paddle.minimum)
elementwise_pow = _elementwise("elementwise_pow", paddle.pow)
elementwise_mod = _elementwise("elementwise_mod", paddle.remainder)


def _comparison(name: str, compare: Callable[[Tensor, Tensor], Tensor]) -> Any:
    def function(x: Tensor, y: Tensor, cond: Tensor | None = None) -> Tensor:
        return compare(x, y) if cond is None else _C.assign_(cond, compare(x, y))

    return op(named(function, name, "A bool for each element, written into `cond` if given."))


equal = _comparison("equal", paddle.equal)
not_equal = _comparison("not_equal", paddle.not_equal)
_less_than = _comparison("less_than", paddle.less_than)
less_equal = _comparison("less_equal", paddle.less_equal)
greater_than = _comparison("greater_than", paddle.greater_than)
greater_equal = _comparison("greater_equal", paddle.greater_equal)
logical_and = op(paddle.logical_and)
logical_not = op(paddle.logical_not)
logical_or = op(paddle.logical_or)


def less_than(
    x: Tensor, y: Tensor, force_cpu: bool | None = None, cond: Tensor | None = None
) -> Tensor:
    """A bool for each element, written into `cond` if given."""
    return _less_than(x, y, cond)


@op
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """`alpha` times the matrix product."""
    product = at_least_1d(paddle.matmul(x, y, transpose_x, transpose_y))
    return product if alpha == 1 else product * alpha


def as_matrix(x: Tensor, axis: int) -> Tensor:
    """The axes before `axis` become the rows, and the others the columns."""
    if not 0 <= axis <= x.ndim:
        raise invalid_argument("flatten", f"cannot split {written_shape(x.shape)} at axis {axis}")
    return _C.reshape(x, [math.prod(x.shape[:axis]), math.prod(x.shape[axis:])])


@op
def mul(
    x: Tensor,
    y: Tensor,
    x_num_col_dims: int = 1,
    y_num_col_dims: int = 1,
    name: str | None = None,
) -> Tensor:
    """The matrix product, where so many leading axes of each operand make its rows."""
    product = as_matrix(x, x_num_col_dims) @ as_matrix(y, y_num_col_dims)
    return _C.reshape(product, [*x.shape[:x_num_col_dims], *y.shape[y_num_col_dims:]])


# Reductions


@op
def mean(x: Tensor, name: str | None = None) -> Tensor:
    """The mean of all elements, with shape [1]."""
    return at_least_1d(paddle.mean(x))


def _reduction(name: str, reduce: Callable[..., Tensor]) -> Any:
    def function(
        input: Tensor,
        dim: int | Sequence[int] | None = None,
        keep_dim: bool = False,
        name: str | None = None,
    ) -> Tensor:
        return at_least_1d(reduce(input, dim, keepdim=keep_dim))

    return op(named(function, name, "Over the axes `dim`, or over all to give the shape [1]."))


reduce_sum = _reduction("reduce_sum", paddle.sum)
reduce_mean = _reduction("reduce_mean", paddle.mean)
reduce_max = _reduction("reduce_max", paddle.max)
reduce_min = _reduction("reduce_min", paddle.min)
reduce_prod = _reduction("reduce_prod", paddle.prod)
reduce_all = _reduction("reduce_all", paddle.all)
reduce_any = _reduction("reduce_any", paddle.any)


@op
def sums(input: Sequence[Tensor], out: Tensor | None = None) -> Tensor:
    """The sum of tensors of one shape, written into `out` if given."""
    total = paddle.add_n(input)
    return total if out is None else _C.assign_(out, total)


sum = op(named(lambda x: paddle.add_n(x), "sum", "The sum of a list of tensors of one shape."))


@op
def argmax(x: Tensor, axis: int = 0) -> Tensor:
    """The position of the largest value along `axis`."""
    return at_least_1d(paddle.argmax(x, axis))


@op
def argmin(x: Tensor, axis: int = 0) -> Tensor:
    """The position of the smallest value along `axis`."""
    return at_least_1d(paddle.argmin(x, axis))


@op
def topk(input: Tensor, k: int | Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The `k` largest values along the last axis, and their positions."""
    values, positions = paddle.topk(input, k)
    return values, positions
