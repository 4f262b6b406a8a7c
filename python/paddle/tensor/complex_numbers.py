"""Making complex numbers, and taking them apart."""

from __future__ import annotations

import math

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula
from paddle.framework.dtype import COMPLEXES
from paddle.tensor._sizes import check
from paddle.tensor._support import floating, into, require_rank, require_tensor

__all__ = [
    "angle", "as_complex", "as_real", "complex", "imag", "polar", "real", "view_as_complex",
    "view_as_real",
]  # fmt: skip


def complex(
    real: Tensor, imag: Tensor, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """real + imag * 1j."""
    return into(out, _C.complex(real, imag))


def polar(
    abs: Tensor, angle: Tensor, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    """The complex numbers with these magnitudes and angles."""
    return into(out, _C.complex(abs * _C.cos(angle), abs * _C.sin(angle)))


def real(x: Tensor, name: str | None = None) -> Tensor:
    """The real part."""
    return _C.real(x)


def imag(x: Tensor, name: str | None = None) -> Tensor:
    """The imaginary part."""
    return _C.imag(x)


def angle(x: Tensor, name: str | None = None) -> Tensor:
    """The angle of complex numbers, in (-pi, pi]."""
    require_tensor("angle", "x", x)
    if x.dtype in COMPLEXES:
        return _C.atan2(_C.imag(x), _C.real(x))
    return _angle(floating(x))


@formula
def _angle(x: Term) -> Term:
    return T.scale(x < 0, math.pi, T.hardtanh(x, 0, 0))  # The second term is 0, or NaN.


def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """Complex numbers from the pairs along the last axis."""
    require_rank("as_complex", "x", x, 1)
    if (holds := x.shape[-1] == 2) is not True:
        check("as_complex", holds, "the last size must be 2", lambda: list(x.shape))
    return _C.complex(x[..., 0], x[..., 1])


def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """The real and imaginary parts, along a new last axis."""
    return _C.as_real(x)


def view_as_complex(input: Tensor) -> Tensor:
    """The same as `as_complex`."""
    return as_complex(input)


def view_as_real(input: Tensor) -> Tensor:
    """The same as `as_real`."""
    return _C.as_real(input)
