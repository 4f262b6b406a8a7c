"""Comparisons, and logical and bitwise operations."""

from __future__ import annotations

import math
from collections.abc import Callable

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle.framework import dtype as dtypes
from paddle.tensor._elementwise import binary, binary_inplace, unary, unary_inplace
from paddle.tensor._sizes import (
    same_sizes,
    size_of,
    smaller,
    surely,
)
from paddle.tensor._support import (
    INEXACT,
    inplace,
    into,
    like,
    named,
    require_tensor,
    widened,
)
from paddle.tensor.reduction import all

__all__ = [
    "allclose", "bitwise_and", "bitwise_and_", "bitwise_invert", "bitwise_invert_",
    "bitwise_left_shift", "bitwise_left_shift_", "bitwise_not", "bitwise_not_", "bitwise_or",
    "bitwise_or_", "bitwise_right_shift", "bitwise_right_shift_", "bitwise_xor", "bitwise_xor_",
    "eq", "equal", "equal_", "equal_all", "ge", "greater", "greater_equal", "greater_equal_",
    "greater_than", "greater_than_", "gt", "isclose", "isfinite", "isinf", "isnan", "isneginf",
    "isposinf", "isreal", "le", "less", "less_", "less_equal", "less_equal_", "less_than",
    "less_than_", "logical_and", "logical_and_", "logical_not", "logical_not_", "logical_or",
    "logical_or_", "logical_xor", "logical_xor_", "lt", "ne", "not_equal", "not_equal_",
]  # fmt: skip

equal = eq = binary("equal", "x == y.")
not_equal = ne = binary("not_equal", "x != y.")
less_than = less = lt = binary("less_than", "x < y.")
less_equal = le = binary("less_equal", "x <= y.")
greater_than = greater = gt = binary("greater_than", "x > y.")
greater_equal = ge = binary("greater_equal", "x >= y.")

logical_and = binary("logical_and", "Whether both are non-zero.")
logical_or = binary("logical_or", "Whether either is non-zero.")
logical_xor = binary("logical_xor", "Whether just one is non-zero.")
logical_not = unary("logical_not", "Whether x is zero.")

isnan = unary("isnan", "Whether x is NaN.")
isinf = unary("isinf", "Whether x is infinite.")
isfinite = unary("isfinite", "Whether x is neither NaN nor infinite.")


def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    """Which values are +inf."""
    require_tensor("isposinf", "x", x)
    return x == math.inf


def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    """Which values are -inf."""
    require_tensor("isneginf", "x", x)
    return x == -math.inf


def isreal(x: Tensor, name: str | None = None) -> Tensor:
    """Whether the imaginary part is 0."""
    require_tensor("isreal", "x", x)
    if x.dtype in dtypes.COMPLEXES:
        return _C.imag(x) == 0
    return _C.full(x.shape, True, dtypes.bool, x)


@aliases(input="x", other="y")
def isclose(
    x: Tensor,
    y: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether |x - y| <= atol + rtol * |y|. An infinity is close only to itself."""
    require_tensor("isclose", "x", x)
    require_tensor("isclose", "y", y)
    x, y = (
        widened(v.detach()) if v.dtype in INEXACT else _C.cast(v, dtypes.float64) for v in (x, y)
    )
    distance = _C.abs(x - y)
    close = (x == y) | (_C.isfinite(distance) & (distance <= _C.abs(y) * rtol + atol))
    return close | (_C.isnan(x) & _C.isnan(y)) if equal_nan else close


def allclose(
    x: Tensor,
    y: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    """Whether `isclose` holds everywhere."""
    return all(isclose(x, y, rtol, atol, equal_nan))


def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Whether the shapes and all the values are equal."""
    require_tensor("equal_all", "x", x)
    require_tensor("equal_all", "y", y)
    same = same_sizes(x.shape, y.shape)
    if isinstance(same, bool):
        if same and surely(size_of(x) > 0):
            return _C.min(x == y, (), False)
        return all(x == y) if same else _C.full((), False, dtypes.bool, x)
    common = tuple(map(slice, map(smaller, x.shape, y.shape)))
    return all(x[common] == y[common]) & same


def _bitwise(op: str, doc: str) -> Callable[..., Tensor]:
    kernel = getattr(_C, op)

    def function(
        x: Tensor, y: Tensor, out: Tensor | None = None, name: str | None = None
    ) -> Tensor:
        return into(out, kernel(x, y))

    return aliases(input="x", other="y")(named(function, op, doc))


bitwise_and = _bitwise("bitwise_and", "x & y.")
bitwise_or = _bitwise("bitwise_or", "x | y.")
bitwise_xor = _bitwise("bitwise_xor", "x ^ y.")


def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    """~x."""
    return into(out, _C.bitwise_not(x))


def bitwise_left_shift(
    x: Tensor,
    y: Tensor,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """x << y. Arithmetic and logical shifts agree in this direction."""
    return into(out, _C.bitwise_left_shift(x, y))


def bitwise_right_shift(
    x: Tensor,
    y: Tensor,
    is_arithmetic: bool = True,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """x >> y. An arithmetic shift brings in the sign bit, and a logical one zeros."""
    shifted = _C.bitwise_right_shift(x, y)
    if is_arithmetic or x.dtype is dtypes.uint8:
        return into(out, shifted)
    sign_bit = like(x, dtypes.iinfo(x.dtype).min)
    brought_in = _C.bitwise_right_shift(sign_bit, y - 1)
    return into(out, _C.where(like(x, y) == 0, shifted, shifted & ~brought_in))


bitwise_and_ = binary_inplace("bitwise_and")
bitwise_or_ = binary_inplace("bitwise_or")
bitwise_xor_ = binary_inplace("bitwise_xor")
bitwise_not_ = bitwise_invert_ = unary_inplace("bitwise_not")
bitwise_left_shift_ = inplace(bitwise_left_shift)
bitwise_right_shift_ = inplace(bitwise_right_shift)
equal_ = inplace(equal)
not_equal_ = inplace(not_equal)
less_than_ = less_ = inplace(less_than)
less_equal_ = inplace(less_equal)
greater_than_ = inplace(greater_than)
greater_equal_ = inplace(greater_equal)
logical_and_ = inplace(logical_and)
logical_or_ = inplace(logical_or)
logical_xor_ = inplace(logical_xor)
logical_not_ = inplace(logical_not)

bitwise_invert = bitwise_not
