"""Spectral normalisation (Miyato et al., 2018). A weight is a matrix whose rows are axis `dim`."""

from __future__ import annotations

from paddle import _C
from paddle._C import Tensor
from paddle._errors import check_count
from paddle.nn.functional.norm import normalize


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    others = (axis for axis in range(weight.ndim) if axis != dim)
    return _C.reshape(_C.transpose(weight, (dim, *others)), (0, -1))


def power_iteration(
    weight: Tensor, dim: int, u: Tensor, v: Tensor, steps: int, eps: float
) -> tuple[Tensor, Tensor]:
    """Better estimates of the leading left and right singular vectors, without history."""
    check_count("spectral_norm", "the number of power iterations", steps)
    matrix = as_matrix(weight.detach(), dim)
    for _ in range(steps):
        v = normalize(u @ matrix, 2, 0, eps)
        u = normalize(matrix @ v, 2, 0, eps)
    return u, v


def spectrally_normalized(weight: Tensor, dim: int, u: Tensor, v: Tensor) -> Tensor:
    return weight / (u @ (as_matrix(weight, dim) @ v))
