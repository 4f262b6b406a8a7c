"""Making complex numbers, and taking them apart."""

from __future__ import annotations

import math

from paddle import _C
from paddle._C import Tensor
from paddle._formula import T, Term, formula
from paddle.framework.dtype import COMPLEXES
from paddle.tensor._support import floating, into, require_tensor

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
    """The real part, as a view."""
    require_tensor("real", "x", x)
    return _C.as_real(x)[..., 0] if x.dtype in COMPLEXES else x


def imag(x: Tensor, name: str | None = None) -> Tensor:
    """The imaginary part, as a view. That of a real tensor is zeros."""
    require_tensor("imag", "x", x)
    return _C.as_real(x)[..., 1] if x.dtype in COMPLEXES else _C.imag(x)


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
    """The pairs along the last axis as complex numbers: a view, if they are aligned in memory."""
    return _C.as_complex(x)


def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """The real and imaginary parts, along a new last axis, as a view."""
    return _C.as_real(x)


def view_as_complex(input: Tensor) -> Tensor:
    """The same as `as_complex`."""
    return _C.as_complex(input)


def view_as_real(input: Tensor) -> Tensor:
    """The same as `as_real`."""
    return _C.as_real(input)
