"""Questions about a tensor's shape and dtype."""

import math

from paddle import _C
from paddle._aliases import aliases
from paddle._C import Tensor
from paddle.framework import dtype as dtypes
from paddle.tensor._support import require_tensor

__all__ = [
    "is_complex", "is_empty", "is_floating_point", "is_integer", "is_tensor", "numel", "rank",
    "shape",
]  # fmt: skip


def is_tensor(x: object) -> bool:
    """Whether `x` is a `Tensor`."""
    return isinstance(x, Tensor)


@aliases(input="x")
def is_floating_point(x: Tensor) -> bool:
    """Whether the dtype is a real floating-point one."""
    require_tensor("is_floating_point", "x", x)
    return x.dtype in dtypes.FLOATS


@aliases(input="x")
def is_complex(x: Tensor) -> bool:
    """Whether the dtype is a complex one."""
    require_tensor("is_complex", "x", x)
    return x.dtype in dtypes.COMPLEXES


def is_integer(x: Tensor) -> bool:
    """Whether the dtype is an integer one."""
    require_tensor("is_integer", "x", x)
    return x.dtype in dtypes.INTEGERS


def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    """Whether `x` has no elements, as a tensor."""
    require_tensor("is_empty", "x", x)
    return _C.full((), math.prod(x.shape) == 0, dtypes.bool, x)


def shape(input: Tensor) -> Tensor:
    """The sizes, as a tensor."""
    require_tensor("shape", "input", input)
    return _C.transfer(_C.sizes(input.shape), input)


def rank(input: Tensor) -> Tensor:
    """The number of axes, as a tensor."""
    require_tensor("rank", "input", input)
    return _C.full((), input.ndim, dtypes.int32, input)


def numel(x: Tensor, name: str | None = None) -> Tensor:
    """The number of elements, as a tensor."""
    require_tensor("numel", "x", x)
    return _C.full((), math.prod(x.shape), dtypes.int64, x)
