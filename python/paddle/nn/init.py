"""The initializers as functions that overwrite a tensor."""

from __future__ import annotations

from paddle import _C
from paddle._C import Tensor
from paddle.nn import initializer
from paddle.nn.initializer import calculate_gain as calculate_gain
from paddle.tensor._support import positions


def constant_(tensor: Tensor, val: float) -> None:
    """Sets every element to `val`."""
    initializer.Constant(val)(tensor)


def zeros_(tensor: Tensor) -> None:
    """Sets every element to 0."""
    constant_(tensor, 0)


def ones_(tensor: Tensor) -> None:
    """Sets every element to 1."""
    constant_(tensor, 1)


def eye_(tensor: Tensor) -> None:
    """Makes a matrix the identity."""
    if tensor.ndim != 2:
        raise AssertionError(f"eye_: the tensor must be a matrix, but is {list(tensor.shape)}")
    _C.assign_(tensor.detach(), positions(tensor, 0) == positions(tensor, 1))


def dirac_(tensor: Tensor, groups: int = 1) -> None:
    """Makes a convolution's weight pass each group's input through."""
    initializer.Dirac(groups)(tensor)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> None:
    """Draws uniformly from [a, b)."""
    initializer.Uniform(a, b)(tensor)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> None:
    """Draws from a normal distribution."""
    initializer.Normal(mean, std)(tensor)


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> None:
    """Draws from a normal distribution restricted to [a, b]."""
    initializer.TruncatedNormal(mean, std, a, b)(tensor)


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> None:
    """Draws uniformly, with variance 2 gain^2 / (fan_in + fan_out)."""
    initializer.XavierUniform(fan_in, fan_out, gain)(tensor)


def xavier_normal_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> None:
    """Draws normally, with variance 2 gain^2 / (fan_in + fan_out)."""
    initializer.XavierNormal(fan_in, fan_out, gain)(tensor)


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> None:
    """Draws uniformly, with variance gain^2 / fan. `a` is the slope of a leaky ReLU."""
    initializer.KaimingUniform(None, a, nonlinearity, mode)(tensor)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> None:
    """Draws normally, with variance gain^2 / fan. `a` is the slope of a leaky ReLU."""
    initializer.KaimingNormal(None, a, nonlinearity, mode)(tensor)


def orthogonal_(tensor: Tensor, gain: float = 1) -> None:
    """Draws orthonormal rows, or columns if the matrix is tall, and multiplies them by `gain`."""
    initializer.Orthogonal(gain)(tensor)
